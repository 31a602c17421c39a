//! What UserOffice's listeners are told of Docket's own proposals and calls.

use serde::{Deserialize, Serialize};

use super::{CallDetails, CallId, Change, ManagementDecision, Particulars, Proposal, Reply};
use crate::{
    Id, ProposalPk,
    kernel::{Destination, Effect, Routing, Subject},
};

pub const USER_OFFICE: Destination = Destination("UserOffice");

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

impl Effect for UserOfficeMessage {
    const NAME: &str = "TellUserOffice";

    fn routing(&self, subject: &Subject) -> Routing {
        Routing::new(USER_OFFICE, subject)
    }
}

pub(super) fn messages_for(
    pk: ProposalPk,
    proposal: &Proposal,
    change: &Change,
    announced: &[Id],
) -> Vec<UserOfficeMessage> {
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
