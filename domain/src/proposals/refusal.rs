use super::CallId;
use crate::{ArticleId, Id, kernel::refusals};

refusals!(ProposalRefusal {
    #[error("there is no such proposal, or it is not yours")]
    ProposalNotFound,
    #[error("there is no call {0}")]
    CallNotFound(CallId),
    #[error("{0} is in the range that Docket keeps for its own proposals and calls")]
    KeyReserved(i32),
    #[error("this belongs to the UserOffice that Docket follows; change it there")]
    OnlyFollowed,
    #[error("this is for user officers")]
    NotAUserOfficer,
    #[error("the proposal is submitted, and its status {0} allows no editing")]
    ProposalLocked(Id),
    #[error("the proposal has not been submitted as it is now")]
    ProposalNotSubmitted,
    #[error("call {0} is not open")]
    CallClosed(CallId),
    #[error("the proposal can be neither accepted nor scheduled, because its article {0} is not authorized")]
    ApprovalOutstanding(ArticleId),
});
