//! The Proposal aggregate. Each part keeps its latest value, so a late report undoes no newer one.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{CallId, CorrelationKey, Milestone, ProposalRefusal, change::*};
use crate::{
    ArticleId, ArticleStatus, Id, PersonId, ProposalPk, Refusal, Text,
    directory::Reader,
    kernel::{Decider, cqrs_aggregate, event_types, only_if},
    values::Latest,
};

event_types!(ProposalEvent of Proposal, "Proposal", Change, |event| &event.change);

pub(super) const DRAFT: &str = "DRAFT";
pub const SCHEDULING: &str = "SCHEDULING";
pub const DELETED: &str = "DELETED";
const NOT_ALLOCATED: &str = "NOT_ALLOCATED";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Proposal {
    pub created_at: Option<Timestamp>,
    pub short_code: Latest<Option<Id>>,
    pub call_id: Latest<Option<CallId>>,
    pub title: Latest<Option<Text>>,
    pub r#abstract: Latest<Option<Text>>,
    pub proposer: Latest<Option<Participant>>,
    pub members: Latest<Vec<Participant>>,
    pub submitted: Latest<bool>,
    pub instruments: Latest<Vec<Instrument>>,
    pub decision: Latest<Option<(ManagementDecision, Option<Text>)>>,
    pub answers: BTreeMap<Id, Latest<Option<Reply>>>,
    /// The article of the latest submission, and how it ended.
    pub approval: Option<(ArticleId, Option<ArticleStatus>)>,
    pub deleted: bool,
    /// It has changed since the approval rules last saw it.
    pub(super) amended: bool,
    status: Latest<Option<Id>>,
    slots: BTreeMap<i32, Latest<Option<Slot>>>,
    /// The milestones that do not follow from the other fields.
    reached: BTreeSet<Milestone>,
    pub(crate) correlation_keys: BTreeSet<CorrelationKey>,
}

pub enum ProposalCommand {
    /// It has already happened, or Docket's own policies have decided it.
    Record(Change),
    /// `editable` says whether the status allows editing after submission.
    Request { change: Change, officer: bool, editable: bool },
}

/// The time that a proposal has and uses on one instrument.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Allocation {
    pub instrument_id: Option<i32>,
    /// Unset until a followed backend has told the proposal's instruments.
    pub allocated_seconds: Option<i64>,
    pub booked_seconds: i64,
}

impl Proposal {
    /// UserOffice 2022 tells few statuses, so a followed proposal may be just SUBMITTED or UNKNOWN.
    pub fn status(&self) -> Id {
        match &*self.status {
            _ if self.deleted => Id::fixed(DELETED),
            Some(status) if !(**status == *DRAFT && *self.submitted) => status.clone(),
            _ if *self.submitted => Id::fixed("SUBMITTED"),
            _ => Id::fixed(if self.created_at.is_some() { DRAFT } else { "UNKNOWN" }),
        }
    }

    /// Where one of Docket's own proposals stands in the workflow.
    pub(super) fn stage(&self) -> Id {
        Option::clone(&self.status).unwrap_or(Id::fixed(DRAFT))
    }

    pub fn people(&self) -> impl Iterator<Item = &PersonId> {
        self.proposer.iter().chain(&*self.members).map(|person| &person.id)
    }

    /// Its people, and user officers.
    pub fn readers(&self) -> Vec<Reader> {
        self.people().cloned().map(Reader::Person).chain(Reader::user_officers()).collect()
    }

    pub fn slots(&self) -> impl Iterator<Item = &Slot> {
        self.slots.values().filter_map(|slot| slot.as_ref())
    }

