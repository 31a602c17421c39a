//! Short ways to write facts.

use jiff::Timestamp;

use super::given::id;
pub use crate::work_items::*;

pub fn created(details: Details) -> Fact {
    Fact::Created(details.into())
}

pub fn with_provider() -> Details {
    Details { service_provider_id: Some(id("7")), ..Details::default() }
}

pub fn status(status: Status) -> Fact {
    Fact::StatusChanged(status.into())
}

pub fn eta(time: Timestamp) -> Fact {
    Fact::StatusChanged(StatusChange { eta: Some(time), ..Status::EtaProvided.into() })
}

pub fn priced(amount: &str) -> Fact {
    Fact::StatusChanged(StatusChange { amount: amount.parse().ok(), ..Status::Assigned.into() })
}

pub fn priority(priority: Priority) -> Fact {
    Fact::PriorityChanged { priority }
}

pub fn bid(bid: &str, status: BidStatus) -> Fact {
    Fact::BidStatusChanged { bid_id: id(bid), status, amount: None }
}

pub fn bid_message(bid: &str, author: Author) -> Fact {
    Fact::BidMessageAdded { bid_id: id(bid), author, text: "See the drawing".into() }
}

pub fn bid_modified(bid: &str) -> Fact {
    Fact::BidModified { bid_id: id(bid), amount: None }
}

pub fn attachment(kind: AttachmentKind, removed: bool) -> Fact {
    Fact::AttachmentUpdated { attachment_id: id(kind.into()), removed, kind: Some(kind) }
}

pub fn extension(extension: &str, status: ExtensionStatus) -> Fact {
    Fact::ExtensionChanged { extension_id: id(extension), status, amount: "100".parse().ok() }
}
