//! WorkItem: every fact about one work item, also those that raise nothing.

mod clock;
mod fact;
mod quoting;
mod state;
mod visit;

pub use fact::*;
use jiff::Timestamp;
use rpds::ListSync;
use serde::{Deserialize, Serialize};
pub use state::ItemState;

use crate::{Id, Refusal, aggregate::Decider};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct WorkItem {
    /// Latest first, each with its event's sequence number. A persistent list, because every decision starts from a copy.
    facts: ListSync<(DatedFact, usize)>,
    /// How often a late fact has changed the order, which voids anything derived step by step.
    reorderings: u32,
    state: ItemState,
}

impl WorkItem {
    /// The result of all facts in the order in which they occurred.
    pub fn state(&self) -> &ItemState {
        &self.state
    }

    pub(crate) fn state_at(&self, time: Timestamp) -> ItemState {
        let mut state = ItemState::default();
        self.facts_after(0)
            .into_iter()
            .take_while(|(fact, _)| fact.occurred_at <= time)
            .for_each(|(fact, _)| state.apply(fact));
        state
    }

    pub fn fact_count(&self) -> usize {
        self.facts.len()
    }

    pub(crate) fn reorderings(&self) -> u32 {
        self.reorderings
    }

    /// The facts after the first `skipped`, earliest first.
    pub(crate) fn facts_after(&self, skipped: usize) -> Vec<&(DatedFact, usize)> {
        let mut facts: Vec<_> = self.facts.iter().take(self.facts.len().saturating_sub(skipped)).collect();
        facts.reverse();
        facts
    }

    /// Puts the fact in its place, and says whether that was the end.
    fn insert(&mut self, fact: &DatedFact) -> bool {
        let later: Vec<_> = self.facts.iter().take_while(|(known, _)| known > fact).cloned().collect();
        let numbered = (fact.clone(), self.facts.len() + 1);
        for _ in &later {
            self.facts.drop_first_mut();
        }
        let in_order = later.is_empty();
        for fact in std::iter::once(numbered).chain(later.into_iter().rev()) {
            self.facts.push_front_mut(fact);
        }
        in_order
    }
}

impl Decider for WorkItem {
    type Key = Id;
    type Command = DatedFact;
    type Event = DatedFact;

    /// A fact has already happened, so none is refused.
    fn decide(&self, fact: DatedFact) -> Result<Vec<DatedFact>, Refusal> {
        Ok(vec![fact])
    }

    fn evolve(&mut self, fact: &DatedFact) {
        if self.insert(fact) {
            self.state.apply(fact);
            return;
        }
        self.state = self.state_at(Timestamp::MAX);
        self.reorderings += 1;
    }

    fn occurred_at(fact: &DatedFact) -> Option<Timestamp> {
        Some(fact.occurred_at)
    }
}
