//! Each event in plain words, for timelines.

mod approvals;
mod exceptions;
mod jobs;
mod proposals;

use std::fmt::Display;

use super::{Deadline, DeadlineKind, Event};
use crate::{
    exceptions::{RuleFailure, RuleFailureEvent},
    operations::{DiagnosticEvent, DormancyEvent, ScheduleEvent},
    rules::RuleBookEvent,
};

impl Event {
    pub fn sentence(&self) -> String {
        let words = match self {
            Self::WorkItem(id, dated) => exceptions::fact(id, &dated.fact),
            Self::TicketException(id, event) => format!("Exception {id} {}", exceptions::exception(event)),
            Self::RuleFailures(_, RuleFailureEvent::Failed(RuleFailure { rule, cause, .. })) => {
                format!("The rule {rule} could not be evaluated, and so did not hold: {cause}")
            }
            Self::Article(id, event) => format!("Article {id} {}", approvals::article(event)),
            Self::Step(id, event) => format!("Step {} of article {} {}", id.number, id.article, approvals::step(event)),
            Self::Role(id, event) => approvals::role(id, event),
            Self::Person(id, event) => approvals::person(id, event),
            Self::Proposal(pk, event) => format!("Proposal {pk} {}", proposals::change(&event.change)),
            Self::Call(id, event) => format!("Call {id} {}", proposals::call(event)),
            Self::Stray(key, event) => proposals::stray(key, event),
            Self::Job(id, event) => format!("Job {id} {}", jobs::job(event)),
            Self::RuleBook(_, RuleBookEvent::Published { version, reason, .. }) => {
                format!("Version {version} of the rules was published{}", with(": ", reason))
            }
            Self::RuleBook(_, RuleBookEvent::Upgraded { format, judged_until, .. }) => format!(
                "The log was upgraded to format {format}; a breach from before {judged_until:.0} gets no new ticket"
            ),
            Self::ScheduledMessage(token, ScheduleEvent::Scheduled(scheduled)) => {
                format!("Message {token} was scheduled for {:.0}", scheduled.due_at)
            }
            Self::ScheduledMessage(token, ScheduleEvent::Unscheduled {}) => {
                format!("Scheduled message {token} was cancelled")
            }
            Self::ScheduledMessage(token, ScheduleEvent::Fired {}) => format!("Scheduled message {token} fell due"),
            Self::Diagnostic(id, DiagnosticEvent::Sent { .. }) => format!("Diagnostic {id} was sent"),
            Self::Diagnostic(id, DiagnosticEvent::Received { .. }) => format!("Diagnostic {id} arrived"),
            Self::Dormancy(subject, DormancyEvent::Imported {}) => {
                format!("{subject} came from an import, so nothing is sent about it")
            }
            Self::Dormancy(subject, DormancyEvent::Roused {}) => {
                format!("Something live concerned {subject}, which was imported")
            }
        };
        if words.ends_with(['.', '?', '!']) { words } else { words + "." }
    }
}

impl Deadline {
    pub fn sentence(&self) -> String {
        let name = &self.name;
        match self.kind {
            DeadlineKind::Exception => format!("{name} will be raised unless its condition ends first."),
            DeadlineKind::Ticket => format!("{name} will get a ticket once the queues have been read this far."),
            DeadlineKind::Review => "Its latest facts will be judged.".into(),
            DeadlineKind::StepTimeout => format!("Step {name} will time out unless it is decided first."),
            DeadlineKind::Reminder => format!("The assignees of step {name} will be reminded."),
            DeadlineKind::Delegation => format!("A delegation for step {name} will begin or end."),
            DeadlineKind::ScheduledMessage => format!("Scheduled message {name} will be sent."),
        }
    }
}

/// `lead` and the value, if there is one.
fn with(lead: &str, value: &Option<impl Display>) -> String {
    value.as_ref().map(|value| format!("{lead}{value}")).unwrap_or_default()
}

fn listed(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn lower(name: impl Display) -> String {
    name.to_string().to_lowercase()
}
