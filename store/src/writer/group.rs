//! Group commit, and what happens when a commit fails.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use docket_domain::engine::{StateCache, Subject};
use jiff::Timestamp;
use sqlx::{Connection, Executor, PgConnection};
use tokio::sync::{mpsc::UnboundedReceiver, watch};

use super::{Entry, Rejection, Results, Shared, WriteRequest, unit::Unit};
use crate::{
    StoreError,
    database::within,
    log::{self, Head},
    now, outbox,
};

const MAX_BATCH: usize = 256;
const MAX_BATCH_BYTES: usize = 2 << 20;
/// A request waits for the batch that is being written, so for a while after one they are kept short.
const SHORT_BATCH: usize = 64;
const SHORT_FOR: Duration = Duration::from_secs(10);
/// Further behind than this, starting empty is cheaper than finding out what changed.
const MAX_CATCH_UP: i64 = 50_000;
pub(super) const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED";
pub(super) const COMMIT_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_PAUSE: Duration = Duration::from_secs(2);
/// After this long unused, the connection is tested before a request depends on it.
pub(super) const STALE_AFTER: Duration = Duration::from_millis(500);

/// The timeout takes the head lock from a frozen holder. Without sequential scans, a plan made
/// while a table was empty stays right when it is large.
pub(super) const SETTINGS: &str = "SET idle_in_transaction_session_timeout = '15s'; SET enable_seqscan = off;
                        SET enable_hashjoin = off; SET enable_mergejoin = off; SET plan_cache_mode = force_generic_plan";

/// Dossiers as they are at `head`.
#[derive(Default)]
pub(super) struct Cache {
    pub states: StateCache,
    pub head: Head,
    /// The commits since another writer was last seen.
    pub undisturbed: u32,
}

pub(super) struct Writer {
    pub shared: Arc<Shared>,
    pub connection: Option<(PgConnection, Instant)>,
    /// For deciding while the other one writes.
    pub reader: Option<(PgConnection, Instant)>,
    /// Unset after a failure, when it may hold what was never committed.
    pub cache: Option<Cache>,
    pub flushes: watch::Receiver<()>,
    pub serving_since: Timestamp,
    short_until: Instant,
}

/// The entries of some orders, and who waits for how many of the results.
#[derive(Default)]
pub(super) struct Group {
    pub entries: Vec<Entry>,
    pub is_full: bool,
    senders: Vec<(usize, tokio::sync::oneshot::Sender<Results>)>,
}

impl Group {
    /// What is queued now, up to a batch. It never waits to fill one.
    pub fn take(first: Option<WriteRequest>, queue: &mut UnboundedReceiver<WriteRequest>, batch: usize) -> Self {
        let (mut group, mut bytes) = (Self::default(), 0);
        for order in first.into_iter().chain(std::iter::from_fn(|| queue.try_recv().ok())) {
            group.senders.push((order.entries.len(), order.reply));
            let size =
                |entry: &Entry| if let Entry::Message(message) = entry { message.original.body.len() } else { 0 };
            bytes += order.entries.iter().map(size).sum::<usize>();
            group.entries.extend(order.entries);
            if group.entries.len() >= batch || bytes >= MAX_BATCH_BYTES {
                // Large messages are not decided ahead, which would hold two batches of them at once.
                group.is_full = bytes < MAX_BATCH_BYTES;
                break;
            }
        }
        group.drop_abandoned();
        group
    }

    /// A person who has given up was told that the outcome is unknown, and a consumer that is gone gets its messages again.
    fn drop_abandoned(&mut self) {
        let abandoned = self.senders.iter().flat_map(|(count, sender)| std::iter::repeat_n(sender.is_closed(), *count));
        self.entries
            .iter_mut()
            .zip(abandoned)
            .filter(|(_, abandoned)| *abandoned)
            .for_each(|(entry, _)| *entry = Entry::Barrier);
    }

    pub fn answer(self, results: Results) {
        let mut results = results.into_iter();
        for (count, sender) in self.senders {
            sender.send(results.by_ref().take(count).collect()).ok();
        }
    }
}

impl Writer {
    pub fn new(shared: Arc<Shared>) -> Self {
        let flushes = shared.caches_flushed.subscribe();
        Self {
            shared,
            connection: None,
            reader: None,
            cache: None,
            flushes,
            serving_since: now(),
            short_until: Instant::now(),
        }
    }

