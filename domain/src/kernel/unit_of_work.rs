//! One decision in progress: a command, and then the policies of each event in turn until no new event is made.
//!
//! It reads from the cache and writes to copies, so a halt needs no undoing. Every event, effect and deadline passes
//! through it, so this is also the one place that keeps imports and upgrades from sending anything.

use std::{any::TypeId, collections::BTreeSet, sync::Arc};

use jiff::Timestamp;

use super::{
    AnyEffect, Asker, CommandContext, CommonRefusal, Deadline, DeadlineKind, Decided, Decider, Deferred, Dormancy,
    DormancyEvent, Effect, Event, Halt, Lookup, Missing, NewEvent, Outcome, Outgoing, Refusal, Routing, RulesInForce,
    Source, StateCache, Subject, SubjectState,
};

const MAX_CASCADE: usize = 500_000;

pub(super) type OnSubject<T = ()> = fn(&mut UnitOfWork, &Subject) -> Decided<T>;
pub(super) type OnEvent = Box<dyn Fn(&mut UnitOfWork, &NewEvent) -> Decided + Send + Sync>;
pub(super) type OnChange = Box<dyn Fn(&mut UnitOfWork, &Subject, &dyn std::any::Any) -> Decided + Send + Sync>;

/// What the features want run. Each list is in the order of their registration.
#[derive(Default)]
pub(super) struct Policies {
    pub before_command: Vec<fn(&mut UnitOfWork) -> Decided>,
    pub before_activation: Vec<OnSubject>,
    pub on_change: Vec<(TypeId, OnChange)>,
    pub on_event: Vec<(&'static str, OnEvent)>,
    pub on_wake: Vec<OnSubject>,
    pub checks: Vec<OnSubject>,
    pub deadlines: Vec<OnSubject<Vec<Deadline>>>,
}

pub struct UnitOfWork<'a> {
    cache: &'a StateCache,
    policies: &'a Policies,
    context: CommandContext<'a>,
    outcome: Outcome,
    /// The index of the event whose policy is running.
    following: Option<usize>,
}

impl<'a> UnitOfWork<'a> {
    pub(super) fn new(cache: &'a StateCache, policies: &'a Policies, context: CommandContext<'a>) -> Self {
        Self { cache, policies, context, outcome: Outcome::default(), following: None }
    }

    pub(super) fn run<T>(mut self, command: impl FnOnce(&mut Self) -> Decided<T>) -> Decided<(T, Outcome)> {
        // A cache that holds no rules has either not loaded them, or a new log.
        if self.rules().version == 0 {
            self.state(&Subject::RULES)?;
        }
        self.policies.before_command.iter().try_for_each(|prepare| prepare(&mut self))?;
        self.outcome.events.iter_mut().for_each(|event| event.by_docket = true);
        let reply = command(&mut self)?;
        let mut next = 0;
        while next < self.outcome.events.len() {
            let known = next..self.outcome.events.len();
            next = known.end;
            self.for_each(known, Self::follow)?;
        }
        for outgoing in self.outcome.outgoing.iter_mut().filter(|_| next > 0) {
            // What was sent before any event follows from the command, which its first event stands for.
            if let Outgoing::Send { follows, .. } = outgoing {
                follows.get_or_insert(0);
            }
        }
        for subject in Vec::from_iter(self.outcome.states.keys().cloned()) {
            self.policies.checks.iter().try_for_each(|check| check(&mut self, &subject))?;
            let deadlines = self.deadlines(&subject)?;
            self.outcome.deadlines.push(deadlines);
        }
        Ok((reply, self.outcome))
    }

    fn follow(&mut self, index: usize) -> Decided {
        self.following = Some(index);
        let new = self.outcome.events[index].clone();
        let mut policies = self.policies.on_event.iter().filter(|(kind, _)| *kind == new.event.aggregate_type());
        policies.try_for_each(|(_, policy)| policy(self, &new))
    }

