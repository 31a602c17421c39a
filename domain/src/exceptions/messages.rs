//! What the old system's messages ask about a work item's exceptions.

use super::{
    ExceptionCommand, ExceptionRefusal, ExceptionRules, Note, TicketException,
    judging::judge,
    raising::{Draft, last_exception, open_exception, raise_unless_open},
};
use crate::{
    ExceptionType, Id, Text, WorkItemId,
    kernel::{Command, Decided, Subject, UnitOfWork},
    rules::Section,
    work_items::{Fact, record_fact},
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
pub struct ExceptionMessage {
    pub item: WorkItemId,
    pub request: ExceptionRequest,
}

#[derive(Clone, Debug)]
pub enum ExceptionRequest {
    Check(Id),
    FollowUpOnDocument,
    Raise { kind: ExceptionType, subject: Option<Text>, comment: Option<Text> },
    Solve(ExceptionType),
    RetryTicket(ExceptionType),
}

impl Command for ExceptionMessage {
    type Reply = ();

    fn subject(&self) -> Option<Subject> {
        Some(Subject::of(&self.item))
    }

    fn handle(&self, unit: &mut UnitOfWork) -> Decided {
        let (subject, rules) = (&Subject::of(&self.item), ExceptionRules::of(unit));
        match self.request.clone() {
            ExceptionRequest::Check(name) => check(unit, subject, name),
            ExceptionRequest::FollowUpOnDocument => follow_up_on_document(unit, subject),
            ExceptionRequest::Raise { kind, subject: title, comment } => {
                // It may overtake its work item, so that need not be known.
                let draft = Draft { subject: title, comment, ..Draft::new(rules.spelling(&kind), unit.occurred_at()) };
                raise_unless_open(unit, subject, draft)?.map_or(Ok(()), |_| judge(unit, subject))
            }
            // As a fact, because in a backlog the exception that is meant may not have been raised yet.
            ExceptionRequest::Solve(kind) => {
                record_fact(unit, &self.item, Fact::SolveRequested { exception_type: rules.spelling(&kind) })
            }
            ExceptionRequest::RetryTicket(kind) => retry_ticket(unit, subject, &rules.spelling(&kind)),
        }
    }
}

fn check(unit: &mut UnitOfWork, subject: &Subject, check: Id) -> Decided {
    let rules = ExceptionRules::of(unit);
    let mut known = rules.all.iter().filter_map(|rule| rule.check.as_deref()).chain(CHECKS);
    if !known.any(|name| name.eq_ignore_ascii_case(&check)) {
        return Err(ExceptionRefusal::UnknownCheck(check).into());
    }
    judge(unit, subject)
}

fn follow_up_on_document(unit: &mut UnitOfWork, subject: &Subject) -> Decided {
    let rules = ExceptionRules::of(unit);
    let state = unit.state(subject)?;
    let mut document_rules = rules.all.iter().filter(|rule| rule.check.as_deref() == Some(DOCUMENT_CHECK));
    match document_rules.find_map(|rule| open_exception(state, &rule.name)) {
        Some(id) => {
            let text = "Follow-up: the required document is still missing.".into();
            let note = Note { at: unit.occurred_at(), by: None, text };
            unit.execute::<TicketException>(subject, &id, ExceptionCommand::Note(note)).map(drop)
        }
        None => judge(unit, subject),
    }
}

fn retry_ticket(unit: &mut UnitOfWork, subject: &Subject, kind: &ExceptionType) -> Decided {
    let state = unit.state(subject)?;
    if let Some(id) = open_exception(state, kind).or_else(|| last_exception(state, kind).cloned()) {
        unit.execute::<TicketException>(subject, &id, ExceptionCommand::RequestTicket)?;
    }
    Ok(())
}
