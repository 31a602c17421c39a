use crate::{
    kernel::SubjectId,
    values::{number_ids, text_ids},
};

text_ids!(
    /// The authorization number.
    WorkItemId,
    CustomerId,
    FacilityId,
    ProviderId,
    RoleId,
    JobId,
    /// The name of an exception rule, or any other under which an exception is raised.
    ExceptionType,
);

number_ids!(ArticleId, ProposalPk);

/// With its exceptions, articles and steps.
impl SubjectId for WorkItemId {
    const KIND: &str = "workitem";
}

/// Only an article that refers to no work item.
impl SubjectId for ArticleId {
    const KIND: &str = "article";
}

impl SubjectId for ProposalPk {
    const KIND: &str = "proposal";
}

impl SubjectId for RoleId {
    const KIND: &str = "role";
}

impl SubjectId for JobId {
    const KIND: &str = "job";
}
