//! The WorkItem aggregate.

use std::{cmp::Ordering, collections::BTreeMap, sync::OnceLock};

use jiff::{SignedDuration, Timestamp};
use rpds::RedBlackTreeSetSync;
use serde::{Deserialize, Serialize};

use super::{Correction, DatedFact, Fact, ItemState, sentences};
use crate::{
    Refusal, WorkItemId,
    kernel::{Decider, SubjectState, Upcaster, cqrs_aggregate, event_types},
};

/// Going through more facts than this for each new one would hold up the writer.
pub(crate) const MANY_FACTS: usize = 1000;
/// How long work on so long an item is left, so that many late facts cost no more than one.
pub(crate) const LONG_ITEM_DELAY: SignedDuration = SignedDuration::from_secs(1);

event_types!(DatedFact of WorkItem, "WorkItem", Fact, |event| &event.fact);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct WorkItem {
    /// Persistent, because every decision starts from a copy.
    facts: RedBlackTreeSetSync<Numbered>,
    /// How often a late fact has changed the order or earlier facts got new fields, which voids anything derived step by step.
    reorderings: u32,
    events: usize,
    pub(super) first_recorded_at: Timestamp,
    pub(crate) last_recorded_at: Timestamp,
    /// Worked out again only when it is needed, so that many late facts cost no more than one.
    #[serde(skip)]
    state: OnceLock<ItemState>,
}

/// A fact with its event's sequence number, which is the order of arrival.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Numbered(pub DatedFact, pub usize);

impl Ord for Numbered {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.0.order(), self.1).cmp(&(other.0.order(), other.1))
    }
}

impl PartialOrd for Numbered {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl WorkItem {
    /// The result of all facts in the order in which they occurred.
    pub fn state(&self) -> &ItemState {
        self.state.get_or_init(|| self.state_while(|_| true))
    }

    /// Whether one of its facts may have changed what its exceptions are listed under. Most statuses only repeat the provider.
    pub fn is_listed_anew_by(&self, dated: &DatedFact) -> bool {
        match dated.fact {
            Fact::StatusChanged(_) if self.reorderings == 0 => self.state().changed_provider_at(dated.occurred_at),
            _ => dated.fact.changes_listing(),
        }
    }

    /// Whether [`Self::state`] would have to go through very many facts, as after a late one.
    pub(crate) fn is_costly_to_read(&self) -> bool {
        self.state.get().is_none() && self.fact_count() > MANY_FACTS
    }

    /// The result of the facts before the first one that fails `is_earlier`.
    pub(crate) fn state_while(&self, is_earlier: impl Fn(&DatedFact) -> bool) -> ItemState {
        let mut state = ItemState::default();
        self.facts().take_while(|fact| is_earlier(fact)).for_each(|fact| state.apply(fact));
        state
    }

    /// Earliest first.
    pub(crate) fn facts(&self) -> impl DoubleEndedIterator<Item = &DatedFact> {
        self.facts.iter().map(|Numbered(fact, _)| fact)
    }

    pub fn fact_count(&self) -> usize {
        self.facts.size()
    }

    pub(crate) fn reorderings(&self) -> u32 {
        self.reorderings
    }

    fn correct(&mut self, corrections: &[Correction]) {
        let by_sequence = BTreeMap::from_iter(corrections.iter().map(|one| (one.sequence, one)));
        for known in &self.facts.clone() {
            if let Some(correction) = by_sequence.get(&known.1) {
                let mut corrected = known.clone();
                correction.apply_to(&mut corrected.0);
                self.facts.insert_mut(corrected);
            }
        }
        self.state.take();
        self.reorderings += 1;
    }

    /// The facts after the first `skipped`, earliest first.
    pub(crate) fn facts_after(&self, skipped: usize) -> Vec<&Numbered> {
        let mut facts: Vec<_> = self.facts.iter().rev().take(self.facts.size().saturating_sub(skipped)).collect();
        facts.reverse();
        facts
    }
}

/// Of a subject's work item, if it has one.
pub(crate) fn facility_of(state: &SubjectState) -> Option<&str> {
    state.only::<WorkItem>()?.state().details.facility_id.as_deref()
}

cqrs_aggregate!(WorkItem as "WorkItem": DatedFact => DatedFact);

impl Decider for WorkItem {
    type Key = WorkItemId;

    const UPCASTERS: &[Upcaster] = &[None];

    /// A fact without own fields keeps the released shape.
    fn version(dated: &DatedFact) -> usize {
        if dated.fields.is_empty() { 1 } else { 2 }
    }

    /// A fact has already happened, so none is refused.
    fn decide(&self, fact: DatedFact) -> Result<Vec<DatedFact>, Refusal> {
        Ok(vec![fact])
    }

    fn evolve(&mut self, fact: &DatedFact) {
        self.events += 1;
        if let Fact::FieldsRead { facts } = &fact.fact {
            return self.correct(facts);
        }
        if self.facts.is_empty() {
            self.first_recorded_at = fact.recorded_at;
        }
        if self.facts.last().is_some_and(|Numbered(latest, _)| latest.order() > fact.order()) {
            self.state.take();
            self.reorderings += 1;
        } else if let Some(state) = self.state.get_mut() {
            state.apply(fact);
        }
        self.last_recorded_at = fact.recorded_at;
        self.facts.insert_mut(Numbered(fact.clone(), self.events));
    }

    fn occurred_at(fact: &DatedFact) -> Option<Timestamp> {
        Some(fact.occurred_at)
    }

    fn sentence(id: &WorkItemId, event: &DatedFact) -> String {
        sentences::fact(id, &event.fact) + &sentences::readings(&event.fields)
    }
}
