//! Keeps an exception and its Zendesk ticket in step, in both directions.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    ExceptionCommand, ExceptionEvent, ExceptionId, ExceptionRefusal, Resolution, Solution, Ticket, TicketException,
    TicketId, raising::reopen_refusal,
};
use crate::{
    Text,
    kernel::{Command, Decided, Destination, Effect, Lookup, Routing, Subject, SubjectState, UnitOfWork},
    values::vocabulary,
    work_items::{Priority, WorkItem},
};

pub const ZENDESK: Destination = Destination("Zendesk");

/// It names no ticket, because the ticket may not exist until earlier orders have been delivered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TicketOrder {
    pub exception: ExceptionId,
    pub action: TicketAction,
    pub comment: Text,
    /// Of the exception, when this was ordered.
    #[serde(default)]
    pub version: i64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum TicketAction {
    Create {
        priority: Priority,
    },
    Comment,
    Solve,
    Reopen,
    /// Only reads the status.
    Verify,
}

impl Effect for TicketOrder {
    const NAME: &str = "Ticket";

    fn routing(&self, _: &Subject) -> Routing {
        Routing::new(ZENDESK, &self.exception)
    }
}

vocabulary!(TicketStatus { New, Open, Pending, Hold, Solved, Closed });

impl TicketStatus {
    pub fn is_solved(self) -> bool {
        matches!(self, Self::Solved | Self::Closed)
    }
}

pub(super) fn on_exception(unit: &mut UnitOfWork, _: &Subject, id: &ExceptionId, event: &ExceptionEvent) -> Decided {
    let exception = unit.get::<TicketException>(&id.subject, id)?;
    let signed = |words: &str, text: Option<&Text>| match text {
        Some(text) => format!("{words}: {text}").into(),
        None => words.into(),
    };
    let (action, comment) = match event {
        _ if !matches!(exception.ticket, Ticket::Requested | Ticket::Linked(_)) => return Ok(()),
        ExceptionEvent::TicketRetried {} => {
            unit.retry_now(Routing::new(ZENDESK, id));
            return Ok(());
        }
        ExceptionEvent::TicketRequested {} => {
            let item = unit.state(&id.subject)?.only::<WorkItem>();
            let priority = item.map(|item| item.state().priority()).unwrap_or_default();
            (TicketAction::Create { priority }, exception.raised.comment.clone())
        }
        ExceptionEvent::Solved(solution) if solution.resolution != Resolution::InZendesk => {
            (TicketAction::Solve, signed(&solution.ticket_words(), solution.reason.as_ref()))
        }
        ExceptionEvent::Reopened { by: Some(by), reason, .. } => {
            (TicketAction::Reopen, signed(&format!("Reopened by {by}"), reason.as_ref()))
        }
        ExceptionEvent::Escalated { level, .. } => {
            (TicketAction::Comment, format!("Escalated to {}, because {}", level.to, level.cause()).into())
        }
        ExceptionEvent::Noted(note) => {
            (TicketAction::Comment, note.by.as_ref().map_or(note.text.clone(), |by| signed(by, Some(&note.text))))
        }
        _ => return Ok(()),
    };
    order(unit, id, action, comment)
}

fn order(unit: &mut UnitOfWork, id: &ExceptionId, action: TicketAction, comment: Text) -> Decided {
    let version = unit.state(&id.subject)?.version::<TicketException>(id);
    unit.send(&id.subject, TicketOrder { exception: id.clone(), action, comment, version })
}

pub(crate) fn open_missed_tickets(unit: &mut UnitOfWork, subject: &Subject) -> Decided {
    let exceptions = unit.state(subject)?.all::<TicketException>();
    let missed: Vec<_> =
        exceptions.filter(|(_, one)| one.ticket == Ticket::NotConfigured).map(|(id, _)| id.clone()).collect();
    missed
        .iter()
        .try_for_each(|id| unit.execute::<TicketException>(subject, id, ExceptionCommand::RequestTicket).map(drop))
}

fn by_ticket(ticket_id: &TicketId) -> Lookup {
    Lookup::new("ticket", ticket_id)
}

pub(super) fn lookups(state: &SubjectState) -> Vec<Lookup> {
    state.all::<TicketException>().filter_map(|(_, exception)| exception.ticket.id()).map(by_ticket).collect()
}

