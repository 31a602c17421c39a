//! Times at which a subject must be woken. They are worked out from its state after every change, never set or
//! cancelled by hand, so none can be forgotten, and all can be derived again from the log.

use jiff::Timestamp;

use crate::values::Text;

/// Deadlines that the same queues could answer, and that so wait for the same watermarks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lane(pub &'static str);

#[derive(Debug)]
pub struct DeadlineKind {
    /// As it is stored.
    pub name: &'static str,
    pub lane: Lane,
    /// If false, it neither exists nor passes while its subject is dormant.
    pub runs_while_dormant: bool,
    /// What will happen, given the deadline's name.
    pub sentence: fn(&str) -> String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Deadline {
    pub kind: &'static DeadlineKind,
    /// Tells it from the subject's other deadlines of its kind.
    pub name: Text,
    pub due_at: Timestamp,
}

impl PartialEq for DeadlineKind {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

/// For each lane, the time up to which everything that could answer its deadlines has been read.
pub trait Watermarks: Sync {
    fn of(&self, lane: Lane) -> Timestamp;
}

/// The same time for every lane.
impl Watermarks for Timestamp {
    fn of(&self, _: Lane) -> Timestamp {
        *self
    }
}
