use serde::{Deserialize, Serialize};

use crate::{
    approvals::{Announcement, Channel, Notification},
    exceptions::TicketOrder,
    operations::Parcel,
    values::vocabulary,
};

/// Something to be done outside Docket once the decision is committed. Stored in the outbox.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Effect {
    Announce(Announcement),
    Notify(Notification),
    Ticket(TicketOrder),
    Forward(Parcel),
}

vocabulary!(
    /// Each destination is served by itself, so that a slow one delays no other.
    Destination { Announcements, Email, SmsAndPush, Zendesk, Scheduler }
);

impl Effect {
    pub fn destination(&self) -> Destination {
        match self {
            Self::Announce(_) => Destination::Announcements,
            Self::Notify(Notification { channel: Channel::Email, .. }) => Destination::Email,
            Self::Notify(_) => Destination::SmsAndPush,
            Self::Ticket(_) => Destination::Zendesk,
            Self::Forward(_) => Destination::Scheduler,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outgoing {
    /// Effects of the same destination and thread are delivered in order.
    Send { thread: String, effect: Effect },
    /// Ends the back-off or parking of what already waits in a thread.
    Hurry { thread: String, destination: Destination },
}
