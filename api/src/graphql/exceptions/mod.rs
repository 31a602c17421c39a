mod bulk;
mod filter;
mod mutations;
mod queries;
mod types;
mod views;

use async_graphql::MergedObject;
pub(super) use types::Exception;

#[derive(Default, MergedObject)]
pub(super) struct ExceptionQueries(queries::ListQueries, views::ViewQueries);

#[derive(Default, MergedObject)]
pub(super) struct ExceptionMutations(mutations::SingleMutations, bulk::BulkMutations, views::ViewMutations);
