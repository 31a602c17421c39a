//! Decides a batch's entries in order, and gathers what they lead to. Each sees the cache as the one before left it, so
//! the batch has the same outcome as its entries would have had one by one. Nothing is written here.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet, VecDeque},
    sync::Arc,
};

use docket_domain::{
    Asker,
    kernel::{
        AnyCommand, CommandContext, MessageBody, Outcome, Outgoing, Reply, Source, StateCache, Subject, TaskCause,
        Watermarks,
    },
    work_items::{FillFields, Filling, WorkItem},
};
use jiff::Timestamp;
use sqlx::PgConnection;
use uuid::Uuid;

use super::{
    CommandEntry, Entry,
    entry::{Results, Row},
    loading::{self, Undecided},
    shared::Shared,
    writes::Writes,
};
use crate::{
    Cause, Inbound, Progress, Rejection, StoreError,
    cause::{Actor, Provenance},
    filling, history,
    inbox::{self, Compressor, Mark},
    log::Head,
    statement::Statement,
    tasks::{self, NewTask},
    watermarks::QueueWatermarks,
};

/// The cache holds subjects worth about this many events.
const CACHED_EVENTS: i64 = 120_000;

/// The batch that is being written is answered by the same task, so its senders need not wait for all of this one.
const YIELD_EVERY: usize = 16;

/// The outer error ends the batch; the inner one is the entry's result.
type Taken = Result<Result<Reply, Rejection>, StoreError>;

pub(super) struct Decided {
    pub results: Results,
    pub writes: Writes,
    pub statement: Statement,
}

pub(super) struct BatchDecider<'a> {
    connection: &'a mut PgConnection,
    shared: &'a Shared,
    cache: &'a mut StateCache,
    compressor: &'a mut Compressor,
    writes: Writes,
    serving_since: Timestamp,
    handled: HashSet<Uuid>,
    /// The rows that are still to be completed.
    open_rows: BTreeSet<Row>,
    /// The results of what was sent at once, which are decided next.
    results: VecDeque<CommandEntry>,
    has_retried_import: bool,
    /// Those of the batch that is being written.
    earlier_facts: Vec<(Subject, usize, Arc<Inbound>)>,
    /// What was read for the entries' work items in one go, under the rules at the batch's start.
    fills: BTreeMap<Subject, FillFields>,
}

impl<'a> BatchDecider<'a> {
    /// `cache` is at `head`.
    pub async fn new(
        connection: &'a mut PgConnection,
        shared: &'a Shared,
        cache: &'a mut StateCache,
        compressor: &'a mut Compressor,
        head: Head,
        serving_since: Timestamp,
    ) -> Result<Self, StoreError> {
        cache.next_own_id = head.next_own_id;
        let writes = Writes::new(head, QueueWatermarks::read(&mut *connection, &shared.lane_queues).await?);
        let (handled, open_rows, results) = Default::default();
        Ok(Self {
            connection,
            shared,
            cache,
            compressor,
            writes,
            serving_since,
            handled,
            open_rows,
            results,
            has_retried_import: false,
            earlier_facts: vec![],
            fills: BTreeMap::new(),
        })
    }

    /// Takes in what the database does not show yet of a batch that is being written.
    pub fn follow(&mut self, earlier: &Writes) {
        self.writes.watermarks.follow(&earlier.watermarks);
        self.handled.extend(earlier.inbox.iter().map(|message| message.id));
        self.earlier_facts = earlier.facts.clone();
    }

    /// `open_rows` are those of the entries' rows that nobody has completed before.
    pub async fn decide_all(mut self, entries: &[Entry], open_rows: BTreeSet<Row>) -> Result<Decided, StoreError> {
        let ids = entries.iter().filter_map(Entry::message).map(|message| message.id);
        self.handled.extend(inbox::already_handled(self.connection, ids.collect()).await?);
        self.open_rows = open_rows;
        let commands = entries.iter().filter_map(|entry| match entry {
            Entry::Message(message) if !self.handled.contains(&message.id) => message.content.as_ref().ok(),
            Entry::Command(entry) => Some(&entry.command),
            Entry::Message(_) | Entry::Watermark { .. } | Entry::Barrier => None,
        });
        let commands = Vec::from_iter(commands);
        loading::load_for(self.connection, self.cache, commands.clone(), entries.len() > 1).await?;
        self.fills = Filling::begin_all(self.cache, commands.iter().filter_map(|command| command.subject()));
        filling::read_messages(&self.shared.database, self.connection, self.fills.values_mut().collect()).await?;

        let (mut results, clock, began_at) =
            (Vec::with_capacity(entries.len()), self.shared.environment.clock, crate::now());
        for (place, entry) in entries.iter().enumerate() {
            if place % YIELD_EVERY == YIELD_EVERY - 1 {
                tokio::task::yield_now().await;
            }
            // Recorded times never go back, whatever the instances' clocks say.
            self.writes.head.recorded_at = self.writes.head.recorded_at.max(clock(entry, began_at));
            results.push(match entry {
                Entry::Message(message) => self.take_message(message).await?,
                Entry::Command(entry) => self.take_command(entry).await?,
                Entry::Watermark { queue, read_until } => {
                    self.writes.watermarks.set(queue, *read_until);
                    Ok(Reply::none())
                }
                Entry::Barrier => Ok(Reply::none()),
            });
            while let Some(result) = self.results.pop_front() {
                self.take_command(&result).await?.ok();
            }
        }
        self.finish(results)
    }

