//! The decision loop: one [`Input`] becomes events, effects and deadlines, all in memory.
//!
//! The [`World`] holds [`Dossier`]s. A decision that needs one that is not there halts and names it;
//! the caller loads it and asks again. Nothing changes until the caller commits the [`Outcome`].

mod deadline;
mod dossier;
mod effect;
mod input;
mod subject;
mod turn;
mod world;

pub use deadline::{Deadline, DeadlineKind, Horizons, Lane};
pub use dossier::{Dossier, Event, Stored, UnreadableEvent};
pub use effect::{Destination, Effect, Outgoing};
pub use input::{Answer, Circumstances, Input};
pub use subject::{Lookup, Subject};
pub(crate) use turn::{Decided, Turn};
pub use turn::{Halt, NewEvent, Outcome};
pub use world::{Change, Missing, World};
