use std::{collections::BTreeMap, sync::Arc};

use docket_domain::{
    Id, Text,
    engine::Dossier,
    exceptions::{ExceptionId, TicketException},
    work_items::{Details, Priority, WorkItem},
};
use docket_store::{Listing, Progress, Projection, StoreError, now};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sqlx::PgConnection;

use crate::upsert::upsert;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ExceptionView {
    pub id: ExceptionId,
    pub priority: Priority,
    pub state: Arc<TicketException>,
}

#[derive(Serialize)]
struct Row<'a> {
    id: &'a ExceptionId,
    position: i64,
    work_item_id: Option<&'a Id>,
    r#type: &'a Id,
    open: bool,
    due_at: Timestamp,
    priority: i16,
    facility_id: Option<&'a Id>,
    service_provider_id: Option<&'a Id>,
    claimed_by: Option<&'a Id>,
    snoozed_until: Option<Timestamp>,
    words: String,
    document: ExceptionView,
}

const CHANGING: [&str; 9] = [
    "open",
    "due_at",
    "priority",
    "facility_id",
    "service_provider_id",
    "claimed_by",
    "snoozed_until",
    "words",
    "document",
];

impl<'a> Row<'a> {
    fn of(id: &'a ExceptionId, state: &'a Arc<TicketException>, dossier: &'a Dossier, position: i64) -> Self {
        let details = dossier.only::<WorkItem>().map(|item| &item.state().details);
        let detail = |read: fn(&Details) -> &Option<Id>| details.and_then(|details| read(details).as_ref());
        let priority = details.and_then(|details| details.priority).unwrap_or_default();
        let raised = &state.raised;
        let described = details.and_then(|details| details.description.as_deref());
        let words = [id.subject.work_item_id().map(|id| &**id), state.ticket.id().map(|id| &**id), described]
            .into_iter()
            .flatten();
        let words = words
            .chain([&*raised.kind, &raised.subject, &raised.comment])
            .chain(state.notes.iter().map(|note| &*note.text));
        Self {
            id,
            position,
            work_item_id: id.subject.work_item_id(),
            r#type: &raised.kind,
            open: state.is_open(),
            due_at: raised.due_at,
            priority: priority as i16,
            facility_id: detail(|details| &details.facility_id),
            service_provider_id: detail(|details| &details.service_provider_id),
            claimed_by: state.claimed_by.as_ref(),
            snoozed_until: state.snoozed_until,
            words: words.collect::<Vec<_>>().join("\n").to_lowercase(),
            document: ExceptionView { id: id.clone(), priority, state: state.clone() },
        }
    }
}

pub(crate) struct Exceptions;

#[async_trait::async_trait]
impl Projection for Exceptions {
    async fn apply(&self, connection: &mut PgConnection, progress: &Progress<'_>) -> Result<(), StoreError> {
        let mut rows = BTreeMap::new();
        // An exception is filed under its work item's present priority, facility and provider.
        for item in progress.changed::<WorkItem>() {
            rows.extend(
                item.dossier.all::<TicketException>().map(|(id, state)| (id, (state, item.dossier, item.position))),
            );
        }
        let changed = progress.changed::<TicketException>().into_iter();
        rows.extend(changed.map(|exception| (exception.key, (exception.state, exception.dossier, exception.position))));
        let rows = rows.into_iter().map(|(id, (state, dossier, position))| Row::of(id, state, dossier, position));
        upsert(connection, "exceptions", &CHANGING, rows.collect()).await
    }
}

#[derive(Debug, Default)]
pub struct ExceptionFilter {
    pub work_item_id: Option<Id>,
    pub kind: Option<Text>,
    pub open: Option<bool>,
    pub priority: Option<Priority>,
    pub facility_id: Option<Id>,
    pub service_provider_id: Option<Id>,
    pub claimed_by: Option<Id>,
    pub claimed: Option<bool>,
    pub snoozed: Option<bool>,
    pub due_from: Option<Timestamp>,
    pub due_before: Option<Timestamp>,
    /// Every word of it must occur.
    pub search: Option<Text>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ExceptionOrder {
    #[default]
    Oldest,
    Newest,
    DueFirst,
    DueLast,
    Priority,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExceptionGrouping {
    Type,
    Status,
    Priority,
    Facility,
    ServiceProvider,
    ClaimedBy,
}

impl ExceptionGrouping {
    pub fn column(self) -> &'static str {
        match self {
            Self::Type => "type",
            Self::Status => "CASE WHEN open THEN 'OPEN' ELSE 'SOLVED' END",
            Self::Priority => "(ARRAY['CRITICAL', 'HIGH', 'NORMAL', 'LOW'])[priority + 1]",
            Self::Facility => "facility_id",
            Self::ServiceProvider => "service_provider_id",
            Self::ClaimedBy => "claimed_by",
        }
    }
}

fn everything() -> Listing<ExceptionView> {
    Listing::new("exceptions", "document", "position")
}

pub fn list(filter: ExceptionFilter, order: ExceptionOrder) -> Listing<ExceptionView> {
    const DUE: &str = "(extract(epoch FROM due_at) * 1000000)::bigint";
    let sorted = match order {
        ExceptionOrder::Oldest => everything(),
        ExceptionOrder::Newest => everything().reversed(),
        ExceptionOrder::DueFirst => everything().sorted_by(DUE, false),
        ExceptionOrder::DueLast => everything().sorted_by(DUE, true),
        ExceptionOrder::Priority => everything().sorted_by("priority::bigint", false),
    };
    let search = filter.search.unwrap_or_default().to_lowercase();
    let words = search.split_whitespace().map(Text::from);
    words
        .fold(sorted, |listing, word| listing.filter("strpos(words, $?) > 0", Some(word)))
        .filter("work_item_id = $?", filter.work_item_id)
        .filter("type = $?", filter.kind)
        .filter("open = $?", filter.open)
        .filter("priority = $?", filter.priority.map(|priority| priority as i64))
        .filter("facility_id = $?", filter.facility_id)
        .filter("service_provider_id = $?", filter.service_provider_id)
        .filter("claimed_by = $?", filter.claimed_by)
        .filter("(claimed_by IS NOT NULL) = $?", filter.claimed)
        .filter("snoozed_until > $?", filter.snoozed.filter(|snoozed| *snoozed).map(|_| now()))
        .filter(
            "snoozed_until IS NULL OR snoozed_until <= $?",
            filter.snoozed.filter(|snoozed| !snoozed).map(|_| now()),
        )
        .filter("due_at >= $?", filter.due_from)
        .filter("due_at < $?", filter.due_before)
}

pub fn with_id(id: &ExceptionId) -> Listing<ExceptionView> {
    everything().filter("id = $?", Some(Text::from(id.to_string())))
}

pub fn of_work_items(ids: &[Id]) -> Listing<ExceptionView> {
    everything().filter("work_item_id = ANY($?)", Some(ids))
}
