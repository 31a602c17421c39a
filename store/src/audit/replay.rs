//! Folds every aggregate as postgres-es reads it, and compares the read models with the result. What was read is
//! counted, so it cannot stop short unnoticed.

use std::{collections::BTreeMap, sync::Arc};

use docket_domain::kernel::{RulesInForce, Subject};
use futures::{StreamExt, TryFutureExt, TryStreamExt};
use sqlx::{PgConnection, PgPool};

use super::{AuditError, SNAPSHOT, checkpoint, stock_reading};
use crate::{
    Database, Progress, Projection, StoreError, event_counts,
    history::{self, History, Meter},
    indexes,
};

const MAX_WORKERS: usize = 4;
const MAX_NAMED: usize = 100;
/// The aggregates of the next subjects.
const AGGREGATES: &str = "
    SELECT subject, aggregate_type AS kind, aggregate_id AS id, array_agg(position ORDER BY position) AS positions FROM events
    WHERE subject > $1 AND subject <= (SELECT max(subject) FROM (SELECT subject FROM events WHERE subject > $1 ORDER BY subject LIMIT 4000) AS next)
    GROUP BY 1, 2, 3 ORDER BY 1, min(position)";

#[derive(Debug, Default)]
pub struct Replay {
    pub events: i64,
    pub aggregates: i64,
    pub disagreements: usize,
    /// The first of them, in words.
    pub examples: Vec<String>,
}

#[derive(sqlx::FromRow)]
struct Aggregate {
    subject: String,
    kind: String,
    id: String,
    positions: Vec<i64>,
}

