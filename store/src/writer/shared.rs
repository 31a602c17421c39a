//! What the writer and its handles both hold. None of it changes a decision, so they need no lock between them.

use tokio::sync::watch;

use super::Environment;
use super::commits::Health;
use crate::{Database, LaneQueues, Metrics, Projection};

pub(super) struct Shared {
    pub database: Database,
    pub lane_queues: LaneQueues,
    pub projections: Box<dyn Projection>,
    pub environment: Environment,
    pub metrics: Metrics,
    pub health: Health,
    pub outbox_grew: watch::Sender<()>,
    pub caches_flushed: watch::Sender<()>,
}
