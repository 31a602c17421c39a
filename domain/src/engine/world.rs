use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use jiff::Timestamp;

use super::{CommandContext, Deadline, Halt, Input, Lookup, Outcome, Subject, SubjectState, UnitOfWork};
use crate::{
    FIRST_OWN_ID,
    rules::{RuleBook, RuleError, Rules},
};

/// Less than an event takes in memory, because a batch makes several copies of a text that it touches.
const TEXT_BYTES_PER_EVENT: usize = 50;

/// What must be loaded before a decision can be made.
#[derive(Debug, PartialEq)]
pub enum Missing {
    Subjects(Vec<Subject>),
    Lookup(Lookup),
}

/// The part of all state that is in memory.
#[derive(Clone, Debug)]
pub struct StateCache {
    entries: HashMap<Subject, Entry>,
    /// The index entries that were loaded since changes were last taken, or that the store may not hold yet.
    indexed: HashMap<Lookup, Indexed>,
    /// What the store holds for each subject that has changed.
    stored: BTreeMap<Subject, StoredForm>,
    generation: u64,
    weight: i64,
    pub(super) rules: Arc<Rules>,
    pub next_own_id: i64,
}

#[derive(Clone, Debug)]
struct Entry {
    state: SubjectState,
    /// Unknown for a state that was loaded and has not been decided on.
    deadlines: Option<Vec<Deadline>>,
    last_used: u64,
    text_bytes: usize,
}

#[derive(Clone, Debug, Default)]
struct Indexed {
    subjects: BTreeSet<Subject>,
    complete: bool,
}

#[derive(Clone, Debug)]
struct StoredForm {
    deadlines: Option<Vec<Deadline>>,
    lookups: BTreeSet<Lookup>,
}

/// How the store's deadlines and indexes must change for one subject.
#[derive(Debug)]
pub struct Change {
    pub subject: Subject,
    /// All of the subject's deadlines, unless they are known to be as stored.
    pub deadlines: Option<Vec<Deadline>>,
    /// The deadlines that are stored, if that is known.
    pub stored_deadlines: Option<Vec<Deadline>>,
    pub indexed: Vec<Lookup>,
    pub unindexed: Vec<Lookup>,
}

impl Default for StateCache {
    fn default() -> Self {
        Self {
            entries: HashMap::new(),
            indexed: HashMap::new(),
            stored: BTreeMap::new(),
            generation: 0,
            weight: 0,
            rules: Arc::default(),
            next_own_id: FIRST_OWN_ID.into(),
        }
    }
}

impl Entry {
    /// In events; a state's own parts count as a few, and long texts by their bytes.
    fn weight(&self) -> i64 {
        8 + self.state.event_count() + (self.text_bytes / TEXT_BYTES_PER_EVENT) as i64
    }
}

impl StateCache {
    /// Works out what `input` leads to, and changes nothing.
    pub fn decide(&self, input: &Input, context: CommandContext) -> Result<Outcome, Halt> {
        UnitOfWork::run(self, input, context)
    }

    /// Takes over the state that an outcome of [`StateCache::decide`] ends in.
    pub fn commit(&mut self, outcome: &mut Outcome) {
        self.rules = outcome.rules.clone();
        self.next_own_id = outcome.next_own_id;
        for (subject, state, deadlines) in outcome.states.drain(..) {
            for lookup in state.lookups() {
                self.indexed.entry(lookup).or_default().subjects.insert(subject.clone());
            }
            if let Some(old) = self.put(subject.clone(), state, Some(deadlines)) {
                let stored = || StoredForm { lookups: old.state.lookups(), deadlines: old.deadlines };
                self.stored.entry(subject).or_insert_with(stored);
            }
        }
    }

    /// Makes the next changes list the subject's deadlines even if they did not move, so that a row
    /// that fired is always brought up to date.
    pub fn restate_deadlines(&mut self, subject: &Subject) {
        if let Some(entry) = self.entries.get(subject) {
            let stored = || StoredForm { lookups: entry.state.lookups(), deadlines: None };
            self.stored.entry(subject.clone()).or_insert_with(stored).deadlines = None;
        }
    }

