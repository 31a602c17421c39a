//! The table of deadlines: a row for each.

use std::collections::{BTreeSet, HashSet};

use docket_domain::{
    FEATURES, Text,
    kernel::{Deadline, IndexChange, Subject, Watermarks},
};
use jiff::Timestamp;
use jiff_sqlx::ToSqlx;
use serde::Deserialize;
use sqlx::{PgPool, types::Json};

use crate::{StoreError, statement::Part};

/// Few subjects have more that are due at once.
const USUAL_DEADLINES: i64 = 4;

/// A deadline as it was stored, perhaps by an earlier Docket.
#[derive(Clone, Debug, Deserialize)]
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

/// Replaces all rows of each subject whose deadlines have changed, which needs no trust in what is stored.
pub(crate) fn parts(changes: &[IndexChange]) -> Result<Vec<Part<'static>>, StoreError> {
    let changed = changes.iter().filter_map(|change| Some((change.subject.to_string(), change.deadlines.as_ref()?)));
    let changed: Vec<_> = changed.collect();
    if changed.is_empty() {
        return Ok(vec![]);
    }
    let (mut subjects, mut kinds, mut names, mut times) = (vec![], vec![], vec![], vec![]);
    for (subject, deadlines) in &changed {
        let distinct = deadlines.iter().map(|one| (one.kind.name, &*one.name, one.due_at));
        for (kind, name, due_at) in BTreeSet::from_iter(distinct) {
            subjects.push(&**subject);
            kinds.push(kind);
            names.push(name);
            times.push(due_at.to_sqlx());
        }
    }
    let old = Part::new("DELETE FROM deadlines WHERE subject = ANY($1)");
    let new =
        "INSERT INTO deadlines (subject, kind, name, due_at) SELECT unnest($1), unnest($2), unnest($3), unnest($4)";
    let new = Part::new(new).bind(subjects)?.bind(kinds)?.bind(names)?.bind(times)?;
    Ok(vec![old.bind_all(changed.iter().map(|(subject, _)| &**subject))?, new])
}

/// The subjects with a deadline that the clock and the watermarks have both passed, each with its earliest, and at most
/// `limit` of them. The flag says that there may be more.
pub async fn due(
    pool: &PgPool,
    watermarks: &dyn Watermarks,
    now: Timestamp,
    limit: i64,
) -> Result<(Vec<(Subject, Timestamp)>, bool), StoreError> {
    let query = "SELECT due.subject, due.due_at FROM unnest($1::text[], $2::timestamptz[]) AS watermark (kind, time),
        LATERAL (SELECT subject, due_at FROM deadlines WHERE kind = watermark.kind AND due_at <= watermark.time
                 AND (retry_at IS NULL OR retry_at <= now()) ORDER BY due_at LIMIT $3) AS due
        ORDER BY 2";
    let kinds = FEATURES.catalog.deadline_kinds().iter();
    let (kinds, times): (Vec<_>, Vec<_>) =
        kinds.map(|kind| (kind.name, watermarks.of(kind.lane).min(now).to_sqlx())).unzip();
    let mut due: Vec<(String, jiff_sqlx::Timestamp)> = sqlx::query_as(query)
        .bind(kinds)
        .bind(times)
        .bind(limit.saturating_mul(USUAL_DEADLINES))
        .fetch_all(pool)
        .await?;
    let (may_be_more, mut seen) = (due.len() as i64 >= limit, HashSet::new());
    due.retain(|(subject, _)| seen.insert(subject.clone()));
    let due = due.into_iter().take(limit as usize).map(|(subject, due_at)| Ok((subject.parse()?, due_at.to_jiff())));
    Ok((due.collect::<Result<_, StoreError>>()?, may_be_more))
}

pub(crate) async fn postpone(pool: &PgPool, subject: &Subject) -> Result<(), StoreError> {
    let query = sqlx::query("UPDATE deadlines SET retry_at = now() + interval '1 minute' WHERE subject = $1");
    Ok(query.bind(subject.to_string()).execute(pool).await.map(drop)?)
}

/// Soonest first.
pub(crate) async fn of_subjects(
    pool: &PgPool,
    subjects: &[Subject],
) -> Result<Vec<(Subject, StoredDeadline)>, StoreError> {
    let query = "SELECT subject, to_json(deadlines) FROM deadlines WHERE subject = ANY($1) ORDER BY due_at, name";
    let names: Vec<_> = subjects.iter().map(Subject::to_string).collect();
    let rows: Vec<(String, Json<StoredDeadline>)> = sqlx::query_as(query).bind(names).fetch_all(pool).await?;
    rows.into_iter().map(|(subject, Json(deadline))| Ok((subject.parse()?, deadline))).collect()
}
