//! Folds every aggregate as postgres-es reads it, and compares the read models with the result.
//!
//! Its `replay_all` reports success when its connection is cut, so each aggregate is asked for by itself, and what was
//! read is counted.

use std::collections::BTreeMap;

use cqrs_es::persist::{PersistedEventRepository, PersistenceError, SerializedEvent};
use docket_domain::{
    FEATURES,
    kernel::{Decider, Event, Registry, UnreadableEvent},
    wiring,
};
use futures::{FutureExt, StreamExt, TryStreamExt, future::BoxFuture};
use postgres_es::PostgresEventRepository;

use super::{AuditError, SNAPSHOT, checkpoint};
use crate::{
    Database, Progress, Projection, StoreError,
    history::{self, History, Meter},
    indexes,
};

const READERS: usize = 4;
const MAX_NAMED: usize = 100;
/// The aggregates of the next subjects, each with the position of its first event.
const AGGREGATES: &str = "
    SELECT subject, aggregate_type, aggregate_id, min(position) FROM events
    WHERE subject > $1 AND subject <= (SELECT max(subject) FROM (SELECT subject FROM events WHERE subject > $1 ORDER BY subject LIMIT 4000) AS next)
    GROUP BY 1, 2, 3 ORDER BY 1, 4";

#[derive(Debug, Default)]
pub struct Replay {
    pub events: i64,
    pub aggregates: i64,
    pub disagreements: usize,
    /// The first of them, in words.
    pub examples: Vec<String>,
}

/// Asks postgres-es for the events of the aggregate whose type has this name.
struct Load<'a> {
    repository: &'a PostgresEventRepository,
    kind: &'a str,
    id: &'a str,
    events: Option<BoxFuture<'a, Result<Vec<SerializedEvent>, PersistenceError>>>,
}

impl Registry for Load<'_> {
    fn aggregate<A: Decider>(&mut self) {
        if A::TYPE == self.kind {
            self.events = Some(self.repository.get_events::<A>(self.id).boxed());
        }
    }
}

/// It sees one state throughout, so Docket may run meanwhile.
pub async fn replay(database: &Database, projection: &dyn Projection, meter: &Meter) -> Result<Replay, AuditError> {
    let mut snapshot = database.own_connection(SNAPSHOT).await?;
    let name: String = sqlx::query_scalar("SELECT pg_export_snapshot()").fetch_one(&mut snapshot).await?;
    let join = format!("{SNAPSHOT}; SET TRANSACTION SNAPSHOT '{name}'");
    let pool = database.own_pool(join, |pool| pool.max_connections(READERS as u32).test_before_acquire(false));
    let repository = PostgresEventRepository::new(pool);
    let head = checkpoint(&mut snapshot).await?.position;
    meter.start(head);
    let rules = history::compiled_rules(&mut snapshot, None).await?.into();

    let (mut replay, mut after, mut present) = (Replay::default(), String::new(), BTreeMap::<_, i64>::new());
    loop {
        let aggregates: Vec<(String, String, String, i64)> =
            sqlx::query_as(AGGREGATES).bind(&after).fetch_all(&mut snapshot).await?;
        let loads: Vec<_> = aggregates.iter().map(|(_, kind, id, first)| load(&repository, kind, id, *first)).collect();
        let mut streams = futures::stream::iter(loads).buffered(READERS).try_collect::<Vec<_>>().await?.into_iter();
        let mut histories = vec![];
        for of_subject in aggregates.chunk_by(|one, next| one.0 == next.0) {
            let events: Vec<_> = streams.by_ref().take(of_subject.len()).flatten().collect();
            (replay.events, replay.aggregates) =
                (replay.events + events.len() as i64, replay.aggregates + of_subject.len() as i64);
            meter.advance(events.len());
            histories.push(History {
                subject: of_subject[0].0.parse().map_err(StoreError::from)?,
                events,
                excess_bytes: 0,
            });
        }
        let subject_states: Vec<_> = histories.iter().map(History::fold).collect();
        for rows in projection.rows(&Progress::whole(&histories, &subject_states))? {
            let wrong = rows.disagreements(&mut snapshot).await?;
            *present.entry(rows.table).or_default() +=
                (rows.count - wrong.iter().filter(|(_, exists)| !exists).count()) as i64;
            for (id, exists) in wrong {
                replay.note(
                    1,
                    format!("{} {id} {}", rows.table, if exists { "differs from the log" } else { "is missing" }),
                );
            }
        }
        indexes::lacking(&mut snapshot, &histories, &rules).await?.into_iter().for_each(|words| replay.note(1, words));
        let Some((last, ..)) = aggregates.last() else { break };
        after.clone_from(last);
    }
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

/// Read models need only the position of an aggregate's first event, so all of its events get that.
async fn load(
    repository: &PostgresEventRepository,
    kind: &str,
    id: &str,
    position: i64,
) -> Result<Vec<(i64, Event)>, AuditError> {
    let failure = |cause: String| AuditError::Replay { aggregate: format!("{kind} {id}"), cause };
    let mut load = Load { repository, kind, id, events: None };
    wiring::add_features(&mut load);
    let stored = load.events.ok_or_else(|| failure(UnreadableEvent::AggregateType(kind.into()).to_string()))?;
    let stored = stored.await.map_err(|cause| failure(cause.to_string()))?;
    let event = |(sequence, stored): (usize, SerializedEvent)| match FEATURES.catalog.decode(
        kind,
        id,
        &stored.event_version,
        &stored.payload.to_string(),
    ) {
        _ if stored.sequence != sequence => Err(failure(format!("its event {sequence} is missing"))),
        event => Ok((position, event.map_err(|cause| failure(format!("its event {sequence}: {cause}")))?)),
    };
    (1..).zip(stored).map(event).collect()
}

impl Replay {
    fn note(&mut self, count: usize, words: String) {
        self.disagreements += count;
        self.examples.extend(Some(words).filter(|_| self.examples.len() < MAX_NAMED));
    }
}
