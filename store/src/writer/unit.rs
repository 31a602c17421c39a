//! One transaction: lock the head, load, decide in memory, write each table once, commit.

use std::{
    collections::HashSet,
    panic::{AssertUnwindSafe, catch_unwind},
};

use docket_domain::{
    Text,
    engine::{
        Circumstances, Dossier, Effect, Event, Halt, Horizons, Input, Lookup, Missing, Outcome, Outgoing, Source,
        Subject, World,
    },
    rules::RuleBookEvent,
};
use jiff::Timestamp;
use sqlx::{Executor, PgConnection};
use uuid::Uuid;

use super::{Entry, Receipt, Rejection, Results, Shared};
use crate::{
    Inbound, Progress, StoreError,
    dead_letters::{self, DeadLetterStatus},
    deadlines, history, inbox,
    log::{self, Appended, Head, Provenance},
    lookups, now, outbox,
    watermarks::Watermarks,
};

/// The cache holds dossiers worth about this many events.
const CACHED_EVENTS: i64 = 150_000;
/// Further behind than this, starting empty is cheaper than finding out what changed.
const MAX_CATCH_UP: i64 = 50_000;

/// Dossiers as they were when the log's head was at `position`.
#[derive(Default)]
pub(super) struct Cache {
    world: World,
    position: i64,
}

pub(super) struct Unit<'a> {
    connection: &'a mut PgConnection,
    pub world: World,
    pub head: Head,
    pub stand_in: Option<fn(&Effect) -> Vec<Input>>,
    watermarks: Watermarks<'a>,
    serving_since: Timestamp,
    handled: HashSet<Uuid>,
    undelivered: HashSet<i64>,
    appended: Appended,
    pub outgoing: Vec<(i64, Outgoing)>,
    inbox: Vec<&'a Inbound>,
    dead_letters: Vec<(&'a Inbound, Text)>,
    duplicates: u64,
}

pub(super) async fn commit(
    connection: &mut PgConnection,
    shared: &Shared,
    cache: Cache,
    entries: &[Entry],
    serving_since: Timestamp,
) -> Result<(Results, Cache), StoreError> {
    connection.execute("BEGIN ISOLATION LEVEL READ COMMITTED").await?;
    let mut head = Head::lock(connection).await?;
    // Recorded times never go back, whatever the instances' clocks say.
    if !matches!(entries.first(), Some(Entry::Rehearse(..))) {
        head.recorded_at = head.recorded_at.max(now());
    }
    let mut unit = Unit {
        world: cache.caught_up(connection, &head).await?,
        watermarks: Watermarks::read(&mut *connection, &shared.feeds).await?,
        handled: inbox::already_handled(connection, entries.iter().filter_map(Entry::message_id).collect()).await?,
        undelivered: outbox::remove(&mut *connection, entries.iter().filter_map(Entry::outbox_row).collect())
            .await?
            .into_iter()
            .collect(),
        connection,
        head,
        serving_since,
        appended: Appended::default(),
        outgoing: vec![],
        inbox: vec![],
        dead_letters: vec![],
        duplicates: 0,
        stand_in: None,
    };
    unit.load_what_is_foreseeable(entries).await?;
    let mut results = Vec::with_capacity(entries.len());
    for entry in entries {
        results.push(unit.take(entry).await?);
        unit.stand_in_for_deliveries().await?;
    }
    Ok((results, unit.write(shared).await?))
}

impl Cache {
    /// Forgets what other instances have changed.
    async fn caught_up(mut self, connection: &mut PgConnection, head: &Head) -> Result<World, StoreError> {
        let changed = match head.position - self.position {
            0 => vec![],
            1..MAX_CATCH_UP if self.position > 0 => log::subjects_after(connection, self.position).await?,
            _ => vec![Subject::Rules],
        };
        // Under new rules, other instances also move deadlines, which leaves no event to go by.
        if changed.contains(&Subject::Rules) {
            self.world = World::default();
        }
        changed.iter().for_each(|subject| drop(self.world.forget(subject)));
        self.world.next_own_id = head.next_own_id;
        Ok(self.world)
    }
}

impl Entry {
    fn message_id(&self) -> Option<Uuid> {
        if let Self::Message(message) = self { Some(message.id) } else { None }
    }

    fn outbox_row(&self) -> Option<i64> {
        if let Self::Delivered { number, .. } = self { Some(*number) } else { None }
    }
}