    /// A deleted or rejected proposal has no time, so whatever stays booked for it is over-booked.
    pub fn allocations(&self) -> Vec<Allocation> {
        let is_rejected = matches!(*self.decision, Some((ManagementDecision::Rejected, _)));
        let has_time = !self.deleted && !is_rejected && *self.stage() != *NOT_ALLOCATED;
        let none = (!has_time || self.instruments.is_known()).then_some(0);
        let only = if let [only] = &self.instruments[..] { Some(only.id) } else { None };
        let allocated =
            self.instruments.iter().filter(|_| has_time).map(|on| (Some(on.id), on.allocated_seconds.into(), 0));
        let booked = self
            .slots()
            .map(|slot| (slot.instrument_id.or(only), 0, slot.ends_at.duration_since(slot.starts_at).as_secs()));
        let mut sums = BTreeMap::new();
        for (instrument_id, allocated, booked) in allocated.chain(booked) {
            let sum = sums.entry(instrument_id).or_insert(Allocation {
                instrument_id,
                allocated_seconds: none,
                booked_seconds: 0,
            });
            sum.allocated_seconds = sum.allocated_seconds.map(|so_far| so_far + allocated);
            sum.booked_seconds += booked;
        }
        sums.into_values().collect()
    }

    /// Why it can be neither accepted nor scheduled yet.
    pub(super) fn require_approval(&self) -> Result<(), Refusal> {
        match self.approval {
            Some((article, ending)) if ending != Some(ArticleStatus::Authorized) => {
                Err(ProposalRefusal::ApprovalOutstanding(article).into())
            }
            _ if self.amended || !*self.submitted => Err(ProposalRefusal::ProposalNotSubmitted.into()),
            _ => Ok(()),
        }
    }

    pub(super) fn has_reached(&self, milestone: Milestone) -> bool {
        let outcome = self.approval.and_then(|(_, status)| status);
        match milestone {
            Milestone::ProposalSubmitted => *self.submitted,
            Milestone::ProposalInstrumentSelected => !self.instruments.is_empty(),
            Milestone::ApprovalNotNeeded => *self.submitted && !self.amended && self.approval.is_none(),
            Milestone::ProposalAccepted if self.require_approval().is_err() => false,
            _ => outcome.and_then(Milestone::of_approval) == Some(milestone) || self.reached.contains(&milestone),
        }
    }

    fn vet(&self, change: &Change, officer: bool, editable: bool) -> Result<(), Refusal> {
        match change {
            Change::Updated(_) | Change::TopicAnswered { .. } if *self.submitted && !editable => {
                Err(ProposalRefusal::ProposalLocked(self.status()).into())
            }
            Change::Deleted {} if *self.submitted && !officer => {
                Err(ProposalRefusal::ProposalLocked(self.status()).into())
            }
            Change::Updated(_) | Change::TopicAnswered { .. } | Change::Submitted {} | Change::Deleted {} => Ok(()),
            _ if !officer => Err(ProposalRefusal::NotAUserOfficer.into()),
            Change::Decided { .. } if !*self.submitted => Err(ProposalRefusal::ProposalNotSubmitted.into()),
            Change::Decided { decision: Some(ManagementDecision::Accepted), .. } => self.require_approval(),
            _ => Ok(()),
        }
    }

    fn is_news(&self, change: &Change, editable: bool) -> bool {
        fn differs<T: PartialEq>(given: &Option<T>, known: Option<&T>) -> bool {
            given.is_some() && given.as_ref() != known
        }
        match change {
            Change::Updated(given) => {
                differs(&given.title, self.title.as_ref())
                    || differs(&given.r#abstract, self.r#abstract.as_ref())
                    || differs(&given.members, Some(&self.members))
            }
            Change::TopicAnswered { answers } => answers
                .iter()
                .any(|reply| self.answers.get(&reply.question_id).and_then(|known| known.as_ref()) != Some(reply)),
            Change::Submitted {} => !*self.submitted || editable,
            Change::InstrumentAssigned(instrument) => !self.instruments.contains(instrument),
            Change::StatusChanged { status, .. } => *status != self.status(),
            Change::Decided { decision: Some(decision), comment } => {
                *self.decision != Some((*decision, comment.clone())) || !self.reached.contains(&(*decision).into())
            }
            _ => true,
        }
    }

    fn describe(&mut self, given: Particulars, at: Timestamp) {
        self.correlation_keys.extend(given.short_code.clone().map(CorrelationKey::ShortCode));
        self.short_code.offer(given.short_code.map(Some), at);
        self.call_id.offer(given.call_id.map(Some), at);
        self.title.offer(given.title.map(Some), at);
        self.r#abstract.offer(given.r#abstract.map(Some), at);
        self.proposer.offer(given.proposer.map(Some), at);
        self.members.offer(given.members, at);
        self.submitted.offer(given.submitted, at);
        self.status.offer(given.status.map(Some), at);
        self.instruments.offer(given.instruments, at);
    }

    fn book(&mut self, slot: Slot, at: Timestamp) {
        self.correlation_keys.extend(slot.booking_id.map(CorrelationKey::Booking));
        let known = self.slots.entry(slot.id).or_default();
        let (booking_type, instrument_id) =
            known.as_ref().map_or((None, None), |old| (old.booking_type.clone(), old.instrument_id));
        let (booking_type, instrument_id) =
            (slot.booking_type.clone().or(booking_type), slot.instrument_id.or(instrument_id));
        known.set(Some(slot), at);
        if let Some(slot) = known.value_mut() {
            (slot.booking_type, slot.instrument_id) = (booking_type, instrument_id);
        }
    }
}

cqrs_aggregate!(Proposal as "Proposal": (ProposalCommand, Timestamp) => ProposalEvent);

impl Decider for Proposal {
    type Key = ProposalPk;

