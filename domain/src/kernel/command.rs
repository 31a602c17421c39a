//! Something that happened or is asked for: a message, a mutation, a due deadline, a delivery's result. Each is a type
//! of its own with a typed reply. The writer's queue holds them as [`AnyCommand`]s.

use std::{any::Any, fmt::Debug, sync::Arc};

use super::{Decided, Lookup, Scope, Subject, UnitOfWork};

pub trait Command: Any + Debug + Send + Sync {
    /// What the sender cannot know by itself, such as a new id.
    type Reply: Send + Sync;

    /// The asker needs one of them. Docket itself has all.
    const SCOPES: &[Scope] = &[Scope::Admin];

    /// Whether, when it comes live, it ends its subject's dormancy.
    const ACTIVATES: bool = true;

    /// The subject that it will need first, so that a batch can load all of them at once.
    fn subject(&self) -> Option<Subject> {
        None
    }

    /// The same, for a command that finds its subject through an index.
    fn lookup(&self) -> Option<Lookup> {
        None
    }

    /// It is run again from the start after each halt, so it must change nothing but `unit`.
    fn handle(&self, unit: &mut UnitOfWork) -> Decided<Self::Reply>;
}

#[derive(Clone, Debug)]
pub struct AnyCommand(Arc<dyn Erased>);

/// The reply to an [`AnyCommand`].
#[derive(Debug)]
pub struct Reply {
    value: Box<dyn Any + Send + Sync>,
    /// False if the command asked for what already held.
    pub changed: bool,
}

trait Erased: Any + Debug + Send + Sync {
    fn subject(&self) -> Option<Subject>;
    fn lookup(&self) -> Option<Lookup>;
    fn run(&self, unit: &mut UnitOfWork) -> Decided<Reply>;
}

impl<C: Command> Erased for C {
    fn subject(&self) -> Option<Subject> {
        Command::subject(self)
    }

    fn lookup(&self) -> Option<Lookup> {
        Command::lookup(self)
    }

    fn run(&self, unit: &mut UnitOfWork) -> Decided<Reply> {
        unit.asker().require_any(C::SCOPES)?;
        Command::subject(self).filter(|_| C::ACTIVATES).map_or(Ok(()), |subject| unit.activate(&subject))?;
        let before = unit.events_and_effects();
        let value = Box::new(self.handle(unit)?);
        Ok(Reply { value, changed: unit.events_and_effects() > before })
    }
}

impl<C: Command> From<C> for AnyCommand {
    fn from(command: C) -> Self {
        Self(Arc::new(command))
    }
}

impl AnyCommand {
    pub fn subject(&self) -> Option<Subject> {
        self.0.subject()
    }

    pub fn lookup(&self) -> Option<Lookup> {
        self.0.lookup()
    }

    /// The command, if it is of that type.
    pub fn of<C: Command>(&self) -> Option<&C> {
        (&*self.0 as &dyn Any).downcast_ref()
    }

    pub(super) fn run(&self, unit: &mut UnitOfWork) -> Decided<Reply> {
        self.0.run(unit)
    }
}

impl Reply {
    /// For an entry that led to no decision, such as a repeated message.
    pub fn none() -> Self {
        Self { value: Box::new(()), changed: false }
    }

    /// The reply, if it is of the type that `C` gives.
    pub fn to<C: Command>(self) -> Option<C::Reply> {
        self.value.downcast().ok().map(|reply| *reply)
    }
}
