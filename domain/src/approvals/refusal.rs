use super::StepStatus;
use crate::{ArticleId, Money, PersonId, RoleId, Text, kernel::refusals};

refusals!(ApprovalRefusal {
    #[error("there is no article {0}")]
    ArticleNotFound(ArticleId),
    #[error("article id {0} is in the range that Docket keeps for its own articles")]
    ArticleIdReserved(ArticleId),
    /// With its id, if the caller may read it.
    #[error("{} already awaits approval for the same reference and object type", named(.id))]
    DuplicateArticle { id: Option<ArticleId> },
    #[error("the idempotency key was used for article {0}, which has other content")]
    IdempotencyKeyReused(ArticleId),
    #[error("the article is already finished: {0}")]
    ArticleFinished(Text),
    #[error("the article is held: {0}")]
    ArticleHeld(Text),
    #[error("only an administrator can cancel it, or whoever submitted it by hand unless it is about a proposal")]
    NotTheSubmitter,
    #[error("the article has no step {0}")]
    StepNotFound(i32),
    #[error("the step is not awaiting a decision: it is {0}")]
    StepNotPending(StepStatus),
    #[error("{by} has already decided the step: {status}")]
    StepAlreadyDecided { by: PersonId, status: StepStatus },
    #[error("the step timed out before this decision: {0}")]
    StepTimedOut(StepStatus),
    #[error("the step timed out, and has gone to the role {0}")]
    StepEscalated(RoleId),
    #[error("{0} submitted or requested the article, and so cannot decide it")]
    OwnArticle(PersonId),
    #[error("{0} has already had a say in an earlier step of the article")]
    DecidedEarlierStep(PersonId),
    #[error("{0} is not an assignee of the step")]
    NotAnAssignee(PersonId),
    #[error("{0} has already voted, or a delegate has for them")]
    AlreadyVoted(PersonId),
    #[error("the article's amount is above the spending limit of {0}, or is not known")]
    OverLimit(PersonId),
    #[error("the amount is now {}, and not the {shown} that was shown", .now.map_or("unknown".into(), |now| now.to_string()))]
    AmountChanged { shown: Money, now: Option<Money> },
    #[error("the article was sent back, and waits for its submitter's answer")]
    ArticleReturned,
    #[error("the article waits for no answer")]
    ArticleNotReturned,
    #[error("the article has no submitter or requester to send it back to")]
    NoSubmitter,
    #[error("only its submitter, its requester or an administrator can resubmit an article")]
    #[strum(serialize = "NOT_THE_SUBMITTER")]
    NotTheirsToResubmit,
});

fn named(id: &Option<ArticleId>) -> String {
    id.map_or("an article".into(), |id| format!("article {id}"))
}
