use async_graphql::{Context, ID, InputObject, Json, Object, SimpleObject};
use docket_store::log::{self, LoggedEvent};
use jiff::Timestamp;

use super::{
    access::Needs,
    errors::Answered,
    paging::{Paged, page, page_cost},
    scalars::{optional_id, optional_text},
};
use crate::auth::Scope::Audit;

#[derive(Default)]
pub(super) struct HistoryQueries;

#[Object]
impl HistoryQueries {
    /// The log, in commit order.
    #[graphql(guard = "Needs([Audit])", complexity = "page_cost(first, child_complexity)")]
    async fn events(
        &self,
        context: &Context<'_>,
        filter: Option<EventFilter>,
        first: Option<i32>,
        after: Option<String>,
    ) -> Answered<Paged<Event>> {
        let EventFilter { aggregate_type, aggregate_id, work_item_id } = filter.unwrap_or_default();
        let filter = log::EventFilter {
            aggregate_type: optional_text(aggregate_type),
            aggregate_id: optional_text(aggregate_id.map(Into::into)),
            work_item_id: optional_id(work_item_id)?,
        };
        page(context, log::events(filter), (first, after), Event::from).await
    }
}

#[derive(Default, InputObject)]
struct EventFilter {
    /// Such as WorkItem, TicketException, Article, Step or Role.
    aggregate_type: Option<String>,
    /// The aggregate's id; a step's is "articleId/stepId".
    aggregate_id: Option<ID>,
    /// The events of this work item and of its exceptions, articles and steps.
    work_item_id: Option<ID>,
}

/// An entry of the log.
#[derive(SimpleObject)]
struct Event {
    /// Its place in the log, from 1 and without gaps.
    position: i64,
    /// Such as WorkItemCreated or StepDecided.
    #[graphql(name = "type")]
    kind: String,
    /// The version of the payload's shape.
    version: String,
    /// The kind of aggregate that it belongs to.
    aggregate_type: String,
    /// The aggregate that it belongs to.
    aggregate_id: ID,
    /// Its place in its aggregate, from 1.
    sequence: i64,
    /// What it is filed under, such as "workitem:67890".
    subject: String,
    /// As stored.
    payload: Json<serde_json::Value>,
    /// When it happened.
    occurred_at: Timestamp,
    /// When Docket recorded it.
    recorded_at: Timestamp,
    /// A person's id, "bus:QUEUE", "cli:USER" or "docket".
    actor: String,
    /// The input that led to it: "message:ID", "request:ID", "delivery:ID", "deadline" or "rules:VERSION".
    cause: String,
    /// The position of the event whose policy made this one.
    follows: Option<i64>,
    /// The version of the rule book in force.
    rule_version: Option<i64>,
    /// Its link in the hash chain, in hex.
    hash: String,
}

impl From<LoggedEvent> for Event {
    fn from(event: LoggedEvent) -> Self {
        Self {
            position: event.position,
            kind: event.event_type,
            version: event.event_version,
            aggregate_type: event.aggregate_type,
            aggregate_id: event.aggregate_id.into(),
            sequence: event.sequence,
            subject: event.subject,
            payload: Json(event.payload),
            occurred_at: event.occurred_at,
            recorded_at: event.recorded_at,
            actor: event.metadata.actor,
            cause: event.metadata.cause,
            follows: event.metadata.follows.and_then(|position| position.parse().ok()),
            rule_version: event.metadata.rule_version.parse().ok(),
            hash: event.hash_hex,
        }
    }
}
