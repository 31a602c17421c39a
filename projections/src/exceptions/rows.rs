use std::collections::BTreeMap;

use docket_domain::{
    ArticleId, CustomerId, ExceptionType, FacilityId, PersonId, ProviderId, RoleId, Text, WorkItemId,
    exceptions::{ExceptionEvent, ExceptionId, Note, Solution, Terms, Ticket, TicketException, TicketId},
    kernel::{Dormancy, SubjectState},
    work_items::{Priority, WorkItem},
};
use docket_store::{Progress, Rows, StoreError};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::search::{TrigramRow, trigrams};
use crate::words::folded;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ExceptionView {
    pub id: ExceptionId,
    pub kind: ExceptionType,
    pub priority: Priority,
    pub article_id: Option<ArticleId>,
    pub subject: Text,
    pub comment: Text,
    pub due_at: Timestamp,
    pub raised_at: Timestamp,
    pub previous: Option<ExceptionId>,
    /// Unset while it is open.
    pub solution: Option<Solution>,
    pub contract: Option<Terms>,
    pub team: Option<RoleId>,
    pub escalated_to: Vec<RoleId>,
    pub claimed_by: Option<PersonId>,
    pub snoozed_until: Option<Timestamp>,
    pub notes: Vec<Note>,
    pub ticket_id: Option<TicketId>,
    pub ticket_state: TicketState,
    /// Set in the restated view.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restatement: Option<Restatement>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum TicketState {
    NotNeeded,
    /// It was imported, and its ticket waits until something live concerns its subject.
    Dormant,
    Pending,
    Created,
    NotConfigured,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Restatement {
    pub rule_version: u32,
    pub position: i64,
    pub at: Timestamp,
}

impl ExceptionView {
    pub fn of(id: &ExceptionId, state: &TicketException, subject_state: &SubjectState) -> Self {
        let priority = subject_state.only::<WorkItem>().map(|item| item.state().priority()).unwrap_or_default();
        let ticket_state = match state.ticket {
            Ticket::Unwanted => TicketState::NotNeeded,
            Ticket::Deferred if subject_state.is_dormant() => TicketState::Dormant,
            Ticket::Deferred | Ticket::Requested => TicketState::Pending,
            Ticket::Linked(_) => TicketState::Created,
            Ticket::NotConfigured => TicketState::NotConfigured,
        };
        let raised = &state.raised;
        Self {
            id: id.clone(),
            kind: raised.kind.clone(),
            priority,
            article_id: raised.article_id,
            subject: raised.subject.clone(),
            comment: raised.comment.clone(),
            due_at: raised.due_at,
            raised_at: raised.recorded_at,
            previous: raised.previous.clone(),
            solution: state.solution.clone(),
            contract: raised.contract.clone(),
            team: raised.team.clone(),
            escalated_to: state.escalations.iter().map(|level| level.to.clone()).collect(),
            claimed_by: state.claimed_by.clone(),
            snoozed_until: state.snoozed_until,
            notes: state.notes.clone(),
            ticket_id: state.ticket.id().cloned(),
            ticket_state,
            restatement: None,
        }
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
    customer_id: Option<&'a CustomerId>,
    contract: Option<&'a str>,
    team: Option<&'a RoleId>,
    roles: Vec<String>,
    escalated: bool,
    claimed_by: Option<&'a PersonId>,
    snoozed_until: Option<Timestamp>,
    words: String,
    pub document: ExceptionView,
}

pub(super) fn role_at(role: &RoleId, facility: Option<&FacilityId>) -> String {
    facility.map_or(role.to_string(), |facility| format!("{role}\t{facility}"))
}

impl<'a> Row<'a> {
    pub fn of(id: &'a ExceptionId, state: &'a TicketException, subject_state: &'a SubjectState, position: i64) -> Self {
        let item = subject_state.only::<WorkItem>().map(|item| item.state());
        let details = item.map(|item| &item.details);
        let work_item_id = id.subject.id::<WorkItemId>();
        let priority = details.and_then(|details| details.priority).unwrap_or_default();
        let raised = &state.raised;
        let described = details.and_then(|details| details.description.as_deref());
        let facility_id = details.and_then(|details| details.facility_id.as_ref());
        let words = [
            work_item_id.as_deref(),
            state.ticket.id().map(|id| &**id),
            described,
            facility_id.map(|id| &**id),
            state.claimed_by.as_deref(),
            raised.team.as_deref(),
            state.solution.as_ref().and_then(|solution| solution.reason.as_deref()),
        ];
        let words = words
            .into_iter()
            .flatten()
            .chain([priority.into(), &*raised.kind, &raised.subject, &raised.comment])
            .chain(state.notes.iter().map(|note| &*note.text));
        let roles = raised.team.iter().chain(state.escalations.iter().map(|level| &level.to));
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
            facility_id,
            service_provider_id: details.and_then(|details| details.service_provider_id.as_ref()),
            provider_when_due: item.and_then(|item| item.provider_at(raised.began_at)),
            customer_id: details.and_then(|details| details.customer_id.as_ref()),
            contract: raised.contract.as_ref().map(|terms| &*terms.name),
            team: raised.team.as_ref(),
            roles: roles.flat_map(|role| [role_at(role, None), role_at(role, facility_id)]).collect(),
            escalated: !state.escalations.is_empty(),
            claimed_by: state.claimed_by.as_ref(),
            snoozed_until: state.snoozed_until,
            words: folded(&words.collect::<Vec<_>>().join("\n")),
            document: ExceptionView::of(id, state, subject_state),
        }
    }
}

#[derive(Serialize)]
struct StatusChangeRow<'a> {
    id: i64,
    exception_id: &'a ExceptionId,
    solved: bool,
}

fn status_changes(progress: &Progress<'_>) -> Result<Rows, StoreError> {
    let rows = progress.events::<TicketException>().filter_map(|(id, exception_id, event)| match event {
        ExceptionEvent::Solved(_) => Some(StatusChangeRow { id, exception_id, solved: true }),
        ExceptionEvent::Reopened { .. } => Some(StatusChangeRow { id, exception_id, solved: false }),
        _ => None,
    });
    Rows::of("exception_status_changes", rows.collect())
}

pub(super) fn rows(progress: &Progress<'_>) -> Result<Vec<Rows>, StoreError> {
    let mut rows = BTreeMap::new();
    // An exception is filed under its work item's present priority, facility and provider.
    let items = progress.changed_by::<WorkItem>(|dated, item| item.is_listed_anew_by(dated));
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
    let rows = Vec::from_iter(rows);
    let indexed =
        rows.iter().map(|row| TrigramRow { id: row.id, position: row.position, trigrams: trigrams(&row.words) });
    let indexed = Rows::of("exception_trigrams", indexed.collect())?;
    Ok(vec![Rows::of("exceptions", rows)?, indexed, status_changes(progress)?])
}
