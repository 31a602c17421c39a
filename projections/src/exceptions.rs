use std::{collections::BTreeMap, sync::Arc};

use docket_domain::{
    ExceptionType, FacilityId, PersonId, ProviderId, Text, WorkItemId,
    exceptions::{ExceptionId, TicketException},
    kernel::{Dormancy, SubjectState},
    work_items::{Priority, WorkItem},
};
use docket_store::{Listing, Parameter, Progress, Rows, StoreError, now};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ExceptionView {
    pub id: ExceptionId,
    pub priority: Priority,
    pub state: Arc<TicketException>,
    /// It was imported, and nothing live has concerned its subject since.
    pub dormant: bool,
    /// Set in the restated view.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restatement: Option<Restatement>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Restatement {
    pub rule_version: u32,
    pub position: i64,
    pub at: Timestamp,
}

impl ExceptionView {
    pub fn of(id: &ExceptionId, state: &Arc<TicketException>, subject_state: &SubjectState) -> Self {
        let priority = subject_state.only::<WorkItem>().map(|item| item.state().priority()).unwrap_or_default();
        Self { id: id.clone(), priority, state: state.clone(), dormant: subject_state.is_dormant(), restatement: None }
    }
}

#[derive(Serialize)]
pub(crate) struct Row<'a> {
    id: &'a ExceptionId,
    position: i64,
    work_item_id: Option<WorkItemId>,
    r#type: &'a ExceptionType,
    open: bool,
    due_at: Timestamp,
    solved_at: Option<Timestamp>,
    stands: bool,
    priority: i16,
    facility_id: Option<&'a FacilityId>,
    service_provider_id: Option<&'a ProviderId>,
    provider_when_due: Option<&'a ProviderId>,
    claimed_by: Option<&'a PersonId>,
    snoozed_until: Option<Timestamp>,
    words: String,
    pub document: ExceptionView,
}

pub(crate) const CHANGING: [&str; 12] = [
    "open",
    "solved_at",
    "stands",
    "due_at",
    "priority",
    "facility_id",
    "service_provider_id",
    "provider_when_due",
    "claimed_by",
    "snoozed_until",
    "words",
    "document",
];

impl<'a> Row<'a> {
    pub fn of(
        id: &'a ExceptionId,
        state: &'a Arc<TicketException>,
        subject_state: &'a SubjectState,
        position: i64,
    ) -> Self {
        let item = subject_state.only::<WorkItem>().map(|item| item.state());
        let details = item.map(|item| &item.details);
        let work_item_id = id.subject.id::<WorkItemId>();
        let priority = details.and_then(|details| details.priority).unwrap_or_default();
        let raised = &state.raised;
        let described = details.and_then(|details| details.description.as_deref());
        let words = [work_item_id.as_deref(), state.ticket.id().map(|id| &**id), described].into_iter().flatten();
        let words = words
            .chain([&*raised.kind, &raised.subject, &raised.comment])
            .chain(state.notes.iter().map(|note| &*note.text));
        Self {
            id,
            position,
            work_item_id: work_item_id.clone(),
            r#type: &raised.kind,
            open: state.is_open(),
            due_at: raised.due_at,
            solved_at: state.solution.as_ref().map(|solution| solution.at),
            stands: state.stands(),
            priority: priority as i16,
            facility_id: details.and_then(|details| details.facility_id.as_ref()),
            service_provider_id: details.and_then(|details| details.service_provider_id.as_ref()),
            provider_when_due: item.and_then(|item| item.provider_at(raised.began_at)),
            claimed_by: state.claimed_by.as_ref(),
            snoozed_until: state.snoozed_until,
            words: words.collect::<Vec<_>>().join("\n").to_lowercase(),
            document: ExceptionView::of(id, state, subject_state),
        }
    }
}

