//! The subjects that are in memory, and what the store must write to keep its deadlines and lookups in line with them.
//!
//! The cache may be one batch ahead of the database: the writer decides the next batch while the last is being written.
//! So it never evicts a subject that changed in the last two batches, and it keeps the last batch's new index entries.
//! Everything else can be read from the database again.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::{Catalog, Deadline, Lookup, Outcome, Refusal, RulesInForce, Subject, SubjectState};
use crate::values::FIRST_OWN_ID;

/// Less than an event takes in memory, because a batch makes several copies of a text that it touches.
const TEXT_BYTES_PER_EVENT: usize = 50;
const IN_USE_FOR_BATCHES: u64 = 100;

#[derive(Clone, Debug)]
pub struct StateCache {
    pub(super) catalog: &'static Catalog,
    entries: HashMap<Subject, Entry>,
    /// The index entries that were loaded in this batch, or that the store may not hold yet.
    indexed: HashMap<Lookup, Indexed>,
    /// Subjects that have changed in this batch, and are not in `indexed` yet. Working out a long one's lookups is costly,
    /// and most batches use none.
    to_index: BTreeSet<Subject>,
    uses_lookups: bool,
    /// What the store holds for each subject that has changed in this batch.
    stored: BTreeMap<Subject, Stored>,
    batch: u64,
    weight: i64,
    pub(crate) rules: RulesInForce,
    pub next_own_id: i64,
}

#[derive(Clone, Debug)]
struct Entry {
    state: SubjectState,
    /// As the store has them, if that is known.
    deadlines: Option<Vec<Deadline>>,
    changed_in_batch: u64,
    text_bytes: usize,
}

#[derive(Clone, Debug, Default)]
struct Indexed {
    subjects: BTreeSet<Subject>,
    complete: bool,
}

#[derive(Clone, Debug)]
struct Stored {
    deadlines: Option<Vec<Deadline>>,
    lookups: BTreeSet<Lookup>,
}

/// How the store's deadlines and lookups must change for one subject.
#[derive(Debug)]
pub struct IndexChange {
    pub subject: Subject,
    /// All of the subject's deadlines, unless they are known to be as stored.
    pub deadlines: Option<Vec<Deadline>>,
    pub indexed: Vec<Lookup>,
    pub unindexed: Vec<Lookup>,
}

impl Entry {
    /// In events; an entry's own parts count as a few, and long texts by their bytes.
    fn weight(&self) -> i64 {
        8 + self.state.event_count() + (self.text_bytes / TEXT_BYTES_PER_EVENT) as i64
    }
}

impl StateCache {
    pub fn new(catalog: &'static Catalog) -> Self {
        let (entries, indexed, to_index, stored, rules) = Default::default();
        Self {
            catalog,
            entries,
            indexed,
            to_index,
            uses_lookups: false,
            stored,
            rules,
            batch: 0,
            weight: 0,
            next_own_id: FIRST_OWN_ID.into(),
        }
    }

    pub fn state(&self, subject: &Subject) -> Option<&SubjectState> {
        self.entries.get(subject).map(|entry| &entry.state)
    }

    pub(super) fn subjects_under(&self, lookup: &Lookup) -> Option<&BTreeSet<Subject>> {
        self.indexed.get(lookup).filter(|indexed| indexed.complete).map(|indexed| &indexed.subjects)
    }

    /// Adds a subject's state as folded from the log; an empty one if the log has nothing.
    pub fn load(&mut self, subject: Subject, state: SubjectState) -> Result<(), Refusal> {
        if subject == Subject::RULES {
            self.rules = self.catalog.compile_rules(&state)?;
            self.forget_deadlines();
        }
        let deadlines = (state.event_count() == 0).then(Vec::new);
        self.put(subject, state, deadlines);
        Ok(())
    }

    /// Adds what the store has indexed under `lookup`.
    pub fn load_lookup(&mut self, lookup: Lookup, subjects: impl IntoIterator<Item = Subject>) {
        let indexed = self.indexed.entry(lookup).or_default();
        indexed.subjects.extend(subjects);
        indexed.complete = true;
        self.uses_lookups = true;
        self.index_changed();
    }

    fn index_changed(&mut self) {
        for subject in std::mem::take(&mut self.to_index) {
            for lookup in self.state(&subject).map(|state| self.catalog.lookups(state)).unwrap_or_default() {
                self.indexed.entry(lookup).or_default().subjects.insert(subject.clone());
            }
        }
    }

