//! What the store is to the live system, in memory.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::LazyLock,
};

use jiff::{SignedDuration, Timestamp};

use super::facts::RecordFact;
pub use super::given::id;
use crate::{
    DEFAULT_RULES, FEATURES, Refusal, WorkItemId,
    exceptions::{ExceptionId, TicketException},
    kernel::*,
    rules::Publish,
    work_items::{Fact, WorkItem},
};

pub const ITEM: &str = "1";

pub fn item() -> Subject {
    Subject::of(&id::<WorkItemId>(ITEM))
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
    pub outgoing: Vec<Outgoing>,
    /// When each is due.
    pub tasks: BTreeMap<(Subject, String), Timestamp>,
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
            outgoing: vec![],
            tasks: BTreeMap::new(),
            cache: StateCache::new(&FEATURES.catalog),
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
        self.apply(Publish { source: source.into(), backfill, ..Publish::default() }).unwrap();
        for subject in self.deadlines.keys().cloned().chain([item()]).collect::<Vec<_>>() {
            self.wake(subject);
        }
    }

    pub fn wake(&mut self, subject: Subject) {
        self.apply(RunTask(Wake, subject)).unwrap();
    }

    /// As a message.
    pub fn apply<C: Command>(&mut self, command: C) -> Result<C::Reply, Refusal> {
        self.ask(Asker::docket(), command)
    }

    pub fn ask<C: Command>(&mut self, asker: &Asker, command: C) -> Result<C::Reply, Refusal> {
        self.decide(asker, command.into(), self.now).map(|reply| reply.to::<C>().unwrap())
    }

    pub fn apply_late(&mut self, command: impl Into<AnyCommand>, occurred_at: Timestamp) -> Result<(), Refusal> {
        self.decide(Asker::docket(), command.into(), occurred_at).map(drop)
    }

    fn decide(&mut self, asker: &Asker, command: AnyCommand, occurred_at: Timestamp) -> Result<Reply, Refusal> {
        let (Self { now, serving_since, source, .. }, watermarks) = (&*self, &self.read_until.unwrap_or(self.now));
        let context = CommandContext {
            asker,
            source: *source,
            now: *now,
            occurred_at,
            watermarks,
            serving_since: *serving_since,
            message: None,
        };
        let (reply, mut outcome) = loop {
            match FEATURES.decide(&self.cache, &command, context) {
                Ok(decided) => break decided,
                Err(Halt::Refused(refusal)) => return Err(refusal),
                Err(Halt::Missing(Missing::Lookups(keys))) => {
                    for key in keys {
                        self.cache.load_lookup(key.clone(), self.indexed.get(&key).cloned().unwrap_or_default());
                    }
                }
                Err(Halt::Missing(Missing::Messages(subject))) => panic!("{subject} has no messages here"),
                Err(Halt::Missing(Missing::Subjects(subjects))) => subjects.into_iter().for_each(|one| self.load(one)),
            }
        };
        self.cache.commit(&mut outcome);
        for change in self.cache.end_batch() {
            self.deadlines.extend(change.deadlines.map(|deadlines| (change.subject.clone(), deadlines)));
            for key in change.indexed {
                assert!(self.indexed.entry(key).or_default().insert(change.subject.clone()));
            }
            for key in change.unindexed {
                assert!(self.indexed.entry(key).or_default().remove(&change.subject));
            }
        }
        self.events.extend(outcome.events);
        self.outgoing.extend(outcome.outgoing);
        for Deferred { task, targets, delay, .. } in outcome.deferred {
            if let Targets::One(subject) = targets {
                self.tasks.entry((subject, task)).or_insert(self.now + delay);
            }
        }
        Ok(reply)
    }

    /// All of a kind that have been sent.
    pub fn effects<E: Effect>(&self) -> Vec<E> {
        self.outgoing.iter().filter_map(Outgoing::effect).collect()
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
            FEATURES
                .catalog
                .decode(kind, &id, &version, &event.payload().unwrap())
                .unwrap()
                .apply_to(&mut subject_state);
        }
        subject_state
    }

    pub fn forget(&mut self, subject: &Subject) {
        self.cache.forget(subject);
    }

    /// Lets time pass, with each deadline and task run when it is due.
    pub fn until(&mut self, time: Timestamp) -> &mut Self {
        let mut last = None;
        while let Some((due_at, subject, task)) = self.next_due().filter(|(due_at, ..)| *due_at <= time) {
            let next = (due_at, subject.clone(), task.clone(), self.events.len());
            assert_ne!(last.replace(next), last, "something is due for ever");
            self.now = self.now.max(due_at);
            match task.and_then(|task| self.tasks.remove_entry(&(subject.clone(), task))) {
                Some(((_, task), _)) => self.apply_late(FEATURES.read_task(&task, subject).unwrap(), self.now).unwrap(),
                None => self.wake(subject),
            }
        }
        self.now = self.now.max(time);
        self
    }

    /// A deadline, or with its JSON a task.
    fn next_due(&self) -> Option<(Timestamp, Subject, Option<String>)> {
        let deadlines =
            self.deadlines.iter().flat_map(|(subject, due)| due.iter().map(move |one| (one.due_at, subject, None)));
        let tasks = self.tasks.iter().map(|((subject, task), due_at)| (*due_at, subject, Some(task)));
        deadlines.chain(tasks).min().map(|(due_at, subject, task)| (due_at, subject.clone(), task.cloned()))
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
        self.apply_late(RecordFact { item: id(ITEM), fact }, occurred_at).unwrap();
    }

    pub fn state(&self) -> SubjectState {
        let subject = item();
        self.cache.state(&subject).cloned().unwrap_or_else(|| self.fold(&subject))
    }

    /// Without what earlier decisions have remembered.
    pub fn state_from_events(&self) -> SubjectState {
        self.fold(&item())
    }

    /// Every aggregate of a kind in the work item's state.
    pub fn all<A: Decider>(&self) -> Vec<(<A as Decider>::Key, A)> {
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
