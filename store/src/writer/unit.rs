//! Decides some entries in memory, on the state that the log's head stands for.

use std::{collections::HashSet, sync::Arc};

use docket_domain::{
    engine::{
        Answer, CommandContext, Effect, Event, Input, Outcome, Outgoing, Source, StateCache, Subject, Watermarks,
    },
    rules::RuleBookEvent,
};
use jiff::Timestamp;
use sqlx::PgConnection;
use uuid::Uuid;

use super::{Entry, Rejection, Results, Shared, deciding, writes::Writes};
use crate::{
    Inbound, Progress, StoreError, history, inbox,
    log::{Head, Provenance},
    now, upgrade,
    watermarks::QueueWatermarks,
};

/// The cache holds dossiers worth about this many events.
const CACHED_EVENTS: i64 = 120_000;

pub(super) struct Unit<'a> {
    connection: &'a mut PgConnection,
    shared: &'a Shared,
    pub cache: &'a mut StateCache,
    pub writes: Writes,
    pub stand_in: Option<fn(&Effect) -> Vec<Input>>,
    serving_since: Timestamp,
    handled: HashSet<Uuid>,
    undelivered: HashSet<i64>,
}

impl Entry {
    fn message_id(&self) -> Option<Uuid> {
        if let Self::Message(message) = self { Some(message.id) } else { None }
    }

    pub(super) fn bytes(&self) -> usize {
        if let Self::Message(message) = self { message.original.body.len() } else { 0 }
    }

    /// The rows whose results the entries record.
    pub(super) fn outbox_rows(entries: &[Self]) -> Vec<i64> {
        entries
            .iter()
            .filter_map(|entry| if let Self::Delivered { number, .. } = entry { Some(*number) } else { None })
            .collect()
    }
}

impl<'a> Unit<'a> {
    pub async fn new(
        connection: &'a mut PgConnection,
        shared: &'a Shared,
        cache: &'a mut StateCache,
        head: Head,
        serving_since: Timestamp,
    ) -> Result<Self, StoreError> {
        cache.next_own_id = head.next_own_id;
        let writes = Writes::new(head, QueueWatermarks::read(&mut *connection, &shared.lane_queues).await?);
        Ok(Self {
            connection,
            shared,
            cache,
            writes,
            stand_in: None,
            serving_since,
            handled: HashSet::new(),
            undelivered: HashSet::new(),
        })
    }

    /// Takes in what the database does not show yet of a batch that is being written.
    pub fn follow(&mut self, earlier: &Writes) {
        self.writes.watermarks.follow(&earlier.watermarks);
        self.handled.extend(earlier.inbox.iter().map(|message| message.id));
    }

    /// `undelivered` are the outbox rows whose results are to be recorded.
    pub async fn decide_all(mut self, entries: &[Entry], undelivered: &[i64]) -> Result<(Results, Writes), StoreError> {
        // Recorded times never go back, whatever the instances' clocks say.
        if !matches!(entries.first(), Some(Entry::Rehearse(..))) {
            self.writes.head.recorded_at = self.writes.head.recorded_at.max(now());
        }
        self.handled.extend(
            inbox::already_handled(self.connection, entries.iter().filter_map(Entry::message_id).collect()).await?,
        );
        self.undelivered.extend(undelivered);
        self.load_what_is_foreseeable(entries).await?;
        let mut results = Vec::with_capacity(entries.len());
        for entry in entries {
            results.push(self.take(entry).await?);
            self.stand_in_for_deliveries().await?;
        }
        Ok((results, self.finish()?))
    }

    async fn load_what_is_foreseeable(&mut self, entries: &[Entry]) -> Result<(), StoreError> {
        let (mut subjects, mut keys) = (vec![Subject::Rules], vec![]);
        for entry in entries {
            let input = match entry {
                Entry::Message(message) if !self.handled.contains(&message.id) => message.content.as_ref().ok(),
                Entry::Delivered { result: input, .. }
                | Entry::Attempting { input, .. }
                | Entry::Request { input, .. } => Some(&**input),
                Entry::Wake { subject, .. } => Some(&Input::Wake(subject.clone())),
                Entry::Upgrade(part) => Some(&Input::Upgrade(part.clone())),
                Entry::Message(_) | Entry::Watermark { .. } | Entry::Rehearse(..) | Entry::Barrier => None,
            };
            subjects.extend(input.and_then(Input::subject));
            keys.extend(input.and_then(Input::lookup));
        }
        subjects.extend(deciding::look_up(self.connection, self.cache, keys).await?);
        deciding::load(self.connection, self.cache, subjects, entries.len() > 1).await
    }

    async fn take(&mut self, entry: &Entry) -> Result<Result<Answer, Rejection>, StoreError> {
        let now = self.writes.head.recorded_at;
        let delivery = |id, follows: &Option<i64>| Provenance {
            follows: *follows,
            ..Provenance::new(format!("delivery:{id}"), "docket")
        };
        match entry {
            Entry::Message(message) => self.take_message(message).await,
            Entry::Watermark { queue, read_until } => {
                self.writes.watermarks.set(queue, *read_until);
                Ok(Ok(Answer::Done))
            }
            Entry::Rehearse(time, stand_in) => self.rehearse_until(*time, *stand_in).await.map(|()| Ok(Answer::Done)),
            Entry::Wake { subject, cause } => self.wake(subject, cause).await,
            Entry::Attempting { id, follows, input } => {
                self.apply(input, now, Source::Docket, delivery(id, follows)).await
            }
            Entry::Delivered { number, id, follows, result } => match self.undelivered.remove(number) {
                true => self.apply(result, now, Source::Docket, delivery(id, follows)).await,
                false => Ok(Ok(Answer::Done)),
            },
            Entry::Request { input, actor, id } => {
                self.apply(input, now, Source::Live, Provenance::new(format!("request:{id}"), actor)).await
            }
            Entry::Upgrade(part) => {
                let from = Provenance::new(upgrade::CAUSE.into(), "docket");
                self.apply(&Input::Upgrade(part.clone()), now, Source::Upgrade, from).await
            }
            Entry::Barrier => Ok(Ok(Answer::Done)),
        }
    }

