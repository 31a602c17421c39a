//! What dispatchers can ask of exceptions.

use jiff::Timestamp;

use super::{
    ExceptionCommand, ExceptionId, ExceptionRefusal, ExceptionRules, Note, Resolution, Routes, Solution,
    TicketException, WorkItem,
    judging::judge,
    raising::{Draft, raise_unless_open, reopen_refusal},
};
use crate::{
    ExceptionType, PersonId, Refusal, Scope, Text, WorkItemId,
    directory::Role,
    kernel::{Command, Decided, Subject, UnitOfWork},
    rules::Section,
};

/// The reply is the open exception of that type, new or not.
#[derive(Clone, Debug)]
pub struct RaiseException {
    pub item: WorkItemId,
    pub kind: ExceptionType,
    pub subject: Option<Text>,
    pub comment: Option<Text>,
}

impl Command for RaiseException {
    type Reply = ExceptionId;

    const SCOPES: &[Scope] = &[Scope::Dispatch];

    fn subject(&self) -> Option<Subject> {
        Some(Subject::of(&self.item))
    }

    fn handle(&self, unit: &mut UnitOfWork) -> Decided<ExceptionId> {
        let Self { item, kind, subject: title, comment } = self.clone();
        let subject = Subject::of(&item);
        if unit.state(&subject)?.only::<WorkItem>().is_none() {
            return Err(ExceptionRefusal::WorkItemNotFound(item).into());
        }
        let draft = Draft {
            subject: title,
            comment,
            ..Draft::new(ExceptionRules::of(unit).spelling(&kind), unit.occurred_at())
        };
        let id = raise_unless_open(unit, &subject, draft)?.ok_or(ExceptionRefusal::WorkItemCancelled(item))?;
        judge(unit, &subject).map(|()| id)
    }
}

#[derive(Clone, Debug)]
pub struct ChangeException(pub ExceptionId, pub ExceptionChange);

#[derive(Clone, Debug)]
pub enum ExceptionChange {
    Claim {
        take_over: bool,
    },
    Release,
    /// Also if someone else has claimed it.
    AssignTo(PersonId),
    /// `None` ends the snooze.
    SnoozeUntil(Option<Timestamp>),
    Note(Text),
    Solve {
        reason: Text,
    },
    Reopen {
        reason: Option<Text>,
    },
}

impl Command for ChangeException {
    type Reply = ();

    const SCOPES: &[Scope] = &[Scope::Dispatch];

    fn subject(&self) -> Option<Subject> {
        Some(self.0.subject.clone())
    }

    fn handle(&self, unit: &mut UnitOfWork) -> Decided {
        let (Self(id, change), by, at) = (self.clone(), unit.asker().person.clone(), unit.occurred_at());
        let command = match change {
            ExceptionChange::Claim { take_over } => ExceptionCommand::Claim { by, take_over },
            ExceptionChange::Release => ExceptionCommand::Release { by, at },
            ExceptionChange::AssignTo(to) if to != by && !is_known(unit, &id, &to)? => {
                return Err(ExceptionRefusal::PersonUnknown(to).into());
            }
            ExceptionChange::AssignTo(to) => ExceptionCommand::Assign { to, by },
            ExceptionChange::SnoozeUntil(Some(until)) if until <= at => {
                return Err(Refusal::invalid("a snooze must end in the future").into());
            }
            ExceptionChange::SnoozeUntil(until) => ExceptionCommand::Snooze { by, until },
            ExceptionChange::Note(text) => ExceptionCommand::Note(Note { at, by: Some(by), text }),
            ExceptionChange::Solve { reason } => ExceptionCommand::Solve(Solution {
                at,
                resolution: Resolution::ByPerson,
                by: Some(by),
                reason: Some(reason),
            }),
            ExceptionChange::Reopen { reason } => {
                reopen_refusal(unit, &id)?.map_or(Ok(()), Err)?;
                ExceptionCommand::Reopen { at, by: Some(by), reason }
            }
        };
        unit.execute::<TicketException>(&id.subject, &id, command).map(drop)
    }
}

/// An assignment stops an escalation, so a mistyped id must not get one. Without a team there is none to stop.
fn is_known(unit: &UnitOfWork, id: &ExceptionId, person: &PersonId) -> Decided<bool> {
    if unit.get::<TicketException>(&id.subject, id)?.raised.team.is_none()
        || unit.state(&Subject::of(person))?.event_count() > 0
    {
        return Ok(true);
    }
    let routes = Routes::of(unit);
    unit.need(routes.roles().into_iter().map(Subject::of))?;
    routes.roles().into_iter().try_fold(false, |is_known, role| Ok(is_known || Role::of(unit, role)?.includes(person)))
}
