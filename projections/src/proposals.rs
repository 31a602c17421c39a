use std::sync::Arc;

use docket_domain::{
    Id, PersonId, ProposalPk, Text,
    proposals::{Allocation, Call, CallDetails, CallId, DELETED, Proposal},
};
use docket_store::{Listing, Progress, Rows, StoreError};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProposalView {
    pub pk: ProposalPk,
    pub state: Arc<Proposal>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CallView {
    pub id: CallId,
    pub details: CallDetails,
}

#[derive(Serialize)]
struct CallRow {
    id: CallId,
    position: i64,
    document: CallView,
}

#[derive(Serialize)]
struct Row<'a> {
    id: ProposalPk,
    position: i64,
    call_id: Option<CallId>,
    status: Id,
    people: Vec<&'a PersonId>,
    allocations: Vec<Allocation>,
    document: ProposalView,
}

pub(crate) fn rows(progress: &Progress<'_>) -> Result<Vec<Rows>, StoreError> {
    let calls = progress.changed::<Call>().into_iter().filter_map(|call| {
        let document = CallView { id: *call.key, details: call.state.details.clone()? };
        Some(CallRow { id: *call.key, position: call.position, document })
    });
    let calls = Rows::of("calls", &["document"], calls.collect())?;
    let proposals = progress.changed::<Proposal>().into_iter().map(|proposal| Row {
        id: *proposal.key,
        position: proposal.position,
        call_id: *proposal.state.call_id,
        status: proposal.state.status(),
        people: proposal.state.people().collect(),
        allocations: proposal.state.allocations(),
        document: ProposalView { pk: *proposal.key, state: proposal.state.clone() },
    });
    Ok(vec![
        calls,
        Rows::of("proposals", &["call_id", "status", "people", "allocations", "document"], proposals.collect())?,
    ])
}

#[derive(Debug, Default)]
pub struct ProposalFilter {
    pub call_id: Option<CallId>,
    /// Deleted ones are listed only if this asks for them.
    pub status: Option<Text>,
}

/// `person` limits it to that person's own.
fn visible_to(person: Option<PersonId>) -> Listing<ProposalView> {
    Listing::new("proposals", "document", "position").filter("people @> ARRAY[$?]", person)
}

pub fn list(filter: ProposalFilter, person: Option<PersonId>) -> Listing<ProposalView> {
    visible_to(person)
        .filter("call_id = $?", filter.call_id.map(|id| i64::from(id.0)))
        .filter("status <> $?", filter.status.is_none().then(|| Text::from(DELETED)))
        .filter("upper(status) = upper($?)", filter.status)
}

pub fn with_pk(pk: ProposalPk, person: Option<PersonId>) -> Listing<ProposalView> {
    visible_to(person).filter("id = $?", Some(i64::from(pk.0)))
}

pub fn calls(id: Option<CallId>) -> Listing<CallView> {
    Listing::new("calls", "document", "position").filter("id = $?", id.map(|id| i64::from(id.0)))
}

#[derive(Debug, Deserialize)]
pub struct AllocationView {
    pub call_id: Option<CallId>,
    pub instrument_id: Option<i32>,
    pub proposals: i64,
    pub allocated_seconds: i64,
    pub booked_seconds: i64,
    pub overbooked_seconds: i64,
    pub overbooked_proposals: Vec<ProposalPk>,
}

pub fn allocations(call: Option<CallId>, instrument: Option<i32>, overbooked: Option<bool>) -> Listing<AllocationView> {
    Listing::new("allocations", "to_json(allocations)", "coalesce(instrument_id::bigint, 2147483648)")
        .sorted_by("coalesce(call_id::bigint, 2147483648)", false)
        .filter("call_id = $?", call.map(|id| i64::from(id.0)))
        .filter("instrument_id = $?", instrument.map(i64::from))
        .filter("(overbooked_seconds > 0) = $?", overbooked)
}
