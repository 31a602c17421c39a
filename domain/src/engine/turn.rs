use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use jiff::Timestamp;

use super::{
    Answer, CommandContext, Deadline, Effect, Event, Input, Lane, Lookup, Missing, Outgoing, Source, StateCache,
    Stored, Subject, SubjectState, input::react,
};
use crate::{
    Id, Refusal,
    approvals::{self, Article, ArticleId, Step},
    operations::{Dormancy, DormancyEvent},
    rules::{DEFAULT_RULES, Publish, RuleBook, RuleBookCommand, Rules},
};

const MAX_CASCADE: usize = 500_000;

/// Why a decision did not come to an end. Either way, nothing has changed.
#[derive(Debug, PartialEq)]
pub enum Halt {
    Missing(Missing),
    Refused(Refusal),
}

impl From<Refusal> for Halt {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

pub(crate) type Decided<T = ()> = Result<T, Halt>;

#[derive(Clone, Debug)]
pub struct NewEvent {
    pub subject: Subject,
    pub event: Event,
    pub sequence: i64,
    pub occurred_at: Timestamp,
    pub rule_version: u32,
    /// The index, in the same outcome, of the event whose policy made this one.
    pub follows: Option<usize>,
    /// Docket's own housekeeping, for which the input's sender is not answerable.
    pub by_docket: bool,
}

/// Everything that one input leads to.
#[derive(Debug)]
pub struct Outcome {
    pub answer: Answer,
    pub events: Vec<NewEvent>,
    pub outgoing: Vec<Outgoing>,
    pub(super) states: Vec<(Subject, SubjectState, Vec<Deadline>)>,
    pub(super) rules: Arc<Rules>,
    pub(super) next_own_id: i64,
}

impl Outcome {
    /// The articles that the input changes, each with its state as it would be afterwards.
    pub fn changed_articles(&self) -> BTreeMap<ArticleId, SubjectState> {
        let changed = |new: &NewEvent| {
            let article = Article::key_of(&new.event).copied().or(Step::key_of(&new.event).map(|step| step.article))?;
            let index = self.states.binary_search_by_key(&&new.subject, |(subject, ..)| subject).ok()?;
            Some((article, self.states[index].1.clone()))
        };
        self.events.iter().filter_map(changed).collect()
    }
}

/// One decision in progress. It works on copies, so a halt needs no undoing.
pub(crate) struct UnitOfWork<'w> {
    cache: &'w StateCache,
    context: CommandContext,
    rules: Arc<Rules>,
    next_own_id: i64,
    changed: BTreeMap<Subject, SubjectState>,
    events: Vec<NewEvent>,
    outgoing: Vec<Outgoing>,
    following: Option<usize>,
}

impl<'w> UnitOfWork<'w> {
    pub(super) fn run(cache: &'w StateCache, input: &Input, context: CommandContext) -> Decided<Outcome> {
        let mut unit = Self {
            cache,
            context,
            rules: cache.rules.clone(),
            next_own_id: cache.next_own_id,
            changed: BTreeMap::new(),
            events: vec![],
            outgoing: vec![],
            following: None,
        };
        if unit.state(&Subject::Rules)?.only::<RuleBook>().is_none() {
            // The defaults go into the log, so that history does not change when a later Docket changes them.
            let reason = Some("Docket's default rules".into());
            unit.publish_rules(Publish { source: DEFAULT_RULES.into(), reason, ..Publish::default() })?;
            unit.events.iter_mut().for_each(|event| event.by_docket = true);
        }
        input
            .subject()
            .filter(|_| !matches!(input, Input::CatchUp(..)))
            .map_or(Ok(()), |subject| unit.activate(&subject))?;
        let answer = input.handle(&mut unit)?;
        let mut next = 0;
        while let Some(event) = unit.events.get(next).cloned() {
            unit.following = Some(next);
            react(&mut unit, &event)?;
            next += 1;
        }
        unit.finish(answer)
    }

