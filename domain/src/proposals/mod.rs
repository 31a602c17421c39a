//! Research proposals: Docket's own, and those of a UserOffice that it follows.

mod call;
mod change;
mod following;
mod inputs;
mod policies;
mod proposal;
mod workflow;

pub use call::{Call, CallDetails, CallEvent, CallId, TimeUnit};
pub use change::*;
pub use following::{CorrelationKey, ProposalRef, Report, Stray, StrayEvent};
pub use inputs::ProposalInput;
pub(crate) use inputs::{handle, visible_proposal};
pub use policies::{UserOfficeMessage, proposal_among};
pub(crate) use policies::{on_article, on_call, on_proposal, pass_approval_on};
pub use proposal::{Allocation, Proposal, ProposalCommand, ProposalPk};
pub use workflow::{Edge, Milestone, Workflow};

/// The object type of articles about proposals.
pub const PROPOSAL_OBJECT_TYPE: i32 = 2;
/// The role whose members may read and manage every proposal.
pub const OFFICER_ROLE: &str = "user-officer";
const DRAFT: &str = "DRAFT";
pub const SCHEDULING: &str = "SCHEDULING";
pub const DELETED: &str = "DELETED";
