//! Durable deadlines: storing them, firing them, and showing what is coming.

use std::time::Duration;

use docket_domain::{
    Id, Text,
    engine::{Change, Deadline, Lane, Subject},
};
use jiff::Timestamp;
use jiff_sqlx::ToSqlx;
use serde::Deserialize;
use sqlx::{PgConnection, PgPool, types::Json};
use strum::VariantArray;

use crate::{Entry, Lease, Listing, Store, StoreError, log::parse_subjects, now, watermarks::QueueWatermarks};

const BATCH: i64 = 256;
const TICK: Duration = Duration::from_millis(50);

pub(crate) async fn write(connection: &mut PgConnection, changes: &[Change]) -> Result<(), StoreError> {
    let (mut subjects, mut lanes, mut times, mut entries) = (vec![], vec![], vec![], vec![]);
    for change in changes {
        let Some(deadlines) = &change.deadlines else { continue };
        for lane in Lane::VARIANTS {
            let in_lane = |deadline: &&Deadline| deadline.lane() == *lane;
            let new: Vec<_> = deadlines.iter().filter(in_lane).collect();
            if change.stored_deadlines.as_ref().is_some_and(|old| old.iter().filter(in_lane).eq(new.iter().copied())) {
                continue;
            }
            subjects.push(change.subject.to_string());
            lanes.push(<&str>::from(lane));
            times.push(new.iter().map(|deadline| deadline.due_at).min().map(ToSqlx::to_sqlx));
            entries.push(serde_json::to_string(&new)?);
        }
    }
    if !subjects.is_empty() {
        let query = sqlx::query(include_str!("sql/write_deadlines.sql"));
        query.bind(subjects).bind(lanes).bind(times).bind(entries).execute(connection).await?;
    }
    Ok(())
}

/// Starts judging every work item and article again, because the rules have changed; version 0 is an import.
pub(crate) async fn start_rejudging(connection: &mut PgConnection, rule_version: u32) -> Result<(), StoreError> {
    let query = "INSERT INTO rejudging (rule_version, last_subject) VALUES ($1, '')
                 ON CONFLICT (only_row) DO UPDATE SET rule_version = $1, last_subject = ''";
    sqlx::query(query).bind(i64::from(rule_version)).execute(connection).await?;
    Ok(())
}

/// Wakes every subject, as after an import. A running instance helps, and finishes it if this is interrupted.
pub async fn wake_all(store: &Store) -> Result<(), StoreError> {
    start_rejudging(&mut *store.pool().acquire().await?, 0).await?;
    finish_rejudging(store).await
}

pub async fn finish_rejudging(store: &Store) -> Result<(), StoreError> {
    while rejudge_some(store).await? {}
    Ok(())
}

/// Hands due subjects to the writer, for as long as it runs and on whichever instance holds the lease.
pub async fn fire(store: Store, mut lease: Lease) {
    loop {
        lease.acquired().await;
        let round = async { Ok::<_, StoreError>(fire_due(&store).await? | rejudge_some(&store).await?) };
        match round.await {
            Ok(true) => {}
            Ok(false) => tokio::time::sleep(TICK).await,
            Err(error) => {
                tracing::warn!("deadlines wait for the database: {error}");
                tokio::time::sleep(Duration::from_secs(2)).await;
            }
        }
    }
}

/// Returns whether more may be due already.
async fn fire_due(store: &Store) -> Result<bool, StoreError> {
    let watermarks = QueueWatermarks::read(store.pool(), store.lane_queues()).await?.by_lane(now());
    let query = "SELECT due.subject, due.due_at FROM unnest($1::text[], $2::timestamptz[]) AS horizon (lane, time),
                      LATERAL (SELECT subject, due_at FROM deadlines WHERE lane = horizon.lane AND due_at <= horizon.time
                               ORDER BY due_at LIMIT $3) AS due";
    let (lanes, times): (Vec<_>, Vec<_>) =
        Lane::VARIANTS.iter().map(|lane| (<&str>::from(lane), watermarks.of(*lane).to_sqlx())).unzip();
    let due: Vec<(String, jiff_sqlx::Timestamp)> =
        sqlx::query_as(query).bind(lanes).bind(times).bind(BATCH).fetch_all(store.pool()).await?;
    let more = due.len() as i64 >= BATCH;
    let (subjects, times): (_, Vec<_>) = due.into_iter().unzip();
    wake(store, subjects, "deadline".into()).await?;
    for due_at in times {
        store.metrics().deadline_lateness.observe(now().duration_since(due_at.to_jiff()).as_secs_f64());
    }
    Ok(more)
}

