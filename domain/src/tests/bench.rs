//! What the store is to the live system, in memory.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    str::FromStr,
    sync::LazyLock,
};

use jiff::{SignedDuration, Timestamp};

use crate::{
    Refusal, ValueError,
    aggregate::Decider,
    engine::*,
    exceptions::{ExceptionId, TicketException},
    rules::{DEFAULT_RULES, Publish},
    work_items::{Fact, WorkItem},
};

pub const ITEM: &str = "1";

pub fn id<T: FromStr<Err = ValueError>>(text: &str) -> T {
    text.parse().unwrap()
}

/// `"Mon 14:00"`, in UTC in the week of 2 March 2026.
pub fn at(time: &str) -> Timestamp {
    let (day, time) = time.split_once(' ').unwrap();
    let day = 2 + ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"].iter().position(|name| *name == day).unwrap();
    format!("2026-03-{day:02}T{time}Z").parse().unwrap()
}

pub fn minutes(count: i64) -> SignedDuration {
    SignedDuration::from_mins(count)
}

#[derive(Clone)]
pub struct Bench {
    pub now: Timestamp,
    /// Set while there is a backlog.
    pub read_until: Option<Timestamp>,
    pub serving_since: Timestamp,
    pub source: Source,
    pub events: Vec<NewEvent>,
    pub effects: Vec<Effect>,
    cache: StateCache,
    indexed: HashMap<Lookup, BTreeSet<Subject>>,
    deadlines: BTreeMap<Subject, Vec<Deadline>>,
}

impl Bench {
    /// On the default rules and `more`, on Monday at 08:00.
    pub fn with_rules(more: &str) -> Self {
        let mut bench = Self {
            now: at("Mon 00:00"),
            read_until: None,
            serving_since: at("Mon 00:00"),
            source: Source::Live,
            events: vec![],
            effects: vec![],
            cache: StateCache::default(),
            indexed: HashMap::new(),
            deadlines: BTreeMap::new(),
        };
        bench.publish(&format!("{DEFAULT_RULES}{more}"), false);
        bench.now = at("Mon 08:00");
        bench
    }

    pub fn new() -> Self {
        static DEFAULT: LazyLock<Bench> = LazyLock::new(|| Bench::with_rules(""));
        DEFAULT.clone()
    }

    pub fn publish(&mut self, source: &str, backfill: bool) {
        self.apply(Input::PublishRules(Publish { source: source.into(), backfill, ..Publish::default() })).unwrap();
        for subject in self.deadlines.keys().cloned().chain([Subject::WorkItem(id(ITEM))]).collect::<Vec<_>>() {
            self.apply(Input::Wake(subject)).unwrap();
        }
    }

    pub fn apply(&mut self, input: Input) -> Result<Answer, Refusal> {
        self.apply_late(input, self.now)
    }

    pub fn apply_late(&mut self, input: Input, occurred_at: Timestamp) -> Result<Answer, Refusal> {
        let watermarks = Watermarks::new(|_| self.read_until.unwrap_or(self.now));
        let context = CommandContext {
            now: self.now,
            occurred_at,
            watermarks,
            serving_since: self.serving_since,
            source: self.source,
        };
        let mut outcome = loop {
            match self.cache.decide(&input, context) {
                Ok(outcome) => break outcome,
                Err(Halt::Refused(refusal)) => return Err(refusal),
                Err(Halt::Missing(Missing::Lookup(key))) => {
                    self.cache.load_lookup(key.clone(), self.indexed.get(&key).cloned().unwrap_or_default());
                }
                Err(Halt::Missing(Missing::Subjects(subjects))) => subjects.into_iter().for_each(|one| self.load(one)),
            }
        };
        self.cache.commit(&mut outcome);
        for change in self.cache.take_changes() {
            self.deadlines.extend(change.deadlines.map(|deadlines| (change.subject.clone(), deadlines)));
            for key in change.indexed {
                assert!(self.indexed.entry(key).or_default().insert(change.subject.clone()));
            }
            for key in change.unindexed {
                assert!(self.indexed.entry(key).or_default().remove(&change.subject));
            }
        }
        self.events.extend(outcome.events);
        self.effects.extend(outcome.outgoing.into_iter().filter_map(|outgoing| match outgoing {
            Outgoing::Send { effect, .. } => Some(effect),
            Outgoing::RetryNow { .. } => None,
        }));
        Ok(outcome.answer)
    }

