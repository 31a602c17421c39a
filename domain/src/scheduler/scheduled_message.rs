use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    Refusal, Text,
    kernel::{Decider, SubjectId, cqrs_aggregate, events, only_if},
    values::text_ids,
};

text_ids!(ScheduleToken);

impl SubjectId for ScheduleToken {
    const KIND: &str = "schedule";
}

/// What another service has scheduled under one token.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ScheduledMessage {
    pub pending: Option<ScheduledDelivery>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ScheduledDelivery {
    pub token: ScheduleToken,
    pub due_at: Timestamp,
    /// The message and its destination, in a form that only the wire code reads.
    pub contents: Text,
}

pub enum ScheduleCommand {
    /// Replaces what is pending under the token.
    Schedule(ScheduledDelivery),
    Cancel,
    Fire,
}

events!(ScheduleEvent of ScheduledMessage, "Message" {
    Scheduled(ScheduledDelivery),
    Unscheduled {},
    Fired {},
});

cqrs_aggregate!(ScheduledMessage as "ScheduledMessage": ScheduleCommand => ScheduleEvent);

impl Decider for ScheduledMessage {
    type Key = ScheduleToken;

    fn decide(&self, command: ScheduleCommand) -> Result<Vec<ScheduleEvent>, Refusal> {
        match command {
            ScheduleCommand::Schedule(scheduled) => {
                only_if(self.pending.as_ref() != Some(&scheduled), ScheduleEvent::Scheduled(scheduled))
            }
            ScheduleCommand::Cancel => only_if(self.pending.is_some(), ScheduleEvent::Unscheduled {}),
            ScheduleCommand::Fire => only_if(self.pending.is_some(), ScheduleEvent::Fired {}),
        }
    }

    fn evolve(&mut self, event: &ScheduleEvent) {
        self.pending = match event {
            ScheduleEvent::Scheduled(scheduled) => Some(scheduled.clone()),
            ScheduleEvent::Unscheduled {} | ScheduleEvent::Fired {} => None,
        };
    }

    fn sentence(token: &ScheduleToken, event: &ScheduleEvent) -> String {
        match event {
            ScheduleEvent::Scheduled(scheduled) => format!("Message {token} was scheduled for {:.0}", scheduled.due_at),
            ScheduleEvent::Unscheduled {} => format!("Scheduled message {token} was cancelled"),
            ScheduleEvent::Fired {} => format!("Scheduled message {token} fell due"),
        }
    }
}
