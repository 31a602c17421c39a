//! Group commit, and what happens when a commit fails.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use sqlx::{Connection, PgConnection};
use tokio::sync::{mpsc::UnboundedReceiver, watch};

use super::{
    Entry, Order, Rejection, Results, Shared,
    unit::{self, Cache},
};
use crate::{StoreError, database::within, now};

const MAX_BATCH: usize = 512;
const COMMIT_PATIENCE: Duration = Duration::from_secs(120);
const MAX_PAUSE: Duration = Duration::from_secs(2);
/// After this long unused, the connection is tested before a request depends on it.
const STALE_AFTER: Duration = Duration::from_millis(500);

/// The timeout takes the head lock from a frozen holder. Without sequential scans, a plan made
/// while a table was empty stays right when it is large.
const SETTINGS: &str = "SET idle_in_transaction_session_timeout = '15s'; SET enable_seqscan = off; SET jit = off;
                        SET enable_hashjoin = off; SET enable_mergejoin = off; SET plan_cache_mode = force_generic_plan";

pub(super) struct Writer {
    shared: Arc<Shared>,
    connection: Option<(PgConnection, Instant)>,
    /// Unset after a failure, when it may hold what was never committed.
    cache: Option<Cache>,
    flushes: watch::Receiver<()>,
    serving_since: Timestamp,
}

impl Writer {
    pub fn new(shared: Arc<Shared>) -> Self {
        let flushes = shared.caches_flushed.subscribe();
        Self { shared, connection: None, cache: None, flushes, serving_since: now() }
    }

    /// Requests and backlog take turns, so that neither waits for more than one batch of the other.
    pub async fn run(mut self, mut requests: UnboundedReceiver<Order>, mut backlog: UnboundedReceiver<Order>) {
        loop {
            let (request, waiting) = tokio::select! {
                biased;
                Some(order) = requests.recv() => (Some(order), None),
                Some(order) = backlog.recv() => (None, Some(order)),
                else => break,
            };
            let mut urgent = take_waiting(request, &mut requests);
            // Whoever has given up has been told that the outcome is unknown; do not act on it later still.
            urgent.retain(|order| !order.reply.is_closed());
            self.serve(urgent, false).await;
            self.serve(take_waiting(waiting, &mut backlog), true).await;
        }
        if let Some((connection, _)) = self.connection {
            connection.close().await.ok();
        }
    }

    async fn serve(&mut self, orders: Vec<Order>, wait_out_outage: bool) {
        let replies: Vec<_> = orders.iter().map(|order| order.entries.len()).collect();
        let (entries, senders): (Vec<_>, Vec<_>) = orders.into_iter().map(|order| (order.entries, order.reply)).unzip();
        let mut entries: Vec<_> = entries.into_iter().flatten().collect();
        let mut results = self.commit_all(&mut entries, wait_out_outage).await.into_iter();
        for (count, reply) in std::iter::zip(replies, senders) {
            reply.send(results.by_ref().take(count).collect()).ok();
        }
    }

    /// Commits the entries in order. If the database refuses a batch, halving it finds the entry at fault.
    async fn commit_all(&mut self, entries: &mut [Entry], wait_out_outage: bool) -> Results {
        let mut results = Vec::with_capacity(entries.len());
        let (mut size, mut pause) = (entries.len(), Duration::from_millis(50));
        while results.len() < entries.len() {
            let rest = &mut entries[results.len()..];
            size = size.min(rest.len());
            match (self.commit(&rest[..size]).await, &mut rest[0]) {
                (Ok(committed), _) => {
                    results.extend(committed);
                    size *= 2;
                }
                (Err(error), _) if error.is_about_the_data() && size > 1 => size /= 2,
                (Err(error), Entry::Message(message)) if error.is_about_the_data() && message.content.is_ok() => {
                    message.content = Err(error.to_string().into());
                }
                (Err(error), entry) if error.is_about_the_data() && !matches!(entry, Entry::Message(_)) => {
                    tracing::error!("an input cannot be stored: {error}");
                    results.push(Err(Rejection::Failed(error.to_string().into())));
                }
                (Err(error), _) => {
                    tracing::warn!("cannot commit: {error}");
                    (self.connection, self.serving_since) = (None, Timestamp::MAX);
                    if !wait_out_outage {
                        results.resize(entries.len(), Err(Rejection::Unavailable));
                    } else {
                        tokio::time::sleep(pause).await;
                        pause = MAX_PAUSE.min(pause * 2);
                    }
                }
            }
        }
        results
    }

    async fn commit(&mut self, entries: &[Entry]) -> Result<Results, StoreError> {
        let started = Instant::now();
        let mut connection = self.connection().await?;
        self.serving_since = self.serving_since.min(now());
        let flushed = self.flushes.borrow_and_update().has_changed();
        let cache = self.cache.take().filter(|_| !flushed).unwrap_or_default();
        let work = unit::commit(&mut connection, &self.shared, cache, entries, self.serving_since);
        // On failure the connection is dropped, which rolls back and frees the head lock.
        let (results, cache) = within(COMMIT_PATIENCE, work).await?;
        (self.connection, self.cache) = (Some((connection, Instant::now())), Some(cache));
        self.shared.metrics.commit_seconds.observe(started.elapsed().as_secs_f64());
        Ok(results)
    }

    async fn connection(&mut self) -> Result<PgConnection, StoreError> {
        if let Some((mut connection, last_used)) = self.connection.take() {
            if last_used.elapsed() < STALE_AFTER
                || within(MAX_PAUSE, async { Ok(connection.ping().await?) }).await.is_ok()
            {
                return Ok(connection);
            }
            // The server may have been restored or have failed over to an older state.
            (self.cache, self.serving_since) = (None, Timestamp::MAX);
        }
        self.shared.database.own_connection(SETTINGS).await
    }
}

/// What is queued now, up to a batch. It never waits to fill one.
fn take_waiting(first: Option<Order>, queue: &mut UnboundedReceiver<Order>) -> Vec<Order> {
    let mut orders = Vec::from_iter(first);
    let mut size: usize = orders.iter().map(|order| order.entries.len()).sum();
    while size < MAX_BATCH
        && let Ok(order) = queue.try_recv()
    {
        size += order.entries.len();
        orders.push(order);
    }
    orders
}
