use jiff::Timestamp;
use rpds::RedBlackTreeMapSync;

use super::{BidId, BidStatus, tally::Tally};

/// A work item's bids, as far as anyone is waiting for something.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Quoting {
    /// Since when a bid is needed and none requested.
    pub needed_at: Option<Timestamp>,
    /// Since when an approved quote awaits a visit.
    pub approved_at: Option<Timestamp>,
    bids: RedBlackTreeMapSync<BidId, Bid>,
    requests: Tally<Timestamp>,
    receipts: Tally<Timestamp>,
    clarifications: Tally<Timestamp>,
    revalidations: Tally<Timestamp>,
}

/// Each time is set while its answer is outstanding.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Bid {
    requested_at: Option<Timestamp>,
    received_at: Option<Timestamp>,
    clarification_requested_at: Option<Timestamp>,
    revalidation_requested_at: Option<Timestamp>,
}

impl Quoting {
    pub fn oldest_request(&self) -> Option<Timestamp> {
        self.requests.least()
    }

    pub fn oldest_receipt(&self) -> Option<Timestamp> {
        self.receipts.least()
    }

    pub fn oldest_clarification(&self) -> Option<Timestamp> {
        self.clarifications.least()
    }

    pub fn oldest_revalidation(&self) -> Option<Timestamp> {
        self.revalidations.least()
    }

    pub(super) fn need_bid(&mut self, at: Timestamp) {
        if self.oldest_request().is_none() {
            self.needed_at.get_or_insert(at);
        }
    }

    pub(super) fn move_bid(&mut self, at: Timestamp, id: &BidId, status: BidStatus) {
        let old = self.bid(id);
        let since = |earlier: Option<Timestamp>| earlier.or(Some(at));
        let in_hand = Bid { requested_at: None, ..old };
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
            BidStatus::Approved => {
                self.approve(at);
                Bid::default()
            }
            BidStatus::SentToCustomer => Bid::default(),
            BidStatus::Declined | BidStatus::Cancelled => return self.put(id, Bid::default()),
        };
        self.needed_at = None;
        self.put(id, bid);
    }

    pub(super) fn approve(&mut self, at: Timestamp) {
        self.needed_at = None;
        self.approved_at.get_or_insert(at);
    }

    pub(super) fn clarify(&mut self, id: &BidId) {
        self.put(id, Bid { clarification_requested_at: None, ..self.bid(id) });
    }

    pub(super) fn modify(&mut self, id: &BidId) {
        self.put(id, Bid { clarification_requested_at: None, revalidation_requested_at: None, ..self.bid(id) });
    }

    fn bid(&self, id: &BidId) -> Bid {
        self.bids.get(id).copied().unwrap_or_default()
    }

    fn put(&mut self, id: &BidId, new: Bid) {
        let old = self.bid(id);
        self.requests.replace(old.requested_at, new.requested_at);
        self.receipts.replace(old.received_at, new.received_at);
        self.clarifications.replace(old.clarification_requested_at, new.clarification_requested_at);
        self.revalidations.replace(old.revalidation_requested_at, new.revalidation_requested_at);
        if new == Bid::default() {
            self.bids.remove_mut(id);
        } else {
            self.bids.insert_mut(id.clone(), new);
        }
    }
}
