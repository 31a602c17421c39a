use crate::{ArticleStatus, values::vocabulary};

vocabulary!(
    /// Something that has happened to a proposal, and that an edge can wait for.
    #[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
    Milestone {
        ProposalSubmitted,
        ProposalInstrumentSelected,
        ProposalManagementDecisionSubmitted,
        ProposalAccepted,
        ProposalReserved,
        ProposalRejected,
        ProposalBookingTimeSlotAdded,
        ProposalBookingTimeActivated,
        ProposalBookingTimeCompleted,
        ApprovalNotNeeded,
        ApprovalAuthorized,
        ApprovalDenied,
        ApprovalExpired,
    }
);

impl Milestone {
    pub(super) const DECISIONS: [Self; 3] = [Self::ProposalAccepted, Self::ProposalReserved, Self::ProposalRejected];

    pub(super) fn of_approval(status: ArticleStatus) -> Option<Self> {
        match status {
            ArticleStatus::Authorized => Some(Self::ApprovalAuthorized),
            ArticleStatus::Denied => Some(Self::ApprovalDenied),
            ArticleStatus::Expired => Some(Self::ApprovalExpired),
            ArticleStatus::Pending | ArticleStatus::Held | ArticleStatus::Returned | ArticleStatus::Cancelled => None,
        }
    }
}
