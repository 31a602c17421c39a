//! What follows from an event of Docket's own proposals and calls. Nothing follows for those it only follows.

use serde::{Deserialize, Serialize};

use super::{
    CallDetails, CallEvent, CallId, Change, DRAFT, ManagementDecision, Milestone, PROPOSAL_OBJECT_TYPE, Particulars,
    Proposal, ProposalCommand, ProposalPk, Reply,
};
use crate::{
    FIRST_OWN_ID, Id, Refusal,
    approvals::{self, Article, ArticleEvent, ArticleId, ArticleStatus, Reference, Submission},
    engine::{Decided, Effect, Subject, UnitOfWork},
    rules::{Attributes, Value},
};

const REFERENCE_PREFIX: &str = "UserOffice~~proposals:pk~~";

/// One message for UserOffice's listeners.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum UserOfficeMessage {
    CallCreated(CallId, CallDetails),
    Created(ProposalPk, Particulars),
    Updated(ProposalPk, Particulars),
    Submitted(ProposalPk, Particulars),
    Decided(ProposalPk, Particulars),
    Accepted(ProposalPk, Particulars),
    Deleted(ProposalPk, Particulars),
    TopicAnswered(Option<Id>, Vec<Reply>),
    /// It goes to two queues, one message for each.
    StatusChanged {
        pk: ProposalPk,
        particulars: Particulars,
        by_user: bool,
        for_scheduler: bool,
    },
}

/// The proposal that an article is about.
pub fn proposal_among(references: &[Reference]) -> Option<ProposalPk> {
    references.iter().find_map(|reference| reference.to_string().strip_prefix(REFERENCE_PREFIX)?.parse().ok())
}

fn tell(unit: &mut UnitOfWork, subject: Subject, news: UserOfficeMessage) {
    unit.send(&subject, Effect::TellUserOffice(news.into()));
}

fn record(unit: &mut UnitOfWork, pk: ProposalPk, change: Change) -> Decided {
    unit.execute::<Proposal>(&Subject::Proposal(pk), &pk, (ProposalCommand::Record(change), unit.now())).map(drop)
}

pub(crate) fn on_call(unit: &mut UnitOfWork, id: CallId, event: &CallEvent) -> Decided {
    if let (CallEvent::Created(details), FIRST_OWN_ID..) = (event, id) {
        tell(unit, Subject::Call(id), UserOfficeMessage::CallCreated(id, details.clone()));
    }
    Ok(())
}

