use async_graphql::{ID, InputObject, Json, SimpleObject};
use docket_store::{
    StoreError,
    audit::{self, LoggedEvent},
};
use jiff::Timestamp;

use crate::graphql::{
    errors::Answered,
    scalars::{optional_id, optional_text, time},
};

/// An entry of the log.
#[derive(SimpleObject)]
pub(in crate::graphql) struct Event {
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
    /// What happened, in plain words, or why the event cannot be read.
    pub sentence: String,
    /// As stored.
    payload: Json<serde_json::Value>,
    /// When it happened.
    pub occurred_at: Timestamp,
    /// When Docket recorded it.
    recorded_at: Timestamp,
    /// A person's id, "bus:QUEUE", "import:archive", "cli:USER" or "docket".
    actor: String,
    /// The input that led to it: "message:ID", "request:ID", "delivery:ID", "deadline", "rules:VERSION" or "upgrade".
    cause: String,
    /// The position of the event whose policy made this one.
    follows: Option<i64>,
    /// The version of the rule book in force.
    rule_version: Option<i64>,
    /// Its link in the hash chain, in hex.
    hash: String,
}

impl TryFrom<LoggedEvent> for Event {
    type Error = StoreError;

    fn try_from(event: LoggedEvent) -> Result<Self, StoreError> {
        Ok(Self {
            // An auditor needs to see an altered event most of all.
            sentence: event
                .decode()
                .map_or_else(|error| error.to_string().replacen("the", "The", 1), |event| event.sentence()),
            position: event.position,
            kind: event.event_type,
            version: event.event_version,
            aggregate_type: event.aggregate_type,
            aggregate_id: event.aggregate_id.into(),
            sequence: event.sequence,
            subject: event.subject,
            payload: Json(serde_json::from_str(event.payload.get())?),
            occurred_at: event.occurred_at,
            recorded_at: event.recorded_at,
            actor: event.metadata.actor,
            cause: event.metadata.cause,
            follows: event.metadata.follows.and_then(|position| position.parse().ok()),
            rule_version: event.metadata.rule_version.parse().ok(),
            hash: event.hash_hex,
        })
    }
}

#[derive(Default, InputObject)]
pub(in crate::graphql) struct EventFilter {
    /// Such as "workitem:67890", "role:director" or "rules".
    subject: Option<String>,
    /// The events of this work item and of its exceptions, articles and steps.
    work_item_id: Option<ID>,
    /// Such as WorkItem, TicketException, Article, Step or Role.
    aggregate_type: Option<String>,
    /// The aggregate's id; a step's is "articleId/stepId".
    aggregate_id: Option<ID>,
    /// Such as StepDecided.
    #[graphql(name = "type")]
    kind: Option<String>,
    /// As in `Event.actor`.
    actor: Option<String>,
    /// Occurred at or after this time.
    occurred_from: Option<Timestamp>,
    /// Occurred before this time.
    occurred_before: Option<Timestamp>,
    /// Recorded at or after this time.
    recorded_from: Option<Timestamp>,
    /// Recorded before this time.
    recorded_before: Option<Timestamp>,
}

impl EventFilter {
    pub fn checked(self) -> Answered<audit::EventFilter> {
        Ok(audit::EventFilter {
            position: None,
            subject: optional_text(self.subject),
            work_item_id: optional_id(self.work_item_id)?,
            aggregate_type: optional_text(self.aggregate_type),
            aggregate_id: optional_text(self.aggregate_id.map(Into::into)),
            event_type: optional_text(self.kind),
            actor: optional_text(self.actor),
            occurred_from: self.occurred_from.map(time).transpose()?,
            occurred_before: self.occurred_before.map(time).transpose()?,
            recorded_from: self.recorded_from.map(time).transpose()?,
            recorded_before: self.recorded_before.map(time).transpose()?,
        })
    }
}
