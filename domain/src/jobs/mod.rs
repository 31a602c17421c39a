//! Queue jobs: each NestJS message is passed to an HTTP handler until it succeeds or is given up.

mod commands;
mod effects;
mod job;
mod policies;

pub use commands::{ChangeJob, IsNew, ReceiveJob, Start, StartJob};
pub use effects::{HandlerCall, JOB_HANDLERS, JOB_MESSAGES, JobMessage};
pub use job::*;

use crate::kernel::{Feature, Features, Registry};

pub(crate) struct Jobs;

impl Feature for Jobs {
    fn aggregates(registry: &mut impl Registry) {
        registry.aggregate::<Job>();
    }

    fn register(self, features: &mut Features) {
        features.on::<Job>(policies::on_job);
    }
}