    async fn take_command(&mut self, entry: &CommandEntry) -> Taken {
        if entry.completes.is_some_and(|row| !self.open_rows.remove(&row)) {
            return Ok(Ok(Reply::none()));
        }
        let (asker, now) = (entry.asker.as_ref().unwrap_or(Asker::docket()), self.writes.head.recorded_at);
        let from = Provenance {
            cause: entry.cause,
            actor: Actor::Asker(asker.person.clone()),
            follows: entry.follows,
            digest: None,
        };
        let result = self.apply(&entry.command, asker, entry.source, (now, None), from).await?;
        if let (Ok(_), Some(Row::Task(number))) = (&result, entry.completes) {
            self.writes.finished_tasks.push(number);
        }
        Ok(result)
    }

    async fn take_message(&mut self, message: &Arc<Inbound>) -> Taken {
        let (queue, cause) = (&message.original.queue, Cause::Message(message.id));
        if let Some(sent_at) = message.watermark {
            self.writes.watermarks.set_back(queue, sent_at);
        }
        let result = match &message.content {
            Err(reason) => Err(Rejection::Failed(reason.clone())),
            Ok(_) if self.handled.contains(&message.id) => {
                self.writes.duplicates += 1;
                Ok(Reply::none())
            }
            Ok(command) => {
                let (source, actor) = match message.retry {
                    _ if message.imported => (Source::Import, Actor::Import(queue.clone())),
                    Some(_) => (Source::Retry, Actor::Bus(queue.clone())),
                    None => (Source::Live, Actor::Bus(queue.clone())),
                };
                let from = Provenance { cause, actor, follows: None, digest: Some(message.digest.clone()) };
                let result =
                    self.apply(command, Asker::docket(), source, (message.occurred_at, Some(message)), from).await?;
                if result.is_ok() {
                    self.handled.insert(message.id);
                    self.has_retried_import |= message.imported && message.retry.is_some();
                    self.writes.inbox.push(Mark::new(
                        message.id,
                        message.possible_repeat,
                        &message.original,
                        self.compressor,
                    )?);
                }
                result
            }
        };
        match (&result, &message.retry) {
            (Err(rejection), retry) => {
                self.writes.dead_letters.push((message.clone(), rejection.to_string().into()));
                let refusal = message.refusal.clone().filter(|_| retry.is_none() && !message.imported);
                self.writes.outgoing.extend(refusal.map(|refusal| (0, refusal)));
            }
            (Ok(_), retry) => self.writes.retried.extend(retry.clone()),
        }
        Ok(result)
    }

    async fn apply(
        &mut self,
        command: &AnyCommand,
        asker: &Asker,
        source: Source,
        (occurred_at, message): (Timestamp, Option<&Arc<Inbound>>),
        from: Provenance,
    ) -> Taken {
        // Halting for it would cost a whole decision.
        let mut unfilled = command.subject().filter(|subject| self.fills.contains_key(subject));
        loop {
            if let Some(subject) = unfilled
                && let Err(rejection) = self.fill(subject, source).await?
            {
                return Ok(Err(rejection));
            }
            let body = message.map(|message| &message.original as &dyn MessageBody);
            unfilled = match self.decide(command, asker, source, (occurred_at, body)).await? {
                Ok((reply, outcome)) => {
                    if let Some(message) = message {
                        let facts = outcome.events.iter().filter(|new| new.event.of::<WorkItem>().is_some());
                        self.writes
                            .facts
                            .extend(facts.map(|new| (new.subject.clone(), new.sequence as usize, message.clone())));
                    }
                    return self.record(outcome, &from).map(|()| Ok(reply));
                }
                Err(Undecided::Unfilled(subject)) => Some(subject),
                Err(rejected) => return Ok(Err(rejected.into())),
            };
        }
    }

