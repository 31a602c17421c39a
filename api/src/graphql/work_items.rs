use async_graphql::{ComplexObject, Context, Enum, ID, Object, SimpleObject};
use docket_domain::{
    FEATURES,
    Scope::Read,
    WorkItemId, approvals,
    approvals::STEP_TIMEOUT,
    exceptions::{BREACH, TicketException},
    kernel::Subject,
};
use docket_projections::work_items::{self, WorkItemView};
use docket_store::{deadlines::StoredDeadline, history};
use jiff::Timestamp;

use super::{
    access::{Access, Needs},
    approvals::{Article, ArticleStatus},
    errors::Answered,
    exceptions::Exception,
    loaders::{ArticlesOf, AsOf, DeadlinesOf, ExceptionsOf, WorkItemWithId, load, past},
    paging::{Paged, list_cost, page, page_cost},
    scalars::{self, Decimal, shown_id, shown_text},
};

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
    #[graphql(guard = "Needs([Read])", complexity = "page_cost(first, child_complexity)")]
    async fn work_items(
        &self,
        context: &Context<'_>,
        #[graphql(default)] newest_first: bool,
        first: Option<i32>,
        after: Option<String>,
    ) -> Answered<Paged<WorkItem>> {
        page(
            context,
            if newest_first { work_items::list().reversed() } else { work_items::list() },
            (first, after),
            WorkItem::from,
        )
        .await
    }
}

/// A job for a service provider, as its facts have left it.
#[derive(SimpleObject)]
#[graphql(complex)]
pub(super) struct WorkItem {
    #[graphql(skip)]
    key: WorkItemId,
    #[graphql(skip)]
    as_of: AsOf,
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

#[ComplexObject]
impl WorkItem {
    /// Open and solved, oldest first.
    #[graphql(complexity = "list_cost(child_complexity)")]
    async fn exceptions(&self, context: &Context<'_>) -> Answered<Vec<Exception>> {
        if let Some(as_of) = self.as_of {
            let then = past(context, self.subject(), as_of).await?;
            return Ok(then.all::<TicketException>().filter_map(|(id, _)| Exception::past(id, &then, as_of)).collect());
        }
        Ok(load(context, ExceptionsOf(self.key.clone())).await?.into_iter().map(Exception::from).collect())
    }

    /// Its approvals, oldest first.
    #[graphql(complexity = "list_cost(child_complexity)")]
    async fn articles(&self, context: &Context<'_>) -> Answered<Vec<Article>> {
        if let Some(as_of) = self.as_of {
            let then = past(context, self.subject(), as_of).await?;
            return Ok(then
                .all::<approvals::Article>()
                .filter_map(|(id, _)| Article::past(*id, &then, as_of))
                .collect());
        }
        Ok(load(context, ArticlesOf(self.key.clone())).await?.into_iter().map(Article::from).collect())
    }

    /// The exceptions and step timeouts that are coming, soonest first.
    #[graphql(complexity = "list_cost(child_complexity)")]
    async fn deadlines(&self, context: &Context<'_>) -> Answered<Vec<Deadline>> {
        let shown = |deadline: StoredDeadline| {
            let kinds = [(BREACH.name, DeadlineKind::Exception), (STEP_TIMEOUT.name, DeadlineKind::StepTimeout)];
            let (_, kind) = kinds.into_iter().find(|(name, _)| *name == deadline.kind)?;
            Some(Deadline { kind, name: deadline.name.to_string(), due_at: deadline.due_at })
        };
        let mut deadlines = match self.as_of {
            None => load(context, DeadlinesOf(self.subject())).await?,
            Some(as_of) => {
                let (rules, then) = (
                    history::compiled_rules(context.pool(), self.as_of).await?,
                    past(context, self.subject(), as_of).await?,
                );
                FEATURES
                    .deadlines_of(&self.subject(), (*then).clone(), &rules.into())?
                    .into_iter()
                    .map(Into::into)
                    .collect()
            }
        };
        deadlines.sort_by_key(|deadline| deadline.due_at);
        Ok(deadlines.into_iter().filter_map(shown).collect())
    }
}

impl WorkItem {
    fn subject(&self) -> Subject {
        Subject::of(&self.key)
    }

    pub async fn find(context: &Context<'_>, id: Option<WorkItemId>, as_of: AsOf) -> Answered<Option<Self>> {
        let Some(id) = id else { return Ok(None) };
        if let Some(time) = as_of {
            let then = past(context, Subject::of(&id), time).await?;
            return Ok(WorkItemView::of(&id, &then).map(|view| Self { as_of, ..view.into() }));
        }
        Ok(load(context, WorkItemWithId(id.clone())).await?.pop().map(Self::from))
    }
}

impl From<WorkItemView> for WorkItem {
    fn from(view: WorkItemView) -> Self {
        let details = view.details;
        Self {
            id: ID::from(&view.id),
            key: view.id,
            as_of: None,
            created_at: view.created_at,
            priority: details.priority.unwrap_or_default().into(),
            workflow: details.workflow.unwrap_or_default().into(),
            status: view.status.map(Into::into),
            open: view.open,
            on_hold: view.on_hold,
            is_complex: view.is_complex,
            category: shown_text(&details.category),
            description: shown_text(&details.description),
            customer_id: shown_id(&details.customer_id),
            facility_id: shown_id(&details.facility_id),
            service_provider_id: shown_id(&details.service_provider_id),
            requested_by: shown_id(&details.requested_by),
            time_zone: details.time_zone.map(Into::into),
            amount: details.amount.map(Decimal),
            not_to_exceed: details.not_to_exceed.map(Decimal),
            eta: view.eta,
            checked_in_at: view.checked_in_at,
            approval_status: view.approval.map(Into::into),
        }
    }
}

/// Something that will happen unless it is answered first.
#[derive(SimpleObject)]
struct Deadline {
    /// What will happen.
    kind: DeadlineKind,
    /// The exception's type, or the step as "articleId/stepId".
    #[graphql(name = "type")]
    name: String,
    /// When.
    due_at: Timestamp,
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
enum DeadlineKind {
    Exception,
    StepTimeout,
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
