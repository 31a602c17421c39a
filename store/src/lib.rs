//! The unit of work. A message's inbox mark, events, read-model rows, deadlines and outgoing
//! messages commit in one transaction, or not at all.

pub mod audit;
mod bounded;
mod cause;
pub mod causes;
pub mod chain;
mod clock;
mod database;
pub mod dead_letters;
pub mod deadlines;
mod error;
pub mod health;
pub mod history;
mod hosts;
pub mod housekeeping;
mod inbox;
pub mod indexes;
mod leases;
mod listing;
pub mod log;
pub mod lookups;
mod metrics;
pub mod outbox;
pub mod polls;
mod projection;
mod readiness;
pub mod status;
mod tasks;
pub mod unrouted;
pub mod upgrade;
mod watermarks;
pub mod worker;
mod writer;

pub use cause::Cause;
pub use clock::now;
pub use database::Database;
pub use error::{Rejection, StoreError};
pub use inbox::{Inbound, Original};
pub use leases::{LOCK_KEY, Lease, Leases};
pub use listing::{Cursor, Listing, Page, Parameter};
pub use metrics::Metrics;
pub use projection::{Changed, Progress, Projection, Rows};
pub use readiness::Readiness;
pub use watermarks::LaneQueues;
pub use writer::{CommandEntry, Entry, Environment, REQUEST_LOG, Store};
