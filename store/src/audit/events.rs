use docket_domain::{
    FEATURES, PersonId,
    Scope::{self, Audit},
    Text, WorkItemId,
    kernel::{Event, Subject},
};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{
    Listing, StoreError, cause::Actor, deadlines::StoredDeadline, event_counts::EventSelection, log::Metadata,
};

const EVENTS: &str = "(SELECT *, encode(hash, 'hex') AS hash_hex FROM events) AS event";

#[derive(Clone, Debug, Deserialize)]
pub struct LoggedEvent {
    pub position: i64,
    pub aggregate_type: String,
    pub aggregate_id: String,
    pub sequence: i64,
    pub event_type: String,
    pub event_version: String,
    pub subject: String,
    pub occurred_at: Timestamp,
    pub recorded_at: Timestamp,
    pub payload: Box<RawValue>,
    pub metadata: Metadata,
    pub hash_hex: String,
}

impl LoggedEvent {
    pub fn decode(&self) -> Result<Event, StoreError> {
        FEATURES
            .catalog
            .decode(&self.aggregate_type, &self.aggregate_id, &self.event_version, self.payload.get())
            .map_err(|cause| StoreError::Event { position: self.position, cause })
    }
}

#[derive(Debug, Default)]
pub struct EventFilter {
    pub position: Option<i64>,
    pub subject: Option<Text>,
    pub work_item_id: Option<WorkItemId>,
    pub aggregate_type: Option<Text>,
    pub aggregate_id: Option<Text>,
    pub event_type: Option<Text>,
    pub actor: Option<Text>,
    pub occurred_from: Option<Timestamp>,
    pub occurred_before: Option<Timestamp>,
    pub recorded_from: Option<Timestamp>,
    pub recorded_before: Option<Timestamp>,
}

fn name_of(item: WorkItemId) -> Text {
    Subject::of(&item).to_string().into()
}

pub fn events(filter: EventFilter) -> Listing<LoggedEvent> {
    events_for(&[Audit], filter)
}

/// For a read model that lets its own readers follow its changes.
pub fn events_for(scopes: &'static [Scope], filter: EventFilter) -> Listing<LoggedEvent> {
    let selection = EventSelection {
        aggregate_type: filter.aggregate_type.clone(),
        event_type: filter.event_type.clone(),
        actor: filter.actor.clone(),
        only_first: false,
        occurred_from: filter.occurred_from,
        occurred_before: filter.occurred_before,
        recorded_from: filter.recorded_from,
        recorded_before: filter.recorded_before,
    };
    let is_about_one = filter.position.is_some()
        || filter.subject.is_some()
        || filter.work_item_id.is_some()
        || filter.aggregate_id.is_some();
    let names_person_in_any_case = |subject: &Text| {
        subject.parse().ok().and_then(|subject: Subject| subject.id::<PersonId>()).is_some_and(|id| id.ignores_case())
    };
    let (person, subject) = match filter.subject {
        Some(subject) if names_person_in_any_case(&subject) => (Some(subject), None),
        other => (None, other),
    };
    // This changes no result, but lets the partial index serve.
    let no_bus = filter.actor.as_deref().is_some_and(|actor| !Actor::is_bus(actor));
    let listing = Listing::new(scopes, EVENTS, "to_json(event)", "position")
        .filter(r#"metadata::text NOT LIKE '%"actor":"bus:%'"#, no_bus.then_some(true))
        .filter("position = $?", filter.position)
        .filter("subject = $?", subject)
        .filter("aggregate_type = 'Person' AND lower(subject) = lower($?)", person)
        .filter("subject = $?", filter.work_item_id.map(name_of))
        .filter("aggregate_type = $?", filter.aggregate_type)
        .filter("aggregate_id = $?", filter.aggregate_id)
        .filter("event_type = $?", filter.event_type)
        .filter("lower(metadata ->> 'actor') = lower($?)", filter.actor.clone())
        .filter("metadata ->> 'actor' = $?", filter.actor.filter(|_| !selection.actor_ignores_case()))
        // Nothing is recorded before it occurs.
        .filter("occurred_at >= $? AND position >= (SELECT first_recorded($?))", filter.occurred_from)
        .filter("occurred_at < $?", filter.occurred_before)
        .filter("position >= (SELECT first_recorded($?))", filter.recorded_from)
        .filter("position < (SELECT first_recorded($?))", filter.recorded_before);
    if is_about_one { listing } else { listing.counted_like(selection) }
}

impl Listing<LoggedEvent> {
    pub fn between(self, after: i64, until: i64) -> Self {
        self.filter("position > $?", Some(after)).filter("position <= $?", Some(until))
    }
}

/// Something that has happened, or will unless it is answered first.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TimelineEntry {
    Event(Box<LoggedEvent>),
    Deadline(StoredDeadline),
}

/// All about a work item, in the order in which it occurred.
pub fn timeline(item: WorkItemId) -> Listing<TimelineEntry> {
    let entries = "(SELECT subject, occurred_at AS at, position AS key, json_build_object('event', event) AS document
                    FROM (SELECT *, encode(hash, 'hex') AS hash_hex FROM events) AS event
                    UNION ALL
                    SELECT subject, due_at, abs(hashtextextended(kind || ' ' || name, 0) / 2), json_build_object('deadline', deadlines)
                    FROM deadlines) AS entry";
    Listing::new(&[Audit], entries, "document", "key")
        .sorted_by_time("at", false)
        .filter("subject = $?", Some(name_of(item)))
}
