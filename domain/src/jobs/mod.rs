//! Queue jobs: each NestJS message is passed to an HTTP handler until it succeeds or is given up.

mod job;
mod policies;

pub use job::*;
pub use policies::{HandlerCall, JobInput, JobMessage, Start};
pub(crate) use policies::{handle, on_job};
