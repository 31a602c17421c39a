//! What messages, dispatchers and Zendesk can ask of exceptions.

use jiff::Timestamp;

use super::{
    ExceptionCommand, ExceptionId, Note, Resolution, Solution, TicketException, TicketStatus, judge,
    raising::{Draft, is_cancelled, last_exception, open_exception, raise_unless_open},
    tickets,
};
use crate::{
    Id, PersonId, Refusal, Text,
    engine::{Answer, Decided, Subject, UnitOfWork},
    work_items::{Fact, WorkItem},
};

const DOCUMENT_CHECK: &str = "CheckContractedServiceRequiredDocumentUploaded";

/// The check messages of the old system. They stay harmless when an analyst removes their rule.
pub const CHECKS: [&str; 20] = [
    "CheckSPNotAssigned",
    "CheckServiceProviderETA",
    "CheckIfCustomerShouldBeNotifiedOfMissingETA",
    "CheckServiceProviderMissedCheckIn",
    "CheckServiceProviderMissedCheckout",
    "CheckTechDeparted",
    "CheckServiceProviderPartsNeededLeadTime",
    "CheckServiceProviderPassedPartsLeadTime",
    "CheckBidRequestNotCreated",
    "CheckServiceProviderBidReceived",
    "CheckCriticalC2QBidReceived",
    "CheckBidAutomation",
    "CheckIfBidClarificationWasNotReceived",
    "CheckIfBidRevalidationWasNotReceived",
    "CheckD2QInvoiceOrQuoteReceived",
    "CheckNteExtensionApproved",
    "CheckNteExtensionApprovalFollowUp",
    "CheckCustomerQuoteApprovedNeedsFollowUp",
    "CheckCompletionStatusAutomation",
    DOCUMENT_CHECK,
];

#[derive(Clone, Debug)]
pub enum ExceptionInput {
    Check {
        item: Id,
        check: Id,
    },
    FollowUpOnDocument {
        item: Id,
    },
    /// Without `by`, it comes from a message.
    Raise {
        item: Id,
        kind: Id,
        subject: Option<Text>,
        comment: Option<Text>,
        by: Option<PersonId>,
    },
    SolveType {
        item: Id,
        kind: Id,
    },
    RetryTicket {
        item: Id,
        kind: Id,
    },
    TicketStatus {
        ticket_id: Id,
        status: TicketStatus,
        /// If it was read from Zendesk: the exception's version when that was ordered.
        read_for: Option<i64>,
    },
    /// The ticket may have changed. It is read, unless it was seen with a status that its exception has too.
    TicketHint {
        ticket_id: Id,
        seen: Option<TicketStatus>,
    },
    /// The result of a ticket's creation: its id, or none if Zendesk is not configured.
    TicketCreated {
        id: ExceptionId,
        ticket_id: Option<Id>,
    },
    Claim {
        id: ExceptionId,
        by: PersonId,
        take_over: bool,
    },
    Release {
        id: ExceptionId,
        by: PersonId,
    },
    Snooze {
        id: ExceptionId,
        by: PersonId,
        until: Option<Timestamp>,
    },
    Note {
        id: ExceptionId,
        by: PersonId,
        text: Text,
    },
    Solve {
        id: ExceptionId,
        by: PersonId,
        reason: Text,
    },
    Reopen {
        id: ExceptionId,
        by: PersonId,
        reason: Option<Text>,
    },
}

impl ExceptionInput {
    pub(crate) fn subject(&self) -> Option<Subject> {
        match self {
            Self::Check { item, .. }
            | Self::FollowUpOnDocument { item }
            | Self::Raise { item, .. }
            | Self::SolveType { item, .. }
            | Self::RetryTicket { item, .. } => Some(Subject::WorkItem(item.clone())),
            Self::TicketCreated { id, .. }
            | Self::Claim { id, .. }
            | Self::Release { id, .. }
            | Self::Snooze { id, .. }
            | Self::Note { id, .. }
            | Self::Solve { id, .. }
            | Self::Reopen { id, .. } => Some(id.subject.clone()),
            Self::TicketStatus { .. } | Self::TicketHint { .. } => None,
        }
    }
}

