use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Text, values::vocabulary};

vocabulary!(
    /// Deadlines that the same queues could answer, and so wait for the same watermarks.
    Lane { Exceptions, Approvals, Scheduler }
);

vocabulary!(DeadlineKind { Exception, Ticket, Review, StepTimeout, Reminder, Delegation, ScheduledMessage });

/// A time at which a subject must be looked at again. It follows from the subject's state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Deadline {
    pub kind: DeadlineKind,
    /// The exception type, step or schedule token.
    pub name: Text,
    pub due_at: Timestamp,
}

impl Deadline {
    pub fn lane(&self) -> Lane {
        match self.kind {
            DeadlineKind::Exception | DeadlineKind::Ticket | DeadlineKind::Review => Lane::Exceptions,
            DeadlineKind::StepTimeout | DeadlineKind::Reminder | DeadlineKind::Delegation => Lane::Approvals,
            DeadlineKind::ScheduledMessage => Lane::Scheduler,
        }
    }
}

/// For each lane, the time up to which everything that could answer its deadlines has been read.
#[derive(Clone, Copy, Debug)]
pub struct Watermarks([Timestamp; 3]);

impl Watermarks {
    pub fn new(watermark: impl Fn(Lane) -> Timestamp) -> Self {
        Self([Lane::Exceptions, Lane::Approvals, Lane::Scheduler].map(watermark))
    }

    pub fn of(&self, lane: Lane) -> Timestamp {
        self.0[lane as usize]
    }
}
