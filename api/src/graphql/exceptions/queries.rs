use async_graphql::{ComplexObject, Context, Enum, ID, Object, SimpleObject, connection::Edge};
use docket_domain::{Scope::Read, WorkItemId};
use docket_projections::{exceptions, exceptions::Risk, fields::named, rebuild};
use docket_store::now;
use futures::future::try_join_all;
use jiff::{SignedDuration, Timestamp};

use super::{
    filter::{ExceptionFilter, ExceptionGrouping, ExceptionOrder},
    types::Exception,
};
use crate::graphql::{
    access::{Access, Needs},
    errors::{Answered, Failure},
    paging::{Paged, Paging, page, page_cost},
    scalars::{optional_text, time},
    work_items::WorkItem,
};

#[derive(Default)]
pub(super) struct ListQueries;

#[Object]
impl ListQueries {
    /// One exception.
    #[graphql(guard = "Needs([Read])")]
    async fn exception(&self, context: &Context<'_>, id: ID, as_of: Option<Timestamp>) -> Answered<Option<Exception>> {
        let Ok(id) = id.parse() else { return Ok(None) };
        match as_of {
            Some(as_of) => Exception::as_of(context, &id, time(as_of)?).await,
            None => Exception::find(context, &id).await,
        }
    }

    /// The exceptions that match all parts of the filter. With `asOf`, only `workItemId`, `type` and `status` can be used,
    /// in the order `OLDEST` or `NEWEST`.
    #[graphql(guard = "Needs([Read])", complexity = "page_cost(first.or(last), child_complexity)")]
    async fn exceptions(
        &self,
        context: &Context<'_>,
        filter: Option<ExceptionFilter>,
        order_by: Option<ExceptionOrder>,
        #[graphql(default)] view: ExceptionView,
        as_of: Option<Timestamp>,
        first: Option<i32>,
        after: Option<String>,
        last: Option<i32>,
        before: Option<String>,
    ) -> Answered<Paged<Exception>> {
        view.check(context).await?;
        let (filter, order) = (
            filter.unwrap_or_default().checked(context, view == ExceptionView::Restated).await?,
            order_by.map(Into::into).unwrap_or_default(),
        );
        let paging = Paging { first, after, last, before };
        let Some(as_of) = as_of.map(time).transpose()? else {
            return page(context, exceptions::list(filter, order), paging, Exception::from).await;
        };
        let only = "the recorded view, the order OLDEST or NEWEST, and the filters workItemId, type and status";
        let listing = exceptions::raised_by(as_of, filter, order)
            .ok_or_else(|| Failure::invalid(&format!("asOf goes only with {only}")))?;
        let mut found = page(context, listing, paging, Exception::from).await?;
        let then =
            try_join_all(found.edges.iter().map(|edge| Exception::as_of(context, &edge.node.key, as_of))).await?;
        let turned_back = std::iter::zip(std::mem::take(&mut found.edges), then);
        found.edges = turned_back.filter_map(|(edge, then)| Some(Edge::new(edge.cursor, then?))).collect();
        Ok(found)
    }

    /// How many of the matching exceptions each group has, largest first. Give either `by`, or an own `field`.
    #[graphql(guard = "Needs([Read])", complexity = "page_cost(None, child_complexity)")]
    async fn exception_counts(
        &self,
        context: &Context<'_>,
        filter: Option<ExceptionFilter>,
        by: Option<ExceptionGrouping>,
        field: Option<String>,
        #[graphql(default)] view: ExceptionView,
    ) -> Answered<Vec<ExceptionCount>> {
        view.check(context).await?;
        let listing = exceptions::list(
            filter.unwrap_or_default().checked(context, view == ExceptionView::Restated).await?,
            Default::default(),
        );
        let grouping = match (by, field.as_deref()) {
            (Some(by), None) => (exceptions::ExceptionGrouping::from(by).column(), ""),
            (None, Some(name)) => {
                (exceptions::field_grouping(named(&*context.session().own_fields().await?, name)?.kind), name)
            }
            _ => return Err(Failure::invalid("give either by or field")),
        };
        let counts = listing.count_by(context.session(), grouping).await?;
        Ok(counts.into_iter().map(|(group, count)| ExceptionCount { group, count }).collect())
    }

    /// The caller's roles among those that the routes name.
    #[graphql(guard = "Needs([Read])", complexity = 1000)]
    async fn my_teams(&self, context: &Context<'_>) -> Answered<Vec<ID>> {
        Ok(exceptions::teams::Memberships::of_asker(context.session())
            .await?
            .roles()
            .into_iter()
            .map(ID::from)
            .collect())
    }

    /// The exceptions that will be raised soon unless something happens, soonest first.
    #[graphql(guard = "Needs([Read])", complexity = "page_cost(first.or(last), child_complexity)")]
    async fn at_risk(
        &self,
        context: &Context<'_>,
        #[graphql(default = 60)] within_minutes: u32,
        #[graphql(name = "type")] kind: Option<String>,
        first: Option<i32>,
        after: Option<String>,
        last: Option<i32>,
        before: Option<String>,
    ) -> Answered<Paged<AtRisk>> {
        let until =
            time(now().checked_add(SignedDuration::from_mins(within_minutes.into())).unwrap_or(Timestamp::MAX))?;
        page(
            context,
            exceptions::at_risk(until, optional_text(kind)),
            Paging { first, after, last, before },
            AtRisk::from,
        )
        .await
    }
}

#[derive(SimpleObject)]
struct ExceptionCount {
    /// Null for the exceptions that have no such value.
    group: Option<String>,
    /// How many.
    count: i64,
}

/// An exception that is not due yet.
#[derive(SimpleObject)]
#[graphql(complex)]
struct AtRisk {
    #[graphql(skip)]
    item: Option<WorkItemId>,
    /// The work item at risk.
    work_item_id: ID,
    /// The rule's name.
    #[graphql(name = "type")]
    kind: String,
    /// When it will be raised.
    due_at: Timestamp,
}

#[ComplexObject]
impl AtRisk {
    /// The work item at risk.
    async fn work_item(&self, context: &Context<'_>) -> Answered<Option<WorkItem>> {
        WorkItem::find(context, self.item.clone(), None).await
    }
}

impl From<Risk> for AtRisk {
    fn from(risk: Risk) -> Self {
        let item = risk.subject.id::<WorkItemId>();
        Self {
            work_item_id: item.as_ref().map(ID::from).unwrap_or_default(),
            item,
            kind: risk.kind.to_string(),
            due_at: risk.due_at,
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Enum)]
enum ExceptionView {
    /// History as it was judged.
    #[default]
    Recorded,
    /// History under the rules in force at the last rebuild of `restated`.
    Restated,
}

impl ExceptionView {
    /// An empty list would say that nothing would have been raised.
    async fn check(self, context: &Context<'_>) -> Answered<()> {
        if self == Self::Restated
            && rebuild::built()
                .all(context.session())
                .await?
                .iter()
                .any(|one| one.name == "restated" && one.position == 0)
        {
            return Err(Failure::new(
                "NOT_RESTATED",
                "history has not been restated yet; rebuild the projection restated",
            ));
        }
        Ok(())
    }
}
