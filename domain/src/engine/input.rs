use jiff::Timestamp;

use super::{Decided, Event, Lookup, NewEvent, Subject, UnitOfWork, Watermarks};
use crate::{
    Id,
    approvals::{self, ApprovalInput, ArticleId, Restaffing},
    exceptions::{self, ExceptionId, ExceptionInput},
    jobs::{self, JobInput, Start},
    operations::{self, DormancyEvent, OperationsInput, Sending},
    proposals::{self, ProposalInput},
    rules::Publish,
    upgrade::Upgrade,
    work_items::{DatedFact, Fact, WorkItem},
};

/// Something that happened or is asked for: a message, a mutation, a due deadline, a delivery's result.
#[derive(Clone, Debug)]
pub enum Input {
    Fact {
        item: Id,
        fact: Fact,
    },
    /// Does whatever time or new rules have made due for the subject.
    Wake(Subject),
    Exception(ExceptionInput),
    Approval(ApprovalInput),
    Restaff(Restaffing),
    Proposal(ProposalInput),
    Job(JobInput),
    Operations(OperationsInput),
    PublishRules(Publish),
    /// Sends the tickets and notices that the subject missed while they were switched off.
    CatchUp(Subject, Sending),
    Upgrade(Upgrade),
}

/// The times that a decision may depend on.
#[derive(Clone, Copy, Debug)]
pub struct CommandContext {
    pub now: Timestamp,
    pub occurred_at: Timestamp,
    pub watermarks: Watermarks,
    /// Since when people have been able to reach Docket without a break.
    pub serving_since: Timestamp,
    pub source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    /// A message from the broker, or a person.
    Live,
    /// A dead letter that had come live.
    Retry,
    Import,
    /// It opens no ticket and sends no notice.
    Upgrade,
    /// A request of which nothing is kept.
    Preview,
    /// A deadline, or a delivery's result.
    Docket,
}

/// What an input made or found, where its sender cannot know the id.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Answer {
    #[default]
    Done,
    Article(ArticleId),
    Exception(ExceptionId),
    /// A proposal's or a call's.
    Key(i32),
    NewJob,
    JobStart(Start),
}

impl Input {
    /// The subject that the input will need first, so that a batch can load all of them at once.
    pub fn subject(&self) -> Option<Subject> {
        match self {
            Self::Fact { item, .. } => Some(Subject::WorkItem(item.clone())),
            Self::Wake(subject) | Self::CatchUp(subject, _) => Some(subject.clone()),
            Self::Exception(input) => input.subject(),
            Self::Approval(input) => input.subject(),
            Self::Proposal(input) => input.subject(),
            Self::Job(input) => Some(Subject::Job(input.id.clone())),
            Self::Operations(input) => input.subject(),
            Self::Upgrade(upgrade) => upgrade.subject(),
            Self::PublishRules(_) | Self::Restaff(_) => None,
        }
    }

    /// The same, for inputs that find their subject through an index.
    pub fn lookup(&self) -> Option<Lookup> {
        match self {
            Self::Exception(
                ExceptionInput::TicketStatus { ticket_id, .. } | ExceptionInput::TicketHint { ticket_id, .. },
            ) => Some(Lookup::Ticket(ticket_id.clone())),
            Self::Approval(ApprovalInput::Article { id, .. }) => Some(Lookup::Article(*id)),
            _ => None,
        }
    }

    pub(super) fn handle(&self, unit: &mut UnitOfWork) -> Decided<Answer> {
        match self {
            Self::Exception(input) => return exceptions::handle(unit, input),
            Self::Approval(input) => return approvals::handle(unit, input),
            Self::Proposal(input) => return proposals::handle(unit, input),
            Self::Job(input) => return jobs::handle(unit, input),
            Self::Operations(input) => operations::handle(unit, input)?,
            Self::Fact { item, fact } => unit.record_fact(item, fact.clone())?,
            Self::PublishRules(publish) => unit.publish_rules(publish.clone())?,
            Self::Upgrade(upgrade) => upgrade.carry_out(unit)?,
            Self::Restaff(restaffing) => restaffing.carry_out(unit)?,
            Self::CatchUp(subject, _) if unit.state(subject)?.is_dormant() => {}
            Self::CatchUp(subject, sending) => {
                if sending.notices {
                    approvals::send_missed_notices(unit, subject)?;
                }
                if sending.tickets {
                    exceptions::open_missed_tickets(unit, subject)?;
                }
            }
            Self::Wake(subject) => {
                approvals::end_import(unit, subject)?;
                exceptions::judge(unit, subject)?;
                approvals::wake(unit, subject)?;
                operations::wake(unit, subject)?;
            }
        }
        Ok(Answer::Done)
    }
}

impl UnitOfWork<'_> {
    pub fn record_fact(&mut self, item: &Id, fact: Fact) -> Decided {
        let subject = Subject::WorkItem(item.clone());
        let dated = DatedFact { occurred_at: self.occurred_at(), fact, recorded_at: self.now() };
        approvals::watching(self, item, |unit| unit.execute::<WorkItem>(&subject, item, dated).map(drop))
    }
}

/// The policies: what follows from each event.
pub(super) fn react(unit: &mut UnitOfWork, new: &NewEvent) -> Decided {
    let subject = &new.subject;
    match &new.event {
        Event::WorkItem(_, dated) => {
            if !unit.state(subject)?.is_costly_to_assess(unit.rule_book()?.version) {
                exceptions::judge(unit, subject)?;
            }
            approvals::on_fact(unit, subject, &dated.fact)
        }
        Event::TicketException(id, event) => exceptions::on_exception(unit, id, event),
        Event::Article(id, event) => {
            approvals::on_article(unit, subject, *id, event)?;
            proposals::on_article(unit, subject, *id, event)
        }
        Event::Proposal(pk, event) => proposals::on_proposal(unit, *pk, &event.change),
        Event::Dormancy(_, DormancyEvent::Roused {}) => {
            exceptions::judge(unit, subject)?;
            approvals::on_activated(unit, subject)
        }
        Event::Call(id, event) => proposals::on_call(unit, *id, event),
        Event::Job(id, event) => jobs::on_job(unit, id, event),
        Event::Step(id, event) => approvals::on_step(unit, subject, *id, event),
        Event::Role(id, event) => approvals::on_role(unit, id, event),
        Event::Person(id, event) => approvals::on_person(unit, id, event),
        Event::RuleBook(..)
        | Event::RuleFailures(..)
        | Event::Dormancy(..)
        | Event::Stray(..)
        | Event::ScheduledMessage(..)
        | Event::Diagnostic(..) => Ok(()),
    }
}
