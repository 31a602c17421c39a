use async_graphql::{Context, Enum, ID, Json, Object, SimpleObject};
use docket_domain::jobs::{self, Outcome};
use docket_projections::jobs::{AttemptView, JobView, Tally};
use jiff::Timestamp;

use crate::{
    QueueSummary,
    graphql::{access::Access, scalars::shown_json},
};

pub(super) struct Job(pub JobView);

/// One message for a handler, and what became of it.
#[Object]
impl Job {
    /// Also the idempotency key of its calls.
    async fn id(&self) -> ID {
        ID::from(&self.0.id)
    }

    /// Where it arrived.
    async fn queue(&self) -> &str {
        &self.0.queue
    }

    /// The string, or an object's JSON with its keys sorted.
    async fn pattern(&self) -> &str {
        &self.0.pattern
    }

    /// What the handler is given.
    async fn data(&self) -> Json<serde_json::Value> {
        shown_json(&self.0.data)
    }

    /// Where it stands.
    async fn status(&self) -> JobStatus {
        self.0.status.into()
    }

    /// Whether its sender waited for a reply.
    async fn is_request(&self) -> bool {
        self.0.is_request
    }

    /// It was delivered again after a crash and has no id, so an earlier job may be the same message.
    async fn possible_repeat(&self) -> bool {
        self.0.possible_repeat
    }

    /// When it arrived.
    async fn received_at(&self) -> Option<Timestamp> {
        self.0.received_at
    }

    /// When its back-off ends.
    async fn next_attempt_at(&self) -> Option<Timestamp> {
        self.0.next_attempt_at
    }

    /// The handler's answer, once it has succeeded.
    async fn result(&self) -> Option<Json<serde_json::Value>> {
        self.0.result().map(shown_json)
    }

    /// Why its latest attempt failed.
    async fn error(&self) -> Option<&str> {
        self.0.error.as_deref()
    }

    /// Oldest first.
    async fn attempts(&self) -> Vec<JobAttempt> {
        let shown = |attempt: &AttemptView| {
            let (ended_at, outcome) = attempt.ended.as_ref().map(|(at, outcome)| (*at, outcome)).unzip();
            let error = outcome.and_then(Outcome::error).map(Into::into);
            JobAttempt { started_at: attempt.started_at, ended_at, outcome: outcome.map(Into::into), error }
        };
        self.0.attempts.iter().map(shown).collect()
    }

    /// Its replays and discards, oldest first.
    async fn interventions(&self) -> Vec<JobIntervention> {
        let shown = |one: &jobs::Intervention| JobIntervention {
            action: one.action.into(),
            at: one.at,
            by: one.by.to_string(),
            reason: one.reason.to_string(),
        };
        self.0.interventions.iter().map(shown).collect()
    }
}

/// One call of a handler.
#[derive(SimpleObject)]
struct JobAttempt {
    /// When it began.
    started_at: Timestamp,
    /// Null while it runs.
    ended_at: Option<Timestamp>,
    /// Null while it runs.
    outcome: Option<JobOutcome>,
    /// Why it did not succeed.
    error: Option<String>,
}

/// What someone did about a job.
#[derive(SimpleObject)]
struct JobIntervention {
    /// What.
    action: JobAction,
    /// When.
    at: Timestamp,
    /// Who.
    by: String,
    /// Why.
    reason: String,
}

pub(super) struct JobQueue(pub QueueSummary);

/// A queue of jobs.
#[Object]
impl JobQueue {
    /// On the broker.
    async fn name(&self) -> &str {
        &self.0.name
    }

    /// Who answers for its failures.
    async fn owner(&self) -> Option<&str> {
        self.0.owner.as_deref()
    }

    /// The jobs that are delayed, queued or running.
    async fn depth(&self) -> i64 {
        self.0.sum(|tally| tally.waiting)
    }

    /// The jobs that have failed and wait for an operator.
    async fn failures(&self) -> i64 {
        self.0.sum(|tally| tally.failed)
    }

    /// Where copies of its failed jobs go.
    async fn dead_letter_queue(&self) -> Option<&str> {
        self.0.dead_letter_queue.as_deref()
    }

    /// The messages that lie there; null if the broker does not say.
    #[graphql(complexity = 1000)]
    async fn dead_letter_depth(&self, context: &Context<'_>) -> Option<u32> {
        context.services().job_service.dead_letter_depth(&self.0).await
    }

    /// Those that have been seen on it.
    async fn patterns(&self) -> Vec<JobPattern> {
        let shown = |tally: &Tally| JobPattern {
            pattern: tally.pattern.to_string(),
            total: tally.total,
            depth: tally.waiting,
            failures: tally.failed,
        };
        self.0.patterns.iter().map(shown).collect()
    }
}

/// The jobs of one pattern on one queue.
#[derive(SimpleObject)]
struct JobPattern {
    /// As in `Job.pattern`.
    pattern: String,
    /// All there have been.
    total: i64,
    /// Delayed, queued or running.
    depth: i64,
    /// Failed, and waiting for an operator.
    failures: i64,
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "jobs::JobStatus")]
pub(super) enum JobStatus {
    /// In the delay queue.
    Delayed,
    /// Waiting for its first or next attempt.
    Queued,
    Running,
    Succeeded,
    Failed,
    Discarded,
    /// From an archive. Docket never ran it.
    Imported,
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "jobs::Action")]
enum JobAction {
    Replayed,
    Discarded,
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
enum JobOutcome {
    Succeeded,
    /// It may work later.
    Failed,
    /// Trying again would not help.
    Rejected,
    /// The handler may or may not have acted.
    Unknown,
}

impl From<&Outcome> for JobOutcome {
    fn from(outcome: &Outcome) -> Self {
        match outcome {
            Outcome::Succeeded(_) => Self::Succeeded,
            Outcome::Failed(_) => Self::Failed,
            Outcome::Rejected(_) | Outcome::NoHandler => Self::Rejected,
            Outcome::Unknown(_) => Self::Unknown,
        }
    }
}