    async fn decide(
        &mut self,
        command: &AnyCommand,
        asker: &Asker,
        source: Source,
        (occurred_at, message): (Timestamp, Option<&dyn MessageBody>),
    ) -> Result<Result<(Reply, Outcome), Undecided>, StoreError> {
        let watermarks: &dyn Watermarks = match source {
            // Backlogs whose end is not in sight.
            Source::Import | Source::Retry | Source::Upgrade => &Timestamp::MIN,
            Source::Live | Source::Docket | Source::Preview => &self.writes.watermarks,
        };
        let (now, serving_since) = (self.writes.head.recorded_at, self.serving_since);
        let context = CommandContext {
            asker,
            source,
            now,
            occurred_at: occurred_at.min(now),
            watermarks,
            serving_since,
            message,
        };
        loading::decide(self.connection, self.cache, command, context).await
    }

    /// Gives a work item the fields that were declared after its facts. `source` is that of the command which waits.
    async fn fill(&mut self, subject: Subject, source: Source) -> Result<Result<(), Rejection>, StoreError> {
        let mut fill = match self.fills.remove(&subject) {
            Some(fill) => fill,
            None => {
                let begun = Filling::begin_all(self.cache, [subject.clone()]).remove(&subject);
                let Some(mut fill) = begun.or_else(|| Some(FillFields::nothing(self.cache, subject.id()?))) else {
                    return Ok(Err(Undecided::Unfilled(subject).into()));
                };
                filling::read_messages(&self.shared.database, self.connection, vec![&mut fill]).await?;
                fill
            }
        };
        for (_, sequence, message) in
            self.earlier_facts.iter().chain(&self.writes.facts).filter(|(of, ..)| *of == subject)
        {
            fill.take(*sequence, message.original.payload());
        }
        let (cause, now) = (Cause::Rules(fill.version()), self.writes.head.recorded_at);
        let from = Provenance { cause, actor: Actor::docket(), follows: None, digest: None };
        match self.decide(&fill.into(), Asker::docket(), source, (now, None)).await? {
            Ok((_, outcome)) => self.record(outcome, &from).map(Ok),
            Err(undecided) => Ok(Err(undecided.into())),
        }
    }

    fn record(&mut self, mut outcome: Outcome, from: &Provenance) -> Result<(), StoreError> {
        if outcome.events.iter().any(|new| new.subject == Subject::RULES) {
            self.fills.clear();
        }
        self.cache.commit(&mut outcome);
        let first = self.writes.head.position + 1;
        let position = |index: Option<usize>| index.map(|index| first + index as i64);
        self.writes.appended.extend(&mut self.writes.head, outcome.events, from)?;
        for outgoing in outcome.outgoing {
            if let Outgoing::Send { effect, follows, .. } = &outgoing
                && let Some(results) = (self.shared.environment.senders)(effect)
            {
                let id = Uuid::new_v4();
                self.results
                    .extend(results.into_iter().map(|result| CommandEntry::delivery(result, id, position(*follows))));
            } else {
                self.writes.outgoing.push((first, outgoing));
            }
        }
        for deferred in outcome.deferred {
            let (cause, follows) = match deferred.cause {
                TaskCause::Deadline => (Cause::Deadline, None),
                TaskCause::Rules(version) => (Cause::Rules(version), None),
                TaskCause::Event(index) => (from.cause, position(index)),
            };
            self.writes.tasks.push(NewTask { deferred, cause, follows });
        }
        Ok(())
    }

    fn finish(self, results: Results) -> Result<Decided, StoreError> {
        let (mut writes, cache) = (self.writes, self.cache);
        (writes.changes, writes.head.next_own_id) = (cache.end_batch(), cache.next_own_id);
        let events = writes.appended.events.iter();
        let progress = events
            .filter_map(|(position, new)| Some((*position, &new.event, &new.subject, cache.state(&new.subject)?)));
        let rows = self.shared.projections.rows(&Progress(progress.collect()))?;
        // Like any import, a retried letter of an archive ends by waking every subject.
        if self.has_retried_import {
            writes.tasks.insert(0, tasks::wake_all(Cause::Deadline)?);
        }
        for (link, (_, new)) in std::iter::zip(&writes.appended.links, &writes.appended.events) {
            cache.add_text(&new.subject, history::excess_bytes(link.payload.len()));
        }
        cache.trim(CACHED_EVENTS);
        let statement = writes.statement(&rows)?;
        // Freed now, rather than between two commits.
        writes.events = std::mem::take(&mut writes.appended).events.len() as u64;
        Ok(Decided { results, writes, statement })
    }
}