    /// Takes over the states that an outcome ends in.
    pub fn commit(&mut self, outcome: &mut Outcome) {
        self.next_own_id += outcome.ids_taken;
        for ((subject, state), deadlines) in
            std::mem::take(&mut outcome.states).into_iter().zip(outcome.deadlines.drain(..))
        {
            self.to_index.insert(subject.clone());
            if let Some(old) = self.put(subject.clone(), state, Some(deadlines)) {
                let stored = || Stored { lookups: self.catalog.lookups(&old.state), deadlines: old.deadlines };
                self.stored.entry(subject).or_insert_with(stored);
            }
        }
        if self.uses_lookups {
            self.index_changed();
        }
        // Another instance may have written them since, without an event.
        if let Some(stored) = outcome.woken.as_ref().and_then(|subject| self.stored.get_mut(subject)) {
            stored.deadlines = None;
        }
        if let Some(rules) = outcome.rules.take() {
            self.rules = rules;
        }
    }

    /// Under new rules every subject is woken, perhaps by another instance, so no stored deadline is known any more.
    fn forget_deadlines(&mut self) {
        self.entries.values_mut().for_each(|entry| entry.deadlines = None);
    }

    /// The sum of the batch's commits. The store is expected to hold it before the next batch but one is decided.
    pub fn end_batch(&mut self) -> Vec<IndexChange> {
        self.batch += 1;
        let change = |(subject, stored): (Subject, Stored)| {
            let entry = self.entries.get(&subject)?;
            let lookups = self.catalog.lookups(&entry.state);
            Some(IndexChange {
                subject,
                deadlines: (entry.deadlines != stored.deadlines).then(|| entry.deadlines.clone()).flatten(),
                indexed: lookups.difference(&stored.lookups).cloned().collect(),
                unindexed: stored.lookups.difference(&lookups).cloned().collect(),
            })
        };
        let changes: Vec<_> = std::mem::take(&mut self.stored).into_iter().filter_map(change).collect();
        if changes.iter().any(|change| change.subject == Subject::RULES) {
            self.forget_deadlines();
        }
        self.indexed.clear();
        self.to_index.clear();
        self.uses_lookups = false;
        for change in &changes {
            for lookup in &change.indexed {
                self.indexed.entry(lookup.clone()).or_default().subjects.insert(change.subject.clone());
            }
        }
        changes
    }

    /// For when the last batch will not be stored after all.
    pub fn undo_batch(&mut self, changes: &[IndexChange]) {
        changes.iter().for_each(|change| drop(self.forget(&change.subject)));
        self.indexed.clear();
    }

    pub fn forget(&mut self, subject: &Subject) -> Option<SubjectState> {
        if *subject == Subject::RULES {
            self.rules = RulesInForce::default();
        }
        self.entries.remove(subject).inspect(|entry| self.weight -= entry.weight()).map(|entry| entry.state)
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

    /// Once more than about `max_events` are held, forgets the least recently changed subjects. The largest of those in
    /// use is kept besides, or one that outweighs the cache would be read again after every other batch.
    pub fn trim(&mut self, max_events: i64) {
        if self.weight <= max_events {
            return;
        }
        let in_use = self.entries.iter().filter(|(_, entry)| entry.changed_in_batch + IN_USE_FOR_BATCHES >= self.batch);
        let largest = in_use.max_by_key(|(_, entry)| entry.weight());
        let (largest, besides) =
            largest.map_or((Subject::RULES, 0), |(subject, entry)| (subject.clone(), entry.weight()));
        if self.weight - besides <= max_events {
            return;
        }
        let is_written = |entry: &Entry| entry.changed_in_batch + 1 < self.batch;
        let written = self
            .entries
            .iter()
            .filter(|(subject, entry)| is_written(entry) && **subject != Subject::RULES && **subject != largest);
        let mut by_age: Vec<_> = written.map(|(subject, entry)| (entry.changed_in_batch, subject.clone())).collect();
        by_age.sort_unstable_by_key(|(batch, _)| *batch);
        for (_, subject) in by_age {
            if self.weight - besides <= max_events * 3 / 4 {
                break;
            }
            self.forget(&subject);
        }
    }

    fn put(&mut self, subject: Subject, state: SubjectState, deadlines: Option<Vec<Deadline>>) -> Option<Entry> {
        let text_bytes = self.entries.get(&subject).map_or(0, |old| old.text_bytes);
        let entry = Entry { state, deadlines, changed_in_batch: self.batch, text_bytes };
        self.weight += entry.weight();
        self.entries.insert(subject, entry).inspect(|old| self.weight -= old.weight())
    }
}