/// What comparing some subjects found, and how many rows of each table they account for.
type Compared = (Replay, Vec<(&'static str, i64)>);

/// It sees one state throughout, so Docket may run meanwhile.
pub async fn replay(database: &Database, projection: Arc<dyn Projection>, meter: &Meter) -> Result<Replay, AuditError> {
    let mut snapshot = database.own_connection(SNAPSHOT).await?;
    let name: String = sqlx::query_scalar("SELECT pg_export_snapshot()").fetch_one(&mut snapshot).await?;
    let workers = std::thread::available_parallelism().map_or(2, usize::from).min(MAX_WORKERS) + 1;
    let join = format!("{SNAPSHOT}; SET TRANSACTION SNAPSHOT '{name}'");
    let pool = database.own_pool(join, |pool| pool.max_connections(workers as u32 + 1).test_before_acquire(false));
    let head = checkpoint(&mut snapshot).await?.position;
    meter.start(head);
    let rules: RulesInForce = history::compiled_rules(&mut snapshot, None).await?.into();

    let (mut replay, mut present) = (Replay::default(), BTreeMap::<_, i64>::new());
    let chunks = futures::stream::try_unfold((&mut snapshot, String::new()), next_aggregates);
    let compare = async |aggregates: Result<_, AuditError>| {
        let compared = compare(pool.clone(), aggregates?, projection.clone(), rules.clone());
        tokio::spawn(compared).await.map_err(StoreError::from)?
    };
    let mut parts = Box::pin(chunks.map(compare).buffered(workers));
    let comparing = async {
        let mut compared = Replay::default();
        while let Some((part, rows)) = parts.try_next().await? {
            meter.advance(part.events as usize);
            compared.add(part);
            rows.into_iter().for_each(|(table, count)| *present.entry(table).or_default() += count);
        }
        Ok::<_, AuditError>(compared)
    };
    // Beside the rest, since it keeps only one core busy.
    let (compared, blocks) = tokio::try_join!(comparing, event_counts::wrong_blocks(&pool).err_into())?;
    if blocks > 0 {
        replay.note(blocks as usize, format!("event_counts has blocks that differ from the log: {blocks}"));
    }
    replay.add(compared);
    drop(parts);
    if replay.events != head {
        return Err(StoreError::Incomplete { read: replay.events, head }.into());
    }
    for (table, accounted_for) in present {
        let rows: i64 = sqlx::query_scalar(&format!("SELECT count(*) FROM {table}")).fetch_one(&mut snapshot).await?;
        if let extra @ 1.. = rows - accounted_for {
            replay.note(extra as usize, format!("{table} has rows that the log does not account for: {extra}"));
        }
    }
    Ok(replay)
}

async fn next_aggregates(
    (snapshot, after): (&mut PgConnection, String),
) -> Result<Option<(Vec<Aggregate>, (&mut PgConnection, String))>, AuditError> {
    let aggregates: Vec<Aggregate> = sqlx::query_as(AGGREGATES).bind(after).fetch_all(&mut *snapshot).await?;
    let last = aggregates.last().map(|last| last.subject.clone());
    Ok(last.map(|last| (aggregates, (snapshot, last))))
}

async fn compare(
    pool: PgPool,
    aggregates: Vec<Aggregate>,
    projection: Arc<dyn Projection>,
    rules: RulesInForce,
) -> Result<Compared, AuditError> {
    let histories = histories(&pool, &aggregates).await?;
    let events = histories.iter().map(|history| history.events.len() as i64).sum();
    let (mut replay, mut present) =
        (Replay { events, aggregates: aggregates.len() as i64, ..Replay::default() }, vec![]);
    let (subject_states, mut snapshot) = (Vec::from_iter(histories.iter().map(History::fold)), pool.acquire().await?);
    for rows in projection.rows(&Progress::whole(&histories, &subject_states))? {
        let wrong = rows.disagreements(&mut snapshot).await?;
        present.push((rows.table, (rows.count - wrong.iter().filter(|(_, exists)| !exists).count()) as i64));
        for (id, exists) in wrong {
            replay
                .note(1, format!("{} {id} {}", rows.table, if exists { "differs from the log" } else { "is missing" }));
        }
    }
    let states = std::iter::zip(histories.into_iter().map(|history| history.subject), subject_states);
    indexes::lacking(&mut snapshot, states.collect(), &rules)
        .await?
        .into_iter()
        .for_each(|words| replay.note(1, words));
    Ok((replay, present))
}

async fn histories(pool: &PgPool, aggregates: &[Aggregate]) -> Result<Vec<History>, AuditError> {
    let of_subjects = || aggregates.chunk_by(|one, next| one.subject == next.subject);
    let subjects: Result<Vec<Subject>, _> = of_subjects().map(|some| some[0].subject.parse()).collect();
    let (subjects, mut positions, mut streams) =
        (subjects.map_err(StoreError::from)?, BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
    aggregates.iter().for_each(|one| positions.entry(&*one.kind).or_default().extend(&one.positions));
    for (kind, positions) in positions {
        match stock_reading::read(pool, kind, &positions).await {
            Ok(read) => streams.insert(kind, read),
            // If Docket cannot read it either, its own error names the event.
            Err(error) => return history::of_subjects(pool, &subjects, None).await.map_err(Into::into).and(Err(error)),
        };
    }
    let history = |(subject, aggregates): (Subject, &[Aggregate])| {
        let events = aggregates.iter().flat_map(|one| {
            let events = streams.get_mut(&*one.kind).and_then(|streams| streams.remove(&one.id));
            std::iter::zip(one.positions.clone(), events.unwrap_or_default())
        });
        History { subject, events: events.collect(), excess_bytes: 0 }
    };
    Ok(std::iter::zip(subjects, of_subjects()).map(history).collect())
}

impl Replay {
    fn add(&mut self, part: Self) {
        (self.events, self.aggregates) = (self.events + part.events, self.aggregates + part.aggregates);
        self.disagreements += part.disagreements;
        self.examples.extend(part.examples);
        self.examples.truncate(MAX_NAMED);
    }

    fn note(&mut self, count: usize, words: String) {
        self.disagreements += count;
        self.examples.extend(Some(words).filter(|_| self.examples.len() < MAX_NAMED));
    }
}