    fn load(&mut self, subject: Subject) {
        let subject_state = self.fold(&subject);
        self.cache.load(subject, subject_state).unwrap();
    }

    /// From the events alone, each read back from its stored form.
    fn fold(&self, subject: &Subject) -> SubjectState {
        let mut subject_state = SubjectState::default();
        for NewEvent { event, .. } in self.events.iter().filter(|new| new.subject == *subject) {
            let (kind, id, version) = (event.aggregate_type(), event.aggregate_id(), event.event_version());
            subject_state.apply(&Event::decode(kind, &id, &version, &event.payload().unwrap()).unwrap());
        }
        subject_state
    }

    pub fn forget(&mut self, subject: &Subject) {
        self.cache.forget(subject);
    }

    /// Lets time pass, with each deadline firing when it is due.
    pub fn until(&mut self, time: Timestamp) -> &mut Self {
        let mut last = None;
        while let Some((due_at, subject)) = self.next_deadline().filter(|(due_at, _)| *due_at <= time) {
            assert_ne!(last.replace((due_at, subject.clone(), self.events.len())), last, "a deadline fires for ever");
            self.now = self.now.max(due_at);
            self.apply(Input::Wake(subject)).unwrap();
        }
        self.now = self.now.max(time);
        self
    }

    fn next_deadline(&self) -> Option<(Timestamp, Subject)> {
        let all = self.deadlines.iter().flat_map(|(subject, due)| due.iter().map(move |one| (one.due_at, subject)));
        all.min().map(|(due_at, subject)| (due_at, subject.clone()))
    }

    pub fn deadlines(&self) -> Vec<(&str, Timestamp)> {
        self.deadlines.values().flatten().map(|deadline| (&*deadline.name, deadline.due_at)).collect()
    }

    /// Time passes until `time`, when the facts occur and arrive.
    pub fn on(&mut self, time: &str, facts: impl IntoIterator<Item = Fact>) -> &mut Self {
        self.until(at(time));
        facts.into_iter().for_each(|fact| self.late(self.now, fact));
        self
    }

    /// A fact that arrives now.
    pub fn late(&mut self, occurred_at: Timestamp, fact: Fact) {
        self.apply_late(Input::Fact { item: id(ITEM), fact }, occurred_at).unwrap();
    }

    pub fn state(&self) -> SubjectState {
        let subject = Subject::WorkItem(id(ITEM));
        self.cache.state(&subject).cloned().unwrap_or_else(|| self.fold(&subject))
    }

    /// Every aggregate of a kind in the work item's state.
    pub fn all<A: Stored>(&self) -> Vec<(<A as Decider>::Key, A)> {
        self.state().all::<A>().map(|(key, state)| (key.clone(), (**state).clone())).collect()
    }

    pub fn item(&self) -> WorkItem {
        self.all().remove(0).1
    }

    pub fn exceptions(&self, kind: &str) -> Vec<TicketException> {
        self.all::<TicketException>().into_iter().map(|(_, one)| one).filter(|one| *one.raised.kind == *kind).collect()
    }

    /// The last exception of a type.
    pub fn exception_id(&self, kind: &str) -> ExceptionId {
        self.all::<TicketException>().into_iter().rfind(|(_, one)| *one.raised.kind == *kind).unwrap().0
    }

    /// For each exception of a type, whether it is open.
    pub fn open(&self, kind: &str) -> Vec<bool> {
        self.exceptions(kind).iter().map(TicketException::is_open).collect()
    }
}