/// The result of a ticket's creation: its id, or none if Zendesk is not configured.
#[derive(Clone, Debug)]
pub struct TicketCreated {
    pub id: ExceptionId,
    pub ticket_id: Option<TicketId>,
}

impl Command for TicketCreated {
    type Reply = ();

    fn subject(&self) -> Option<Subject> {
        Some(self.id.subject.clone())
    }

    fn handle(&self, unit: &mut UnitOfWork) -> Decided {
        let command = self.ticket_id.clone().map_or(ExceptionCommand::DoWithoutTicket, ExceptionCommand::LinkTicket);
        unit.execute::<TicketException>(&self.id.subject, &self.id, command).map(drop)
    }
}

/// What has been learnt about a ticket.
#[derive(Clone, Debug)]
pub struct ReportTicket(pub TicketId, pub TicketReport);

#[derive(Clone, Copy, Debug)]
pub enum TicketReport {
    Status {
        status: TicketStatus,
        /// If it was read from Zendesk: the exception's version when that was ordered.
        read_for: Option<i64>,
    },
    /// It may have changed. It is read, unless it was seen with a status that its exception has too.
    Hint { seen: Option<TicketStatus> },
}

impl Command for ReportTicket {
    type Reply = ();

    fn lookup(&self) -> Option<Lookup> {
        Some(by_ticket(&self.0))
    }

    fn handle(&self, unit: &mut UnitOfWork) -> Decided {
        match self.1 {
            TicketReport::Status { status, read_for } => mirror(unit, self.0.clone(), status, read_for),
            TicketReport::Hint { seen } => take_hint(unit, self.0.clone(), seen),
        }
    }
}

fn linked_to(unit: &UnitOfWork, ticket_id: TicketId) -> Decided<(ExceptionId, Arc<TicketException>)> {
    let mut found = None;
    for subject in unit.look_up(by_ticket(&ticket_id))? {
        let mut exceptions = unit.state(subject)?.all::<TicketException>();
        let linked = exceptions.find(|(_, exception)| exception.ticket.id() == Some(&ticket_id));
        found = found.or(linked.map(|(id, exception)| (id.clone(), exception.clone())));
    }
    Ok(found.ok_or(ExceptionRefusal::TicketNotFound(ticket_id))?)
}

fn take_hint(unit: &mut UnitOfWork, ticket_id: TicketId, seen: Option<TicketStatus>) -> Decided {
    let (id, exception) = linked_to(unit, ticket_id)?;
    let is_solved = seen.map(TicketStatus::is_solved);
    if is_solved == Some(!exception.is_open()) {
        Ok(())
    } else {
        order(unit, &id, TicketAction::Verify, Text::default())
    }
}

/// Takes over a status that the ticket got in Zendesk, unless the exception has moved on since.
fn mirror(unit: &mut UnitOfWork, ticket_id: TicketId, status: TicketStatus, read_for: Option<i64>) -> Decided {
    let (id, exception) = linked_to(unit, ticket_id.clone())?;
    let version = unit.state(&id.subject)?.version::<TicketException>(&id);
    // What has happened since the reading was ordered had not reached the ticket, so it is read again behind that.
    if read_for.is_some_and(|then| then != version) {
        return take_hint(unit, ticket_id, Some(status));
    }
    let at = unit.occurred_at();
    let last_moved = exception.solution.as_ref().map(|solution| solution.at).or(exception.reopened_at);
    let command = match status {
        _ if last_moved.is_some_and(|moved| moved > at) => return Ok(()),
        TicketStatus::Solved | TicketStatus::Closed => {
            ExceptionCommand::Solve(Solution::automatic(at, Resolution::InZendesk))
        }
        // No ticket ever goes back to new, so this can only be an echo of its creation.
        TicketStatus::New => return Ok(()),
        _ if reopen_refusal(unit, &id)?.is_some() => return Ok(()),
        // It may be the echo of a note that Docket sent before its solution.
        _ if read_for.is_none()
            && exception.solution.as_ref().is_some_and(|how| how.resolution != Resolution::InZendesk) =>
        {
            return order(unit, &id, TicketAction::Verify, Text::default());
        }
        TicketStatus::Open | TicketStatus::Pending | TicketStatus::Hold => {
            ExceptionCommand::Reopen { at, by: None, reason: Some("Reopened in Zendesk".into()) }
        }
    };
    unit.execute::<TicketException>(&id.subject, &id, command).map(drop)
}
