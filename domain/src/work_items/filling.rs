//! Gives the facts that were recorded before a field was declared their values for it.
//!
//! Publishing a new field wakes every work item. Until that is done, no decision may change an item whose messages have
//! not been read for it, or a rule would take "not read yet" for "absent". Such a decision halts, the store reads the
//! messages, and [`FillFields`] goes first.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;

use super::{Correction, DatedFact, Fact, Numbered, OwnField, OwnFields, Readings, WorkItem};
use crate::{
    WorkItemId,
    kernel::{Command, Decided, Event, Halt, Missing, Source, StateCache, Subject, SubjectState, UnitOfWork},
    rules::{RuleBook, Rules},
};

/// The fields that are to be read from earlier messages.
#[derive(Clone, Debug)]
pub struct Filling {
    fields: Arc<OwnFields>,
    version: u32,
}

/// The version whose fields a work item is known to have. Without it, its messages are merely read again.
#[derive(Clone, Default)]
struct FilledFor(u32);

impl Filling {
    /// Those that the rules in force still wait for.
    pub fn under(rules: &Rules) -> Option<Self> {
        Self::for_draft(rules, rules)
    }

    /// Those that the log lacks if `draft` is to be tried on it.
    pub fn for_draft(draft: &Rules, in_force: &Rules) -> Option<Self> {
        let (all, known) = (draft.section::<OwnFields>(), in_force.section::<OwnFields>());
        let is_lacking =
            |field: &&OwnField| in_force.book.unfilled.contains(&field.name) || known.get(&field.name) != Some(field);
        let fields = OwnFields(all.0.iter().filter(is_lacking).cloned().collect());
        (!fields.0.is_empty()).then(|| Self { fields: fields.into(), version: in_force.book.fields_changed.0 })
    }

    /// For those of the cached subjects that must be filled before a decision changes them.
    pub fn begin_all(cache: &StateCache, subjects: impl IntoIterator<Item = Subject>) -> BTreeMap<Subject, FillFields> {
        let rules = Rules::in_force(&cache.rules);
        if rules.book.unfilled.is_empty() {
            return BTreeMap::new();
        }
        // A field that was removed again leaves nothing to read, but its work items still wait.
        let filling = std::cell::LazyCell::new(|| {
            Self::under(&rules).unwrap_or(Self { fields: Arc::default(), version: rules.book.fields_changed.0 })
        });
        let begun = |subject: Subject| {
            let state = cache.state(&subject).filter(|state| waits(&rules.book, state))?;
            Some((subject, filling.begin(state)?))
        };
        subjects.into_iter().filter_map(begun).collect()
    }

    /// `None` for a subject that is no work item.
    pub fn begin(&self, state: &SubjectState) -> Option<FillFields> {
        let (id, item) = state.all::<WorkItem>().next()?;
        let mut fill =
            FillFields { id: id.clone(), filling: self.clone(), wanted: BTreeMap::new(), read: BTreeMap::new() };
        for Numbered(dated, sequence) in item.facts_after(0) {
            let Some(message) = dated.fact.message_type() else { continue };
            if self.fields.need_payload_of(message) {
                fill.wanted.insert(*sequence, (message.into(), dated.occurred_at));
            }
            fill.read.insert(*sequence, self.fields.read(message, dated.occurred_at, || None));
        }
        Some(fill)
    }
}

fn waits(book: &RuleBook, state: &SubjectState) -> bool {
    let (version, changed_at) = book.fields_changed;
    !book.unfilled.is_empty()
        && state.only::<WorkItem>().is_some_and(|item| item.first_recorded_at <= changed_at)
        && state.memo::<FilledFor>().is_none_or(|filled| filled.0 != version)
}

pub(super) fn halt_if_unfilled(unit: &mut UnitOfWork, subject: &Subject) -> Decided {
    match unit.source() != Source::Preview && waits(&Rules::of(unit).book, unit.state(subject)?) {
        true => Err(Halt::Missing(Missing::Messages(subject.clone()))),
        false => Ok(()),
    }
}

/// What one work item's messages say about the fields. Facts are known by their sequence numbers.
#[derive(Clone, Debug)]
pub struct FillFields {
    pub id: WorkItemId,
    filling: Filling,
    wanted: BTreeMap<usize, (crate::Text, Timestamp)>,
    read: BTreeMap<usize, Readings>,
}

impl FillFields {
    /// For a work item that has no facts yet, and gets its first in the instant of the publication.
    pub fn nothing(cache: &StateCache, id: WorkItemId) -> Self {
        let filling = Filling { fields: Arc::default(), version: Rules::in_force(&cache.rules).book.fields_changed.0 };
        Self { id, filling, wanted: BTreeMap::new(), read: BTreeMap::new() }
    }

    /// The version of the rules that asked for it.
    pub fn version(&self) -> u32 {
        self.filling.version
    }

    /// The facts whose messages are still to be given to [`Self::take`].
    pub fn wanted(&self) -> impl Iterator<Item = usize> {
        self.wanted.keys().copied()
    }

    pub fn take(&mut self, sequence: usize, payload: Option<&str>) {
        if let Some((message, at)) = self.wanted.remove(&sequence) {
            self.read.insert(sequence, self.filling.fields.read(&message, at, || payload));
        }
    }

    /// `None` if every fact has these values already.
    fn fact(&self, item: &WorkItem, now: Timestamp) -> Option<DatedFact> {
        let correction = |Numbered(dated, sequence): &Numbered| {
            let read = self.read.get(sequence)?;
            let new = read.iter().filter(|(name, value)| dated.fields.get(name) != Some(value));
            let stale =
                dated.fields.keys().filter(|name| self.filling.fields.get(name).is_some() && !read.contains_key(name));
            let (fields, dropped) =
                (new.map(|(name, value)| (name.clone(), value.clone())).collect(), stale.cloned().collect());
            Some(Correction { sequence: *sequence, fields, dropped })
                .filter(|one| one.fields.len() + one.dropped.len() > 0)
        };
        let facts = Vec::from_iter(item.facts_after(0).into_iter().filter_map(correction));
        (!facts.is_empty()).then(|| DatedFact {
            occurred_at: now,
            fact: Fact::FieldsRead { facts },
            recorded_at: now,
            fields: Readings::new(),
        })
    }

    /// The event that it would record, for a simulation.
    pub fn event(&self, state: &SubjectState) -> Option<Event> {
        Some(Event::new::<WorkItem>(self.id.clone(), self.fact(state.only::<WorkItem>()?, Timestamp::MAX)?))
    }
}

impl Command for FillFields {
    type Reply = ();

    const ACTIVATES: bool = false;

    fn subject(&self) -> Option<Subject> {
        Some(Subject::of(&self.id))
    }

    fn handle(&self, unit: &mut UnitOfWork) -> Decided {
        let subject = Subject::of(&self.id);
        unit.state_mut(&subject)?.update_memo(|filled: &mut FilledFor| filled.0 = self.filling.version);
        let fact = self.fact(&*unit.get(&subject, &self.id)?, unit.now());
        fact.map_or(Ok(()), |fact| unit.execute::<WorkItem>(&subject, &self.id, fact).map(drop))
    }
}
