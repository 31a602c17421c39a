use std::collections::BTreeSet;

use docket_domain::{
    ArticleId, Id, ProposalPk, Refusal, Scope, Text,
    directory::Reader,
    proposals::{
        Allocation, Call, CallDetails, CallId, DELETED, Instrument, ManagementDecision, Participant, Proposal,
        ProposalRefusal, Reply, Slot,
    },
};
use docket_store::{Listing, Progress, Rows, Session, StoreError};
use serde::{Deserialize, Serialize};

use crate::{
    ReadModel,
    directory::{IS_READER, asker_is_among, names},
    words::folded,
};

pub(crate) const READ_MODEL: ReadModel = ReadModel {
    name: "proposals",
    version: 4,
    tables: &["calls", "proposals"],
    definition: include_str!("sql/proposals.sql"),
    indexes: "",
    project: Some(rows),
};

const SCOPES: &[Scope] = &[Scope::Read, Scope::Submit];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProposalView {
    pub pk: ProposalPk,
    pub short_code: Option<Id>,
    pub call_id: Option<CallId>,
    pub title: Option<Text>,
    pub r#abstract: Option<Text>,
    pub status: Id,
    pub submitted: bool,
    pub proposer: Option<Participant>,
    pub members: Vec<Participant>,
    pub answers: Vec<Reply>,
    pub instruments: Vec<Instrument>,
    pub decision: Option<ManagementDecision>,
    pub decision_comment: Option<Text>,
    pub article_id: Option<ArticleId>,
    pub slots: Vec<Slot>,
}

impl ProposalView {
    pub fn of(pk: ProposalPk, proposal: &Proposal) -> Self {
        let (decision, comment) = (*proposal.decision).clone().unzip();
        Self {
            pk,
            short_code: (*proposal.short_code).clone(),
            call_id: *proposal.call_id,
            title: (*proposal.title).clone(),
            r#abstract: (*proposal.r#abstract).clone(),
            status: proposal.status(),
            submitted: *proposal.submitted,
            proposer: (*proposal.proposer).clone(),
            members: proposal.members.to_vec(),
            answers: proposal.answers.values().filter_map(|reply| (**reply).clone()).collect(),
            instruments: proposal.instruments.to_vec(),
            decision,
            decision_comment: comment.flatten(),
            article_id: proposal.approval.map(|(id, _)| id),
            slots: proposal.slots().cloned().collect(),
        }
    }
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
struct Row {
    id: ProposalPk,
    position: i64,
    call_id: Option<CallId>,
    status: Id,
    readers: BTreeSet<String>,
    words: String,
    allocations: Vec<Allocation>,
    document: ProposalView,
}

fn words(pk: ProposalPk, proposal: &Proposal) -> String {
    let (number, status) = (pk.to_string(), proposal.status());
    let people = proposal.proposer.iter().chain(proposal.members.iter());
    let words = [&*number, &*status]
        .into_iter()
        .chain(proposal.short_code.as_deref())
        .chain(proposal.title.as_deref())
        .chain(proposal.r#abstract.as_deref())
        .chain(people.flat_map(|person| [&*person.first_name, &*person.last_name]))
        .chain(proposal.instruments.iter().filter_map(|on| on.short_code.as_deref()));
    folded(&Vec::from_iter(words).join(" "))
}

fn rows(progress: &Progress<'_>) -> Result<Vec<Rows>, StoreError> {
    let calls = progress.changed::<Call>().into_iter().filter_map(|call| {
        let document = CallView { id: *call.key, details: call.state.details.clone()? };
        Some(CallRow { id: *call.key, position: call.position, document })
    });
    let calls = Rows::of("calls", calls.collect())?;
    let proposals = progress.changed::<Proposal>().into_iter().map(|proposal| Row {
        id: *proposal.key,
        position: proposal.position,
        call_id: *proposal.state.call_id,
        status: proposal.state.status(),
        readers: names(proposal.state.readers()),
        words: words(*proposal.key, proposal.state),
        allocations: proposal.state.allocations(),
        document: ProposalView::of(*proposal.key, proposal.state),
    });
    Ok(vec![calls, Rows::of("proposals", proposals.collect())?])
}

#[derive(Debug, Default)]
pub struct ProposalFilter {
    pub call_id: Option<CallId>,
    /// Deleted ones are listed only if this asks for them.
    pub status: Option<Text>,
    /// Every word of it must occur.
    pub search: Text,
}

fn all() -> Listing<ProposalView> {
    Listing::new(SCOPES, "proposals", "document", "position").only_for_readers(IS_READER)
}

pub fn list(filter: ProposalFilter) -> Listing<ProposalView> {
    folded(&filter.search)
        .split_whitespace()
        .fold(all(), |listing, word| listing.filter("strpos(words, $?) > 0", Some(Text::from(word))))
        .filter("call_id = $?", filter.call_id.map(|id| i64::from(id.0)))
        .filter("status <> $?", filter.status.is_none().then(|| Text::from(DELETED)))
        .filter("upper(status) = upper($?)", filter.status)
}

pub fn with_pk(pk: ProposalPk) -> Listing<ProposalView> {
    all().filter("id = $?", Some(i64::from(pk.0)))
}

pub fn calls(id: Option<CallId>) -> Listing<CallView> {
    Listing::new(SCOPES, "calls", "document", "position").filter("id = $?", id.map(|id| i64::from(id.0)))
}

#[derive(Debug, Deserialize)]
pub struct AllocationView {
    pub call_id: Option<CallId>,
    pub call_code: Option<Text>,
    pub instrument_id: Option<i32>,
    pub instrument_code: Option<Text>,
    pub proposals: i64,
    pub allocated_seconds: i64,
    pub booked_seconds: i64,
    pub overbooked_seconds: i64,
    pub overbooked_proposals: Vec<ProposalPk>,
}

const ALLOCATION: &str = r#"to_jsonb(allocations) || jsonb_build_object(
    'call_code', (SELECT document -> 'details' -> 'shortCode' FROM calls WHERE id = call_id),
    'instrument_code', (SELECT one."shortCode" FROM proposals, json_to_recordset(document -> 'instruments') AS one (id integer, "shortCode" text)
                        WHERE proposals.call_id = allocations.call_id AND one.id = instrument_id AND one."shortCode" IS NOT NULL LIMIT 1))"#;

pub async fn is_user_officer(session: &Session) -> Result<bool, StoreError> {
    asker_is_among(session, &Reader::user_officers()).await
}

/// Only for user officers, because it sums up everyone's proposals.
pub async fn allocations(
    session: &Session,
    call: Option<CallId>,
    instrument: Option<i32>,
    overbooked: Option<bool>,
) -> Result<Listing<AllocationView>, StoreError> {
    if !is_user_officer(session).await? {
        return Err(Refusal::from(ProposalRefusal::NotAUserOfficer).into());
    }
    Ok(Listing::new(&[Scope::Read], "allocations", ALLOCATION, "coalesce(instrument_id::bigint, 2147483648)")
        .sorted_by("coalesce(call_id::bigint, 2147483648)", false)
        .filter("call_id = $?", call.map(|id| i64::from(id.0)))
        .filter("instrument_id = $?", instrument.map(i64::from))
        .filter("(overbooked_seconds > 0) = $?", overbooked))
}
