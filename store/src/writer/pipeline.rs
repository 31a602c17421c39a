//! The one way to commit. Each batch locks the log's head, is decided, written and committed. While PostgreSQL writes
//! it, the next batch is decided ahead.
//!
//! That is correct because a decision is used only if, under the lock, the head is the one that it was decided on and
//! the rows that it completes are still there. Otherwise [`Cache::settle`] undoes it, and the batch is decided under the
//! lock. A message that another writer took without an event fails on the inbox's key, and is decided again too. After
//! any error the whole cache is dropped, so there is nothing else to repair.

use std::{
    collections::BTreeSet,
    sync::Arc,
    time::{Duration, Instant},
};

use docket_domain::{FEATURES, kernel::StateCache};
use jiff::Timestamp;
use sqlx::{Connection, PgConnection};
use tokio::sync::watch;

use super::{
    Entry,
    deciding::{BatchDecider, Decided},
    entry::Row,
    queue::{Batch, Queue},
    shared::Shared,
    writes::Writes,
};
use crate::{
    Database, Rejection, StoreError,
    inbox::Compressor,
    log::{self, Head},
    timeout::within,
};

/// Further behind than this, starting empty is cheaper than finding out what changed.
const MAX_CATCH_UP: i64 = 50_000;
const COMMIT_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_PAUSE: Duration = Duration::from_secs(2);
/// After this long unused, a connection is tested before a batch depends on it.
const STALE_AFTER: Duration = Duration::from_millis(500);
/// The timeout takes the head lock from a frozen holder. Without sequential scans, a plan made
/// while a table was empty stays right when it is large.
const SETTINGS: &str = "SET idle_in_transaction_session_timeout = '15s'; SET enable_seqscan = off;
    SET enable_hashjoin = off; SET enable_mergejoin = off; SET plan_cache_mode = force_generic_plan";

/// Subjects as they are at `head`, and after `ahead` if there is one.
struct Cache {
    states: StateCache,
    compressor: Compressor,
    head: Head,
    ahead: Option<DecidedAhead>,
}

struct DecidedAhead {
    batch: u64,
    /// What it has assumed to be there.
    open_rows: BTreeSet<Row>,
    decided: Decided,
}

/// A connection that is not in use, and since when.
struct Idle(PgConnection, Instant);

pub(super) struct Writer {
    shared: Arc<Shared>,
    queue: Queue,
    connection: Option<Idle>,
    /// For deciding ahead while the other one writes.
    reader: Option<Idle>,
    /// Unset after an error, when it may hold what was never committed.
    cache: Option<Cache>,
    flushes: watch::Receiver<()>,
    /// Since when commits have worked without a break.
    serving_since: Timestamp,
}

impl Writer {
    pub fn new(shared: Arc<Shared>, queue: Queue) -> Self {
        let flushes = shared.caches_flushed.subscribe();
        Self { shared, queue, connection: None, reader: None, cache: None, flushes, serving_since: Timestamp::MAX }
    }

    pub async fn run(mut self) {
        while let Some(mut batch) = self.queue.next().await {
            self.commit_all(&mut batch).await;
        }
        for Idle(connection, _) in self.connection.into_iter().chain(self.reader) {
            connection.close().await.ok();
        }
    }

    /// Commits the entries in order. If the database refuses them, halving finds the one at fault.
    /// The backlog waits out an outage; requests are told of it.
    async fn commit_all(&mut self, batch: &mut Batch) {
        let count = batch.entries.len();
        let (mut size, mut pause) = (count, Duration::from_millis(50));
        while batch.done < count {
            batch.drop_abandoned();
            let first = batch.done;
            size = size.min(count - first);
            let was_ahead = self.cache.as_ref().is_some_and(|cache| cache.ahead.is_some());
            match (self.commit(batch, first..first + size).await, &mut batch.entries[first]) {
                (Ok(()), _) => size *= 2,
                (Err(error), _) if error.is_about_the_data() && was_ahead => {}
                (Err(error), _) if error.is_about_the_data() && size > 1 => size /= 2,
                (Err(error), Entry::Message(message)) if error.is_about_the_data() && message.content.is_ok() => {
                    Arc::make_mut(message).content = Err(error.to_string().into());
                }
                (Err(error), entry) if error.is_about_the_data() && !matches!(entry, Entry::Message(_)) => {
                    tracing::error!("a command cannot be stored: {error}");
                    batch.answer(vec![Err(Rejection::Failed(error.to_string().into()))]);
                }
                (Err(error), _) => {
                    tracing::warn!("cannot commit: {error}");
                    self.shared.health.failed(&error);
                    self.serving_since = Timestamp::MAX;
                    if batch.is_backlog {
                        tokio::time::sleep(pause).await;
                        pause = MAX_PAUSE.min(pause * 2);
                    } else {
                        batch.answer((first..count).map(|_| Err(Rejection::Unavailable)).collect());
                    }
                }
            }
        }
    }

