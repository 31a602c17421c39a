//! What people can ask of proposals and calls.

use std::sync::Arc;

use jiff::Timestamp;

use super::{
    Call, CallDetails, CallEvent, CallId, Change, Participant, Particulars, Proposal, ProposalCommand, ProposalPk,
    ProposalRef, Report, following::follow,
};
use crate::{
    Asker, FIRST_OWN_ID, Refusal,
    engine::{Answer, Decided, Subject, UnitOfWork},
};

#[derive(Clone, Debug)]
pub enum ProposalInput {
    CreateCall { by: Asker, details: CallDetails },
    RescheduleCall { by: Asker, id: CallId, closes_at: Timestamp },
    Create { by: Asker, call: CallId, particulars: Box<Particulars> },
    Change { by: Asker, pk: ProposalPk, change: Change },
    FollowCall { id: CallId, details: CallDetails },
    Follow(Vec<Report>),
}

impl ProposalInput {
    pub(crate) fn subject(&self) -> Option<Subject> {
        match self {
            Self::CreateCall { .. } => None,
            Self::RescheduleCall { id, .. } | Self::Create { call: id, .. } | Self::FollowCall { id, .. } => {
                Some(Subject::Call(*id))
            }
            Self::Change { pk, .. } => Some(Subject::Proposal(*pk)),
            Self::Follow(reports) => match reports.first()?.proposal {
                ProposalRef::Proposal(pk) => Some(Subject::Proposal(pk)),
                ProposalRef::CorrelationKey(_) => None,
            },
        }
    }
}

pub(crate) fn handle(unit: &mut UnitOfWork, input: &ProposalInput) -> Decided<Answer> {
    let (id, event) = match input.clone() {
        ProposalInput::Follow(reports) => {
            return reports.into_iter().try_for_each(|report| follow(unit, report)).map(|()| Answer::Done);
        }
        ProposalInput::Create { by, call, particulars } => {
            return create(unit, &by, call, *particulars).map(Answer::Key);
        }
        ProposalInput::Change { by, pk, change } => return request(unit, by, pk, change).map(|()| Answer::Key(pk)),
        ProposalInput::CreateCall { by, .. } | ProposalInput::RescheduleCall { by, .. } if !unit.is_officer(&by)? => {
            return Err(Refusal::NotAUserOfficer.into());
        }
        ProposalInput::CreateCall { details, .. } if details.closes_at <= details.opens_at => {
            return Err(Refusal::invalid("a call must close after it opens").into());
        }
        ProposalInput::CreateCall { details, .. }
            if details.cycle_ends_at.is_some_and(|end| Some(end) <= details.cycle_starts_at) =>
        {
            return Err(Refusal::invalid("a cycle must end after it starts").into());
        }
        ProposalInput::CreateCall { details, .. } => (unit.new_own_id()?, CallEvent::Created(details)),
        ProposalInput::RescheduleCall { id, closes_at, .. } => match unit.state(&Subject::Call(id))?.only::<Call>() {
            None => return Err(Refusal::CallNotFound(id).into()),
            Some(_) if id < FIRST_OWN_ID => return Err(Refusal::OnlyFollowed.into()),
            Some(_) => (id, CallEvent::Rescheduled { closes_at }),
        },
        ProposalInput::FollowCall { id, .. } if id >= FIRST_OWN_ID => return Err(Refusal::KeyReserved(id).into()),
        ProposalInput::FollowCall { id, details } => (id, CallEvent::Created(details)),
    };
    unit.execute::<Call>(&Subject::Call(id), &id, event).map(|_| Answer::Key(id))
}

/// The proposal, for its people and for officers. Strangers are not told that it exists.
pub(crate) fn visible_proposal(unit: &UnitOfWork, by: &Asker, pk: ProposalPk) -> Decided<Arc<Proposal>> {
    let is_officer = unit.is_officer(by)?;
    let is_visible = |proposal: &&Arc<Proposal>| is_officer || proposal.people().any(|person| *person == by.person);
    Ok(unit.state(&Subject::Proposal(pk))?.only().filter(is_visible).cloned().ok_or(Refusal::ProposalNotFound)?)
}

fn require_open(unit: &UnitOfWork, id: CallId) -> Decided {
    let call = unit.state(&Subject::Call(id))?.only::<Call>().ok_or(Refusal::CallNotFound(id))?;
    if call.is_open(unit.now()) { Ok(()) } else { Err(Refusal::CallClosed(id).into()) }
}

fn create(unit: &mut UnitOfWork, by: &Asker, call: CallId, given: Particulars) -> Decided<ProposalPk> {
    require_open(unit, call)?;
    let proposer = match given.proposer {
        Some(other) if other.id != by.person && !unit.is_officer(by)? => return Err(Refusal::NotAUserOfficer.into()),
        Some(proposer) => proposer,
        None => {
            let contact = unit.person(&by.person)?.contact.clone();
            let name = contact.name.unwrap_or_default();
            let (first, last) = name.rsplit_once(' ').unwrap_or(("", &name));
            let email = contact.email.unwrap_or_default();
            Participant { id: by.person.clone(), first_name: first.into(), last_name: last.into(), email }
        }
    };
    let pk = unit.new_own_id()?;
    let short_code = pk.to_string().parse().ok();
    let created =
        Change::Created(Particulars { short_code, call_id: Some(call), proposer: Some(proposer), ..given }.into());
    unit.execute::<Proposal>(&Subject::Proposal(pk), &pk, (ProposalCommand::Record(created), unit.now())).map(|_| pk)
}

fn request(unit: &mut UnitOfWork, by: Asker, pk: ProposalPk, mut change: Change) -> Decided {
    let (subject, rules, officer) = (Subject::Proposal(pk), unit.rules(), unit.is_officer(&by)?);
    let proposal = visible_proposal(unit, &by, pk)?;
    if pk < FIRST_OWN_ID {
        return Err(Refusal::OnlyFollowed.into());
    }
    if let Change::StatusChanged { status, cleared, .. } = &mut change {
        *status = rules.proposals.status(status)?;
        *cleared = rules.proposals.milestones_after(status);
        if officer && rules.proposals.announce.contains(status) {
            proposal.require_approval()?;
        }
    }
    // One that was opened for editing after its call closed was still submitted in time.
    let (submits, editable) =
        (change == Change::Submitted {} && !*proposal.submitted, rules.proposals.editable.contains(&proposal.stage()));
    let command = ProposalCommand::Request { change, officer, editable };
    let changed = unit.execute::<Proposal>(&subject, &pk, (command, unit.now()))?;
    match *proposal.call_id {
        Some(call) if changed && submits => require_open(unit, call),
        _ => Ok(()),
    }
}