    /// It goes on after one has halted, so that what all of them lack is loaded at once, and not with a new try for each.
    pub(super) fn for_each<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        act: impl Fn(&mut Self, T) -> Decided,
    ) -> Decided {
        let mut missing: Option<Missing> = None;
        for item in items {
            match (act(self, item), &mut missing) {
                (Err(Halt::Missing(more)), Some(known)) => known.add(more),
                (Err(Halt::Missing(first)), None) => missing = Some(first),
                (Err(refused), None) => return Err(refused),
                _ => {}
            }
        }
        missing.map_or(Ok(()), |missing| Err(Halt::Missing(missing)))
    }

    /// In a policy, for a subject with one aggregate: whether no later event of this decision has changed it.
    pub fn follows_last_event_of(&self, subject: &Subject) -> Decided<bool> {
        let count = self.state(subject)?.event_count();
        Ok(self.following.is_some_and(|index| self.outcome.events[index].sequence == count))
    }

    pub(super) fn deadlines(&mut self, subject: &Subject) -> Decided<Vec<Deadline>> {
        let (mut all, is_dormant) = (vec![], self.state(subject)?.is_dormant());
        // The rest of the import may hold the answers; it ends by waking every subject.
        if !self.awaits_import(subject)? {
            for deadlines in &self.policies.deadlines {
                all.extend(
                    deadlines(self, subject)?.into_iter().filter(|one| one.kind.runs_while_dormant || !is_dormant),
                );
            }
        }
        Ok(all)
    }

    pub(super) fn wake(&mut self, subject: &Subject) -> Decided {
        self.state_mut(subject)?;
        self.outcome.woken = Some(subject.clone());
        self.policies.on_wake.iter().try_for_each(|policy| policy(self, subject))
    }

    pub(super) fn events_and_effects(&self) -> usize {
        self.outcome.events.len() + self.outcome.outgoing.len()
    }

    pub fn asker(&self) -> &'a Asker {
        self.context.asker
    }

    pub fn source(&self) -> Source {
        self.context.source
    }

    pub(crate) fn payload(&self) -> Option<&'a str> {
        self.context.message?.payload()
    }

    pub fn is_importing(&self) -> bool {
        self.source() == Source::Import
    }

    pub fn now(&self) -> Timestamp {
        self.context.now
    }

    /// When the command happened. What a policy does about it happens now, unless it is all part of an archive.
    pub fn occurred_at(&self) -> Timestamp {
        match self.following.and_then(|index| self.outcome.events.get(index)) {
            Some(cause) if self.awaits_import(&cause.subject) != Ok(true) => self.now(),
            _ => self.context.occurred_at,
        }
    }

    /// Whether `time` has come, and nothing unread could still say that the deadline was met.
    pub fn has_passed(&self, subject: &Subject, kind: &DeadlineKind, time: Timestamp) -> Decided<bool> {
        Ok(time <= self.context.watermarks.of(kind.lane).min(self.now())
            && (kind.runs_while_dormant || !self.state(subject)?.is_dormant()))
    }

    pub fn serving_since(&self) -> Timestamp {
        self.context.serving_since
    }

    pub fn rules(&self) -> &RulesInForce {
        self.outcome.rules.as_ref().unwrap_or(&self.cache.rules)
    }

    /// What the wiring has given a feature in place of another feature.
    pub fn port<P: 'static>(&self) -> Decided<&'static P> {
        Ok(self.cache.catalog.port()?)
    }

    /// All of Docket's own numeric ids come from one counter.
    pub fn new_own_id<T: From<i32>>(&mut self) -> Decided<T> {
        let id = i32::try_from(self.cache.next_own_id + self.outcome.ids_taken);
        self.outcome.ids_taken += 1;
        Ok(id.map_err(|_| CommonRefusal::IdsExhausted)?.into())
    }

    pub fn state(&self, subject: &Subject) -> Decided<&SubjectState> {
        let state = self.outcome.states.get(subject).or_else(|| self.cache.state(subject));
        state.ok_or_else(|| Halt::Missing(Missing::Subjects(vec![subject.clone()])))
    }

    /// For updating a memo. The subject's deadlines are worked out again when the decision ends.
    pub(crate) fn state_mut(&mut self, subject: &Subject) -> Decided<&mut SubjectState> {
        let copy = match self.outcome.states.contains_key(subject) {
            true => SubjectState::default(),
            false => self.state(subject)?.clone(),
        };
        Ok(self.outcome.states.entry(subject.clone()).or_insert(copy))
    }

    /// An aggregate that has no events yet is its default.
    pub fn get<A: Decider>(&self, subject: &Subject, key: &A::Key) -> Decided<Arc<A>> {
        Ok(self.state(subject)?.get(key).cloned().unwrap_or_default())
    }

    /// Asks for many subjects at once, where asking one by one would halt for each.
    pub fn need(&self, subjects: impl IntoIterator<Item = Subject>) -> Decided {
        let missing: Vec<_> = subjects.into_iter().filter(|subject| self.cache.state(subject).is_none()).collect();
        if missing.is_empty() { Ok(()) } else { Err(Halt::Missing(Missing::Subjects(missing))) }
    }

    /// The subjects that were indexed under `lookup` before this decision, loaded.
    pub fn look_up(&self, lookup: Lookup) -> Decided<&'a BTreeSet<Subject>> {
        let subjects = self.indexed_under(lookup)?;
        self.need(subjects.iter().cloned())?;
        Ok(subjects)
    }

    pub(super) fn indexed_under(&self, lookup: Lookup) -> Decided<&'a BTreeSet<Subject>> {
        self.cache.subjects_under(&lookup).ok_or_else(|| Halt::Missing(Missing::Lookups(vec![lookup])))
    }

    /// Applies the command's events at once, and says whether there were any. Their policies run later.
    pub fn execute<A: Decider>(&mut self, subject: &Subject, key: &A::Key, command: A::Command) -> Decided<bool> {
        let before = self.get::<A>(subject, key)?;
        let events = before.decide(command)?;
        if events.is_empty() {
            return Ok(false);
        }
        if self.outcome.events.len() + events.len() > MAX_CASCADE {
            return Err(CommonRefusal::CascadeTooLong(MAX_CASCADE).into());
        }
        if self.is_importing()
            && self.state(subject)?.event_count() == 0
            && self.cache.catalog.timed_kinds.contains(&subject.kind())
        {
            self.record::<Dormancy>(subject, subject, vec![DormancyEvent::Imported {}])?;
        }
        let watchers = self.policies.on_change.iter().filter(|(kind, _)| *kind == TypeId::of::<A>());
        // Holding on to it makes the change copy the aggregate.
        let before = watchers.clone().next().and(Some(before));
        self.record::<A>(subject, key, events)?;
        for (before, (_, watcher)) in before.iter().cycle().zip(watchers) {
            self.because_of_last_event(|unit| watcher(unit, subject, &**before))?;
        }
        Ok(true)
    }

    fn record<A: Decider>(&mut self, subject: &Subject, key: &A::Key, events: Vec<A::Event>) -> Decided {
        for event in events {
            let occurred_at = A::occurred_at(&event).unwrap_or(self.occurred_at()).min(self.now());
            let sequence = self.state_mut(subject)?.apply::<A>(key, &event);
            if *subject == Subject::RULES {
                self.outcome.rules = Some(self.cache.catalog.compile_rules(self.state(subject)?)?);
            }
            let (subject, event, rule_version) =
                (subject.clone(), Event::new::<A>(key.clone(), event), self.rules().version);
            let follows = self.following;
            self.outcome.events.push(NewEvent {
                subject,
                event,
                sequence,
                occurred_at,
                rule_version,
                follows,
                by_docket: false,
            });
        }
        Ok(())
    }

    /// Runs `policy` at once, as a consequence of the event that was recorded last.
    pub fn because_of_last_event(&mut self, policy: impl FnOnce(&mut Self) -> Decided) -> Decided {
        let outer = std::mem::replace(&mut self.following, self.outcome.events.len().checked_sub(1));
        policy(self)?;
        self.following = outer;
        Ok(())
    }

    /// The index of the event that what is done now is put down to.
    pub(super) fn cause(&self) -> Option<usize> {
        self.following.or(self.outcome.events.len().checked_sub(1))
    }

    /// Whether an import is running that may still have more to tell about the subject.
    pub fn awaits_import(&self, subject: &Subject) -> Decided<bool> {
        Ok(self.is_importing() && self.state(subject)?.is_dormant())
    }

    /// Ends the subject's dormancy if this command is a live one.
    pub fn activate(&mut self, subject: &Subject) -> Decided {
        if matches!(self.source(), Source::Live | Source::Retry) && self.state(subject)?.is_dormant() {
            self.policies.before_activation.iter().try_for_each(|policy| policy(self, subject))?;
            self.execute::<Dormancy>(subject, subject, DormancyEvent::Activated {})?;
        }
        Ok(())
    }

    /// Nothing is sent about a dormant subject. An archived message sends nothing itself either, although what it
    /// changes about a live subject has its usual policies.
    fn may_send(&self, subject: &Subject) -> bool {
        let is_archived_message = self.is_importing() && self.following.is_none();
        !is_archived_message && !self.state(subject).is_ok_and(SubjectState::is_dormant)
    }

    /// For a notice that is recorded before it is sent. Nobody is told of what an upgrade finds in the past.
    pub fn may_notify(&self, subject: &Subject) -> bool {
        self.may_send(subject) && self.source() != Source::Upgrade
    }

    pub fn send(&mut self, subject: &Subject, effect: impl Effect) -> Decided {
        if self.may_send(subject) {
            let stored = AnyEffect::new(&effect).map_err(|error| Refusal::invalid(error.to_string()))?;
            let (routing, follows) = (effect.routing(subject), self.cause());
            self.outcome.outgoing.push(Outgoing::Send { effect: stored, routing, follows });
        }
        Ok(())
    }

    pub fn retry_now(&mut self, routing: Routing) {
        self.outcome.outgoing.push(Outgoing::RetryNow(routing));
    }

    pub(super) fn deferred(&self) -> &[Deferred] {
        &self.outcome.deferred
    }

    pub(super) fn push_deferred(&mut self, deferred: Deferred) {
        if !self.outcome.deferred.contains(&deferred) {
            self.outcome.deferred.push(deferred);
        }
    }
}