    fn finish(self, answer: Answer) -> Decided<Outcome> {
        let (book, importing) = (self.rule_book()?, self.is_importing());
        let Self { context, rules, next_own_id, changed, events, outgoing, .. } = self;
        let with_deadlines = |(subject, mut state): (Subject, SubjectState)| {
            // The rest of the import may hold the answers; it ends by waking every subject.
            let deadlines = if importing && state.is_dormant() {
                vec![]
            } else if state.is_costly_to_assess(book.version) {
                state.put_off_assessment(context.now)
            } else {
                state.deadlines(&subject, &rules, &book)
            };
            (subject, state, deadlines)
        };
        let states = changed.into_iter().map(with_deadlines).collect();
        Ok(Outcome { answer, events, outgoing, states, rules, next_own_id })
    }

    pub fn now(&self) -> Timestamp {
        self.context.now
    }

    /// When the input happened. What a policy does about it happens now, unless it is all part of an archive.
    pub fn occurred_at(&self) -> Timestamp {
        let is_history =
            |cause: &NewEvent| self.is_importing() && self.state(&cause.subject).is_ok_and(SubjectState::is_dormant);
        match self.following.and_then(|index| self.events.get(index)) {
            Some(cause) if !is_history(cause) => self.now(),
            _ => self.context.occurred_at,
        }
    }

    /// Whether `time` has come, and nothing unread could still say that it was met.
    pub fn has_passed(&self, time: Timestamp, lane: Lane) -> bool {
        time <= self.context.watermarks.of(lane).min(self.now())
    }

    pub fn serving_since(&self) -> Timestamp {
        self.context.serving_since
    }

    pub fn rules(&self) -> Arc<Rules> {
        self.rules.clone()
    }

    pub fn rule_book(&self) -> Decided<Arc<RuleBook>> {
        Ok(self.state(&Subject::Rules)?.only().cloned().unwrap_or_default())
    }

    pub fn publish_rules(&mut self, publish: Publish) -> Decided {
        if self.execute::<RuleBook>(
            &Subject::Rules,
            &Id::fixed("rules"),
            RuleBookCommand::Publish(publish, self.now()),
        )? {
            self.rules = Arc::new(Rules::parse(&self.rule_book()?.source).map_err(Refusal::from)?);
        }
        Ok(())
    }

    /// Articles, proposals and calls share one counter.
    pub fn new_own_id(&mut self) -> Decided<i32> {
        let id = self.next_own_id.try_into().map_err(|_| Refusal::IdsExhausted)?;
        self.next_own_id += 1;
        Ok(id)
    }

    pub fn state(&self, subject: &Subject) -> Decided<&SubjectState> {
        let state = self.changed.get(subject).or_else(|| self.cache.state(subject));
        state.ok_or_else(|| Halt::Missing(Missing::Subjects(vec![subject.clone()])))
    }

    /// The state with its assessment up to date. Its deadlines are worked out again when the turn ends.
    pub fn assessed(&mut self, subject: &Subject) -> Decided<&mut SubjectState> {
        let (rules, version) = (self.rules(), self.rule_book()?.version);
        let state = self.state_mut(subject)?;
        state.assess(subject, &rules, version);
        Ok(state)
    }

    fn state_mut(&mut self, subject: &Subject) -> Decided<&mut SubjectState> {
        let copy = match self.changed.contains_key(subject) {
            true => SubjectState::default(),
            false => self.state(subject)?.clone(),
        };
        Ok(self.changed.entry(subject.clone()).or_insert(copy))
    }

    /// Asks for many subjects at once, where asking one by one would halt for each.
    pub fn need(&self, subjects: impl IntoIterator<Item = Subject>) -> Decided {
        let missing: Vec<_> = subjects.into_iter().filter(|subject| self.cache.state(subject).is_none()).collect();
        if missing.is_empty() { Ok(()) } else { Err(Halt::Missing(Missing::Subjects(missing))) }
    }

