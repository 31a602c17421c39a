//! What is sent for a job.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Caller, Order, Outcome};
use crate::{
    Id, JobId, Text,
    kernel::{Destination, Effect, Routing, Subject},
};

pub const JOB_HANDLERS: Destination = Destination("JobHandlers");
pub const JOB_MESSAGES: Destination = Destination("JobMessages");

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HandlerCall {
    pub job: JobId,
    pub queue: Id,
    pub pattern: Id,
    pub not_before: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum JobMessage {
    /// With the codes of the handler's error.
    Reply(Caller, Outcome, #[serde(default)] Option<Text>),
    Delay(Order),
    DeadLetter {
        order: Order,
        queue: Id,
    },
}

impl Effect for HandlerCall {
    const NAME: &str = "CallHandler";

    fn routing(&self, subject: &Subject) -> Routing {
        let partition = Some((self.queue.clone(), self.pattern.clone()));
        Routing { partition, not_before: self.not_before, ..Routing::new(JOB_HANDLERS, subject) }
    }
}

impl Effect for JobMessage {
    const NAME: &str = "SendForJob";

    fn routing(&self, subject: &Subject) -> Routing {
        match self {
            Self::Reply(..) => Routing::new(JOB_MESSAGES, format!("{subject}/reply")),
            Self::Delay(_) | Self::DeadLetter { .. } => Routing::new(JOB_MESSAGES, subject),
        }
    }
}
