//! Extensions and bids, as the requests for money that they are.

use std::fmt;

use jiff::Timestamp;
use rpds::RedBlackTreeMapSync;

use super::{BidId, BidStatus, ExtensionStatus, Fact};
use crate::{
    AsId, Id, Money, Reference,
    values::{lower, vocabulary, with_guid_in_lower_case as key},
};

const DOMAIN: &str = "TELS";

vocabulary!(ChargeKind { Extension, Bid });

/// An extension or a bid of a work item.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Charge {
    pub kind: ChargeKind,
    pub id: Id,
}

/// What the other system says of one.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ChargeState {
    pub standing: Standing,
    /// When that or its amount last changed.
    pub since: Timestamp,
    pub amount: Option<Money>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Standing {
    /// A bid that has only been asked for.
    #[default]
    Awaited,
    Undecided,
    Approved,
    Withdrawn,
}

impl ChargeKind {
    fn reference_type(self) -> &'static str {
        match self {
            Self::Extension => "extensions:id",
            Self::Bid => "bids:id",
        }
    }
}

impl Charge {
    /// The one that the fact tells of.
    pub fn of(fact: &Fact) -> Option<Self> {
        let (kind, id) = match fact {
            Fact::ExtensionChanged { extension_id, .. } => (ChargeKind::Extension, key(extension_id).to_id()),
            Fact::BidStatusChanged { bid_id, .. } | Fact::BidModified { bid_id, .. } => {
                (ChargeKind::Bid, key(bid_id).to_id())
            }
            _ => return None,
        };
        Some(Self { kind, id })
    }

    /// In any letter case, so that no spelling lets a submitted article pose as a charge's.
    pub fn among(references: &[Reference]) -> Option<Self> {
        references.iter().filter(|one| one.domain.eq_ignore_ascii_case(DOMAIN)).find_map(|one| {
            let mut kinds = [ChargeKind::Extension, ChargeKind::Bid].into_iter();
            let kind = kinds.find(|kind| one.kind.eq_ignore_ascii_case(kind.reference_type()))?;
            Some(Self { kind, id: key(&BidId::from(one.identifier.clone())).to_id() })
        })
    }

    pub fn reference(&self) -> Reference {
        Reference {
            domain: Id::fixed(DOMAIN),
            kind: Id::fixed(self.kind.reference_type()),
            identifier: self.id.clone(),
        }
    }
}

impl fmt::Display for Charge {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", lower(self.kind), self.id)
    }
}

impl From<ExtensionStatus> for Standing {
    fn from(status: ExtensionStatus) -> Self {
        match status {
            ExtensionStatus::Created => Self::Undecided,
            ExtensionStatus::Approved => Self::Approved,
            ExtensionStatus::Declined => Self::Withdrawn,
        }
    }
}

/// A work item's bids.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Bids(pub RedBlackTreeMapSync<Id, ChargeState>);

impl Bids {
    /// Without a status, the bid was modified.
    pub fn change(&mut self, at: Timestamp, id: Id, status: Option<BidStatus>, amount: Option<Money>) {
        let old = self.0.get(&id).copied().unwrap_or_default();
        let amount = amount.or(old.amount.filter(|_| status != Some(BidStatus::Requested)));
        let standing = match status {
            Some(BidStatus::Requested) => Standing::Awaited,
            Some(BidStatus::Approved) => Standing::Approved,
            Some(BidStatus::Declined | BidStatus::Cancelled) => Standing::Withdrawn,
            None if old.standing != Standing::Awaited || amount == old.amount => old.standing,
            _ => Standing::Undecided,
        };
        self.0.insert_mut(
            id,
            ChargeState {
                standing,
                since: if (standing, amount) == (old.standing, old.amount) { old.since } else { at },
                amount,
            },
        );
    }
}
