//! What the events of several features mention: ids, references and outcomes. It has no behaviour of its own.

mod ids;
mod outcomes;
mod reference;

pub use ids::*;
pub use outcomes::{ArticleStatus, Channel, NotificationOutcome};
pub use reference::{Reference, work_item_among};

use crate::kernel::Destination;

/// Messages that are published for whoever listens. Docket's own workflow never waits for one.
pub const ANNOUNCEMENTS: Destination = Destination("Announcements");