    /// The sum of all commits since the last call. The store is expected to hold it by the next call.
    pub fn take_changes(&mut self) -> Vec<Change> {
        self.generation += 1;
        let change = |(subject, stored): (Subject, StoredForm)| {
            let entry = self.entries.get(&subject)?;
            let lookups = entry.state.lookups();
            Some(Change {
                subject,
                deadlines: (entry.deadlines != stored.deadlines).then(|| entry.deadlines.clone()).flatten(),
                stored_deadlines: stored.deadlines,
                indexed: lookups.difference(&stored.lookups).cloned().collect(),
                unindexed: stored.lookups.difference(&lookups).cloned().collect(),
            })
        };
        let changes: Vec<_> = std::mem::take(&mut self.stored).into_iter().filter_map(change).collect();
        if changes.iter().any(|change| change.subject == Subject::Rules) {
            self.forget_deadlines();
        }
        self.indexed.clear();
        for change in &changes {
            for lookup in &change.indexed {
                self.indexed.entry(lookup.clone()).or_default().subjects.insert(change.subject.clone());
            }
        }
        changes
    }

    pub fn state(&self, subject: &Subject) -> Option<&SubjectState> {
        self.entries.get(subject).map(|entry| &entry.state)
    }

    pub(super) fn subjects_under(&self, lookup: &Lookup) -> Option<&BTreeSet<Subject>> {
        self.indexed.get(lookup).filter(|indexed| indexed.complete).map(|indexed| &indexed.subjects)
    }

    /// Adds a subject's state as folded from the log; an empty one if the log has nothing.
    pub fn load(&mut self, subject: Subject, state: SubjectState) -> Result<(), RuleError> {
        if subject == Subject::Rules {
            self.rules = Arc::new(Rules::parse(state.only::<RuleBook>().map_or("", |book| &book.source))?);
            self.forget_deadlines();
        }
        let deadlines = (state.event_count() == 0).then(Vec::new);
        self.put(subject, state, deadlines);
        Ok(())
    }

    /// Notes that the subject's events hold long texts, which its count of events does not show.
    pub fn add_text(&mut self, subject: &Subject, bytes: usize) {
        if bytes > 0
            && let Some(entry) = self.entries.get_mut(subject)
        {
            self.weight -= entry.weight();
            entry.text_bytes += bytes;
            self.weight += entry.weight();
        }
    }

    /// Adds what the store has filed under `lookup`.
    pub fn load_lookup(&mut self, lookup: Lookup, subjects: impl IntoIterator<Item = Subject>) {
        let indexed = self.indexed.entry(lookup).or_default();
        indexed.subjects.extend(subjects);
        indexed.complete = true;
    }

    pub fn forget(&mut self, subject: &Subject) -> Option<SubjectState> {
        self.entries.remove(subject).inspect(|entry| self.weight -= entry.weight()).map(|entry| entry.state)
    }

    /// For when the last changes will not be stored after all.
    pub fn undo_batch(&mut self, changes: &[Change]) {
        changes.iter().for_each(|change| drop(self.forget(&change.subject)));
        self.indexed.clear();
    }

    /// Under new rules every subject is woken, perhaps by another instance, so no stored deadline is known any more.
    fn forget_deadlines(&mut self) {
        self.entries.values_mut().for_each(|entry| entry.deadlines = None);
    }

    /// The first deadline among the states that have been decided on.
    pub fn next_deadline(&self) -> Option<(Timestamp, &Subject)> {
        let all = self
            .entries
            .iter()
            .flat_map(|(subject, entry)| entry.deadlines.iter().flatten().map(move |one| (one.due_at, subject)));
        all.min()
    }

    /// Once more than about `max_events` are held, forgets the least recently changed states.
    pub fn trim(&mut self, max_events: i64) {
        if self.weight <= max_events {
            return;
        }
        let mut by_age: Vec<_> =
            self.entries.iter().map(|(subject, entry)| (entry.last_used, subject.clone())).collect();
        by_age.sort_unstable_by_key(|(last_used, _)| *last_used);
        let unwritten = self.generation.saturating_sub(1);
        for (_, subject) in
            by_age.iter().filter(|(last_used, subject)| *last_used < unwritten && *subject != Subject::Rules)
        {
            if self.weight <= max_events * 3 / 4 {
                break;
            }
            self.forget(subject);
        }
    }

    fn put(&mut self, subject: Subject, state: SubjectState, deadlines: Option<Vec<Deadline>>) -> Option<Entry> {
        let text_bytes = self.entries.get(&subject).map_or(0, |old| old.text_bytes);
        let entry = Entry { state, deadlines, last_used: self.generation, text_bytes };
        self.weight += entry.weight();
        self.entries.insert(subject, entry).inspect(|old| self.weight -= old.weight())
    }
}
