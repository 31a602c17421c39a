//! Research proposals: Docket's own, and those of a UserOffice that it follows.

mod call;
mod change;
mod commands;
mod following;
mod messages;
mod milestone;
mod policies;
mod proposal;
mod refusal;
mod rules;
mod workflow;

pub use call::{Call, CallDetails, CallEvent, CallId, TimeUnit};
pub use change::*;
pub(crate) use commands::readable_proposal;
pub use commands::{ChangeProposal, CreateCall, CreateProposal, RescheduleCall};
pub use following::{FollowCall, FollowProposals, ProposalRef, Report};
pub use messages::{USER_OFFICE, UserOfficeMessage};
pub use milestone::Milestone;
pub(crate) use policies::{ApprovalPort, approval_ended, article_replaced};
pub use proposal::{Allocation, DELETED, Proposal, ProposalCommand, SCHEDULING};
pub use refusal::ProposalRefusal;
pub use workflow::{Edge, Workflow};

use crate::{
    kernel::{Feature, Features, Registry},
    rules::RuleReader,
};

pub(crate) struct Proposals(pub ApprovalPort);

impl Feature for Proposals {
    fn aggregates(registry: &mut impl Registry) {
        registry.aggregate::<Proposal>();
        registry.aggregate::<Call>();
        registry.aggregate::<following::UnmatchedReports>();
    }

    fn register(self, features: &mut Features) {
        features.port(self.0);
        RuleReader::add_section::<Workflow>(features);
        features.on::<Proposal>(policies::on_proposal);
        features.on::<Call>(policies::on_call);
        features.lookups(following::lookups);
    }
}
