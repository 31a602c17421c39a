use std::sync::Arc;

use docket_domain::{
    Id, JobId, Text,
    jobs::{Job, JobStatus},
};
use docket_store::{Listing, Parameter, Progress, Rows, StoreError};
use serde::{Deserialize, Serialize};
use sqlx::PgPool;

#[derive(Serialize)]
struct Row<'a> {
    id: &'a JobId,
    position: i64,
    queue: &'a Id,
    pattern: &'a Id,
    status: JobStatus,
    document: &'a Job,
}

pub(crate) fn rows(progress: &Progress<'_>) -> Result<Vec<Rows>, StoreError> {
    let rows = progress.changed::<Job>().into_iter().map(|job| Row {
        id: job.key,
        position: job.position,
        queue: &job.state.order.queue,
        pattern: &job.state.order.pattern,
        status: job.state.status,
        document: job.state,
    });
    Ok(vec![Rows::of("jobs", &["status", "document"], rows.collect())?])
}

#[derive(Clone, Debug, Default)]
pub struct JobFilter {
    pub queue: Option<Id>,
    pub pattern: Option<Id>,
    pub status: Option<JobStatus>,
}

fn filtered<T: serde::de::DeserializeOwned + Send + Unpin + 'static>(
    filter: JobFilter,
    document: &'static str,
) -> Listing<T> {
    Listing::new("jobs", document, "position")
        .filter("queue = $?", filter.queue)
        .filter("pattern = $?", filter.pattern)
        .filter("status = $?", filter.status.map(|status| Text::from(status.to_string())))
}

pub fn list(filter: JobFilter) -> Listing<Arc<Job>> {
    filtered(filter, "document")
}

pub fn ids(filter: JobFilter) -> Listing<JobId> {
    filtered(filter, "to_json(id)")
}

pub fn with_ids(ids: &[JobId]) -> Listing<Arc<Job>> {
    list(JobFilter::default()).filter("id = ANY($?)", Some(Parameter::texts(ids)))
}

/// How one pattern's jobs on one queue stand.
#[derive(Clone, Debug, Deserialize)]
pub struct Tally {
    pub queue: Id,
    pub pattern: Id,
    /// Delayed, queued or running.
    pub waiting: i64,
    pub failed: i64,
    pub total: i64,
}

pub async fn tallies(pool: &PgPool) -> Result<Vec<Tally>, StoreError> {
    let source = "(SELECT queue, pattern, row_number() OVER (ORDER BY queue, pattern) AS place, count(*) AS total,
                          count(*) FILTER (WHERE status IN ('Delayed', 'Queued', 'Running')) AS waiting,
                          count(*) FILTER (WHERE status = 'Failed') AS failed
                   FROM jobs GROUP BY queue, pattern) AS tally";
    Listing::new(source, "to_json(tally)", "place").all(pool).await
}
