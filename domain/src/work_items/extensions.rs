use jiff::Timestamp;
use rpds::RedBlackTreeMapSync;

use super::{ChargeState, ExtensionId, ExtensionStatus, tally::Tally};
use crate::Money;

/// The requests to raise a work item's cap.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Extensions {
    all: RedBlackTreeMapSync<ExtensionId, Extension>,
    undecided_since: Tally<Timestamp>,
    approved: Option<Money>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Extension {
    status: ExtensionStatus,
    created_at: Timestamp,
    /// When its status or amount last changed.
    since: Timestamp,
    amount: Option<Money>,
}

impl Extension {
    fn undecided_since(self) -> Option<Timestamp> {
        (self.status == ExtensionStatus::Created).then_some(self.created_at)
    }

    fn approved(self) -> Option<Money> {
        self.amount.filter(|_| self.status == ExtensionStatus::Approved)
    }
}

impl Extensions {
    pub fn oldest_undecided(&self) -> Option<Timestamp> {
        self.undecided_since.least()
    }

    pub fn added_to(&self, cap: Money) -> Money {
        self.approved.map_or(cap, |approved| cap.saturating_add(approved))
    }

    pub fn ids(&self) -> impl Iterator<Item = &ExtensionId> {
        self.all.keys()
    }

    pub fn get(&self, id: &ExtensionId) -> Option<ChargeState> {
        self.all.get(id).map(|one| ChargeState { standing: one.status.into(), since: one.since, amount: one.amount })
    }

    pub fn change(&mut self, at: Timestamp, id: &ExtensionId, status: ExtensionStatus, amount: Option<Money>) {
        let old = self.all.get(id).copied();
        let new = match old {
            None => Extension { status, created_at: at, since: at, amount },
            Some(old) if status == ExtensionStatus::Created && old.status != status => {
                Extension { amount: old.amount.or(amount), ..old }
            }
            Some(old) => Extension { status, amount: amount.or(old.amount), ..old },
        };
        let is_repeat = old == Some(new);
        let new = Extension { since: if is_repeat { new.since } else { at }, ..new };
        self.all.insert_mut(id.clone(), new);
        self.undecided_since.replace(old.and_then(Extension::undecided_since), new.undecided_since());
        self.approved = match old.and_then(Extension::approved) {
            None => self.approved.into_iter().chain(new.approved()).reduce(Money::saturating_add),
            same if same == new.approved() => self.approved,
            // A sum that has saturated cannot be subtracted from.
            Some(_) => self.all.values().filter_map(|one| one.approved()).reduce(Money::saturating_add),
        };
    }
}
