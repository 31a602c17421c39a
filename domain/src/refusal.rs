use crate::{
    Id, Text, ValueError,
    approvals::{ArticleId, ArticleStatus, StepStatus},
    exceptions::ExceptionId,
    rules::RuleError,
};

/// Why Docket will not do what it was asked. The variant's name is the code that clients see.
#[derive(Clone, Debug, PartialEq, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Refusal {
    #[error("{0}")]
    InvalidInput(Text),
    #[error("{0}")]
    InvalidRules(#[from] RuleError),
    #[error("the rules are at version {current}, not {expected}: someone published in between")]
    RulesChanged { expected: u32, current: u32 },
    #[error("this would set off more than {0} events at once")]
    CascadeTooLong(usize),

    #[error("there is no work item {0}")]
    WorkItemNotFound(Id),
    #[error("work item {0} is cancelled")]
    WorkItemCancelled(Id),
    #[error("no rule has check = \"{0}\"")]
    UnknownCheck(Id),
    #[error("there is no such exception")]
    ExceptionNotFound,
    #[error("the exception is already solved")]
    ExceptionSolved,
    #[error("exception {0} of the same type is open")]
    AnotherExceptionOpen(ExceptionId),
    #[error("the exception is claimed by {0}")]
    ClaimedByAnother(Id),
    #[error("no exception has ticket {0}")]
    TicketNotFound(Id),

    #[error("there is no article {0}")]
    ArticleNotFound(ArticleId),
    #[error("article id {0} is in the range that Docket keeps for its own articles")]
    ArticleIdReserved(ArticleId),
    #[error("Docket has given out every 32-bit article id")]
    ArticleIdsExhausted,
    #[error("article {0} already awaits approval for the same reference and object type")]
    DuplicateArticle(ArticleId),
    #[error("the idempotency key was used for article {0}, which has other content")]
    IdempotencyKeyReused(ArticleId),
    #[error("the article is already finished: {0}")]
    ArticleFinished(ArticleStatus),
    #[error("only the article's submitter or an administrator can cancel it")]
    NotTheSubmitter,
    #[error("the article has no step {0}")]
    StepNotFound(i32),
    #[error("the step is not awaiting a decision: it is {0}")]
    StepNotPending(StepStatus),
    #[error("{by} has already decided the step: {status}")]
    StepAlreadyDecided { by: Id, status: StepStatus },
    #[error("the step timed out before this decision: {0}")]
    StepTimedOut(StepStatus),
    #[error("{0} submitted or requested the article, and so cannot decide it")]
    OwnArticle(Id),
    #[error("{0} has already had a say in an earlier step of the article")]
    DecidedEarlierStep(Id),
    #[error("{0} is not an assignee of the step")]
    NotAnAssignee(Id),
    #[error("there is no such delegation")]
    DelegationNotFound,
}

impl Refusal {
    pub fn invalid(why: impl Into<Text>) -> Self {
        Self::InvalidInput(why.into())
    }

    pub fn code(&self) -> &'static str {
        self.into()
    }
}

impl From<ValueError> for Refusal {
    fn from(error: ValueError) -> Self {
        Self::invalid(error.to_string())
    }
}
