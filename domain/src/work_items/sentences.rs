//! Each fact in plain words.

use super::{Fact, Readings, Status};
use crate::{
    WorkItemId,
    rules::Value,
    values::{listed, lower, with},
};

pub(super) fn fact(item: &WorkItemId, fact: &Fact) -> String {
    match fact {
        Fact::Created(details) => {
            let (priority, amount) = (details.priority.unwrap_or_default(), with(" for ", &details.amount));
            format!("Work item {item} was created with priority {priority}{amount}{}", with(": ", &details.description))
        }
        Fact::PriorityChanged { priority } => format!("The priority became {priority}"),
        Fact::ComplexityChanged { is_complex } => {
            format!("The project was flagged as {}complex", if *is_complex { "" } else { "not " })
        }
        Fact::StatusChanged(change) => {
            let (provider, eta) = (
                with(", provider ", &change.service_provider_id),
                with(
                    if change.status == Status::EtaProvided { " of " } else { ", ETA " },
                    &change.eta.map(|eta| format!("{eta:.0}")),
                ),
            );
            let parts = with(", expected ", &change.parts_expected_at.map(|time| format!("{time:.0}")));
            format!("{}{eta}{provider}{parts}{}", status(change.status), with(", amount ", &change.amount))
        }
        Fact::UnknownStatusReported { status } => {
            format!("The status {status} was reported, which Docket does not know")
        }
        Fact::BidStatusChanged { bid_id, status, amount } => {
            format!("Bid {bid_id} became {status}{}", with(", amount ", amount))
        }
        Fact::BidMessageAdded { bid_id, author, text } => format!("{author} wrote about bid {bid_id}: {text}"),
        Fact::BidModified { bid_id, amount } => format!("Bid {bid_id} was modified{}", with(" to ", amount)),
        Fact::ProjectAuthorized {} => "The customer approved the quote".into(),
        Fact::AttachmentUpdated { attachment_id, removed, kind } => {
            format!("Attachment {attachment_id} was {}{}", if *removed { "removed" } else { "added" }, with(": ", kind))
        }
        Fact::DocumentationJudged { met } => {
            format!("The required documents were reported {}", if *met { "complete" } else { "incomplete" })
        }
        Fact::ExtensionChanged { extension_id, status, amount } => {
            format!("Extension {extension_id} of the cap was {}{}", lower(status), with(", amount ", amount))
        }
        Fact::NotificationFailed { party, reason } => format!("The {} could not be notified: {reason}", lower(party)),
        Fact::SolveRequested { exception_type } => format!("A message asked for {exception_type} to be solved"),
        Fact::ApproverNotified(outcome) => {
            format!("Another system's article {} {}", outcome.article_id, outcome.in_words())
        }
        Fact::OtherApprovalFinished { article_id, object_type, status } => {
            format!("Another system's article {article_id} of object type {object_type} ended as {}", lower(status))
        }
        Fact::OwnMessageReceived { r#type } => format!("{type} was received"),
        Fact::FieldsRead { facts } => {
            let names = facts.iter().flat_map(|one| one.fields.keys().chain(&one.dropped));
            format!("Earlier messages were read for {}", listed(std::collections::BTreeSet::from_iter(names)))
        }
        Fact::ApprovalFinished { article_id, status } => {
            format!("The work item's article {article_id} ended as {}", lower(status))
        }
    }
}

pub(super) fn readings(fields: &Readings) -> String {
    let each =
        fields.iter().map(|(name, value)| format!("{name}: {}", value.as_ref().map_or("none".into(), Value::in_words)));
    with(" ", &(!fields.is_empty()).then(|| format!("({})", listed(each))))
}

fn status(status: Status) -> &'static str {
    match status {
        Status::Unassigned => "The provider was taken off",
        Status::Assigned => "The work was assigned",
        Status::EtaProvided => "The provider gave an ETA",
        Status::CheckedIn => "The technician checked in",
        Status::PartsNeeded => "Parts were found to be needed",
        Status::PartsOrdered => "Parts were ordered",
        Status::BidNeeded => "A bid was found to be needed",
        Status::CheckedOut => "The technician checked out",
        Status::OnHold => "The work was put on hold",
        Status::Resumed => "The work was resumed",
        Status::WorkDone => "The work was done",
        Status::Completed => "The work item was completed",
        Status::Cancelled => "The work item was cancelled",
        Status::Reopened => "The work item was reopened",
    }
}
