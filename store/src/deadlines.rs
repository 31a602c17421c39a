//! The table of deadlines: one row for each subject and lane.

use docket_domain::{
    FEATURES, Text,
    kernel::{Deadline, IndexChange, Subject, Watermarks},
};
use jiff::Timestamp;
use jiff_sqlx::ToSqlx;
use serde::Deserialize;
use sqlx::{PgConnection, PgPool, types::Json};

use crate::StoreError;

/// A deadline as it was stored, perhaps by an earlier Docket.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StoredDeadline {
    pub kind: String,
    pub name: Text,
    pub due_at: Timestamp,
}

impl StoredDeadline {
    pub fn sentence(&self) -> String {
        let kind = FEATURES.catalog.deadline_kind(&self.kind);
        kind.map_or("It will be looked at again.".into(), |kind| (kind.sentence)(&self.name))
    }
}

impl From<Deadline> for StoredDeadline {
    fn from(Deadline { kind, name, due_at }: Deadline) -> Self {
        Self { kind: kind.name.into(), name, due_at }
    }
}

pub(crate) async fn write(connection: &mut PgConnection, changes: &[IndexChange]) -> Result<(), StoreError> {
    let (mut subjects, mut lanes, mut times, mut entries) = (vec![], vec![], vec![], vec![]);
    let all_lanes = FEATURES.catalog.lanes();
    for change in changes {
        let Some(deadlines) = &change.deadlines else { continue };
        for lane in &all_lanes {
            let in_lane = |deadline: &&Deadline| deadline.kind.lane == *lane;
            let new: Vec<_> = deadlines.iter().filter(in_lane).collect();
            if change.stored_deadlines.as_ref().is_some_and(|old| old.iter().filter(in_lane).eq(new.iter().copied())) {
                continue;
            }
            subjects.push(change.subject.to_string());
            lanes.push(lane.0);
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

/// The subjects whose deadlines the clock and the watermarks have both passed, at most `limit` in each lane.
pub async fn due(
    pool: &PgPool,
    watermarks: &dyn Watermarks,
    now: Timestamp,
    limit: i64,
) -> Result<Vec<(Subject, Timestamp)>, StoreError> {
    let query = "SELECT due.subject, due.due_at FROM unnest($1::text[], $2::timestamptz[]) AS watermark (lane, time),
        LATERAL (SELECT subject, due_at FROM deadlines WHERE lane = watermark.lane AND due_at <= watermark.time
                 ORDER BY due_at LIMIT $3) AS due";
    let lanes = FEATURES.catalog.lanes().into_iter();
    let (lanes, times): (Vec<_>, Vec<_>) = lanes.map(|lane| (lane.0, watermarks.of(lane).min(now).to_sqlx())).unzip();
    let due: Vec<(String, jiff_sqlx::Timestamp)> =
        sqlx::query_as(query).bind(lanes).bind(times).bind(limit).fetch_all(pool).await?;
    due.into_iter().map(|(subject, due_at)| Ok((subject.parse()?, due_at.to_jiff()))).collect()
}

pub(crate) async fn postpone(pool: &PgPool, subject: &Subject) -> Result<(), StoreError> {
    let query = sqlx::query("UPDATE deadlines SET due_at = now() + interval '1 minute' WHERE subject = $1");
    Ok(query.bind(subject.to_string()).execute(pool).await.map(drop)?)
}

pub(crate) async fn of_subjects(
    pool: &PgPool,
    subjects: &[Subject],
) -> Result<Vec<(Subject, StoredDeadline)>, StoreError> {
    let names: Vec<_> = subjects.iter().map(Subject::to_string).collect();
    let query = sqlx::query_as("SELECT subject, entries FROM deadlines WHERE subject = ANY($1)").bind(names);
    let mut found = vec![];
    for (subject, Json(deadlines)) in query.fetch_all(pool).await? as Vec<(String, Json<Vec<StoredDeadline>>)> {
        let subject: Subject = subject.parse()?;
        found.extend(deadlines.into_iter().map(|deadline| (subject.clone(), deadline)));
    }
    found.sort_by_key(|(_, deadline)| deadline.due_at);
    Ok(found)
}
