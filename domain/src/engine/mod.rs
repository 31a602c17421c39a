//! The decision loop: one [`Input`] becomes events, effects and deadlines, all in memory.
//!
//! The [`StateCache`] holds [`SubjectState`]s. A decision that needs one that is not there halts and names it;
//! the caller loads it and asks again. Nothing changes until the caller commits the [`Outcome`].

mod deadline;
mod dossier;
mod effect;
mod input;
mod sentence;
mod simulation;
mod subject;
mod turn;
mod versions;
mod world;

pub use deadline::{Deadline, DeadlineKind, Lane, Watermarks};
pub use dossier::{AggregateVisitor, Event, Stored, SubjectState, UnreadableEvent};
pub use effect::{Destination, Effect, Outgoing};
pub use input::{Answer, CommandContext, Input, Source};
pub use simulation::{Simulated, Simulation};
pub use subject::{Lookup, Subject};
pub(crate) use turn::{Decided, UnitOfWork};
pub use turn::{Halt, NewEvent, Outcome};
pub(crate) use versions::current_version;
pub use world::{Change, Missing, StateCache};
