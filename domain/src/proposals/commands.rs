//! What people can ask of proposals and calls.

use std::sync::Arc;

use jiff::Timestamp;

use super::{
    Call, CallDetails, CallEvent, CallId, Change, Participant, Particulars, Proposal, ProposalCommand, ProposalRefusal,
    Workflow,
};
use crate::{
    IdOrigin, ProposalPk, Refusal, Scope,
    directory::{Person, Reader, asker_is_among},
    kernel::{Command, Decided, Subject, UnitOfWork},
    rules::Section,
};

#[derive(Clone, Debug)]
pub struct CreateCall(pub CallDetails);

impl Command for CreateCall {
    type Reply = CallId;

    const SCOPES: &[Scope] = &[Scope::Submit, Scope::Admin];

    fn handle(&self, unit: &mut UnitOfWork) -> Decided<CallId> {
        require_officer(unit)?;
        let details = self.0.clone();
        if details.closes_at <= details.opens_at {
            return Err(Refusal::invalid("a call must close after it opens").into());
        }
        if details.cycle_ends_at.is_some_and(|end| Some(end) <= details.cycle_starts_at) {
            return Err(Refusal::invalid("a cycle must end after it starts").into());
        }
        let id = unit.new_own_id()?;
        unit.execute::<Call>(&Subject::of(&id), &id, CallEvent::Created(details)).map(|_| id)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct RescheduleCall {
    pub id: CallId,
    pub closes_at: Timestamp,
}

impl Command for RescheduleCall {
    type Reply = ();

    const SCOPES: &[Scope] = &[Scope::Submit, Scope::Admin];

    fn subject(&self) -> Option<Subject> {
        Some(Subject::of(&self.id))
    }

    fn handle(&self, unit: &mut UnitOfWork) -> Decided {
        require_officer(unit)?;
        let (Self { id, closes_at }, subject) = (*self, Subject::of(&self.id));
        match (unit.state(&subject)?.only::<Call>(), id.origin()) {
            (None, _) => Err(ProposalRefusal::CallNotFound(id).into()),
            (_, IdOrigin::AnotherSystem) => Err(ProposalRefusal::OnlyFollowed.into()),
            (_, IdOrigin::Docket) => {
                unit.execute::<Call>(&subject, &id, CallEvent::Rescheduled { closes_at }).map(drop)
            }
        }
    }
}

#[derive(Clone, Debug)]
pub struct CreateProposal(pub CallId, pub Particulars);

impl Command for CreateProposal {
    type Reply = ProposalPk;

    const SCOPES: &[Scope] = &[Scope::Submit, Scope::Admin];

    fn subject(&self) -> Option<Subject> {
        Some(Subject::of(&self.0))
    }

    fn handle(&self, unit: &mut UnitOfWork) -> Decided<ProposalPk> {
        create(unit, self.0, self.1.clone())
    }
}

#[derive(Clone, Debug)]
pub struct ChangeProposal(pub ProposalPk, pub Change);

impl Command for ChangeProposal {
    type Reply = ();

    const SCOPES: &[Scope] = &[Scope::Submit, Scope::Admin];

    fn subject(&self) -> Option<Subject> {
        Some(Subject::of(&self.0))
    }

    fn handle(&self, unit: &mut UnitOfWork) -> Decided {
        request(unit, self.0, self.1.clone())
    }
}

fn is_officer(unit: &UnitOfWork) -> Decided<bool> {
    asker_is_among(unit, &Reader::user_officers())
}

fn require_officer(unit: &UnitOfWork) -> Decided {
    if is_officer(unit)? { Ok(()) } else { Err(ProposalRefusal::NotAUserOfficer.into()) }
}

/// Whoever may not read it is not told that it exists.
pub(crate) fn readable_proposal(unit: &UnitOfWork, pk: ProposalPk) -> Decided<Arc<Proposal>> {
    match unit.state(&Subject::of(&pk))?.only::<Proposal>() {
        Some(proposal) if asker_is_among(unit, &proposal.readers())? => Ok(proposal.clone()),
        _ => Err(ProposalRefusal::ProposalNotFound.into()),
    }
}

fn require_open(unit: &UnitOfWork, id: CallId) -> Decided {
    let call = unit.state(&Subject::of(&id))?.only::<Call>().ok_or(ProposalRefusal::CallNotFound(id))?;
    if call.is_open(unit.now()) { Ok(()) } else { Err(ProposalRefusal::CallClosed(id).into()) }
}

fn create(unit: &mut UnitOfWork, call: CallId, given: Particulars) -> Decided<ProposalPk> {
    let by = unit.asker();
    require_open(unit, call)?;
    let proposer = match given.proposer {
        Some(other) if other.id != by.person && !is_officer(unit)? => {
            return Err(ProposalRefusal::NotAUserOfficer.into());
        }
        Some(proposer) => proposer,
        None => {
            let contact = Person::of(unit, &by.person)?.contact.clone();
            let name = contact.name.unwrap_or_default();
            let (first, last) = name.rsplit_once(' ').unwrap_or(("", &name));
            let email = contact.email.unwrap_or_default();
            Participant { id: by.person.clone(), first_name: first.into(), last_name: last.into(), email }
        }
    };
    let pk: ProposalPk = unit.new_own_id()?;
    let short_code = Some(pk.0.into());
    let created =
        Change::Created(Particulars { short_code, call_id: Some(call), proposer: Some(proposer), ..given }.into());
    unit.execute::<Proposal>(&Subject::of(&pk), &pk, (ProposalCommand::Record(created), unit.now())).map(|_| pk)
}

fn request(unit: &mut UnitOfWork, pk: ProposalPk, mut change: Change) -> Decided {
    let (subject, workflow, officer) = (Subject::of(&pk), Workflow::of(unit), is_officer(unit)?);
    let proposal = readable_proposal(unit, pk)?;
    if pk.origin() == IdOrigin::AnotherSystem {
        return Err(ProposalRefusal::OnlyFollowed.into());
    }
    if let Change::StatusChanged { status, cleared, .. } = &mut change {
        *status = workflow.status(status)?;
        *cleared = workflow.milestones_after(status);
        if officer && workflow.announce.contains(status) {
            proposal.require_approval()?;
        }
    }
    // One that was opened for editing after its call closed was still submitted in time.
    let (submits, editable) =
        (change == Change::Submitted {} && !*proposal.submitted, workflow.editable.contains(&proposal.stage()));
    let command = ProposalCommand::Request { change, officer, editable };
    let changed = unit.execute::<Proposal>(&subject, &pk, (command, unit.now()))?;
    match *proposal.call_id {
        Some(call) if changed && submits => require_open(unit, call),
        _ => Ok(()),
    }
}