impl<'a> Unit<'a> {
    async fn load_what_is_foreseeable(&mut self, entries: &[Entry]) -> Result<(), StoreError> {
        let (mut subjects, mut keys) = (vec![Subject::Rules], vec![]);
        for entry in entries {
            let input = match entry {
                Entry::Message(message) if !self.handled.contains(&message.id) => message.content.as_ref().ok(),
                Entry::Delivered { result: input, .. }
                | Entry::Attempting { input, .. }
                | Entry::Request { input, .. } => Some(&**input),
                Entry::Wake { subject, .. } => Some(&Input::Wake(subject.clone())),
                Entry::Message(_) | Entry::Watermark { .. } | Entry::Rehearse(..) => None,
            };
            subjects.extend(input.and_then(Input::subject));
            keys.extend(input.and_then(Input::lookup));
        }
        self.load(subjects, keys).await
    }

    async fn load(&mut self, mut subjects: Vec<Subject>, keys: Vec<Lookup>) -> Result<(), StoreError> {
        for (key, filed) in lookups::read(self.connection, keys).await? {
            subjects.extend(filed.iter().cloned());
            self.world.load_lookup(key, filed);
        }
        subjects.retain(|subject| self.world.dossier(subject).is_none());
        if !subjects.is_empty() {
            for history in history::of_subjects(&mut *self.connection, &subjects, None).await? {
                self.world.load(history.subject.clone(), history.fold())?;
            }
            subjects.retain(|subject| self.world.dossier(subject).is_none());
            subjects.into_iter().try_for_each(|new| self.world.load(new, Dossier::default()))?;
        }
        Ok(())
    }

    async fn take(&mut self, entry: &'a Entry) -> Result<Result<Receipt, Rejection>, StoreError> {
        let now = self.head.recorded_at;
        let delivery = |id, follows: &Option<i64>| Provenance {
            follows: *follows,
            ..Provenance::new(format!("delivery:{id}"), "docket")
        };
        match entry {
            Entry::Message(message) => self.take_message(message).await,
            Entry::Watermark { queue, read_until } => {
                self.watermarks.set(queue, *read_until);
                Ok(Ok(Receipt::default()))
            }
            Entry::Rehearse(time, stand_in) => {
                self.rehearse_until(*time, *stand_in).await.map(|()| Ok(Receipt::default()))
            }
            Entry::Wake { subject, cause } => self.wake(subject, cause).await,
            Entry::Attempting { id, follows, input } => {
                self.apply(input, now, Source::Docket, delivery(id, follows)).await
            }
            Entry::Delivered { number, id, follows, result } => match self.undelivered.remove(number) {
                true => self.apply(result, now, Source::Docket, delivery(id, follows)).await,
                false => Ok(Ok(Receipt::default())),
            },
            Entry::Request { input, preview: true, .. } => {
                let outcome = self.decide(input, now, Source::Live).await?;
                Ok(outcome.map(|outcome| Receipt { preview: outcome.changed_articles(), answer: outcome.answer }))
            }
            Entry::Request { input, actor, preview: false } => {
                self.apply(input, now, Source::Live, Provenance::new(format!("request:{}", Uuid::new_v4()), actor))
                    .await
            }
        }
    }

    pub async fn wake(&mut self, subject: &Subject, cause: &str) -> Result<Result<Receipt, Rejection>, StoreError> {
        self.world.restate_deadlines(subject);
        let from = Provenance::new(cause.into(), "docket");
        self.apply(&Input::Wake(subject.clone()), self.head.recorded_at, Source::Docket, from).await
    }

    async fn take_message(&mut self, message: &'a Inbound) -> Result<Result<Receipt, Rejection>, StoreError> {
        if let Some(read_until) = message.watermark {
            self.watermarks.set(&message.original.queue, read_until);
        }
        let result = match &message.content {
            Err(reason) => Err(Rejection::Failed(reason.clone())),
            Ok(_) if self.handled.contains(&message.id) => {
                self.duplicates += 1;
                Ok(Receipt::default())
            }
            Ok(input) => {
                let (source, way) = if message.imported { (Source::Import, "import") } else { (Source::Live, "bus") };
                let from =
                    Provenance::new(format!("message:{}", message.id), format!("{way}:{}", message.original.queue));
                let from = Provenance { digest: Some(message.digest.clone()), ..from };
                let result = self.apply(input, message.occurred_at, source, from).await?;
                if result.is_ok() {
                    self.handled.insert(message.id);
                    self.inbox.push(message);
                }
                result
            }
        };
        match (&result, &message.retry) {
            (Err(rejection), retry) => {
                self.dead_letters.push((message, rejection.to_string().into()));
                let refusal = message.refusal.clone().filter(|_| retry.is_none() && !message.imported);
                self.outgoing.extend(refusal.map(|effect| {
                    (0, Outgoing::Send { thread: format!("message:{}", message.id), effect, follows: None })
                }));
            }
            (Ok(_), Some((id, by))) => {
                dead_letters::close(&mut *self.connection, *id, DeadLetterStatus::Retried, by).await?
            }
            (Ok(_), None) => {}
        }
        Ok(result)
    }

