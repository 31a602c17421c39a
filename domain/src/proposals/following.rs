//! Takes in what UserOffice and its scheduler report.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Change, Proposal, ProposalCommand, ProposalEvent, ProposalPk};
use crate::{
    FIRST_OWN_ID, Id, Refusal,
    aggregate::{Decider, events, only_if},
    engine::{Decided, Lookup, Subject, UnitOfWork},
};

#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    pub proposal: ProposalRef,
    pub change: Change,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ProposalRef {
    Proposal(ProposalPk),
    CorrelationKey(CorrelationKey),
}

/// What some messages name in place of the proposal's key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum CorrelationKey {
    ShortCode(Id),
    Booking(i32),
}

impl fmt::Display for CorrelationKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ShortCode(code) => write!(formatter, "code:{code}"),
            Self::Booking(id) => write!(formatter, "booking:{id}"),
        }
    }
}

/// Reports that wait until some message says which proposal has their clue.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Stray {
    waiting: Vec<ProposalEvent>,
}

events!(StrayEvent of Stray, "Stray" {
    Kept(ProposalEvent),
    Adopted { pk: ProposalPk },
});

impl Decider for Stray {
    type Key = Id;
    type Command = StrayEvent;
    type Event = StrayEvent;

    fn decide(&self, event: StrayEvent) -> Result<Vec<StrayEvent>, Refusal> {
        only_if(matches!(event, StrayEvent::Kept(_)) || !self.waiting.is_empty(), event)
    }

    fn evolve(&mut self, event: &StrayEvent) {
        match event {
            StrayEvent::Kept(report) => self.waiting.push(report.clone()),
            StrayEvent::Adopted { .. } => self.waiting.clear(),
        }
    }
}

fn on_stray(unit: &mut UnitOfWork, key: &CorrelationKey, event: StrayEvent) -> Decided<Vec<ProposalEvent>> {
    let key: Id = key.to_string().parse().map_err(Refusal::from)?;
    let subject = Subject::Stray(key.clone());
    let waiting = unit.get::<Stray>(&subject, &key)?.waiting.clone();
    unit.execute::<Stray>(&subject, &key, event).map(|_| waiting)
}

pub(super) fn follow(unit: &mut UnitOfWork, Report { proposal, change }: Report) -> Decided {
    let event = ProposalEvent { at: unit.occurred_at(), change };
    match proposal {
        ProposalRef::Proposal(pk) => record(unit, pk, event),
        ProposalRef::CorrelationKey(key) => match unit.look_up(Lookup::Proposal(key.clone()))?.first() {
            Some(Subject::Proposal(pk)) => record(unit, *pk, event),
            _ => on_stray(unit, &key, StrayEvent::Kept(event)).map(drop),
        },
    }
}

fn record(unit: &mut UnitOfWork, pk: ProposalPk, ProposalEvent { at, change }: ProposalEvent) -> Decided {
    let subject = Subject::Proposal(pk);
    let before = unit.get::<Proposal>(&subject, &pk)?;
    // Of Docket's own proposals, others may tell only the bookings.
    let is_booking = matches!(change, Change::SlotChanged(_) | Change::SlotRemoved { .. });
    if pk >= FIRST_OWN_ID && !(is_booking && before.created_at.is_some()) {
        return Err(Refusal::KeyReserved(pk).into());
    }
    unit.execute::<Proposal>(&subject, &pk, (ProposalCommand::Record(change), at))?;
    for key in unit.get::<Proposal>(&subject, &pk)?.correlation_keys.difference(&before.correlation_keys) {
        on_stray(unit, key, StrayEvent::Adopted { pk })?.into_iter().try_for_each(|event| record(unit, pk, event))?;
    }
    Ok(())
}
