//! How the rest of Docket reaches the writer. A call returns only after the commit, so whatever the caller reads next
//! already shows it.

use std::{sync::Arc, time::Duration};

use docket_domain::{
    Asker, FEATURES,
    kernel::{AnyCommand, Command, CommandContext, Outcome, Reply, StateCache},
};
use sqlx::PgPool;
use tokio::sync::watch;
use uuid::Uuid;

use super::{
    CommandEntry, Entry, Environment,
    commits::Health,
    entry::Results,
    loading,
    pipeline::Writer,
    queue::{Queue, QueueSender},
    shared::Shared,
};
use crate::{Cause, Database, LaneQueues, Metrics, Projection, Rejection, Session, StoreError, now};

/// The target under which each request is logged.
pub const REQUEST_LOG: &str = "request";

/// How long a request waits for the writer, as during an outage.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(20);
const REQUESTS_AT_ONCE: usize = 250;

/// The handle through which everything is written.
#[derive(Clone)]
pub struct Store {
    shared: Arc<Shared>,
    requests: QueueSender,
    backlog: QueueSender,
}

/// The one place where a reply gets its type back.
fn typed<C: Command>(result: Result<Reply, Rejection>) -> Result<C::Reply, Rejection> {
    result?.to::<C>().ok_or_else(|| Rejection::Failed("the command was not run".into()))
}

fn only(results: Option<Results>) -> Result<Reply, Rejection> {
    results.and_then(|mut results| results.pop()).unwrap_or(Err(Rejection::Unavailable))
}

impl Store {
    /// The handle, and the writer, which must be run. It ends, after what is queued, when the last handle is dropped.
    pub fn new(
        database: Database,
        lane_queues: LaneQueues,
        projections: Box<dyn Projection>,
        environment: Environment,
    ) -> (Self, impl Future<Output = ()>) {
        let (metrics, health, outbox_grew, caches_flushed) = Default::default();
        let shared = Arc::new(Shared {
            database,
            lane_queues,
            projections,
            environment,
            metrics,
            health,
            outbox_grew,
            caches_flushed,
        });
        let (queue, requests, backlog) = Queue::new();
        let writer = Writer::new(shared.clone(), queue).run();
        (Self { shared, requests, backlog }, writer)
    }

    /// Commits a person's request ahead of any backlog.
    pub async fn request<C: Command>(&self, command: C, asker: &Asker) -> Result<C::Reply, Rejection> {
        Ok(self.request_change(command, asker).await?.0)
    }

    /// The same, and whether that changed anything.
    pub async fn request_change<C: Command>(&self, command: C, asker: &Asker) -> Result<(C::Reply, bool), Rejection> {
        let id = Uuid::new_v4();
        let reply = self.enqueue_first(CommandEntry::request(command, asker, id).into()).await;
        let changed = reply.as_ref().is_ok_and(|reply| reply.changed);
        let reply = typed::<C>(reply);
        let (correlation_id, refusal) = (Cause::Request(id).to_string(), reply.as_ref().err().map(ToString::to_string));
        tracing::info!(target: REQUEST_LOG, correlation_id, actor = &*asker.person, refusal, "request");
        Ok((reply?, changed))
    }

    /// Commits them as one request, each with its own result: whether it changed anything.
    pub async fn request_each(
        &self,
        commands: Vec<AnyCommand>,
        asker: &Asker,
    ) -> Result<Vec<Result<bool, Rejection>>, Rejection> {
        let (id, mut results) = (Uuid::new_v4(), vec![]);
        tracing::info!(target: REQUEST_LOG, correlation_id = Cause::Request(id).to_string(), actor = &*asker.person, commands = commands.len(), "request");
        // One part at a time, so that others' requests get between them.
        for part in commands.chunks(REQUESTS_AT_ONCE) {
            let entries = part.iter().map(|command| CommandEntry::request(command.clone(), asker, id).into());
            let committed = tokio::time::timeout(REQUEST_TIMEOUT, self.requests.send(entries.collect())).await;
            results.extend(
                committed.ok().flatten().ok_or(Rejection::Unavailable)?.into_iter().map(|reply| Ok(reply?.changed)),
            );
        }
        Ok(results)
    }

    pub async fn enqueue_first(&self, entry: Entry) -> Result<Reply, Rejection> {
        only(tokio::time::timeout(REQUEST_TIMEOUT, self.requests.send(vec![entry])).await.ok().flatten())
    }

    /// Queues the entries at once, and resolves when they are committed, however long an outage lasts.
    /// A message that was rejected is by then a dead letter. `None` means that the writer has stopped.
    pub fn enqueue(&self, entries: Vec<Entry>) -> impl Future<Output = Option<Results>> + use<> {
        self.backlog.send(entries)
    }

    /// The same for one command, of which `entry` says where it comes from.
    pub async fn enqueue_command<C: Command>(
        &self,
        command: C,
        entry: impl FnOnce(C) -> CommandEntry,
    ) -> Result<C::Reply, Rejection> {
        typed::<C>(only(self.enqueue(vec![entry(command).into()]).await))
    }

    /// Decides each request on one snapshot, beside the writer, and keeps only what `keep` takes from its result.
    pub async fn preview<T>(
        &self,
        commands: &[AnyCommand],
        asker: &Asker,
        keep: impl Fn(Reply, Outcome) -> T,
    ) -> Result<Result<Vec<T>, Rejection>, StoreError> {
        let mut snapshot = self.pool().begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ").await?;
        let (mut cache, context) = (StateCache::new(&FEATURES.catalog), CommandContext::preview(asker, now()));
        cache.next_own_id = sqlx::query_scalar("SELECT next_own_id FROM log_head").fetch_one(&mut *snapshot).await?;
        loading::load_for(&mut snapshot, &mut cache, commands.iter().collect(), false).await?;
        let mut kept = vec![];
        for command in commands {
            kept.push(
                loading::decide(&mut snapshot, &mut cache, command, context)
                    .await?
                    .map(|(reply, outcome)| keep(reply, outcome))
                    .map_err(Into::into),
            );
        }
        Ok(kept.into_iter().collect())
    }

    pub fn database(&self) -> &Database {
        &self.shared.database
    }

    pub fn session(&self, asker: &Asker) -> Session {
        Session::new(self.database(), asker)
    }

    /// For Docket's own work. What is done for a person goes through a [`Session`].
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