pub(crate) fn rows(progress: &Progress<'_>) -> Result<Vec<Rows>, StoreError> {
    let mut rows = BTreeMap::new();
    // An exception is filed under its work item's present priority, facility and provider.
    let items = progress.changed_by::<WorkItem>(|dated| dated.fact.changes_listing());
    let activated = progress.changed::<Dormancy>().into_iter().map(|one| (one.subject_state, one.position));
    for (subject_state, position) in items.into_iter().map(|item| (item.subject_state, item.position)).chain(activated)
    {
        rows.extend(subject_state.all::<TicketException>().map(|(id, state)| (id, (state, subject_state, position))));
    }
    let changed = progress.changed::<TicketException>().into_iter();
    rows.extend(
        changed.map(|exception| (exception.key, (exception.state, exception.subject_state, exception.position))),
    );
    let rows =
        rows.into_iter().map(|(id, (state, subject_state, position))| Row::of(id, state, subject_state, position));
    Ok(vec![Rows::of("exceptions", &CHANGING, rows.collect())?])
}

#[derive(Debug, Default, PartialEq)]
pub struct ExceptionFilter {
    pub restated: bool,
    pub work_item_id: Option<WorkItemId>,
    pub kind: Option<Text>,
    pub open: Option<bool>,
    pub priority: Option<Priority>,
    pub facility_id: Option<FacilityId>,
    pub service_provider_id: Option<ProviderId>,
    pub claimed_by: Option<PersonId>,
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
    const DUE: &str = "(extract(epoch FROM due_at - timestamptz 'epoch') * 1000000)::bigint";
    let everything =
        || Listing::new(if filter.restated { "restated_exceptions" } else { "exceptions" }, "document", "position");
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

/// Those that had been raised by then, in their present state. `open` is about the state then. `None` if
/// the filter or the order depends on anything else that changes.
pub fn raised_by(
    as_of: Timestamp,
    mut filter: ExceptionFilter,
    order: ExceptionOrder,
) -> Option<Listing<ExceptionView>> {
    let (work_item_id, kind, open) = (filter.work_item_id.take(), filter.kind.take(), filter.open.take());
    if filter != ExceptionFilter::default() || !matches!(order, ExceptionOrder::Oldest | ExceptionOrder::Newest) {
        return None;
    }
    macro_rules! last_move {
        ($test:literal) => {
            concat!(
                "(SELECT event_type FROM events WHERE aggregate_type = 'TicketException' AND aggregate_id = exceptions.id
                    AND event_type IN ('ExceptionRaised', 'ExceptionSolved', 'ExceptionReopened') AND recorded_at <= $?
                  ORDER BY sequence DESC LIMIT 1)",
                $test
            )
        };
    }
    let listing = list(ExceptionFilter { work_item_id, kind, ..filter }, order)
        .filter("position < (SELECT first_recorded($? + interval '1 microsecond'))", Some(as_of));
    Some(match open {
        None => listing,
        Some(true) => listing.filter(last_move!("<> 'ExceptionSolved'"), Some(as_of)),
        Some(false) => listing.filter(last_move!("= 'ExceptionSolved'"), Some(as_of)),
    })
}

pub fn with_id(id: &ExceptionId) -> Listing<ExceptionView> {
    everything().filter("id = $?", Some(Text::from(id.to_string())))
}

pub fn of_work_items(ids: &[WorkItemId]) -> Listing<ExceptionView> {
    everything().filter("work_item_id = ANY($?)", Some(Parameter::texts(ids)))
}

/// An exception that will be raised unless something happens first.
#[derive(Clone, Debug, Deserialize)]
pub struct Risk {
    pub work_item_id: WorkItemId,
    pub kind: Text,
    pub due_at: Timestamp,
}

/// Soonest first.
pub fn at_risk(until: Timestamp, kind: Option<Text>) -> Listing<Risk> {
    let risks = "deadlines, json_to_recordset(entries) AS entry (kind text, name text, \"dueAt\" timestamptz)";
    let document = "json_build_object('work_item_id', substr(subject, length('workitem:') + 1), 'kind', entry.name, 'due_at', entry.\"dueAt\")";
    Listing::new(risks, document, "hashtextextended(subject || entry.name, 0)")
        .sorted_by("(extract(epoch FROM entry.\"dueAt\") * 1000000)::bigint", false)
        .never_before("due_at")
        .filter(
            "lane = 'Exceptions' AND entry.kind = 'Exception' AND due_at <= $? AND entry.\"dueAt\" <= $?",
            Some(until),
        )
        .filter("entry.name = $?", kind)
}