pub(crate) fn handle(unit: &mut UnitOfWork, input: &ExceptionInput) -> Decided<Answer> {
    use ExceptionCommand as Command;
    let at = unit.occurred_at();
    let (id, command) = match input.clone() {
        ExceptionInput::Check { item, check: name } => return done(check(unit, item, name)),
        ExceptionInput::FollowUpOnDocument { item } => return done(follow_up_on_document(unit, item)),
        ExceptionInput::SolveType { item, kind } => return done(solve_type(unit, item, &kind)),
        ExceptionInput::RetryTicket { item, kind } => return done(retry_ticket(unit, item, &kind)),
        ExceptionInput::TicketStatus { ticket_id, status, read_for } => {
            return done(tickets::mirror(unit, ticket_id, status, read_for));
        }
        ExceptionInput::TicketHint { ticket_id, seen } => return done(tickets::take_hint(unit, ticket_id, seen)),
        ExceptionInput::Raise { item, kind, subject, comment, by } => {
            let draft = Draft { subject, comment, ..Draft::new(unit.rules().exception_type(&kind), at) };
            return raise(unit, item, draft, by.is_some());
        }
        ExceptionInput::TicketCreated { id, ticket_id } => {
            (id, ticket_id.map_or(Command::DoWithoutTicket, Command::LinkTicket))
        }
        ExceptionInput::Claim { id, by, take_over } => (id, Command::Claim { by, take_over }),
        ExceptionInput::Release { id, by } => (id, Command::Release { by }),
        ExceptionInput::Snooze { until: Some(until), .. } if until <= at => {
            return Err(Refusal::invalid("a snooze must end in the future").into());
        }
        ExceptionInput::Snooze { id, by, until } => (id, Command::Snooze { by, until }),
        ExceptionInput::Note { id, by, text } => (id, Command::Note(Note { at, by: Some(by), text })),
        ExceptionInput::Solve { id, by, reason } => {
            (id, Command::Solve(Solution { at, resolution: Resolution::ByPerson, by: Some(by), reason: Some(reason) }))
        }
        ExceptionInput::Reopen { id, by, reason } => {
            reopen_refusal(unit, &id)?.map_or(Ok(()), Err)?;
            (id, Command::Reopen { at, by: Some(by), reason })
        }
    };
    unit.execute::<TicketException>(&id.subject, &id, command)?;
    Ok(Answer::Exception(id))
}

fn done(result: Decided) -> Decided<Answer> {
    result.map(|()| Answer::Done)
}

pub(super) fn reopen_refusal(unit: &UnitOfWork, id: &ExceptionId) -> Decided<Option<Refusal>> {
    let state = unit.state(&id.subject)?;
    let kind = &unit.get::<TicketException>(&id.subject, id)?.raised.kind.clone();
    let cancelled = id.subject.work_item_id().filter(|_| is_cancelled(state)).cloned();
    let another = open_exception(state, kind).filter(|open| open != id);
    Ok(cancelled.map(Refusal::WorkItemCancelled).or(another.map(Refusal::AnotherExceptionOpen)))
}

fn check(unit: &mut UnitOfWork, item: Id, check: Id) -> Decided {
    let rules = unit.rules();
    let mut known = rules.exceptions.iter().filter_map(|rule| rule.check.as_deref()).chain(CHECKS);
    if !known.any(|name| name.eq_ignore_ascii_case(&check)) {
        return Err(Refusal::UnknownCheck(check).into());
    }
    judge(unit, &Subject::WorkItem(item))
}

fn follow_up_on_document(unit: &mut UnitOfWork, item: Id) -> Decided {
    let (subject, rules) = (Subject::WorkItem(item), unit.rules());
    let state = unit.state(&subject)?;
    let mut document_rules = rules.exceptions.iter().filter(|rule| rule.check.as_deref() == Some(DOCUMENT_CHECK));
    match document_rules.find_map(|rule| open_exception(state, &rule.name)) {
        Some(id) => {
            let text = "Follow-up: the required document is still missing.".into();
            let note = Note { at: unit.occurred_at(), by: None, text };
            unit.execute::<TicketException>(&subject, &id, ExceptionCommand::Note(note)).map(drop)
        }
        None => judge(unit, &subject),
    }
}

fn raise(unit: &mut UnitOfWork, item: Id, draft: Draft, by_person: bool) -> Decided<Answer> {
    let subject = Subject::WorkItem(item.clone());
    // A message may overtake its work item; a person has mistyped.
    if by_person && unit.state(&subject)?.only::<WorkItem>().is_none() {
        return Err(Refusal::WorkItemNotFound(item).into());
    }
    match raise_unless_open(unit, &subject, draft)? {
        Some(id) => judge(unit, &subject).map(|()| Answer::Exception(id)),
        None if by_person => Err(Refusal::WorkItemCancelled(item).into()),
        None => Ok(Answer::Done),
    }
}

/// As a fact, because in a backlog the exception that is meant may not have been raised yet.
fn solve_type(unit: &mut UnitOfWork, item: Id, kind: &Id) -> Decided {
    unit.record_fact(&item, Fact::SolveRequested { exception_type: unit.rules().exception_type(kind) })
}

fn retry_ticket(unit: &mut UnitOfWork, item: Id, kind: &Id) -> Decided {
    let (subject, kind) = (Subject::WorkItem(item), unit.rules().exception_type(kind));
    let state = unit.state(&subject)?;
    if let Some(id) = open_exception(state, &kind).or_else(|| last_exception(state, &kind).cloned()) {
        unit.execute::<TicketException>(&subject, &id, ExceptionCommand::RequestTicket)?;
    }
    Ok(())
}
