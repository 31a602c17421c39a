//! The payloads of the ticket exceptions queue.

use docket_domain::{
    ExceptionType, Id, Text, Vocabulary, WorkItemId,
    diagnostics::FlushCaches,
    exceptions::{ExceptionMessage, ExceptionRequest, ReportTicket, TicketReport},
    kernel::AnyCommand,
    work_items::{Details, ExtensionStatus, Fact, Party, RecordFact, Status, StatusChange},
};

use crate::payload::{Payload, Read};

fn item(payload: &Payload) -> Read<WorkItemId> {
    payload.need("authorizationNumber", Payload::id)
}

fn fact(payload: &Payload, fact: Fact) -> Read<AnyCommand> {
    Ok(RecordFact { item: item(payload)?, fact }.into())
}

fn request(payload: &Payload, request: ExceptionRequest) -> Read<AnyCommand> {
    Ok(ExceptionMessage { item: item(payload)?, request }.into())
}

fn exception_type(payload: &Payload) -> Read<ExceptionType> {
    payload.need("exceptionType", Payload::member)?.parse().map_err(|error| payload.problem("exceptionType", error))
}

pub(super) fn new_work_item(payload: &Payload) -> Read<AnyCommand> {
    let details = Details {
        priority: payload.name("priority")?,
        workflow: payload.name("workflow")?,
        category: payload.parsed::<String>("category")?.map(Text::from),
        customer_id: payload.id("customerId")?,
        facility_id: payload.id("facilityId")?,
        time_zone: payload.parsed("timeZone")?,
        service_provider_id: payload.id("serviceProviderId")?,
        amount: payload.parsed("amount")?,
        not_to_exceed: payload.parsed("notToExceed")?,
        requested_by: payload.id("requestedBy")?,
        description: payload.text("description")?,
        requires_document: payload.flag("requiresDocument")?,
    };
    fact(payload, Fact::Created(details.into()))
}

pub(super) fn priority_change(payload: &Payload) -> Read<AnyCommand> {
    fact(payload, Fact::PriorityChanged { priority: payload.need("priority", Payload::name)? })
}

pub(super) fn status_event(payload: &Payload) -> Read<AnyCommand> {
    let name = payload.need("status", Payload::member)?;
    let Ok(status) = Status::from_name(&name) else {
        return fact(payload, Fact::UnknownStatusReported { status: name.into() });
    };
    let change = StatusChange {
        status,
        service_provider_id: payload.id("serviceProviderId")?,
        eta: payload.time("eta")?,
        parts_expected_at: payload.time("partsExpectedAt")?,
        amount: payload.parsed("amount")?,
    };
    fact(payload, Fact::StatusChanged(change))
}

pub(super) fn bid_status(payload: &Payload) -> Read<AnyCommand> {
    let (status, bid_id) = (payload.need("status", Payload::name)?, payload.need("bidId", Payload::id)?);
    fact(payload, Fact::BidStatusChanged { bid_id, status, amount: payload.parsed("amount")? })
}

pub(super) fn bid_conversation(payload: &Payload) -> Read<AnyCommand> {
    let (bid_id, author) = (payload.need("bidId", Payload::id)?, payload.need("author", Payload::name)?);
    fact(payload, Fact::BidMessageAdded { bid_id, author, text: payload.text("text")?.unwrap_or_default() })
}

pub(super) fn bid_modification(payload: &Payload) -> Read<AnyCommand> {
    fact(payload, Fact::BidModified { bid_id: payload.need("bidId", Payload::id)?, amount: payload.parsed("amount")? })
}

pub(super) fn attachment(payload: &Payload) -> Read<AnyCommand> {
    let (attachment_id, removed) = (payload.need("attachmentId", Payload::id)?, payload.flag("removed")?);
    let kind = if removed { payload.name("kind")? } else { Some(payload.need("kind", Payload::name)?) };
    fact(payload, Fact::AttachmentUpdated { attachment_id, removed, kind })
}

pub(super) fn extension(payload: &Payload, status: ExtensionStatus) -> Read<AnyCommand> {
    let extension_id = payload.need("extensionId", Payload::id)?;
    fact(payload, Fact::ExtensionChanged { extension_id, status, amount: payload.parsed("amount")? })
}

pub(super) fn project_authorized(payload: &Payload) -> Read<AnyCommand> {
    fact(payload, Fact::ProjectAuthorized {})
}

pub(super) fn complexity(payload: &Payload) -> Read<AnyCommand> {
    fact(payload, Fact::ComplexityChanged { is_complex: payload.flag("isComplex")? })
}

pub(super) fn documentation(payload: &Payload) -> Read<AnyCommand> {
    fact(payload, Fact::DocumentationJudged { met: payload.flag("met")? })
}

pub(super) fn unable_to_notify(payload: &Payload, party: Party) -> Read<AnyCommand> {
    fact(
        payload,
        Fact::NotificationFailed {
            party,
            reason: payload.text("reason")?.unwrap_or_else(|| "No reason was given.".into()),
        },
    )
}

pub(super) fn own_message(payload: &Payload, r#type: Id) -> Read<AnyCommand> {
    fact(payload, Fact::OwnMessageReceived { r#type })
}

pub(super) fn follow_up(payload: &Payload) -> Read<AnyCommand> {
    request(payload, ExceptionRequest::FollowUpOnDocument)
}

pub(super) fn check(payload: &Payload, check: Id) -> Read<AnyCommand> {
    request(payload, ExceptionRequest::Check(check))
}

pub(super) fn raise(payload: &Payload) -> Read<AnyCommand> {
    let (subject, comment) = (payload.text("subject")?, payload.text("comment")?);
    request(payload, ExceptionRequest::Raise { kind: exception_type(payload)?, subject, comment })
}

pub(super) fn solve(payload: &Payload) -> Read<AnyCommand> {
    request(payload, ExceptionRequest::Solve(exception_type(payload)?))
}

pub(super) fn retry_ticket(payload: &Payload) -> Read<AnyCommand> {
    request(payload, ExceptionRequest::RetryTicket(exception_type(payload)?))
}

pub(super) fn ticket_status(payload: &Payload) -> Read<AnyCommand> {
    let (ticket_id, status) = (payload.need("ticketId", Payload::id)?, payload.need("status", Payload::name)?);
    Ok(ReportTicket(ticket_id, TicketReport::Status { status, read_for: None }).into())
}

/// A trigger writes the status as an agent sees it, such as "On-hold" or a translation, so it is not read.
pub(super) fn ticket_hint(payload: &Payload) -> Read<AnyCommand> {
    Ok(ReportTicket(payload.need("ticketId", Payload::id)?, TicketReport::Hint { seen: None }).into())
}

pub(super) fn flush_caches(_: &Payload) -> Read<AnyCommand> {
    Ok(FlushCaches.into())
}
