use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    Id, Refusal, Text,
    aggregate::{Decider, events, only_if},
    engine::{Deadline, DeadlineKind},
};

/// What another service has scheduled under one token.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ScheduledMessage {
    pub pending: Option<ScheduledDelivery>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ScheduledDelivery {
    pub token: Id,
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

impl ScheduledMessage {
    pub(crate) fn deadline(&self, token: &Id) -> Option<Deadline> {
        let due_at = self.pending.as_ref()?.due_at;
        Some(Deadline { kind: DeadlineKind::ScheduledMessage, name: token.clone().into(), due_at })
    }
}

impl Decider for ScheduledMessage {
    type Key = Id;
    type Command = ScheduleCommand;
    type Event = ScheduleEvent;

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
}
