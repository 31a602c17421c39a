//! Work that is too large for one commit. A decision defers a task, which is committed with its events, and is then run
//! for one subject at a time, by whichever instance gets to it.
//!
//! Deferring depends on nothing that an instance remembers: asking for a task that already waits changes nothing, and
//! asking after it has run makes it run again. So several requests may share one run, and a task must bring its subject
//! up to date rather than count on being run for each.

use std::{collections::BTreeMap, fmt::Debug};

use jiff::SignedDuration;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{Command, Decided, Deferred, Lookup, Refusal, Source, Subject, Targets, TaskCause, UnitOfWork};

/// More subjects than this would hold up the writer.
const AT_ONCE: usize = 100;

/// It may wait across an upgrade, so its old JSON must stay readable.
pub trait Task: Serialize + DeserializeOwned + Debug + Send + Sync + 'static {
    /// The key under which it is stored.
    const NAME: &'static str;

    fn run(&self, unit: &mut UnitOfWork, subject: &Subject) -> Decided;
}

/// Does whatever time, new rules or an import have made due for a subject.
#[derive(Debug, Serialize, Deserialize)]
pub struct Wake;

impl Task for Wake {
    const NAME: &'static str = "Wake";

    fn run(&self, unit: &mut UnitOfWork, subject: &Subject) -> Decided {
        unit.wake(subject)
    }
}

#[derive(Debug)]
pub struct RunTask<T>(pub T, pub Subject);

impl<T: Task> Command for RunTask<T> {
    type Reply = ();

    fn subject(&self) -> Option<Subject> {
        Some(self.1.clone())
    }

    fn handle(&self, unit: &mut UnitOfWork) -> Decided {
        self.0.run(unit, &self.1)
    }
}

impl Deferred {
    pub fn new<T: Task>(task: &T, targets: Targets, cause: TaskCause) -> Result<Self, Refusal> {
        let task = serde_json::to_string(&BTreeMap::from([(T::NAME, task)]));
        Ok(Self {
            task: task.map_err(|error| Refusal::invalid(error.to_string()))?,
            targets,
            delay: SignedDuration::ZERO,
            cause,
        })
    }
}

impl UnitOfWork<'_> {
    /// All that is deferred for the subject during the delay is done in one run.
    pub fn defer(&mut self, task: impl Task, subject: &Subject, delay: SignedDuration) -> Decided {
        self.push_deferred(Deferred {
            delay,
            ..Deferred::new(&task, Targets::One(subject.clone()), TaskCause::Deadline)?
        });
        Ok(())
    }

    /// Whether this decision has left the task for later.
    pub fn has_deferred(&self, task: impl Task, subject: &Subject) -> Decided<bool> {
        if self.deferred().is_empty() {
            return Ok(false);
        }
        let wanted = Deferred::new(&task, Targets::One(subject.clone()), TaskCause::Deadline)?;
        Ok(self.deferred().iter().any(|one| (&one.task, &one.targets) == (&wanted.task, &wanted.targets)))
    }

    pub fn defer_for_all(&mut self, task: impl Task, cause: TaskCause) -> Decided {
        self.push_deferred(Deferred::new(&task, Targets::All, cause)?);
        Ok(())
    }

    /// Runs the task for each subject under `lookup`: at once if they are few, and otherwise in later commits.
    pub fn run_for_each(&mut self, task: impl Task, lookup: Lookup) -> Decided {
        if self.indexed_under(lookup.clone())?.len() > AT_ONCE && self.source() != Source::Preview {
            self.push_deferred(Deferred::new(&task, Targets::Indexed(lookup), TaskCause::Event(self.cause()))?);
            return Ok(());
        }
        self.for_each(self.look_up(lookup)?, |unit, subject| task.run(unit, subject))
    }
}
