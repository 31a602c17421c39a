use serde::{Deserialize, Serialize};

use super::Subject;
use crate::{
    approvals::{Announcement, Channel, Notification, Restaffing},
    exceptions::TicketOrder,
    jobs::{HandlerCall, JobMessage},
    operations::ScheduledDelivery,
    proposals::UserOfficeMessage,
    values::vocabulary,
};

/// Something to be done outside Docket once the decision is committed. Stored in the outbox.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Effect {
    Announce(Announcement),
    Notify(Notification),
    Ticket(TicketOrder),
    Forward(ScheduledDelivery),
    TellUserOffice(Box<UserOfficeMessage>),
    CallHandler(HandlerCall),
    SendForJob(JobMessage),
    /// For Docket itself.
    Restaff(Restaffing),
}

vocabulary!(
    /// Each destination is served by itself, so that a slow one delays no other.
    Destination { Announcements, Email, SmsAndPush, Zendesk, Scheduler, UserOffice, JobHandlers, JobMessages, Docket }
);

impl Effect {
    /// Effects of the same destination and thread are delivered in order.
    pub(super) fn ordering_key(&self, subject: &Subject) -> String {
        match self {
            Self::Ticket(order) => order.exception.to_string(),
            Self::Notify(to) => format!("article:{}/{}/{}", to.article.id, to.person, to.channel),
            Self::SendForJob(JobMessage::Reply(..)) => format!("{subject}/reply"),
            _ => subject.to_string(),
        }
    }

    pub fn destination(&self) -> Destination {
        match self {
            Self::Announce(_) => Destination::Announcements,
            Self::Notify(Notification { channel: Channel::Email, .. }) => Destination::Email,
            Self::Notify(_) => Destination::SmsAndPush,
            Self::Ticket(_) => Destination::Zendesk,
            Self::Forward(_) => Destination::Scheduler,
            Self::TellUserOffice(_) => Destination::UserOffice,
            Self::CallHandler(_) => Destination::JobHandlers,
            Self::SendForJob(_) => Destination::JobMessages,
            Self::Restaff(_) => Destination::Docket,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outgoing {
    /// `follows` is the index, in the same outcome, of the event that calls for it.
    Send { ordering_key: String, effect: Effect, follows: Option<usize> },
    /// Ends the back-off or parking of what already waits in a thread.
    RetryNow { ordering_key: String, destination: Destination },
}
