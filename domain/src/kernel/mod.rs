//! Turns one command into events, effects, deadlines and tasks, all in memory. It names no feature: each adds its
//! aggregates and policies to [`Features`].
//!
//! A decision reads from a [`StateCache`] and changes only copies. If it needs a subject that is not cached, it halts
//! and names it; the caller loads it and decides again. So a decision does no I/O, and one that halts or is refused
//! leaves nothing to undo.

mod aggregate;
mod asker;
mod cache;
mod catalog;
mod command;
mod context;
mod deadline;
mod dormancy;
mod effect;
mod event;
mod features;
mod outcome;
mod refusal;
mod state;
mod subject;
mod task;
mod type_map;
mod unit_of_work;

pub use aggregate::{Decider, EventTypes, Upcaster};
pub(crate) use aggregate::{cqrs_aggregate, event_types, events, only_if};
pub use asker::{Asker, Scope};
pub use cache::{IndexChange, StateCache};
pub use catalog::Catalog;
pub use command::{AnyCommand, Command, Reply};
pub use context::{CommandContext, MessageBody, RulesInForce, Source};
pub use deadline::{Deadline, DeadlineKind, Lane, Watermarks};
pub use dormancy::Dormancy;
pub(crate) use dormancy::DormancyEvent;
pub use effect::{AnyEffect, Destination, Effect, Outgoing, Routing};
pub use event::{AnyEvent, Event, UnreadableEvent, upcasters_after};
pub use features::{Feature, Features, Kernel, Registry};
pub use outcome::{Decided, Deferred, Halt, Missing, NewEvent, Outcome, Targets, TaskCause};
pub(crate) use refusal::refusals;
pub use refusal::{CommonRefusal, Reason, Refusal};
pub use state::SubjectState;
pub use subject::{Lookup, Subject, SubjectId};
pub use task::{RunTask, Task, Wake};
pub(crate) use type_map::TypeMap;
pub use unit_of_work::UnitOfWork;
