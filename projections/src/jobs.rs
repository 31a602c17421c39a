use docket_domain::{
    Id, JobId, Scope, Text,
    jobs::{Attempt, Intervention, Job, JobStatus, Outcome},
};
use docket_store::{Listing, Parameter, Progress, Rows, Session, StoreError};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::ReadModel;

pub(crate) const READ_MODEL: ReadModel = ReadModel {
    name: "jobs",
    version: 3,
    tables: &["jobs"],
    definition: include_str!("sql/jobs.sql"),
    indexes: "",
    project: Some(rows),
};

const SCOPES: &[Scope] = &[Scope::Read, Scope::Admin];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobView {
    pub id: JobId,
    pub queue: Id,
    pub pattern: Id,
    /// JSON, as it was sent.
    pub data: Text,
    pub status: JobStatus,
    pub is_request: bool,
    pub possible_repeat: bool,
    pub from_dead_letters: bool,
    pub received_at: Option<Timestamp>,
    pub next_attempt_at: Option<Timestamp>,
    /// Why it failed last.
    pub error: Option<Text>,
    pub attempts: Vec<AttemptView>,
    pub interventions: Vec<Intervention>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AttemptView {
    pub started_at: Timestamp,
    pub ended: Option<(Timestamp, Outcome)>,
}

impl JobView {
    fn of(job: &Job) -> Self {
        let attempt = |one: &Attempt| AttemptView { started_at: one.started_at, ended: one.ended.clone() };
        Self {
            id: job.order.id.clone(),
            queue: job.order.queue.clone(),
            pattern: job.order.pattern.clone(),
            data: job.order.data.clone(),
            status: job.status,
            is_request: job.order.caller.is_some(),
            possible_repeat: job.order.possible_repeat,
            from_dead_letters: job.from_dead_letters,
            received_at: job.received_at,
            next_attempt_at: job.next_attempt_at,
            error: job.error().map(Into::into),
            attempts: job.attempts.iter().map(attempt).collect(),
            interventions: job.interventions.clone(),
        }
    }

    /// The handler's JSON, if the attempt that ended last succeeded and it gave any.
    pub fn result(&self) -> Option<&Text> {
        match self.attempts.iter().rev().find_map(|attempt| attempt.ended.as_ref())? {
            (_, Outcome::Succeeded(answer)) => answer.as_ref(),
            _ => None,
        }
    }
}

#[derive(Serialize)]
struct Row<'a> {
    id: &'a JobId,
    position: i64,
    queue: &'a Id,
    pattern: &'a Id,
    status: JobStatus,
    document: JobView,
}

fn rows(progress: &Progress<'_>) -> Result<Vec<Rows>, StoreError> {
    let rows = progress.changed::<Job>().into_iter().map(|job| Row {
        id: job.key,
        position: job.position,
        queue: &job.state.order.queue,
        pattern: &job.state.order.pattern,
        status: job.state.status,
        document: JobView::of(job.state),
    });
    Ok(vec![Rows::of("jobs", rows.collect())?])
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
    Listing::new(SCOPES, "jobs", document, "position")
        .filter("queue = $?", filter.queue)
        .filter("pattern = $?", filter.pattern)
        .filter("status = $?", filter.status.map(|status| Text::from(status.to_string())))
}

pub fn list(filter: JobFilter) -> Listing<JobView> {
    filtered(filter, "document")
}

pub fn ids(filter: JobFilter) -> Listing<JobId> {
    filtered(filter, "to_json(id)")
}

pub fn with_ids(ids: &[JobId]) -> Listing<JobView> {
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

pub async fn tallies(session: &Session) -> Result<Vec<Tally>, StoreError> {
    let source = "(SELECT queue, pattern, row_number() OVER (ORDER BY queue, pattern) AS place, count(*) AS total,
                          count(*) FILTER (WHERE status IN ('Delayed', 'Queued', 'Running')) AS waiting,
                          count(*) FILTER (WHERE status = 'Failed') AS failed
                   FROM jobs GROUP BY queue, pattern) AS tally";
    Listing::new(SCOPES, source, "to_json(tally)", "place").all(session).await
}