    pub async fn wake(&mut self, subject: &Subject, cause: &str) -> Result<Result<Answer, Rejection>, StoreError> {
        self.cache.restate_deadlines(subject);
        let from = Provenance::new(cause.into(), "docket");
        self.apply(&Input::Wake(subject.clone()), self.writes.head.recorded_at, Source::Docket, from).await
    }

    async fn take_message(&mut self, message: &Arc<Inbound>) -> Result<Result<Answer, Rejection>, StoreError> {
        if let Some(sent_at) = message.watermark {
            self.writes.watermarks.set_back(&message.original.queue, sent_at);
        }
        let result = match &message.content {
            Err(reason) => Err(Rejection::Failed(reason.clone())),
            Ok(_) if self.handled.contains(&message.id) => {
                self.writes.duplicates += 1;
                Ok(Answer::Done)
            }
            Ok(input) => {
                let (source, way) = match message.retry {
                    _ if message.imported => (Source::Import, "import"),
                    Some(_) => (Source::Retry, "bus"),
                    None => (Source::Live, "bus"),
                };
                let from =
                    Provenance::new(format!("message:{}", message.id), format!("{way}:{}", message.original.queue));
                let from = Provenance { digest: Some(message.digest.clone()), ..from };
                let result = self.apply(input, message.occurred_at, source, from).await?;
                if result.is_ok() {
                    self.handled.insert(message.id);
                    self.writes.inbox.push(message.clone());
                }
                result
            }
        };
        match (&result, &message.retry) {
            (Err(rejection), retry) => {
                self.writes.dead_letters.push((message.clone(), rejection.to_string().into()));
                let refusal = message.refusal.clone().filter(|_| retry.is_none() && !message.imported);
                self.writes.outgoing.extend(refusal.map(|effect| {
                    (0, Outgoing::Send { ordering_key: format!("message:{}", message.id), effect, follows: None })
                }));
            }
            (Ok(_), retry) => self.writes.retried.extend(retry.clone()),
        }
        Ok(result)
    }

    pub async fn apply(
        &mut self,
        input: &Input,
        occurred_at: Timestamp,
        source: Source,
        from: Provenance,
    ) -> Result<Result<Answer, Rejection>, StoreError> {
        let mut outcome = match self.decide(input, occurred_at, source).await? {
            Ok(outcome) => outcome,
            Err(rejection) => return Ok(Err(rejection)),
        };
        self.cache.commit(&mut outcome);
        let first = self.writes.head.position + 1;
        for order in outcome.outgoing.iter_mut().filter(|_| !outcome.events.is_empty()) {
            // What no policy ordered follows from the input, which its first event stands for.
            if let Outgoing::Send { follows: follows @ None, .. } = order {
                *follows = Some(0);
            }
        }
        self.writes.appended.extend(&mut self.writes.head, outcome.events, &from)?;
        self.writes.outgoing.extend(outcome.outgoing.into_iter().map(|order| (first, order)));
        Ok(Ok(outcome.answer))
    }

    async fn decide(
        &mut self,
        input: &Input,
        occurred_at: Timestamp,
        source: Source,
    ) -> Result<Result<Outcome, Rejection>, StoreError> {
        let now = self.writes.head.recorded_at;
        let (watermarks, serving_since) = match source {
            _ if self.stand_in.is_some() => (Watermarks::new(|_| now), Timestamp::MIN),
            // Backlogs whose end is not in sight.
            Source::Import | Source::Retry | Source::Upgrade => {
                (Watermarks::new(|_| Timestamp::MIN), self.serving_since)
            }
            Source::Live | Source::Docket | Source::Preview => {
                (self.writes.watermarks.by_lane(now), self.serving_since)
            }
        };
        let context = CommandContext { now, occurred_at: occurred_at.min(now), watermarks, serving_since, source };
        deciding::decide(self.connection, self.cache, input, context).await
    }

    fn finish(self) -> Result<Writes, StoreError> {
        let (mut writes, cache) = (self.writes, self.cache);
        (writes.changes, writes.head.next_own_id) = (cache.take_changes(), cache.next_own_id);
        let events = writes.appended.events.iter();
        let progress = events
            .filter_map(|(position, new)| Some((*position, &new.event, &new.subject, cache.state(&new.subject)?)));
        writes.rows = self.shared.projections.rows(&Progress(progress.collect()))?;
        writes.new_rules = writes.appended.events.iter().rev().find_map(|(_, new)| match &new.event {
            Event::RuleBook(_, RuleBookEvent::Published { version, .. }) if !new.by_docket => Some(*version),
            _ => None,
        });
        for (link, (_, new)) in std::iter::zip(&writes.appended.links, &writes.appended.events) {
            cache.add_text(&new.subject, history::excess_bytes(link.payload.len()));
        }
        cache.trim(CACHED_EVENTS);
        Ok(writes)
    }
}