    /// The subjects that were filed under `lookup` before this turn, loaded.
    pub fn look_up(&self, lookup: Lookup) -> Decided<&'w BTreeSet<Subject>> {
        let subjects = self.indexed_under(lookup)?;
        self.need(subjects.iter().cloned())?;
        Ok(subjects)
    }

    /// The same, not loaded.
    pub fn indexed_under(&self, lookup: Lookup) -> Decided<&'w BTreeSet<Subject>> {
        self.cache.subjects_under(&lookup).ok_or(Halt::Missing(Missing::Lookup(lookup)))
    }

    pub fn is_preview(&self) -> bool {
        self.context.source == Source::Preview
    }

    /// An aggregate that has no events yet is its default.
    pub fn get<A: Stored>(&self, subject: &Subject, key: &A::Key) -> Decided<Arc<A>> {
        Ok(self.state(subject)?.get(key).cloned().unwrap_or_default())
    }

    /// Applies the command's events at once, and says whether there were any. Their policies run later.
    pub fn execute<A: Stored>(&mut self, subject: &Subject, key: &A::Key, command: A::Command) -> Decided<bool> {
        let events = self.get::<A>(subject, key)?.decide(command)?;
        if self.events.len() + events.len() > MAX_CASCADE {
            return Err(Refusal::CascadeTooLong(MAX_CASCADE).into());
        }
        let changed = !events.is_empty();
        if changed && self.is_importing() && subject.can_be_dormant() && self.state(subject)?.event_count() == 0 {
            self.record::<Dormancy>(subject, subject, vec![DormancyEvent::Imported {}])?;
        }
        self.record::<A>(subject, key, events).map(|()| changed)
    }

    fn record<A: Stored>(&mut self, subject: &Subject, key: &A::Key, events: Vec<A::Event>) -> Decided {
        for event in events {
            let occurred_at = A::occurred_at(&event).unwrap_or(self.occurred_at()).min(self.now());
            let event = A::wrap(key.clone(), event);
            let sequence = self.state_mut(subject)?.apply(&event);
            self.events.push(NewEvent {
                subject: subject.clone(),
                event,
                sequence,
                occurred_at,
                rule_version: self.rule_book()?.version,
                follows: self.following,
                by_docket: false,
            });
        }
        Ok(())
    }

    /// Runs a policy that needs to know more than the event and the state after it.
    pub fn because_of_last_event(&mut self, policy: impl FnOnce(&mut Self) -> Decided) -> Decided {
        let outer = std::mem::replace(&mut self.following, self.events.len().checked_sub(1));
        policy(self)?;
        self.following = outer;
        Ok(())
    }

    /// Nothing is sent about a dormant subject.
    pub fn send(&mut self, subject: &Subject, effect: Effect) {
        if !self.state(subject).is_ok_and(SubjectState::is_dormant) {
            let follows = self.following.or(self.events.len().checked_sub(1));
            self.outgoing.push(Outgoing::Send { ordering_key: effect.ordering_key(subject), effect, follows });
        }
    }

    pub fn is_importing(&self) -> bool {
        self.context.source == Source::Import
    }

    pub fn is_upgrading(&self) -> bool {
        self.context.source == Source::Upgrade
    }

    /// Nobody is told of what an import or an upgrade finds in the past.
    pub fn may_notify(&self, subject: &Subject) -> Decided<bool> {
        Ok(!self.is_upgrading() && !self.state(subject)?.is_dormant())
    }

    /// Ends the subject's dormancy if this input is a live one.
    pub fn activate(&mut self, subject: &Subject) -> Decided {
        if matches!(self.context.source, Source::Live | Source::Retry) && self.state(subject)?.is_dormant() {
            // The import may have been cut off before its end.
            approvals::end_import(self, subject)?;
            self.execute::<Dormancy>(subject, subject, DormancyEvent::Roused {})?;
        }
        Ok(())
    }

    pub fn retry_now(&mut self, ordering_key: impl ToString, destination: super::Destination) {
        self.outgoing.push(Outgoing::RetryNow { ordering_key: ordering_key.to_string(), destination });
    }
}
