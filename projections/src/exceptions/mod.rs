//! Exceptions, and those that are coming.

mod rows;
mod search;
pub mod teams;

use docket_domain::{
    CustomerId, FacilityId, PersonId, ProviderId, RoleId,
    Scope::Read,
    Text, WorkItemId,
    exceptions::{BREACH, ExceptionId},
    kernel::Subject,
    work_items::{FieldType, Priority},
};
use docket_store::{
    Listing, Parameter,
    audit::{self, EventFilter, LoggedEvent},
    now,
};
use jiff::Timestamp;
pub(crate) use rows::Row;
pub use rows::{ExceptionView, Restatement, TicketState};
pub use search::Search;
use serde::Deserialize;

use crate::{
    ReadModel,
    fields::{FieldFilter, HAS_FIELDS},
};

pub(crate) const READ_MODEL: ReadModel = ReadModel {
    name: "exceptions",
    version: 7,
    tables: &["exceptions", "exception_trigrams", "exception_status_changes"],
    definition: include_str!("../sql/exceptions.sql"),
    indexes: "CREATE INDEX {exception_trigrams}_all ON {exception_trigrams} USING gin (trigrams) WITH (gin_pending_list_limit = 256);",
    project: Some(rows::rows),
};

#[derive(Debug, Default, PartialEq)]
pub struct ExceptionFilter {
    pub restated: bool,
    pub work_item_id: Option<WorkItemId>,
    pub kind: Option<Text>,
    pub open: Option<bool>,
    pub priority: Option<Priority>,
    pub facility_id: Option<FacilityId>,
    pub service_provider_id: Option<ProviderId>,
    pub customer_id: Option<CustomerId>,
    pub contract: Option<Text>,
    pub team: Option<RoleId>,
    /// Only those of these teams, or of none.
    pub teams: teams::Memberships,
    pub escalated: Option<bool>,
    pub raised_before: Option<Timestamp>,
    pub claimed_by: Option<PersonId>,
    pub claimed: Option<bool>,
    pub snoozed: Option<bool>,
    pub due_from: Option<Timestamp>,
    pub due_before: Option<Timestamp>,
    pub search: Search,
    pub fields: FieldFilter,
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
    Customer,
    Contract,
    Team,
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
            Self::Customer => "customer_id",
            Self::Contract => "contract",
            Self::Team => "team",
        }
    }
}

/// In place of a [column](ExceptionGrouping::column): the own field that `$?` names. A list counts under each of its
/// values, and a time under its day in UTC.
pub fn field_grouping(kind: FieldType) -> &'static str {
    match kind {
        FieldType::List => {
            "jsonb_path_query(coalesce((SELECT nullif(fields -> $?, '[]') FROM work_items WHERE id = work_item_id), 'null'), '$[*]') #>> '{}'"
        }
        FieldType::Time => "(SELECT left(fields ->> $?, 10) FROM work_items WHERE id = work_item_id)",
        _ => "(SELECT fields ->> $? FROM work_items WHERE id = work_item_id)",
    }
}

fn everything() -> Listing<ExceptionView> {
    Listing::new(&[Read], "exceptions", "document", "position")
}

/// All that were neither retracted nor withdrawn.
pub fn standing() -> Listing<ExceptionView> {
    everything().filter("stands = $?", Some(true))
}

pub fn list(filter: ExceptionFilter, order: ExceptionOrder) -> Listing<ExceptionView> {
    let everything = || {
        Listing::new(
            &[Read],
            if filter.restated { "restated_exceptions" } else { "exceptions" },
            "document",
            "position",
        )
    };
    let sorted = match order {
        ExceptionOrder::Oldest => everything(),
        ExceptionOrder::Newest => everything().reversed(),
        ExceptionOrder::DueFirst => everything().sorted_by_time("due_at", false),
        ExceptionOrder::DueLast => everything().sorted_by_time("due_at", true),
        ExceptionOrder::Priority => everything().sorted_by("priority::bigint", false),
    };
    filter
        .search
        .narrow(sorted, !filter.restated)
        .filter("work_item_id = $?", filter.work_item_id)
        .filter("type = $?", filter.kind)
        .filter("open = $?", filter.open)
        .filter("priority = $?", filter.priority.map(|priority| priority as i64))
        .filter("facility_id = $?", filter.facility_id)
        .filter("service_provider_id = $?", filter.service_provider_id)
        .filter("customer_id = $?", filter.customer_id.map(Text::from))
        .filter("contract = $?", filter.contract)
        .filter("team = $?", filter.team)
        .filter("team IS NULL OR roles && $?", filter.teams.keys())
        .filter("escalated = $?", filter.escalated)
        .filter("position < (SELECT first_recorded($?))", filter.raised_before)
        .filter("claimed_by = $?", filter.claimed_by)
        .filter("(claimed_by IS NOT NULL) = $?", filter.claimed)
        .filter("snoozed_until > $?", filter.snoozed.filter(|snoozed| *snoozed).map(|_| now()))
        .filter(
            "snoozed_until IS NULL OR snoozed_until <= $?",
            filter.snoozed.filter(|snoozed| !snoozed).map(|_| now()),
        )
        .filter(HAS_FIELDS, filter.fields.json())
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
    let listing = list(ExceptionFilter { work_item_id, kind, ..filter }, order)
        .filter("position < (SELECT first_recorded($? + interval '1 microsecond'))", Some(as_of));
    Some(match open {
        None => listing,
        Some(true) => listing.filter(concat!("NOT ", include_str!("../sql/was_solved.sql")), Some(as_of)),
        Some(false) => listing.filter(include_str!("../sql/was_solved.sql"), Some(as_of)),
    })
}

pub fn ids(filter: ExceptionFilter) -> Listing<ExceptionId> {
    list(filter, ExceptionOrder::Oldest).showing("to_json(id)")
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
    /// A work item's.
    pub subject: Subject,
    #[serde(rename = "name")]
    pub kind: Text,
    pub due_at: Timestamp,
}

/// Soonest first.
pub fn at_risk(until: Timestamp, kind: Option<Text>) -> Listing<Risk> {
    Listing::new(&[Read], "deadlines", "to_json(deadlines)", "hashtextextended(subject || ' ' || name, 0)")
        .sorted_by_time("due_at", false)
        .filter("kind = $?", Some(Parameter::text(BREACH.name)))
        .filter("due_at <= $?", Some(until))
        .filter("name = $?", kind)
}

/// Of all exceptions, or of one work item's.
pub fn changes(work_item_id: Option<WorkItemId>) -> Listing<LoggedEvent> {
    let aggregate_type = Some("TicketException".into());
    audit::events_for(&[Read], EventFilter { work_item_id, aggregate_type, ..EventFilter::default() })
}
