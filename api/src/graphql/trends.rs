//! How many things happened on each of the last days.

use async_graphql::{Context, Enum, Object};
use docket_domain::Scope::{Approve, Audit, Read};
use docket_projections::{approvals, exceptions};
use docket_store::dead_letters;

use super::{
    access::{Access, Needs},
    errors::Answered,
};

const DAYS: u8 = 14;

#[derive(Default)]
pub(super) struct TrendQueries;

#[Object]
impl TrendQueries {
    /// How many exceptions fell due, or were solved, in each of the last 14 periods of 24 hours, oldest first.
    #[graphql(guard = "Needs([Read])", complexity = 5000)]
    async fn exception_trend(&self, context: &Context<'_>, of: ExceptionTime) -> Answered<Vec<i64>> {
        let time = match of {
            ExceptionTime::Due => "due_at",
            ExceptionTime::Solved => "solved_at",
        };
        Ok(exceptions::standing().count_per_day(context.session(), time, DAYS).await?)
    }

    /// The same for the submission of the articles that the caller may read.
    #[graphql(guard = "Needs([Read, Approve])", complexity = 5000)]
    async fn article_trend(&self, context: &Context<'_>) -> Answered<Vec<i64>> {
        Ok(approvals::articles(Default::default()).count_per_day(context.session(), "submitted_at", DAYS).await?)
    }

    /// The same for the arrival of dead letters.
    #[graphql(guard = "Needs([Audit])", complexity = 5000)]
    async fn dead_letter_trend(&self, context: &Context<'_>) -> Answered<Vec<i64>> {
        Ok(dead_letters::list(None, None, None).count_per_day(context.session(), "received_at", DAYS).await?)
    }
}

/// Exceptions that were retracted or withdrawn count for neither.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
enum ExceptionTime {
    Due,
    Solved,
}
