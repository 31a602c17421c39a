//! The write path: inputs queue for one writer, which commits whatever is waiting together.

mod deciding;
mod pipeline;
mod queue;
mod rehearsal;
mod unit;
mod writes;

use std::{sync::Arc, time::Duration};

use docket_domain::{
    Refusal, Text,
    engine::{Answer, Effect, Input, Subject},
    upgrade::Upgrade,
};
use jiff::Timestamp;
use sqlx::PgPool;
use tokio::sync::watch;
use uuid::Uuid;

use self::{
    pipeline::Writer,
    queue::{Queue, QueueSender},
};
use crate::{Database, Inbound, LaneQueues, Metrics, Projection, health::Health};

/// The target under which each request is logged.
pub const REQUEST_LOG: &str = "request";

/// How long a request waits for the writer, as during an outage.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Clone, Debug)]
pub enum Entry {
    Message(Arc<Inbound>),
    /// Everything that was in the queue at this time stands before this entry.
    Watermark {
        queue: Arc<str>,
        read_until: Timestamp,
    },
    Wake {
        subject: Subject,
        cause: String,
    },
    /// What must be on record before an outbox row is attempted.
    Attempting {
        id: Uuid,
        follows: Option<i64>,
        input: Box<Input>,
    },
    /// An outbox row's result. It is recorded as the row is deleted, so only once.
    Delivered {
        number: i64,
        id: Uuid,
        follows: Option<i64>,
        result: Box<Input>,
    },
    /// For demo history on a new log: the rest of the batch happens at this time, if that is not before the last
    /// event. Deadlines fire on the way, and the function's answers stand in for deliveries.
    Rehearse(Timestamp, fn(&Effect) -> Vec<Input>),
    /// What a person asks for.
    Request {
        input: Box<Input>,
        actor: String,
        id: Uuid,
    },
    Upgrade(Upgrade),
    /// Nothing. Its commit shows that all before it is committed, and that the database takes writes.
    Barrier,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Rejection {
    #[error("{0}")]
    Refused(Refusal),
    #[error("{0}")]
    Failed(Text),
    #[error("the database is unavailable; the request may or may not have been recorded")]
    Unavailable,
}

type Results = Vec<Result<Answer, Rejection>>;

/// The handle through which everything is written.
#[derive(Clone)]
pub struct Store {
    shared: Arc<Shared>,
    requests: QueueSender,
    backlog: QueueSender,
}

struct Shared {
    database: Database,
    lane_queues: LaneQueues,
    projections: Box<dyn Projection>,
    metrics: Metrics,
    health: Health,
    outbox_grew: watch::Sender<()>,
    caches_flushed: watch::Sender<()>,
}

impl Store {
    /// The handle, and the writer, which must be run. It ends, after what is queued, when the last handle is dropped.
    pub fn new(
        database: Database,
        lane_queues: LaneQueues,
        projections: Box<dyn Projection>,
    ) -> (Self, impl Future<Output = ()>) {
        let shared = Arc::new(Shared {
            database,
            lane_queues,
            projections,
            metrics: Metrics::default(),
            health: Health::default(),
            outbox_grew: watch::Sender::new(()),
            caches_flushed: watch::Sender::new(()),
        });
        let (queue, requests, backlog) = Queue::new();
        let writer = Writer::new(shared.clone(), queue).run();
        (Self { shared, requests, backlog }, writer)
    }

    /// Commits a person's request ahead of any backlog.
    pub async fn request(&self, input: Input, actor: &str) -> Result<Answer, Rejection> {
        let id = Uuid::new_v4();
        let answer = self.enqueue_first(Entry::Request { input: input.into(), actor: actor.into(), id }).await;
        let refusal = answer.as_ref().err().map(ToString::to_string);
        tracing::info!(target: REQUEST_LOG, correlation_id = format!("request:{id}"), actor, refusal, "request");
        answer
    }

    pub async fn enqueue_first(&self, entry: Entry) -> Result<Answer, Rejection> {
        let results = tokio::time::timeout(REQUEST_TIMEOUT, self.requests.send(vec![entry])).await;
        results.ok().flatten().and_then(|mut results| results.pop()).unwrap_or(Err(Rejection::Unavailable))
    }

    /// Queues the entries at once, and resolves when they are committed, however long an outage lasts.
    /// A message that was rejected is by then a dead letter. `None` means that the writer has stopped.
    pub fn enqueue(&self, entries: Vec<Entry>) -> impl Future<Output = Option<Results>> + use<> {
        self.backlog.send(entries)
    }

    pub fn database(&self) -> &Database {
        &self.shared.database
    }

    pub fn pool(&self) -> &PgPool {
        self.shared.database.pool()
    }

    pub fn lane_queues(&self) -> &LaneQueues {
        &self.shared.lane_queues
    }

    pub fn metrics(&self) -> &Metrics {
        &self.shared.metrics
    }

    pub(crate) fn health(&self) -> &Health {
        &self.shared.health
    }

    /// Changes when this instance has put something in the outbox.
    pub fn outbox_signal(&self) -> watch::Receiver<()> {
        self.shared.outbox_grew.subscribe()
    }

    /// Tells every holder of a [`Store::flush_signal`] in this instance to drop its cache.
    pub fn flush_caches(&self) {
        self.shared.caches_flushed.send_replace(());
    }

    pub fn flush_signal(&self) -> watch::Receiver<()> {
        self.shared.caches_flushed.subscribe()
    }
}