    fn decide(&self, (command, at): Self::Command) -> Result<Vec<ProposalEvent>, Refusal> {
        match command {
            ProposalCommand::Record(change) => Ok(vec![ProposalEvent { at, change }]),
            ProposalCommand::Request { change: Change::Deleted {}, .. } if self.deleted => Ok(vec![]),
            ProposalCommand::Request { .. } if self.deleted => Err(ProposalRefusal::ProposalNotFound.into()),
            ProposalCommand::Request { change, officer, editable } => {
                self.vet(&change, officer, editable)?;
                only_if(self.is_news(&change, editable), ProposalEvent { at, change })
            }
        }
    }

    fn evolve(&mut self, ProposalEvent { at, change }: &ProposalEvent) {
        let at = *at;
        match change.clone() {
            Change::Created(particulars) => {
                self.created_at.get_or_insert(at);
                self.describe(*particulars, at);
            }
            Change::Updated(particulars) => self.describe(*particulars, at),
            Change::TopicAnswered { answers } => {
                for reply in answers {
                    self.answers.entry(reply.question_id.clone()).or_default().set(Some(reply), at);
                }
            }
            Change::Submitted {} => {
                self.submitted.set(true, at);
                (self.approval, self.amended) = (None, false);
            }
            Change::Amended {} => {
                self.amended = true;
                self.decision.set(None, at);
                self.reached.retain(|milestone| !Milestone::DECISIONS.contains(milestone));
            }
            Change::ApprovalWaived {} => (self.approval, self.amended) = (None, false),
            Change::InstrumentAssigned(instrument) => self.instruments.set(vec![instrument], at),
            Change::StatusChanged { status, cleared, .. } => {
                self.submitted.offer((*status == *DRAFT).then_some(false), at);
                self.status.set(Some(status), at);
                self.reached.retain(|milestone| !cleared.contains(milestone));
            }
            Change::Decided { decision, comment } => {
                self.submitted.set(true, at);
                match decision {
                    Some(decision) => self.decision.set(Some((decision, comment)), at),
                    None if *self.stage() == *NOT_ALLOCATED => self.decision.set(None, at),
                    None => {}
                }
                self.reached.retain(|milestone| !Milestone::DECISIONS.contains(milestone));
            }
            Change::ApprovalOpened { article_id } => (self.approval, self.amended) = (Some((article_id, None)), false),
            Change::ApprovalEnded { status } => self.approval = self.approval.map(|(id, _)| (id, Some(status))),
            Change::Deleted {} => self.deleted = true,
            Change::SlotChanged(slot) => self.book(slot, at),
            Change::SlotRemoved { id } => self.slots.entry(id).or_default().set(None, at),
        }
        if let Change::Decided { .. } | Change::SlotChanged(_) = change {
            self.reached.extend(change.milestones());
        }
    }

    fn occurred_at(event: &ProposalEvent) -> Option<Timestamp> {
        Some(event.at)
    }

    fn sentence(pk: &ProposalPk, event: &ProposalEvent) -> String {
        format!("Proposal {pk} {}", event.change.in_words())
    }

    fn number(id: &ProposalPk) -> Option<i32> {
        Some(id.0)
    }
}