/// Returns whether there is more to do.
async fn rejudge_some(store: &Store) -> Result<bool, StoreError> {
    let progress = sqlx::query_as("SELECT rule_version, last_subject FROM rejudging").fetch_optional(store.pool());
    let Some((version, last)): Option<(i64, String)> = progress.await? else { return Ok(false) };
    let query = "SELECT DISTINCT subject FROM events WHERE subject > $1 ORDER BY subject LIMIT $2";
    let mut next: Vec<String> = sqlx::query_scalar(query).bind(&last).bind(BATCH).fetch_all(store.pool()).await?;
    // Unless it was begun anew meanwhile, or another process has moved it on.
    let update = match next.last().cloned() {
        Some(reached) => {
            let query = "UPDATE rejudging SET last_subject = $3 WHERE (rule_version, last_subject) = ($1, $2)";
            sqlx::query(query).bind(version).bind(last).bind(reached)
        }
        None => {
            sqlx::query("DELETE FROM rejudging WHERE (rule_version, last_subject) = ($1, $2)").bind(version).bind(last)
        }
    };
    next.retain(|name| matches!(name.parse(), Ok(Subject::WorkItem(_) | Subject::Article(_) | Subject::Schedule(_))));
    if wake(store, next, if version == 0 { "deadline".into() } else { format!("rules:{version}") }).await? {
        update.execute(store.pool()).await?;
    }
    Ok(true)
}

/// Returns false if the writer has stopped.
async fn wake(store: &Store, names: Vec<String>, cause: String) -> Result<bool, StoreError> {
    let subjects = parse_subjects(names.clone())?;
    let entries = subjects.into_iter().map(|subject| Entry::Wake { subject, cause: cause.clone() }).collect();
    let Some(results) = store.enqueue(entries).await else { return Ok(false) };
    for (subject, rejection) in std::iter::zip(names, results).filter_map(|(name, result)| Some((name, result.err()?)))
    {
        // Put off, so that one broken subject cannot keep the others from their turn.
        tracing::error!(subject, "a deadline cannot be handled, and is tried again in a minute: {rejection}");
        let query = "INSERT INTO deadlines VALUES ($1, 'Exceptions', now(), '[]') ON CONFLICT DO NOTHING";
        sqlx::query(query).bind(&subject).execute(store.pool()).await?;
        let query = "UPDATE deadlines SET due_at = now() + interval '1 minute' WHERE subject = $1";
        sqlx::query(query).bind(&subject).execute(store.pool()).await?;
    }
    Ok(true)
}

pub async fn of_work_items(pool: &PgPool, ids: &[Id]) -> Result<Vec<(Id, Deadline)>, StoreError> {
    let subjects: Vec<_> = ids.iter().map(|id| Subject::WorkItem(id.clone()).to_string()).collect();
    let query = sqlx::query_as("SELECT subject, entries FROM deadlines WHERE subject = ANY($1)").bind(subjects);
    let mut found = vec![];
    for (subject, Json(deadlines)) in query.fetch_all(pool).await? as Vec<(String, Json<Vec<Deadline>>)> {
        if let Subject::WorkItem(id) = subject.parse()? {
            found.extend(deadlines.into_iter().map(|deadline| (id.clone(), deadline)));
        }
    }
    found.sort_by_key(|(_, deadline)| deadline.due_at);
    Ok(found)
}

/// An exception that will be raised unless something happens first.
#[derive(Clone, Debug, Deserialize)]
pub struct Risk {
    pub work_item_id: Id,
    pub kind: Text,
    pub due_at: Timestamp,
}

/// Soonest first.
pub fn at_risk(until: Timestamp, kind: Option<Text>) -> Listing<Risk> {
    let risks = "deadlines, json_to_recordset(entries) AS entry (kind text, name text, \"dueAt\" timestamptz)";
    let document = "json_build_object('work_item_id', substr(subject, length('workitem:') + 1), 'kind', entry.name, 'due_at', entry.\"dueAt\")";
    Listing::new(risks, document, "hashtextextended(subject || entry.name, 0)")
        .sorted_by("(extract(epoch FROM entry.\"dueAt\") * 1000000)::bigint", false)
        .never_before("due_at")
        .filter(
            "lane = 'Exceptions' AND entry.kind = 'Exception' AND due_at <= $? AND entry.\"dueAt\" <= $?",
            Some(until),
        )
        .filter("entry.name = $?", kind)
}