    /// Requests and backlog take turns, so that neither waits for more than a batch or two of the other.
    pub async fn run(
        mut self,
        mut requests: UnboundedReceiver<WriteRequest>,
        mut backlog: UnboundedReceiver<WriteRequest>,
    ) {
        loop {
            let (request, waiting) = tokio::select! {
                biased;
                Some(order) = requests.recv() => (Some(order), None),
                Some(order) = backlog.recv() => (None, Some(order)),
                else => break,
            };
            self.serve_requests(request, &mut requests).await;
            let short_until = self.short_until;
            let batch = || if Instant::now() < short_until { SHORT_BATCH } else { MAX_BATCH };
            let first = Group::take(waiting, &mut backlog, batch());
            let next = || Group::take(None, &mut backlog, batch());
            for left in self.overlap(first, next, || !requests.is_empty()).await {
                self.serve_requests(None, &mut requests).await;
                self.serve(left, true).await;
            }
        }
        for (connection, _) in self.connection.into_iter().chain(self.reader) {
            connection.close().await.ok();
        }
    }

    async fn serve_requests(&mut self, first: Option<WriteRequest>, requests: &mut UnboundedReceiver<WriteRequest>) {
        let urgent = Group::take(first, requests, MAX_BATCH);
        if !urgent.entries.is_empty() {
            self.short_until = Instant::now() + SHORT_FOR;
        }
        self.serve(urgent, false).await;
    }

    async fn serve(&mut self, mut group: Group, wait_out_outage: bool) {
        let results = self.commit_all(&mut group, wait_out_outage).await;
        group.answer(results);
    }

    /// Commits the entries in order. If the database refuses a batch, halving it finds the entry at fault.
    async fn commit_all(&mut self, group: &mut Group, wait_out_outage: bool) -> Results {
        let mut results = Vec::with_capacity(group.entries.len());
        let (mut size, mut pause) = (group.entries.len(), Duration::from_millis(50));
        while results.len() < group.entries.len() {
            group.drop_abandoned();
            let entries = &mut group.entries;
            let rest = &mut entries[results.len()..];
            size = size.min(rest.len());
            match (self.commit(&rest[..size]).await, &mut rest[0]) {
                (Ok(committed), _) => {
                    results.extend(committed);
                    size *= 2;
                }
                (Err(error), _) if error.is_about_the_data() && size > 1 => size /= 2,
                (Err(error), Entry::Message(message)) if error.is_about_the_data() && message.content.is_ok() => {
                    Arc::make_mut(message).content = Err(error.to_string().into());
                }
                (Err(error), entry) if error.is_about_the_data() && !matches!(entry, Entry::Message(_)) => {
                    tracing::error!("an input cannot be stored: {error}");
                    results.push(Err(Rejection::Failed(error.to_string().into())));
                }
                (Err(error), _) => {
                    tracing::warn!("cannot commit: {error}");
                    self.shared.health.failed(&error);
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
        let mut cache = self.cache.take().filter(|_| !flushed).unwrap_or_default();
        let work = async {
            connection.execute(BEGIN).await?;
            let head = Head::lock(&mut connection).await?;
            cache.catch_up(&mut connection, &head).await?;
            let undelivered =
                outbox::remove(&mut connection, entries.iter().filter_map(Entry::outbox_row).collect()).await?;
            let unit = Unit::new(&mut connection, &self.shared, &mut cache.states, head, self.serving_since).await?;
            let (results, batch) = unit.decide_all(entries, &undelivered).await?;
            batch.commit(&mut connection, &self.shared).await?;
            cache.head = batch.head;
            Ok(results)
        };
        // On failure the connection is dropped, which rolls back and frees the head lock.
        let results = within(COMMIT_TIMEOUT, work).await?;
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
        self.reader = None;
        self.shared.database.own_connection(SETTINGS).await
    }
}

impl Cache {
    /// Forgets what other writers have changed.
    async fn catch_up(&mut self, connection: &mut PgConnection, head: &Head) -> Result<(), StoreError> {
        let changed = match head.position - self.head.position {
            0 if head.hash == self.head.hash => vec![],
            1..MAX_CATCH_UP if self.head.position > 0 => log::subjects_after(connection, self.head.position).await?,
            _ => vec![Subject::Rules],
        };
        self.undisturbed = if changed.is_empty() { self.undisturbed.saturating_add(1) } else { 0 };
        // Under new rules, other instances also move deadlines, which leaves no event to go by.
        if changed.contains(&Subject::Rules) {
            self.states = StateCache::default();
        }
        changed.iter().for_each(|subject| drop(self.states.forget(subject)));
        Ok(())
    }
}
