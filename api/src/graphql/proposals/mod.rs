mod mutations;
mod types;

use async_graphql::{Context, InputObject, Object};
use docket_domain::{
    ProposalPk,
    Scope::{Read, Submit},
    kernel::Subject,
    proposals::CallId,
};
use docket_projections::proposals;
use jiff::Timestamp;
pub(super) use mutations::ProposalMutations;
use types::{Allocation, Call, Proposal};

use super::{
    access::{Access, Needs},
    errors::Answered,
    loaders::past,
    paging::{Paged, Paging, page, page_cost},
    scalars::{self, optional_text, time},
};

#[derive(Default)]
pub(super) struct ProposalQueries;

#[Object]
impl ProposalQueries {
    /// A proposal, for its own people and for user officers. To others it is null.
    #[graphql(guard = "Needs([Read, Submit])")]
    async fn proposal(&self, context: &Context<'_>, pk: i32, as_of: Option<Timestamp>) -> Answered<Option<Proposal>> {
        let pk = ProposalPk(pk);
        match (context.find(proposals::with_pk(pk)).await?, as_of) {
            (Some(_), Some(as_of)) => {
                let then = past(context, Subject::of(&pk), time(as_of)?).await?;
                Ok(then
                    .only::<docket_domain::proposals::Proposal>()
                    .map(|state| Proposal(proposals::ProposalView::of(pk, state), Some(as_of))))
            }
            (present, _) => Ok(present.map(Proposal::from)),
        }
    }

    /// The caller's proposals, or for a user officer all, oldest first.
    #[graphql(guard = "Needs([Read, Submit])", complexity = "page_cost(first.or(last), child_complexity)")]
    async fn proposals(
        &self,
        context: &Context<'_>,
        filter: Option<ProposalFilter>,
        first: Option<i32>,
        after: Option<String>,
        last: Option<i32>,
        before: Option<String>,
    ) -> Answered<Paged<Proposal>> {
        let ProposalFilter { call_id, status, search } = filter.unwrap_or_default();
        let filter = proposals::ProposalFilter {
            call_id: call_id.map(CallId),
            status: optional_text(status),
            search: scalars::search(search)?,
        };
        page(context, proposals::list(filter), Paging { first, after, last, before }, Proposal::from).await
    }

    /// Calls for proposals, oldest first.
    #[graphql(guard = "Needs([Read, Submit])", complexity = "page_cost(first.or(last), child_complexity)")]
    async fn calls(
        &self,
        context: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        last: Option<i32>,
        before: Option<String>,
    ) -> Answered<Paged<Call>> {
        page(context, proposals::calls(None), Paging { first, after, last, before }, Call::from).await
    }

    /// Whether the caller is a user officer, and so may see every proposal.
    #[graphql(guard = "Needs([Read, Submit])")]
    async fn is_user_officer(&self, context: &Context<'_>) -> Answered<bool> {
        Ok(proposals::is_user_officer(context.session()).await?)
    }

    /// Time allocated and booked, for each call and instrument. For user officers.
    #[graphql(guard = "Needs([Read])", complexity = "page_cost(first.or(last), child_complexity)")]
    async fn allocations(
        &self,
        context: &Context<'_>,
        filter: Option<AllocationFilter>,
        first: Option<i32>,
        after: Option<String>,
        last: Option<i32>,
        before: Option<String>,
    ) -> Answered<Paged<Allocation>> {
        let AllocationFilter { call_id, instrument_id, overbooked } = filter.unwrap_or_default();
        page(
            context,
            proposals::allocations(context.session(), call_id.map(CallId), instrument_id, overbooked).await?,
            Paging { first, after, last, before },
            Allocation::from,
        )
        .await
    }
}

#[derive(Default, InputObject)]
struct ProposalFilter {
    /// Of this call.
    call_id: Option<i32>,
    /// In this status. Deleted proposals are listed only for DELETED.
    status: Option<String>,
    /// Words that must all occur, in any letter case, in its number, title, abstract, status, people or instruments.
    search: Option<String>,
}

#[derive(Default, InputObject)]
struct AllocationFilter {
    /// Of this call.
    call_id: Option<i32>,
    /// On this instrument.
    instrument_id: Option<i32>,
    /// With a proposal that has more booked than allocated, or with none.
    overbooked: Option<bool>,
}
