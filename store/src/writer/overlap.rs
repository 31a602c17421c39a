//! Under a backlog, decides the next batch while PostgreSQL writes the last.
//!
//! That decision is made without the head lock, so it is a bet that no other writer comes between. It is committed only
//! if the head is still the one that it was decided on. If anything fails, the entries go the ordinary way.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use sqlx::{Executor, PgConnection};

use super::{
    Entry, Results, Shared,
    batch::Batch,
    group::{BEGIN, COMMIT_TIMEOUT, Cache, Group, SETTINGS, STALE_AFTER, Writer},
    unit::Unit,
};
use crate::{StoreError, database::within, log::Head, outbox};

/// Where other writers are busy, the bet would mostly be lost.
const MIN_UNDISTURBED: u32 = 3;
const READER_STALE_AFTER: Duration = Duration::from_secs(10);

struct Bet {
    on: Head,
    delivered: Vec<i64>,
    batch: Batch,
}

impl Group {
    /// Requests go the ordinary way. New rules, which empty the cache, come only by request or with an upgrade.
    fn may_be_bet_on(&self) -> bool {
        !self.entries.is_empty()
            && !self
                .entries
                .iter()
                .any(|entry| matches!(entry, Entry::Rehearse(..) | Entry::Request { .. } | Entry::Upgrade(_)))
    }
}

impl Cache {
    /// Drops what was decided for a bet that will not be committed.
    fn forget(&mut self, bet: &Bet) {
        bet.batch.changes.iter().for_each(|change| drop(self.states.forget(&change.subject)));
        self.states.forget_lookups();
    }
}

impl Writer {
    /// Commits `first`, and what `next` gives while that goes well and no request waits. Returns what is left, in order.
    pub(super) async fn overlap(
        &mut self,
        first: Group,
        mut next: impl FnMut() -> Group,
        request_waits: impl Fn() -> bool,
    ) -> Vec<Group> {
        let is_calm = self.cache.as_ref().is_some_and(|cache| cache.undisturbed >= MIN_UNDISTURBED)
            && self.flushes.has_changed().is_ok_and(|flushed| !flushed);
        let is_fresh = self.connection.as_ref().is_some_and(|(_, last_used)| last_used.elapsed() < STALE_AFTER);
        if !is_calm || !is_fresh || !first.is_full || !first.may_be_bet_on() {
            return vec![first];
        }
        let (Some(mut cache), Some((mut connection, _))) = (self.cache.take(), self.connection.take()) else {
            return vec![first];
        };
        let (mut decided, mut group) = (self.decide_ahead(&mut cache, &first, None).await, first);
        while let Ok((results, bet)) = decided {
            let writing = tokio::spawn(commit(connection, bet.clone(), self.shared.clone()));
            let following = if request_waits() { Group::default() } else { next() };
            let ahead = match following.may_be_bet_on() {
                true => Some(self.decide_ahead(&mut cache, &following, Some(&bet.batch)).await),
                false => None,
            };
            let written = writing.await.unwrap_or_else(|error| Err(error.into()));
            let Ok((returned, is_won)) = written.inspect_err(|error| self.note(error)) else {
                return vec![group, following];
            };
            connection = returned;
            if !is_won {
                self.connection = Some((connection, Instant::now()));
                if let Ok(ahead) = ahead.transpose() {
                    cache.forget(&bet);
                    ahead.iter().for_each(|(_, ahead)| cache.forget(ahead));
                    self.cache = Some(Cache { undisturbed: 0, ..cache });
                }
                return vec![group, following];
            }
            cache.head = bet.batch.head.clone();
            group.answer(results);
            (decided, group) = match ahead {
                Some(ahead) if ahead.is_err() || !request_waits() => (ahead, following),
                given_up => {
                    given_up.iter().flatten().for_each(|(_, ahead)| cache.forget(ahead));
                    (self.connection, self.cache) = (Some((connection, Instant::now())), Some(cache));
                    return vec![following];
                }
            };
        }
        self.connection = Some((connection, Instant::now()));
        vec![group]
    }

    /// Steps get their grace after an outage, even if the very next commit works.
    fn note(&mut self, error: &StoreError) {
        if !error.is_about_the_data() {
            self.serving_since = Timestamp::MAX;
        }
    }

    async fn decide_ahead(
        &mut self,
        cache: &mut Cache,
        group: &Group,
        earlier: Option<&Batch>,
    ) -> Result<(Results, Arc<Bet>), StoreError> {
        // One that has lain idle may have been dropped on the way, without a word.
        let mut reader = match self.reader.take().filter(|(_, last_used)| last_used.elapsed() < READER_STALE_AFTER) {
            Some((reader, _)) => reader,
            None => self.shared.database.own_connection(SETTINGS).await.inspect_err(|error| self.note(error))?,
        };
        let (on, delivered) = (
            earlier.map_or(&cache.head, |batch| &batch.head).clone(),
            Vec::from_iter(group.entries.iter().filter_map(Entry::outbox_row)),
        );
        let decide = async {
            let mut unit =
                Unit::new(&mut reader, &self.shared, &mut cache.states, on.clone(), self.serving_since).await?;
            earlier.into_iter().for_each(|batch| unit.follow(batch));
            unit.decide_all(&group.entries, &delivered).await
        };
        let (results, batch) = within(COMMIT_TIMEOUT, decide).await.inspect_err(|error| self.note(error))?;
        self.reader = Some((reader, Instant::now()));
        Ok((results, Bet { on, delivered, batch }.into()))
    }
}

/// Also returns whether the bet was won.
async fn commit(
    mut connection: PgConnection,
    bet: Arc<Bet>,
    shared: Arc<Shared>,
) -> Result<(PgConnection, bool), StoreError> {
    let started = Instant::now();
    let work = async {
        connection.execute(BEGIN).await?;
        let is_unmoved = Head::lock(&mut connection).await?.hash == bet.on.hash;
        if !is_unmoved || outbox::remove(&mut connection, bet.delivered.clone()).await?.len() != bet.delivered.len() {
            return Ok(connection.execute("ROLLBACK").await.map(|_| false)?);
        }
        bet.batch.commit(&mut connection, &shared).await.map(|()| true)
    };
    let is_won = within(COMMIT_TIMEOUT, work).await?;
    shared.metrics.commit_seconds.observe(started.elapsed().as_secs_f64());
    Ok((connection, is_won))
}
