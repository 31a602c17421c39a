//! What follows from an event of Docket's own proposals and calls. Nothing follows for those it only follows.

use super::{
    CallEvent, CallId, Change, Milestone, Proposal, ProposalCommand, ProposalEvent, Reply, UserOfficeMessage, Workflow,
    messages::messages_for, proposal::DRAFT,
};
use crate::{
    ArticleId, ArticleStatus, IdOrigin, PersonId, ProposalPk,
    kernel::{Decided, Subject, UnitOfWork},
    rules::{Attributes, Section, Value},
};

/// What proposals need of approvals. The wiring provides it.
pub(crate) struct ApprovalPort {
    /// False only if the rules clearly ask for no approval of a proposal with these attributes.
    pub is_needed: fn(&UnitOfWork, &Attributes) -> bool,
    /// With the proposer.
    pub open: fn(&mut UnitOfWork, ArticleId, ProposalPk, Attributes, Option<PersonId>) -> Decided,
    /// With the reason.
    pub cancel: fn(&mut UnitOfWork, ArticleId, &str) -> Decided,
}

fn record(unit: &mut UnitOfWork, pk: ProposalPk, change: Change) -> Decided {
    unit.execute::<Proposal>(&Subject::of(&pk), &pk, (ProposalCommand::Record(change), unit.now())).map(drop)
}

pub(super) fn on_call(unit: &mut UnitOfWork, subject: &Subject, id: &CallId, event: &CallEvent) -> Decided {
    match (event, id.origin()) {
        (CallEvent::Created(details), IdOrigin::Docket) => {
            unit.send(subject, UserOfficeMessage::CallCreated(*id, details.clone()))
        }
        _ => Ok(()),
    }
}

pub(super) fn on_proposal(
    unit: &mut UnitOfWork,
    subject: &Subject,
    &pk: &ProposalPk,
    event: &ProposalEvent,
) -> Decided {
    if pk.origin() == IdOrigin::AnotherSystem {
        return Ok(());
    }
    let (change, workflow, proposal) = (&event.change, Workflow::of(unit), unit.get::<Proposal>(subject, &pk)?);
    for message in messages_for(pk, &proposal, change, &workflow.announce) {
        unit.send(subject, message)?;
    }
    match change {
        Change::Submitted {} => ask_for_approval(unit, pk, &proposal)?,
        Change::Deleted {} => withdraw(unit, &proposal, "the proposal was deleted")?,
        Change::StatusChanged { status, .. } if !*proposal.submitted && **status == *DRAFT => {
            amend(unit, pk, &proposal)?
        }
        Change::StatusChanged { status, .. } if workflow.lets_people_edit(status) => {
            withdraw(unit, &proposal, "the proposal is being edited again")?
        }
        // An officer has sent it on for review without waiting for a new submission.
        Change::StatusChanged { by_user: true, cleared, .. } if cleared.contains(&Milestone::ProposalAccepted) => {
            let has_lapsed =
                matches!(proposal.approval, Some((_, Some(ArticleStatus::Cancelled | ArticleStatus::Expired))));
            if *proposal.submitted && (proposal.amended || has_lapsed) {
                ask_for_approval(unit, pk, &proposal)?;
            }
        }
        Change::Updated(_) | Change::TopicAnswered { .. } if *proposal.submitted && !proposal.amended => {
            amend(unit, pk, &proposal)?
        }
        _ => {}
    }
    let proposal = unit.get::<Proposal>(subject, &pk)?;
    for status in workflow.path(&proposal, change).into_iter().filter(|_| !proposal.deleted) {
        record(unit, pk, Change::StatusChanged { status, by_user: false, cleared: vec![] })?;
    }
    Ok(())
}

/// An approval or a decision covers only what was seen.
fn amend(unit: &mut UnitOfWork, pk: ProposalPk, proposal: &Proposal) -> Decided {
    record(unit, pk, Change::Amended {})?;
    match proposal.approval {
        None | Some((_, Some(ArticleStatus::Cancelled))) => Ok(()),
        Some((_, None)) => withdraw(unit, proposal, "the proposal is being edited again"),
        Some(_) => record(unit, pk, Change::ApprovalEnded { status: ArticleStatus::Cancelled }),
    }
}

/// Opens an article unless the rules clearly need none.
fn ask_for_approval(unit: &mut UnitOfWork, pk: ProposalPk, proposal: &Proposal) -> Decided {
    let answer = |reply: &Reply| Some((reply.question_id.to_string(), Value::of_json(&reply.answer)?));
    let mut attributes: Attributes = proposal.answers.values().filter_map(|reply| answer(reply.as_ref()?)).collect();
    // These two steer who decides, which is not for a proposer to say.
    attributes.retain(|name, _| !["facilityId", "requestedBy"].contains(&name.as_str()));
    attributes.extend(proposal.title.iter().map(|title| ("description".into(), Value::Text(title.clone()))));
    attributes
        .extend(proposal.call_id.and_then(|id| Some(("callId".into(), Value::Number(id.to_string().parse().ok()?)))));
    let approvals = unit.port::<ApprovalPort>()?;
    if !(approvals.is_needed)(unit, &attributes) {
        let was_needed = proposal.amended || proposal.approval.is_some();
        return if was_needed { record(unit, pk, Change::ApprovalWaived {}) } else { Ok(()) };
    }
    let article_id = unit.new_own_id()?;
    record(unit, pk, Change::ApprovalOpened { article_id })?;
    (approvals.open)(unit, article_id, pk, attributes, proposal.people().next().cloned())
}

fn withdraw(unit: &mut UnitOfWork, proposal: &Proposal, reason: &str) -> Decided {
    let Some((id, None)) = proposal.approval else { return Ok(()) };
    (unit.port::<ApprovalPort>()?.cancel)(unit, id, reason)
}

/// Only the article that the submission itself opened can move a proposal.
pub(crate) fn approval_ended(
    unit: &mut UnitOfWork,
    pk: ProposalPk,
    article: ArticleId,
    status: ArticleStatus,
) -> Decided {
    match unit.get::<Proposal>(&Subject::of(&pk), &pk)?.approval {
        Some((own, None)) if own == article => record(unit, pk, Change::ApprovalEnded { status }),
        _ => Ok(()),
    }
}

/// Lets `successor` move the proposal, if the article `replaced` could.
pub(crate) fn article_replaced(
    unit: &mut UnitOfWork,
    pk: ProposalPk,
    replaced: ArticleId,
    successor: ArticleId,
) -> Decided {
    match unit.get::<Proposal>(&Subject::of(&pk), &pk)?.approval {
        Some((own, _)) if own == replaced => record(unit, pk, Change::ApprovalOpened { article_id: successor }),
        _ => Ok(()),
    }
}
