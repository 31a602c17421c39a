//! What rules and templates can read of a work item. Adding a row to [`ITEM_FIELDS`] adds a field.

use strum::VariantNames;

use super::{AttachmentKind, ItemState, Priority, Status, Workflow};
use crate::{
    Refusal, Text, WorkItemId,
    rules::{Accessor, Field, FieldValues, Value},
};

const fn field(name: &'static str, accessor: Accessor<ItemState>, meaning: &'static str) -> Field<ItemState> {
    Field { name, meaning, accessor }
}

fn text(id: &Option<impl Clone + Into<Text>>) -> Option<Text> {
    id.clone().map(Into::into)
}

/// The first so many fields describe the work rather than its progress. They are also an article's attributes.
const DESCRIPTIVE: usize = 13;

#[rustfmt::skip]
pub const ITEM_FIELDS: [Field<ItemState>; 43] = {
    use Accessor::{Flag, Id, Name, Number, Text, Time};
    [
        field("priority", Name(Priority::VARIANTS, |i| Some(i.priority().into())), "Normal unless given"),
        field("workflow", Name(Workflow::VARIANTS, |i| Some(i.details.workflow.unwrap_or_default().into())), "Service unless given"),
        field("category", Text(|i| i.details.category.clone()), "The trade, as given"),
        field("customerId", Text(|i| text(&i.details.customer_id)), "The customer"),
        field("facilityId", Text(|i| text(&i.details.facility_id)), "The facility"),
        field("timeZone", Text(|i| i.details.time_zone.as_ref().map(|zone| zone.name().into())), "The IANA name of the item's zone"),
        field("serviceProviderId", Text(|i| text(&i.details.service_provider_id)), "The assigned provider"),
        field("amount", Number(|i| i.details.amount), "The latest amount"),
        field("notToExceed", Number(ItemState::not_to_exceed), "The cap, with approved extensions added"),
        field("requestedBy", Text(|i| text(&i.details.requested_by)), "The person who asked for the work. An email address or a GUID matches in any letter case"),
        field("description", Text(|i| i.details.description.clone()), "As given"),
        field("requiresDocument", Flag(|i| i.details.requires_document), "A document is required"),
        field("isComplex", Flag(|i| i.is_complex), "Flagged as a complex project"),
        field("id", Id, "The authorization number"),
        field("status", Name(Status::VARIANTS, |i| i.status.map(Into::into)), "The latest status; a closed item keeps its own until Reopened"),
        field("open", Flag(ItemState::open), "Neither Completed nor Cancelled"),
        field("completed", Flag(ItemState::completed), "Completed, and not Reopened since"),
        field("onHold", Flag(|i| i.on_hold), "Between OnHold and Resumed"),
        field("createdAt", Time(|i| i.created_at), "The creation"),
        field("reopenedAt", Time(|i| i.reopened_at), "The latest reopening"),
        field("unassignedSince", Time(ItemState::unassigned_since), "The creation or unassignment, while there is no provider"),
        field("etaNeededAt", Time(ItemState::eta_needed_at), "The creation, a reopening, or an assignment after an ETA lapsed; until a new ETA or a check-in"),
        field("providerEtaNeededAt", Time(ItemState::provider_eta_needed_at), "The same, or the latest change of provider if that is later"),
        field("eta", Time(|i| i.visit.eta), "The latest ETA, also one that has lapsed"),
        field("awaitedEta", Time(|i| i.visit.awaited_eta), "The latest ETA, until a check-in follows it, it lapses or the work is done"),
        field("checkedInAt", Time(|i| i.visit.checked_in_at), "The latest check-in"),
        field("onSiteSince", Time(|i| i.visit.on_site_since), "The check-in, until the check-out, a change of provider or a reopening"),
        field("checkedOutAt", Time(|i| i.visit.checked_out_at), "The check-out, until the next check-in"),
        field("departedAt", Time(|i| i.visit.departed_at()), "The check-out, while no next step (done, parts, bid, new ETA, another provider) is known"),
        field("partsNeededAt", Time(|i| i.visit.parts_needed_at), "PartsNeeded, until they are ordered or the work is done"),
        field("partsOrderedAt", Time(|i| i.visit.parts_ordered_at), "PartsOrdered, until a new ETA, a check-in or the work is done"),
        field("partsExpectedAt", Time(|i| i.visit.parts_expected_at), "When the ordered parts should come"),
        field("workDoneAt", Time(|i| i.visit.work_done_at), "WorkDone, else Completed, until Reopened"),
        field("bidNeededAt", Time(|i| i.quoting.needed_at), "BidNeeded, until a bid is requested or the work is done"),
        field("bidRequestedAt", Time(|i| i.quoting.oldest_request()), "The oldest request whose bid is outstanding"),
        field("bidReceivedAt", Time(|i| i.quoting.oldest_receipt()), "The oldest received bid that has not gone to the customer"),
        field("clarificationRequestedAt", Time(|i| i.quoting.oldest_clarification()), "The oldest unanswered clarification request"),
        field("revalidationRequestedAt", Time(|i| i.quoting.oldest_revalidation()), "The oldest unanswered revalidation request"),
        field("quoteApprovedAt", Time(|i| i.quoting.approved_at), "The project's or a bid's approval, until a new ETA, a check-in or the work is done"),
        field("extensionRequestedAt", Time(ItemState::oldest_undecided_extension), "The oldest undecided extension of the cap"),
        field("hasInvoice", Flag(|i| i.has_attachment(AttachmentKind::Invoice)), "An invoice is attached"),
        field("hasQuote", Flag(|i| i.has_attachment(AttachmentKind::Quote)), "A quote is attached"),
        field("documentMissing", Flag(ItemState::document_missing), "A required document is neither attached nor reported as met"),
    ]
};
const _: () = assert!(ITEM_FIELDS.len() <= u64::BITS as usize, "a set of built-in fields is a u64");

