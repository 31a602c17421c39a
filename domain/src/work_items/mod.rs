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
    /// Latest first. A persistent list, because every decision starts from a copy of the aggregate.
    facts: ListSync<DatedFact>,
    /// How often a late fact has changed the order, which voids anything derived step by step.
    reorderings: u32,
    state: ItemState,
}

impl WorkItem {
    /// The result of all facts in the order in which they occurred.
    pub fn state(&self) -> &ItemState {
        &self.state
    }

    pub fn fact_count(&self) -> usize {
        self.facts.len()
    }

    pub(crate) fn reorderings(&self) -> u32 {
        self.reorderings
    }

    /// The facts after the first `skipped`, earliest first.
    pub(crate) fn facts_after(&self, skipped: usize) -> Vec<&DatedFact> {
        let mut facts: Vec<_> = self.facts.iter().take(self.facts.len().saturating_sub(skipped)).collect();
        facts.reverse();
        facts
    }

    /// Puts the fact in its place, and says whether that was the end.
    fn insert(&mut self, fact: &DatedFact) -> bool {
        let later: Vec<_> = self.facts.iter().take_while(|known| *known > fact).cloned().collect();
        for _ in &later {
            self.facts.drop_first_mut();
        }
        let in_order = later.is_empty();
        for fact in std::iter::once(fact.clone()).chain(later.into_iter().rev()) {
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
        let mut state = ItemState::default();
        self.facts_after(0).into_iter().for_each(|fact| state.apply(fact));
        self.state = state;
        self.reorderings += 1;
    }

    fn occurred_at(fact: &DatedFact) -> Option<Timestamp> {
        Some(fact.occurred_at)
    }
}