    pub async fn apply(
        &mut self,
        input: &Input,
        occurred_at: Timestamp,
        source: Source,
        from: Provenance,
    ) -> Result<Result<Receipt, Rejection>, StoreError> {
        let mut outcome = match self.decide(input, occurred_at, source).await? {
            Ok(outcome) => outcome,
            Err(rejection) => return Ok(Err(rejection)),
        };
        self.world.commit(&mut outcome);
        let first = self.head.position + 1;
        self.appended.extend(&mut self.head, outcome.events, &from)?;
        self.outgoing.extend(outcome.outgoing.into_iter().map(|order| (first, order)));
        Ok(Ok(Receipt { answer: outcome.answer, ..Receipt::default() }))
    }

    async fn decide(
        &mut self,
        input: &Input,
        occurred_at: Timestamp,
        source: Source,
    ) -> Result<Result<Outcome, Rejection>, StoreError> {
        let now = self.head.recorded_at;
        let (horizons, serving_since) = match source {
            _ if self.stand_in.is_some() => (Horizons::new(|_| now), Timestamp::MIN),
            // An archive is a backlog whose end is not in sight.
            Source::Import => (Horizons::new(|_| Timestamp::MIN), self.serving_since),
            Source::Live | Source::Docket => (self.watermarks.horizons(now), self.serving_since),
        };
        let circumstances = Circumstances { now, occurred_at: occurred_at.min(now), horizons, serving_since, source };
        loop {
            // Deciding changes nothing, so a bug that one input finds need not stop the others.
            match catch_unwind(AssertUnwindSafe(|| self.world.decide(input, circumstances))) {
                Ok(Ok(outcome)) => return Ok(Ok(outcome)),
                Ok(Err(Halt::Missing(Missing::Subjects(subjects)))) => self.load(subjects, vec![]).await?,
                Ok(Err(Halt::Missing(Missing::Lookup(key)))) => self.load(vec![], vec![key]).await?,
                Ok(Err(Halt::Refused(refusal))) => return Ok(Err(Rejection::Refused(refusal))),
                Err(_) => {
                    return Ok(Err(Rejection::Failed("Docket failed while deciding on this; see its log".into())));
                }
            }
        }
    }

    async fn write(mut self, shared: &Shared) -> Result<Cache, StoreError> {
        let (connection, changes) = (self.connection, self.world.take_changes());
        self.head.next_own_id = self.world.next_own_id;
        self.appended.write(connection, &self.head).await?;
        inbox::write(connection, &self.inbox).await?;
        dead_letters::write(connection, &self.dead_letters).await?;
        deadlines::write(connection, &changes).await?;
        lookups::write(connection, &changes).await?;
        outbox::write(connection, &self.outgoing, self.head.recorded_at).await?;
        self.watermarks.write(connection).await?;
        let events = self.appended.events.iter();
        let progress = events.filter_map(|(position, new)| {
            Some((*position, &new.event, &new.subject, self.world.dossier(&new.subject)?))
        });
        for rows in shared.projections.rows(&Progress(progress.collect()))? {
            rows.write(connection).await?;
        }
        let new_rules = self.appended.events.iter().rev().find_map(|(_, new)| match &new.event {
            Event::RuleBook(_, RuleBookEvent::Published { version, .. }) if !new.by_docket => Some(*version),
            _ => None,
        });
        if let Some(version) = new_rules {
            deadlines::start_rejudging(connection, version).await?;
            self.world = World::default();
        }
        connection.execute("COMMIT").await?;

        for (message, reason) in &self.dead_letters {
            tracing::warn!(queue = &*message.original.queue, ?reason, "dead letter");
        }
        shared.metrics.events.inc_by(self.appended.events.len() as u64);
        shared.metrics.messages.inc_by(self.inbox.len() as u64);
        shared.metrics.duplicates.inc_by(self.duplicates);
        if !self.outgoing.is_empty() {
            shared.outbox_grew.send_replace(());
        }
        self.world.trim(CACHED_EVENTS);
        Ok(Cache { world: self.world, position: self.head.position })
    }
}
