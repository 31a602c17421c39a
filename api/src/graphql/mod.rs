//! The GraphQL schema. Doc comments on its types and fields are the descriptions that clients see.

mod access;
mod analysis;
mod approvals;
mod errors;
mod exceptions;
mod history;
mod jobs;
mod loaders;
mod operations;
mod paging;
mod proposals;
mod rules;
mod scalars;
mod work_items;

use std::sync::Arc;

use async_graphql::{
    EmptySubscription, MergedObject, Request, Response, Schema, SchemaBuilder, dataloader::DataLoader,
};

use crate::{Services, auth::Caller};

/// Introspection needs 15.
const MAX_DEPTH: usize = 20;
/// Each field costs 1, times the size of the pages and lists that it is in.
const MAX_COST: usize = 250_000;
const MAX_DIRECTIVES: usize = 10;

#[derive(Default, MergedObject)]
pub(crate) struct Query(
    work_items::WorkItemQueries,
    exceptions::ExceptionQueries,
    approvals::ArticleQueries,
    approvals::DirectoryQueries,
    proposals::ProposalQueries,
    jobs::JobQueries,
    rules::RuleQueries,
    history::HistoryQueries,
    analysis::AnalysisQueries,
    operations::OperationQueries,
);

#[derive(Default, MergedObject)]
pub(crate) struct Mutation(
    exceptions::ExceptionMutations,
    approvals::ArticleMutations,
    approvals::DirectoryMutations,
    proposals::ProposalMutations,
    jobs::JobMutations,
    rules::RuleMutations,
    analysis::AnalysisMutations,
    operations::OperationMutations,
);

pub(crate) type DocketSchema = Schema<Query, Mutation, EmptySubscription>;

fn builder() -> SchemaBuilder<Query, Mutation, EmptySubscription> {
    Schema::build(Query::default(), Mutation::default(), EmptySubscription)
        .limit_depth(MAX_DEPTH)
        .limit_complexity(MAX_COST)
        .limit_directives(MAX_DIRECTIVES)
}

pub(crate) fn schema(services: &Arc<Services>) -> DocketSchema {
    // It batches and keeps nothing, so one serves all requests.
    let loader = DataLoader::new(loaders::Related(services.store.pool().clone()), tokio::spawn);
    builder().data(services.clone()).data(loader).finish()
}

pub fn schema_text() -> String {
    builder().finish().sdl()
}

pub(crate) async fn execute(schema: &DocketSchema, request: Request, caller: Caller) -> Response {
    let mut response = schema.execute(request.data(caller)).await;
    // What async-graphql refuses by itself has no code.
    for error in response.errors.iter_mut().filter(|error| error.extensions.is_none()) {
        let (code, limit) = match error.message.as_str() {
            "Query is nested too deep." => ("QUERY_TOO_DEEP", Some(MAX_DEPTH)),
            "Query is too complex." => ("QUERY_TOO_COSTLY", Some(MAX_COST)),
            _ => ("BAD_REQUEST", None),
        };
        error.message.extend(limit.map(|limit| format!(" The limit is {limit}.")));
        error.extensions.get_or_insert_default().set("code", code);
    }
    response
}
