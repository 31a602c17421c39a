//! The decision loop: one [`Input`] becomes events, effects and deadlines, all in memory.
//!
//! The [`World`] holds [`Dossier`]s. A decision that needs one that is not there halts and names it;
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

pub use deadline::{Deadline, DeadlineKind, Horizons, Lane};
pub use dossier::{AggregateVisitor, Dossier, Event, Stored, UnreadableEvent};
pub use effect::{Destination, Effect, Outgoing};
pub use input::{Answer, Circumstances, Input, Source};
pub use simulation::{Simulated, Simulation};
pub use subject::{Lookup, Subject};
pub(crate) use turn::{Decided, Turn};
pub use turn::{Halt, NewEvent, Outcome};
pub(crate) use versions::current_version;
pub use world::{Change, Missing, World};