    /// On an error the connection is dropped, which rolls back and frees the head lock, and so is the cache.
    async fn commit(&mut self, batch: &mut Batch, part: std::ops::Range<usize>) -> Result<(), StoreError> {
        let (started, entries) = (Instant::now(), &batch.entries[part]);
        let mut connection = self.connection().await?;
        let clock = |entry| (self.shared.environment.clock)(entry, crate::now());
        self.serving_since = entries.iter().take(1).map(clock).fold(self.serving_since, Timestamp::min);
        let is_flushed = self.flushes.borrow_and_update().has_changed();
        let cache = self.cache.take().filter(|_| !is_flushed);

        let decide = async {
            let mut cache = match cache {
                Some(cache) => cache,
                None => Cache::new(Compressor::new(&mut connection).await?),
            };
            cache.compressor.keep_up(&mut connection).await?;
            let head = Head::begin(&mut connection).await?;
            let is_alone = head.hash == cache.head.hash;
            let open_rows = Row::claim(&mut connection, Entry::rows_completed_by(entries)).await?;
            let is_as_assumed =
                |ahead: &DecidedAhead| ahead.batch == batch.number && !batch.is_changed && ahead.open_rows == open_rows;
            if let Some(ahead) = cache.settle(&mut connection, &head, is_as_assumed).await? {
                self.shared.metrics.batches_decided_ahead.inc();
                return Ok((cache, ahead.decided, is_alone));
            }
            let decider = cache.decider(&mut connection, &self.shared, head, self.serving_since).await?;
            let decided = decider.decide_all(entries, open_rows).await?;
            Ok((cache, decided, is_alone))
        };
        let (mut cache, Decided { results, writes, statement }, is_alone) = within(COMMIT_TIMEOUT, decide).await?;

        // In a task of its own, so that deciding ahead does not hold it up.
        let writes = Arc::new(writes);
        let (shared, written) = (self.shared.clone(), writes.clone());
        let writing = tokio::spawn(within(COMMIT_TIMEOUT, async move {
            written.commit(statement, &mut connection, &shared).await?;
            shared.metrics.commit_seconds.observe(started.elapsed().as_secs_f64());
            Ok(connection)
        }));
        cache.head = writes.head.clone();
        // Not if another writer is busy, when it would mostly be undone, nor if that would hold two large batches in memory.
        let looks_ahead = is_alone && !batch.is_large() && entries.len() == batch.entries.len();
        let written = async {
            let connection = writing.await??;
            batch.answer(results);
            Ok::<_, StoreError>(connection)
        };
        let (written, is_intact) =
            tokio::join!(written, async { !looks_ahead || self.decide_ahead(&mut cache, &writes).await });

        self.connection = Some(Idle(written?, Instant::now()));
        self.cache = is_intact.then_some(cache);
        Ok(())
    }

    /// Returns false if that failed, and so left the cache unusable. The batch then meets the error again in its turn.
    async fn decide_ahead(&mut self, cache: &mut Cache, earlier: &Writes) -> bool {
        let Some(next) = self.queue.peek() else { return true };
        let decide = async {
            let mut reader = match Idle::if_alive(self.reader.take()).await {
                Some(reader) => reader,
                None => connect(&self.shared.database).await?,
            };
            let mut decider =
                cache.decider(&mut reader, &self.shared, earlier.head.clone(), self.serving_since).await?;
            decider.follow(earlier);
            let open_rows = Entry::rows_completed_by(&next.entries);
            let decided = decider.decide_all(&next.entries, open_rows.clone()).await?;
            self.reader = Some(Idle(reader, Instant::now()));
            Ok(DecidedAhead { batch: next.number, open_rows, decided })
        };
        match within(COMMIT_TIMEOUT, decide).await {
            Ok(ahead) => cache.ahead = Some(ahead),
            // Steps get their grace after an outage, even if the very next commit works.
            Err(error) if !error.is_about_the_data() => self.serving_since = Timestamp::MAX,
            Err(_) => {}
        }
        cache.ahead.is_some()
    }

    async fn connection(&mut self) -> Result<PgConnection, StoreError> {
        let had_one = self.connection.is_some();
        if let Some(connection) = Idle::if_alive(self.connection.take()).await {
            return Ok(connection);
        }
        if had_one {
            self.serving_since = Timestamp::MAX;
        }
        // The server may have been restored or have failed over to an older state.
        (self.cache, self.reader) = (None, None);
        connect(&self.shared.database).await
    }
}

async fn connect(database: &Database) -> Result<PgConnection, StoreError> {
    database.own_connection(SETTINGS).await
}

impl Idle {
    /// One that has lain idle may have been dropped on the way, without a word.
    async fn if_alive(idle: Option<Self>) -> Option<PgConnection> {
        let Self(mut connection, since) = idle?;
        let is_alive =
            since.elapsed() < STALE_AFTER || within(MAX_PAUSE, async { Ok(connection.ping().await?) }).await.is_ok();
        is_alive.then_some(connection)
    }
}

impl Cache {
    fn new(compressor: Compressor) -> Self {
        Self { states: StateCache::new(&FEATURES.catalog), compressor, head: Head::default(), ahead: None }
    }

    async fn decider<'a>(
        &'a mut self,
        connection: &'a mut PgConnection,
        shared: &'a Shared,
        head: Head,
        serving_since: Timestamp,
    ) -> Result<BatchDecider<'a>, StoreError> {
        BatchDecider::new(connection, shared, &mut self.states, &mut self.compressor, head, serving_since).await
    }

    /// Under the lock. Returns what was decided ahead if that stands; if not, the cache is at `head` afterwards.
    async fn settle(
        &mut self,
        connection: &mut PgConnection,
        head: &Head,
        is_as_assumed: impl Fn(&DecidedAhead) -> bool,
    ) -> Result<Option<DecidedAhead>, StoreError> {
        let is_unmoved = head.hash == self.head.hash;
        match self.ahead.take() {
            Some(ahead) if is_unmoved && is_as_assumed(&ahead) => return Ok(Some(ahead)),
            Some(ahead) => self.states.undo_batch(&ahead.decided.writes.changes),
            None => {}
        }
        match head.position - self.head.position {
            _ if is_unmoved => {}
            1..MAX_CATCH_UP if self.head.position > 0 => {
                for subject in log::subjects_after(connection, self.head.position).await? {
                    self.states.forget(&subject);
                }
            }
            _ => self.states = StateCache::new(&FEATURES.catalog),
        }
        Ok(None)
    }
}
