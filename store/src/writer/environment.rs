//! The clock and the senders that a writer is given. Whatever they are, it decides and commits in the same way, and
//! recorded times never go back.

use docket_domain::kernel::{AnyCommand, AnyEffect};
use jiff::Timestamp;

use super::Entry;

#[derive(Clone, Copy)]
pub struct Environment {
    /// The time at which an entry is decided, given the database's time when its batch began.
    pub clock: fn(&Entry, Timestamp) -> Timestamp,
    /// Sends an effect at once, and gives its results. With `None`, the effect goes to the outbox.
    pub senders: fn(&AnyEffect) -> Option<Vec<AnyCommand>>,
}

impl Environment {
    /// One time for a whole commit, so that no view of the past shows half of it; and the outbox.
    pub const LIVE: Self = Self { clock: |_, began_at| began_at, senders: |_| None };
}
