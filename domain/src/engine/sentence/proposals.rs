use super::{listed, lower, with};
use crate::{
    Id,
    proposals::{CallEvent, Change, StrayEvent},
};

pub(super) fn change(change: &Change) -> String {
    match change {
        Change::Created(particulars) => format!("was created{}", with(": ", &particulars.title)),
        Change::Updated(particulars) => format!("was updated{}", with(", in status ", &particulars.status)),
        Change::TopicAnswered { answers } => {
            format!("got answers to {}", listed(answers.iter().map(|reply| &reply.question_id)))
        }
        Change::Submitted {} => "was submitted".into(),
        Change::InstrumentAssigned(instrument) => {
            format!("got {} seconds on instrument {}", instrument.allocated_seconds, instrument.id)
        }
        Change::StatusChanged { status, by_user, .. } => {
            format!("was moved to {status} by {}", if *by_user { "a user officer" } else { "the workflow" })
        }
        Change::Decided { decision, comment } => {
            format!("was {}{}", decision.map_or("decided".into(), lower), with(": ", comment))
        }
        Change::ApprovalOpened { article_id } => format!("needs approval, as article {article_id}"),
        Change::ApprovalEnded { status } => format!("had its approval end as {}", lower(status)),
        Change::Amended {} => "must be reviewed again".into(),
        Change::ApprovalWaived {} => "needs no approval as it is now".into(),
        Change::Deleted {} => "was deleted".into(),
        Change::SlotChanged(slot) => {
            format!("has slot {} from {:.0} to {:.0}, {}", slot.id, slot.starts_at, slot.ends_at, lower(slot.status))
        }
        Change::SlotRemoved { id } => format!("lost slot {id}"),
    }
}

pub(super) fn call(event: &CallEvent) -> String {
    match event {
        CallEvent::Created(details) => {
            format!("was created as {}, to close at {:.0}", details.short_code, details.closes_at)
        }
        CallEvent::Rescheduled { closes_at } => format!("now closes at {closes_at:.0}"),
    }
}

pub(super) fn stray(key: &Id, event: &StrayEvent) -> String {
    match event {
        StrayEvent::Kept(report) => {
            format!("The proposal with {key}, which is not known yet, {}", change(&report.change))
        }
        StrayEvent::Adopted { pk } => format!("What was reported for {key} turned out to be about proposal {pk}"),
    }
}
