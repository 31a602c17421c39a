//! The write path. Entries queue for one writer, which commits whatever is waiting together. Every commit holds the lock
//! on the log's head, so all decisions are serial, also across instances.

mod commits;
mod deciding;
mod entry;
mod environment;
mod handle;
mod loading;
mod pipeline;
mod queue;
mod shared;
mod writes;

pub(crate) use commits::Commits;
pub use entry::{CommandEntry, Entry};
pub use environment::Environment;
pub use handle::{REQUEST_LOG, Store};
