//! Compliance approvals: an Article, its Steps, and the roles and people who decide them.

mod access;
mod announcement;
mod article;
mod coverage;
mod directory;
mod finding;
mod importing;
mod inputs;
mod notifying;
mod person;
mod planning;
mod progress;
mod reference;
mod rematching;
mod requests;
mod role;
mod staffing;
mod step;
mod timeouts;
mod upgrade;

pub use access::private_to;
pub use announcement::{Announcement, ArticleHeading};
pub use article::*;
pub use coverage::approval_status;
pub use directory::Restaffing;
pub(crate) use directory::{lookups, on_person, on_role};
pub(crate) use importing::end_import;
pub(crate) use inputs::handle;
pub use inputs::{ApprovalInput, ArticleRequest};
pub use notifying::{Notification, NotificationOutcome};
pub(crate) use notifying::{on_activated, send_missed_notices};
pub use person::{Channel, Contact, Delegation, Person, PersonCommand, PersonEvent};
pub(crate) use planning::submit;
pub(crate) use progress::{finish, on_article, on_fact, on_step};
pub use reference::{Reference, work_item_among};
pub(crate) use rematching::{Request, rematch_put_off, watching};
pub use role::{Membership, Role, RoleCommand, RoleEvent};
pub use staffing::steps_of;
pub use step::*;
pub(crate) use timeouts::{deadlines, wake};
pub(crate) use upgrade::{merge_spelling, restore_outcome, upgrade};

/// The object type of articles about work items.
pub const WORK_ITEM_OBJECT_TYPE: i32 = 1;
