//! How a decision ends: with all that it leads to, or with a halt. An outcome is only a value, and takes effect when
//! the caller commits it.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use super::{Deadline, Event, Lookup, Outgoing, Refusal, RulesInForce, Subject, SubjectState};

/// Why a decision did not come to an end. Either way, nothing has changed.
#[derive(Debug, PartialEq)]
pub enum Halt {
    Missing(Missing),
    Refused(Refusal),
}

/// What must be loaded before the decision is tried again.
#[derive(Debug, PartialEq)]
pub enum Missing {
    Subjects(Vec<Subject>),
    Lookups(Vec<Lookup>),
    /// Something must first be read from the messages that the subject has had.
    Messages(Subject),
}

impl Missing {
    /// What is of another kind is found again at the next try.
    pub(super) fn add(&mut self, more: Self) {
        match (self, more) {
            (Self::Subjects(known), Self::Subjects(more)) => known.extend(more),
            (Self::Lookups(known), Self::Lookups(more)) => known.extend(more),
            _ => {}
        }
    }
}

impl<R: Into<Refusal>> From<R> for Halt {
    fn from(refusal: R) -> Self {
        Self::Refused(refusal.into())
    }
}

pub type Decided<T = ()> = Result<T, Halt>;

/// Everything that one command leads to.
#[derive(Debug, Default)]
pub struct Outcome {
    pub events: Vec<NewEvent>,
    pub outgoing: Vec<Outgoing>,
    pub deferred: Vec<Deferred>,
    pub(super) states: BTreeMap<Subject, SubjectState>,
    /// For each of `states`.
    pub(super) deadlines: Vec<Vec<Deadline>>,
    /// Its deadlines are to be written even if they seem unchanged.
    pub(super) woken: Option<Subject>,
    pub(super) rules: Option<RulesInForce>,
    pub(crate) ids_taken: i64,
}

impl Outcome {
    /// A changed subject's state, as it would be afterwards.
    pub fn state(&self, subject: &Subject) -> Option<&SubjectState> {
        self.states.get(subject)
    }
}

#[derive(Clone, Debug)]
pub struct NewEvent {
    pub subject: Subject,
    pub event: Event,
    pub sequence: i64,
    pub occurred_at: Timestamp,
    pub rule_version: u32,
    /// The index, in the same outcome, of the event whose policy made this one.
    pub follows: Option<usize>,
    /// Docket's own housekeeping, for which the asker is not answerable.
    pub by_docket: bool,
}

/// A task that is left for later commits.
#[derive(Clone, Debug, PartialEq)]
pub struct Deferred {
    /// As it is stored: `{"NAME": ...}`.
    pub task: String,
    pub targets: Targets,
    pub delay: SignedDuration,
    pub cause: TaskCause,
}

/// The subjects for which a task runs, once for each.
#[derive(Clone, Debug, PartialEq)]
pub enum Targets {
    One(Subject),
    Indexed(Lookup),
    /// All of the kinds that are [timed](super::Features::timed).
    All,
}

/// What the events that a task makes are put down to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TaskCause {
    Deadline,
    /// The publication of this version.
    Rules(u32),
    /// The event with this index in the same outcome.
    Event(Option<usize>),
}
