use async_graphql::{Context, Enum, ID, InputObject, Json, Object, SimpleObject};
use docket_domain::{Scope::Read, WorkItemId, kernel::Subject};
use docket_projections::{
    fields::Values,
    work_items::{self, WorkItemView},
};
use jiff::Timestamp;

use super::{
    access::Needs,
    errors::Answered,
    fields,
    loaders::{AsOf, load, past, related},
    paging::{Paged, Paging, page, page_cost},
    scalars::{self, Decimal, shown_id, shown_text},
};

related!(WorkItemWithId(WorkItemId) -> WorkItemView = |session, ids| {
    work_items::with_ids(&ids).all_if_modest(session).await?.map(|(item, size)| (item.id.clone(), item, size))
});

#[derive(Default)]
pub(super) struct WorkItemQueries;

#[Object]
impl WorkItemQueries {
    /// A work item, by its authorization number. With `asOf`, here and elsewhere, as it was recorded by then.
    #[graphql(guard = "Needs([Read])")]
    async fn work_item(&self, context: &Context<'_>, id: ID, as_of: AsOf) -> Answered<Option<WorkItem>> {
        WorkItem::find(context, Some(scalars::id(&id)?), as_of.map(scalars::time).transpose()?).await
    }

    /// Work items, in the order in which Docket first heard of them.
    #[graphql(guard = "Needs([Read])", complexity = "page_cost(first.or(last), child_complexity)")]
    async fn work_items(
        &self,
        context: &Context<'_>,
        filter: Option<WorkItemFilter>,
        #[graphql(default)] newest_first: bool,
        first: Option<i32>,
        after: Option<String>,
        last: Option<i32>,
        before: Option<String>,
    ) -> Answered<Paged<WorkItem>> {
        let items = work_items::with_fields(fields::filter(context, filter.unwrap_or_default().fields).await?);
        page(
            context,
            if newest_first { items.reversed() } else { items },
            Paging { first, after, last, before },
            WorkItem::from,
        )
        .await
    }
}

#[derive(Default, InputObject)]
struct WorkItemFilter {
    /// Own fields with the values that it must have, as in {region: "West"}. A list must include the given ones.
    fields: Option<Json<Values>>,
}

/// A job for a service provider, as its facts have left it.
#[derive(SimpleObject)]
#[graphql(complex)]
pub(super) struct WorkItem {
    #[graphql(skip)]
    pub key: WorkItemId,
    #[graphql(skip)]
    pub as_of: AsOf,
    #[graphql(skip)]
    pub own_values: Option<Values>,
    /// The authorization number.
    id: ID,
    /// Null while only facts that overtook the creation are known.
    created_at: Option<Timestamp>,
    /// NORMAL unless given.
    priority: Priority,
    /// SERVICE unless given.
    workflow: Workflow,
    /// The latest status; null until there has been one.
    status: Option<WorkItemStatus>,
    /// Created, and neither completed nor cancelled.
    open: bool,
    /// Whether its clocks are stopped.
    on_hold: bool,
    /// Flagged as a complex project.
    is_complex: bool,
    /// The trade.
    category: Option<String>,
    /// As given at creation.
    description: Option<String>,
    /// The customer.
    customer_id: Option<ID>,
    /// The facility.
    facility_id: Option<ID>,
    /// The assigned provider.
    service_provider_id: Option<ID>,
    /// Who asked for the work.
    requested_by: Option<ID>,
    /// The IANA name of the zone in which its business hours count.
    time_zone: Option<String>,
    /// The latest amount.
    amount: Option<Decimal>,
    /// The spending cap, with approved extensions added.
    not_to_exceed: Option<Decimal>,
    /// The latest ETA; null once it has lapsed through a change of provider or a reopening.
    eta: Option<Timestamp>,
    /// The latest check-in.
    checked_in_at: Option<Timestamp>,
    /// AUTHORIZED while an article covers it as it is now, else the latest one's status. Without any, what another system announced.
    approval_status: Option<ArticleStatus>,
}

impl WorkItem {
    pub fn subject(&self) -> Subject {
        Subject::of(&self.key)
    }

    pub async fn find(context: &Context<'_>, id: Option<WorkItemId>, as_of: AsOf) -> Answered<Option<Self>> {
        let Some(id) = id else { return Ok(None) };
        if let Some(time) = as_of {
            let then = past(context, Subject::of(&id), time).await?;
            return Ok(WorkItemView::of(id, &then).map(|view| Self { as_of, ..view.into() }));
        }
        Ok(load(context, WorkItemWithId(id.clone())).await?.pop().map(Self::from))
    }
}

impl From<WorkItemView> for WorkItem {
    fn from(view: WorkItemView) -> Self {
        Self {
            id: ID::from(&view.id),
            key: view.id,
            as_of: None,
            own_values: view.fields,
            created_at: view.created_at,
            priority: view.priority.unwrap_or_default().into(),
            workflow: view.workflow.unwrap_or_default().into(),
            status: view.status.map(Into::into),
            open: view.open,
            on_hold: view.on_hold,
            is_complex: view.is_complex,
            category: shown_text(&view.category),
            description: shown_text(&view.description),
            customer_id: shown_id(&view.customer_id),
            facility_id: shown_id(&view.facility_id),
            service_provider_id: shown_id(&view.provider),
            requested_by: shown_id(&view.requested_by),
            time_zone: view.time_zone.map(Into::into),
            amount: view.amount.map(Decimal),
            not_to_exceed: view.not_to_exceed.map(Decimal),
            eta: view.eta,
            checked_in_at: view.checked_in_at,
            approval_status: view.approval.map(Into::into),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "docket_domain::work_items::Priority")]
pub(super) enum Priority {
    Critical,
    High,
    Normal,
    Low,
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "docket_domain::work_items::Workflow")]
enum Workflow {
    Service,
    #[graphql(name = "C2Q")]
    C2Q,
    #[graphql(name = "D2Q")]
    D2Q,
    Contracted,
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "docket_domain::work_items::Status")]
enum WorkItemStatus {
    Unassigned,
    Assigned,
    EtaProvided,
    CheckedIn,
    PartsNeeded,
    PartsOrdered,
    BidNeeded,
    CheckedOut,
    OnHold,
    Resumed,
    WorkDone,
    Completed,
    Cancelled,
    Reopened,
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "docket_domain::ArticleStatus")]
pub(super) enum ArticleStatus {
    Pending,
    Held,
    /// Sent back: it waits for `resubmitArticle`.
    Returned,
    Authorized,
    Denied,
    Expired,
    Cancelled,
}