pub(crate) fn on_proposal(unit: &mut UnitOfWork, pk: ProposalPk, change: &Change) -> Decided {
    if pk < FIRST_OWN_ID {
        return Ok(());
    }
    let (subject, rules) = (Subject::Proposal(pk), unit.rules());
    let proposal = unit.get::<Proposal>(&subject, &pk)?;
    for news in messages_for(pk, &proposal, change, &rules.proposals.announce) {
        tell(unit, subject.clone(), news);
    }
    match change {
        Change::Submitted {} => ask_for_approval(unit, pk, &proposal)?,
        Change::Deleted {} => withdraw(unit, &proposal, "the proposal was deleted")?,
        Change::StatusChanged { status, .. } if !*proposal.submitted && **status == *DRAFT => {
            amend(unit, pk, &proposal)?
        }
        Change::StatusChanged { status, .. } if rules.proposals.lets_people_edit(status) => {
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
    let proposal = unit.get::<Proposal>(&subject, &pk)?;
    for status in rules.proposals.path(&proposal, change).into_iter().filter(|_| !proposal.deleted) {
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

fn messages_for(pk: ProposalPk, proposal: &Proposal, change: &Change, announced: &[Id]) -> Vec<UserOfficeMessage> {
    let now = || Particulars {
        short_code: Option::clone(&proposal.short_code),
        call_id: *proposal.call_id,
        title: Option::clone(&proposal.title),
        r#abstract: Option::clone(&proposal.r#abstract),
        proposer: Option::clone(&proposal.proposer),
        members: Some(proposal.members.to_vec()),
        submitted: Some(*proposal.submitted),
        status: Some(proposal.stage()),
        instruments: Some(proposal.instruments.to_vec()),
    };
    let to_scheduler = |status: &Id, by_user| {
        let particulars = || Particulars { status: Some(status.clone()), ..now() };
        let news = [false, true].map(|for_scheduler| UserOfficeMessage::StatusChanged {
            pk,
            particulars: particulars(),
            by_user,
            for_scheduler,
        });
        if announced.contains(status) && !proposal.instruments.is_empty() { news.into() } else { vec![] }
    };
    match change {
        Change::Created(_) => vec![UserOfficeMessage::Created(pk, now())],
        Change::Updated(_) => vec![UserOfficeMessage::Updated(pk, now())],
        Change::Submitted {} => vec![UserOfficeMessage::Submitted(pk, now())],
        Change::Deleted {} => vec![UserOfficeMessage::Deleted(pk, now())],
        Change::TopicAnswered { answers } => vec![UserOfficeMessage::TopicAnswered(now().short_code, answers.clone())],
        Change::Decided { decision: Some(ManagementDecision::Accepted), .. } => {
            vec![UserOfficeMessage::Decided(pk, now()), UserOfficeMessage::Accepted(pk, now())]
        }
        Change::Decided { .. } => vec![UserOfficeMessage::Decided(pk, now())],
        Change::StatusChanged { status, by_user, .. } => to_scheduler(status, *by_user),
        // The scheduler knows of the time only through this message.
        Change::InstrumentAssigned(_) => to_scheduler(&proposal.stage(), true),
        _ => vec![],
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
    if matches!(unit.rules().approval_for(PROPOSAL_OBJECT_TYPE, &attributes), Ok(None)) {
        let was_needed = proposal.amended || proposal.approval.is_some();
        return if was_needed { record(unit, pk, Change::ApprovalWaived {}) } else { Ok(()) };
    }
    let submission = Submission {
        object_type: PROPOSAL_OBJECT_TYPE,
        references: vec![format!("{REFERENCE_PREFIX}{pk}").parse().map_err(Refusal::from)?],
        attributes,
        submitter: proposal.people().next().cloned(),
        ..Submission::default()
    };
    let article_id = unit.new_own_id()?;
    record(unit, pk, Change::ApprovalOpened { article_id })?;
    approvals::submit(unit, article_id, submission)
}

/// Lets `successor` move the proposal, if the article `replaced` could.
pub(crate) fn pass_approval_on(
    unit: &mut UnitOfWork,
    references: &[Reference],
    replaced: ArticleId,
    successor: ArticleId,
) -> Decided {
    let Some(pk) = proposal_among(references) else { return Ok(()) };
    match unit.get::<Proposal>(&Subject::Proposal(pk), &pk)?.approval {
        Some((own, _)) if own == replaced => record(unit, pk, Change::ApprovalOpened { article_id: successor }),
        _ => Ok(()),
    }
}

fn withdraw(unit: &mut UnitOfWork, proposal: &Proposal, reason: &str) -> Decided {
    let Some((id, None)) = proposal.approval else { return Ok(()) };
    approvals::finish(unit, &Subject::Article(id), id, ArticleStatus::Cancelled, Some(reason))
}

/// Only the article that the submission itself opened can move a proposal.
pub(crate) fn on_article(unit: &mut UnitOfWork, subject: &Subject, id: ArticleId, event: &ArticleEvent) -> Decided {
    let ArticleEvent::Finished(ending) = event else { return Ok(()) };
    let Some(pk) = proposal_among(&unit.get::<Article>(subject, &id)?.submission.references) else { return Ok(()) };
    match unit.get::<Proposal>(&Subject::Proposal(pk), &pk)?.approval {
        Some((own, None)) if own == id => record(unit, pk, Change::ApprovalEnded { status: ending.status }),
        _ => Ok(()),
    }
}