/// The bit of the field with that name, which must exist.
pub(crate) const fn field_bit(name: &str) -> u64 {
    let mut index = 0;
    while !ITEM_FIELDS[index].name.eq_ignore_ascii_case(name) {
        index += 1;
    }
    1 << index
}

/// Those that an article takes from its work item.
pub fn article_fields() -> &'static [Field<ItemState>] {
    &ITEM_FIELDS[..DESCRIPTIVE]
}

pub(crate) fn item_fields(id: &WorkItemId, item: &ItemState) -> FieldValues<ItemState> {
    FieldValues::read(&ITEM_FIELDS, id.id(), item, item.own.clone())
}

/// The attributes among `fields`, a bit for each, that an article takes from its work item.
pub(crate) fn attributes_among(fields: u64) -> impl Iterator<Item = &'static Field<ItemState>> + Clone {
    (0..).zip(article_fields()).filter(move |(bit, _)| fields >> bit & 1 == 1).map(|(_, field)| field)
}

/// Gives a submitted attribute the type that rules expect under its name, so that `"1500"` is an amount
/// and facility `7` is facility `"7"`.
pub fn submitted_attribute(name: &str, value: Value) -> Result<Value, Refusal> {
    let refuse = |cause: String| Refusal::invalid(format!("attribute {name}: {cause}"));
    let Some(field) = article_fields().iter().find(|field| field.name == name) else { return Ok(value) };
    match (&field.accessor, value) {
        (Accessor::Number(_), Value::Text(text)) => text.parse().map(Value::Number).map_err(|e| refuse(format!("{e}"))),
        (Accessor::Text(_), Value::Number(number)) => Ok(Value::Text(number.to_string().into())),
        (Accessor::Name(names, _), Value::Text(text)) => {
            let known = names.iter().find(|known| crate::values::same_name(known, &text));
            known.map(|known| Value::Text((*known).into())).ok_or_else(|| refuse(format!("expected {}", field.kind())))
        }
        (Accessor::Number(_), value @ Value::Number(_))
        | (Accessor::Text(_), value @ Value::Text(_))
        | (Accessor::Flag(_), value @ Value::Flag(_)) => Ok(value),
        _ => Err(refuse(format!("expected {}", field.kind()))),
    }
}
