use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::BidStatus;
use crate::Id;

/// A work item's bids, as far as anyone is waiting for something.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Quoting {
    /// Since when a bid is needed and none requested.
    pub needed_at: Option<Timestamp>,
    /// Since when an approved quote awaits a visit.
    pub approved_at: Option<Timestamp>,
    bids: BTreeMap<Id, Bid>,
}

/// Each time is set while its answer is outstanding.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bid {
    pub requested_at: Option<Timestamp>,
    pub received_at: Option<Timestamp>,
    pub clarification_requested_at: Option<Timestamp>,
    pub revalidation_requested_at: Option<Timestamp>,
}

impl Quoting {
    pub fn oldest(&self, time: impl Fn(&Bid) -> Option<Timestamp>) -> Option<Timestamp> {
        self.bids.values().filter_map(time).min()
    }

    pub(super) fn need_bid(&mut self, at: Timestamp) {
        if self.oldest(|bid| bid.requested_at).is_none() {
            self.needed_at.get_or_insert(at);
        }
    }

    pub(super) fn move_bid(&mut self, at: Timestamp, id: &Id, status: BidStatus) {
        let old = self.bids.remove(id).unwrap_or_default();
        let since = |earlier: Option<Timestamp>| earlier.or(Some(at));
        let in_hand = Bid { requested_at: None, ..old.clone() };
        let bid = match status {
            BidStatus::Requested => Bid { requested_at: since(old.requested_at), ..Bid::default() },
            BidStatus::Received => Bid { received_at: since(old.received_at), ..Bid::default() },
            BidStatus::ClarificationRequested => {
                Bid { clarification_requested_at: since(old.clarification_requested_at), ..in_hand }
            }
            BidStatus::RevalidationRequested => {
                Bid { revalidation_requested_at: since(old.revalidation_requested_at), ..in_hand }
            }
            BidStatus::Revalidated => Bid { revalidation_requested_at: None, ..in_hand },
            BidStatus::Approved => return self.approve(at),
            BidStatus::SentToCustomer => Bid::default(),
            BidStatus::Declined | BidStatus::Cancelled => return,
        };
        self.needed_at = None;
        if bid != Bid::default() {
            self.bids.insert(id.clone(), bid);
        }
    }

    pub(super) fn approve(&mut self, at: Timestamp) {
        self.needed_at = None;
        self.approved_at.get_or_insert(at);
    }

    pub(super) fn clarify(&mut self, id: &Id) {
        if let Some(bid) = self.bids.get_mut(id) {
            bid.clarification_requested_at = None;
        }
    }

    pub(super) fn modify(&mut self, id: &Id) {
        if let Some(bid) = self.bids.get_mut(id) {
            (bid.clarification_requested_at, bid.revalidation_requested_at) = (None, None);
        }
    }
}
