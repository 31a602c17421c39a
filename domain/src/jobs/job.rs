//! The Job aggregate.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    Id, JobId, Refusal, Text,
    kernel::{Decider, cqrs_aggregate, events, only_if, refusals},
    values::{vocabulary, with},
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub order: Order,
    pub status: JobStatus,
    pub received_at: Option<Timestamp>,
    pub attempts: Vec<Attempt>,
    /// The attempts since it was received or last replayed.
    pub recent_attempts: u32,
    pub next_attempt_at: Option<Timestamp>,
    pub interventions: Vec<Intervention>,
    pub from_dead_letters: bool,
    /// Whether it has ever failed for good.
    pub(super) was_given_up: bool,
    /// Of the last attempt.
    #[serde(skip)]
    pub(super) error_codes: Option<Text>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Order {
    pub id: JobId,
    pub queue: Id,
    /// A string pattern itself, or an object's JSON with its keys sorted.
    pub pattern: Id,
    pub pattern_is_json: bool,
    /// JSON, as it was sent.
    pub data: Text,
    pub caller: Option<Caller>,
    /// Redelivered without an identity, so an earlier job may be the same message.
    pub possible_repeat: bool,
}

/// Who waits for a request's reply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Caller {
    pub request_id: Text,
    pub correlation_id: Text,
    pub reply_to: Text,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    /// Tells this start from one that a crash left behind.
    pub token: Id,
    pub started_at: Timestamp,
    pub ended: Option<(Timestamp, Outcome)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Outcome {
    /// With the handler's JSON, if it gave any.
    Succeeded(Option<Text>),
    /// It did not take effect, and may work later.
    Failed(Text),
    /// Trying again would not help.
    Rejected(Text),
    /// It may or may not have taken effect.
    Unknown(Text),
    NoHandler,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Intervention {
    pub action: Action,
    pub at: Timestamp,
    pub by: Text,
    pub reason: Text,
}

/// How a handler's failures are dealt with.
#[derive(Clone, Debug, Default)]
pub struct RetryPolicy {
    pub attempts: u32,
    pub idempotent: bool,
    pub back_off: jiff::SignedDuration,
    pub dead_letter_queue: Option<Id>,
}

vocabulary!(Action { Replayed, Discarded });
vocabulary!(Origin { Queue, Person, PersonWithDelay, DeadLetterQueue, Import });
vocabulary!(
    #[derive(Default)]
    JobStatus {
        #[default]
        Queued,
        Delayed,
        Running,
        Succeeded,
        Failed,
        Discarded,
        Imported
    }
);

#[derive(Clone, Debug)]
pub enum JobCommand {
    Receive(Order, Origin),
    /// Docket's own message for it has come out of the delay queue.
    Release,
    /// Someone has moved Docket's copy of it back from the dead-letter queue.
    MoveBack,
    Start {
        token: Id,
    },
    End {
        outcome: Outcome,
        /// A JSON object with the `code` and `statusCode` of the handler's error.
        error_codes: Option<Text>,
        retry_policy: RetryPolicy,
    },
    Intervene {
        action: Action,
        by: Text,
        reason: Text,
    },
}

events!(JobEvent of Job, "Job" {
    Received { order: Order, origin: Origin, at: Timestamp },
    Released {},
    AttemptStarted { token: Id, at: Timestamp },
    ErrorCoded { codes: Text },
    AttemptEnded { outcome: Outcome, at: Timestamp },
    RetryPlanned { at: Timestamp },
    GivenUp { dead_letter_queue: Option<Id> },
    Replayed(Intervention),
    Discarded(Intervention),
});

refusals!(JobRefusal {
    #[error("there is no job {0}")]
    JobNotFound(JobId),
    #[error("job {0} is {1}")]
    JobNotEligible(JobId, JobStatus),
});

const LONGEST_BACK_OFF: jiff::SignedDuration = jiff::SignedDuration::from_mins(15);

impl Outcome {
    pub fn error(&self) -> Option<&str> {
        match self {
            Self::Succeeded(_) => None,
            Self::Failed(error) | Self::Rejected(error) | Self::Unknown(error) => Some(error),
            Self::NoHandler => Some("no handler is configured for the pattern"),
        }
    }
}

impl Job {
    pub fn last_outcome(&self) -> Option<&Outcome> {
        self.attempts.iter().rev().find_map(|attempt| Some(&attempt.ended.as_ref()?.1))
    }

    /// Why it failed last.
    pub fn error(&self) -> Option<&str> {
        self.last_outcome().map_or(self.from_dead_letters.then_some("it lay in the dead-letter queue"), Outcome::error)
    }

    fn end(&self, outcome: Outcome, retry_policy: RetryPolicy, at: Timestamp) -> Vec<JobEvent> {
        let may_repeat = match outcome {
            Outcome::Succeeded(_) => return vec![JobEvent::AttemptEnded { outcome, at }],
            Outcome::Failed(_) => true,
            Outcome::Unknown(_) => retry_policy.idempotent,
            Outcome::Rejected(_) | Outcome::NoHandler => false,
        };
        let doubled = retry_policy.back_off.saturating_mul(1 << self.recent_attempts.saturating_sub(1).min(20));
        let next = match at.checked_add(doubled.min(LONGEST_BACK_OFF.max(retry_policy.back_off))) {
            Ok(at) if may_repeat && self.recent_attempts < retry_policy.attempts => JobEvent::RetryPlanned { at },
            _ => JobEvent::GivenUp { dead_letter_queue: retry_policy.dead_letter_queue },
        };
        vec![JobEvent::AttemptEnded { outcome, at }, next]
    }
}

cqrs_aggregate!(Job as "Job": (JobCommand, Timestamp) => JobEvent);

impl Decider for Job {
    type Key = JobId;

    fn decide(&self, (command, at): Self::Command) -> Result<Vec<JobEvent>, Refusal> {
        use JobCommand as Command;
        use JobEvent as Event;
        use JobStatus as Is;
        match (command, self.status) {
            (Command::Receive(order, origin), _) => {
                only_if(self.received_at.is_none(), Event::Received { order, origin, at })
            }
            (Command::MoveBack, Is::Failed) => {
                let (by, reason) = ("the broker".into(), "moved back from the dead-letter queue".into());
                Ok(vec![Event::Replayed(Intervention { action: Action::Replayed, at, by, reason })])
            }
            (Command::Release, status) => only_if(status == Is::Delayed, Event::Released {}),
            (Command::Start { token }, status) => only_if(status == Is::Queued, Event::AttemptStarted { token, at }),
            (Command::End { outcome, error_codes, retry_policy }, Is::Running) => {
                let coded = error_codes.map(|codes| Event::ErrorCoded { codes });
                Ok(coded.into_iter().chain(self.end(outcome, retry_policy, at)).collect())
            }
            (Command::End { .. } | Command::MoveBack, _)
            | (Command::Intervene { action: Action::Discarded, .. }, Is::Discarded) => Ok(vec![]),
            (Command::Intervene { action: action @ Action::Replayed, by, reason }, Is::Failed | Is::Discarded) => {
                Ok(vec![Event::Replayed(Intervention { action, at, by, reason })])
            }
            (
                Command::Intervene { action: action @ Action::Discarded, by, reason },
                Is::Failed | Is::Queued | Is::Delayed,
            ) => Ok(vec![Event::Discarded(Intervention { action, at, by, reason })]),
            (Command::Intervene { .. }, status) => {
                Err(JobRefusal::JobNotEligible(self.order.id.clone(), status).into())
            }
        }
    }

    fn evolve(&mut self, event: &JobEvent) {
        self.next_attempt_at = None;
        self.status = match event.clone() {
            JobEvent::Received { order, origin, at } => {
                (self.order, self.received_at, self.from_dead_letters) =
                    (order, Some(at), origin == Origin::DeadLetterQueue);
                match origin {
                    Origin::Queue | Origin::Person => JobStatus::Queued,
                    Origin::PersonWithDelay => JobStatus::Delayed,
                    Origin::DeadLetterQueue => JobStatus::Failed,
                    Origin::Import => JobStatus::Imported,
                }
            }
            JobEvent::Released {} => JobStatus::Queued,
            JobEvent::AttemptStarted { token, at } => {
                self.attempts.push(Attempt { token, started_at: at, ended: None });
                (self.recent_attempts, self.error_codes) = (self.recent_attempts + 1, None);
                JobStatus::Running
            }
            JobEvent::ErrorCoded { codes } => {
                self.error_codes = Some(codes);
                JobStatus::Running
            }
            JobEvent::AttemptEnded { outcome, at } => {
                let status = if outcome.error().is_none() { JobStatus::Succeeded } else { JobStatus::Failed };
                if let Some(attempt) = self.attempts.last_mut() {
                    attempt.ended = Some((at, outcome));
                }
                status
            }
            JobEvent::RetryPlanned { at } => {
                self.next_attempt_at = Some(at);
                JobStatus::Queued
            }
            JobEvent::GivenUp { .. } => {
                self.was_given_up = true;
                JobStatus::Failed
            }
            JobEvent::Replayed(intervention) => {
                self.interventions.push(intervention);
                self.recent_attempts = 0;
                JobStatus::Queued
            }
            JobEvent::Discarded(intervention) => {
                self.interventions.push(intervention);
                JobStatus::Discarded
            }
        };
    }

    fn sentence(id: &JobId, event: &JobEvent) -> String {
        let words = match event {
            JobEvent::Received { order, origin, .. } => {
                let how = match origin {
                    Origin::Queue => "arrived",
                    Origin::Person => "was enqueued",
                    Origin::PersonWithDelay => "was enqueued with a delay",
                    Origin::DeadLetterQueue => "was taken in from the dead letters",
                    Origin::Import => "was imported",
                };
                format!("{how}: {} on {}", order.pattern, order.queue)
            }
            JobEvent::Released {} => "came out of the delay queue".into(),
            JobEvent::AttemptStarted { .. } => "was passed to its handler".into(),
            JobEvent::ErrorCoded { codes } => format!("got an error with the codes {codes}"),
            JobEvent::AttemptEnded { outcome: Outcome::Unknown(error), .. } => {
                format!("may or may not have taken effect: {error}")
            }
            JobEvent::AttemptEnded { outcome, .. } => {
                outcome.error().map_or("succeeded".into(), |error| format!("failed: {error}"))
            }
            JobEvent::RetryPlanned { at } => format!("will be tried again at {at:.0}"),
            JobEvent::GivenUp { dead_letter_queue } => {
                format!("was given up{}", with(", and copied to ", dead_letter_queue))
            }
            JobEvent::Replayed(it) => format!("was replayed by {}: {}", it.by, it.reason),
            JobEvent::Discarded(it) => format!("was discarded by {}: {}", it.by, it.reason),
        };
        format!("Job {id} {words}")
    }
}
