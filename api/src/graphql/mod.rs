//! The GraphQL schema. Doc comments on its types and fields are the descriptions that clients see.
#![allow(clippy::too_many_arguments, reason = "a resolver has one for each argument of its field")]

mod access;
mod budget;
mod bulk_result;
mod document;
mod errors;
mod execution;
mod loaders;
mod paging;
mod scalars;
mod subscriptions;
mod work_item_links;

use async_graphql::MergedObject;
pub(crate) use budget::{HEAVY_SENDING, Permit, Timeout};
pub(crate) use document::MAX_REQUEST_BYTES;
pub(crate) use errors::refusal;
pub(crate) use execution::Api;
pub use execution::schema_text;

/// Declares each module, and joins its queries, and its mutations if it has any, to the schema.
macro_rules! root_fields {
    ($(mod $module:ident: $queries:ident $(+ $mutations:ident)?;)*) => {
        $(mod $module;)*

        #[derive(Default, MergedObject)]
        struct Query($($module::$queries),*);

        #[derive(Default, MergedObject)]
        struct Mutation($($($module::$mutations,)?)*);
    };
}

root_fields! {
    mod work_items: WorkItemQueries;
    mod exceptions: ExceptionQueries + ExceptionMutations;
    mod approvals: ArticleQueries + ArticleMutations;
    mod directory: DirectoryQueries + DirectoryMutations;
    mod people_import: PeopleImportQueries + PeopleImportMutations;
    mod proposals: ProposalQueries + ProposalMutations;
    mod jobs: JobQueries + JobMutations;
    mod rules: RuleQueries + RuleMutations;
    mod fields: FieldQueries;
    mod inspection: InspectionQueries;
    mod history: HistoryQueries;
    mod analysis: AnalysisQueries + AnalysisMutations;
    mod trends: TrendQueries;
    mod dead_letters: DeadLetterQueries + DeadLetterMutations;
    mod deliveries: DeliveryQueries + DeliveryMutations;
    mod operations: OperationQueries + OperationMutations;
}
