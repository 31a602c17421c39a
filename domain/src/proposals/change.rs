//! What can happen to a proposal, whether in Docket or in the system that it follows.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{CallId, Milestone};
use crate::{
    ArticleId, ArticleStatus, Id, PersonId, Text,
    values::{listed, lower, vocabulary, with},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProposalEvent {
    pub at: Timestamp,
    pub change: Change,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
#[serde(rename_all_fields = "camelCase")]
pub enum Change {
    Created(Box<Particulars>),
    Updated(Box<Particulars>),
    TopicAnswered {
        answers: Vec<Reply>,
    },
    Submitted {},
    InstrumentAssigned(Instrument),
    /// `cleared` must happen again before the workflow counts them.
    StatusChanged {
        status: Id,
        by_user: bool,
        cleared: Vec<Milestone>,
    },
    /// UserOffice does not always say what was decided.
    Decided {
        decision: Option<ManagementDecision>,
        comment: Option<Text>,
    },
    ApprovalOpened {
        article_id: ArticleId,
    },
    ApprovalEnded {
        status: ArticleStatus,
    },
    /// It was edited after submission, or sent back to DRAFT: its decision no longer stands.
    Amended {},
    /// As amended, it needs no approval.
    ApprovalWaived {},
    Deleted {},
    SlotChanged(Slot),
    SlotRemoved {
        id: i32,
    },
}

/// What is unset stays as it is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Particulars {
    pub short_code: Option<Id>,
    pub call_id: Option<CallId>,
    pub title: Option<Text>,
    pub r#abstract: Option<Text>,
    pub proposer: Option<Participant>,
    pub members: Option<Vec<Participant>>,
    // A followed backend repeats these in every message.
    pub submitted: Option<bool>,
    pub status: Option<Id>,
    pub instruments: Option<Vec<Instrument>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Participant {
    pub id: PersonId,
    pub first_name: Text,
    pub last_name: Text,
    pub email: Text,
}

/// The answer to one question of a topic.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Reply {
    /// The question's natural key.
    pub question_id: Id,
    pub question: Text,
    pub data_type: Text,
    /// Any JSON, as text.
    pub answer: Text,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Instrument {
    pub id: i32,
    pub short_code: Option<Text>,
    pub allocated_seconds: i32,
}

/// Time that the scheduler has booked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Slot {
    pub id: i32,
    pub booking_id: Option<i32>,
    pub starts_at: Timestamp,
    pub ends_at: Timestamp,
    pub status: SlotStatus,
    pub local_contact_id: Option<PersonId>,
    // Only its addition says these.
    pub booking_type: Option<Text>,
    pub instrument_id: Option<i32>,
}

vocabulary!(SlotStatus { Draft, Active, Completed });
vocabulary!(ManagementDecision { Accepted, Reserved, Rejected });

impl From<ManagementDecision> for Milestone {
    fn from(decision: ManagementDecision) -> Self {
        Milestone::DECISIONS[decision as usize]
    }
}

impl Change {
    pub(super) fn milestones(&self) -> Vec<Milestone> {
        match self {
            Self::Submitted {} => vec![Milestone::ProposalSubmitted, Milestone::ApprovalNotNeeded],
            Self::ApprovalWaived {} => vec![Milestone::ApprovalNotNeeded],
            Self::InstrumentAssigned(_) => vec![Milestone::ProposalInstrumentSelected],
            Self::Decided { decision, .. } => decision
                .map(Milestone::from)
                .into_iter()
                .chain([Milestone::ProposalManagementDecisionSubmitted])
                .collect(),
            Self::ApprovalEnded { status } => Milestone::of_approval(*status).into_iter().collect(),
            Self::SlotChanged(slot) => vec![match slot.status {
                SlotStatus::Draft => Milestone::ProposalBookingTimeSlotAdded,
                SlotStatus::Active => Milestone::ProposalBookingTimeActivated,
                SlotStatus::Completed => Milestone::ProposalBookingTimeCompleted,
            }],
            _ => vec![],
        }
    }

    pub(super) fn in_words(&self) -> String {
        match self {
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
                format!(
                    "has slot {} from {:.0} to {:.0}, {}",
                    slot.id,
                    slot.starts_at,
                    slot.ends_at,
                    lower(slot.status)
                )
            }
            Change::SlotRemoved { id } => format!("lost slot {id}"),
        }
    }
}

/// What some messages name in place of the proposal's key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum CorrelationKey {
    ShortCode(Id),
    Booking(i32),
}

impl std::fmt::Display for CorrelationKey {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::ShortCode(code) => write!(formatter, "code:{code}"),
            Self::Booking(id) => write!(formatter, "booking:{id}"),
        }
    }
}
