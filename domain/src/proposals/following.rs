//! Takes in what UserOffice and its scheduler report.

use serde::{Deserialize, Serialize};

use super::{
    Call, CallDetails, CallEvent, CallId, Change, CorrelationKey, Proposal, ProposalCommand, ProposalEvent,
    ProposalRefusal,
};
use crate::{
    IdOrigin, ProposalPk, Refusal,
    kernel::{
        Command, Decided, Decider, Lookup, Subject, SubjectId, SubjectState, UnitOfWork, cqrs_aggregate, events,
        only_if,
    },
    values::text_ids,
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

text_ids!(
    /// A [`CorrelationKey`], as text.
    UnmatchedKey
);

impl SubjectId for UnmatchedKey {
    const KIND: &str = "stray";
}

/// Reports that wait until some message says which proposal has their key.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct UnmatchedReports {
    waiting: Vec<ProposalEvent>,
}

events!(UnmatchedEvent of UnmatchedReports, "Stray" {
    Kept(ProposalEvent),
    Adopted { pk: ProposalPk },
});

cqrs_aggregate!(UnmatchedReports as "Stray": UnmatchedEvent => UnmatchedEvent);

impl Decider for UnmatchedReports {
    type Key = UnmatchedKey;

    fn decide(&self, event: UnmatchedEvent) -> Result<Vec<UnmatchedEvent>, Refusal> {
        only_if(matches!(event, UnmatchedEvent::Kept(_)) || !self.waiting.is_empty(), event)
    }

    fn evolve(&mut self, event: &UnmatchedEvent) {
        match event {
            UnmatchedEvent::Kept(report) => self.waiting.push(report.clone()),
            UnmatchedEvent::Adopted { .. } => self.waiting.clear(),
        }
    }

    fn sentence(key: &UnmatchedKey, event: &UnmatchedEvent) -> String {
        match event {
            UnmatchedEvent::Kept(report) => {
                format!("The proposal with {key}, which is not known yet, {}", report.change.in_words())
            }
            UnmatchedEvent::Adopted { pk } => {
                format!("What was reported for {key} turned out to be about proposal {pk}")
            }
        }
    }
}

fn on_unmatched(unit: &mut UnitOfWork, key: &CorrelationKey, event: UnmatchedEvent) -> Decided<Vec<ProposalEvent>> {
    let key: UnmatchedKey = key.to_string().parse()?;
    let subject = Subject::of(&key);
    let waiting = unit.get::<UnmatchedReports>(&subject, &key)?.waiting.clone();
    unit.execute::<UnmatchedReports>(&subject, &key, event).map(|_| waiting)
}

fn by_correlation_key(key: &CorrelationKey) -> Lookup {
    Lookup::new("proposal", key)
}

pub(super) fn lookups(state: &SubjectState) -> Vec<Lookup> {
    state.all::<Proposal>().flat_map(|(_, proposal)| &proposal.correlation_keys).map(by_correlation_key).collect()
}

/// All that one message says.
#[derive(Clone, Debug)]
pub struct FollowProposals(pub Vec<Report>);

impl Command for FollowProposals {
    type Reply = ();

    fn subject(&self) -> Option<Subject> {
        match &self.0.first()?.proposal {
            ProposalRef::Proposal(pk) => Some(Subject::of(pk)),
            ProposalRef::CorrelationKey(_) => None,
        }
    }

    fn handle(&self, unit: &mut UnitOfWork) -> Decided {
        self.0.iter().try_for_each(|report| follow(unit, report.clone()))
    }
}

#[derive(Clone, Debug)]
pub struct FollowCall(pub CallId, pub CallDetails);

impl Command for FollowCall {
    type Reply = ();

    fn subject(&self) -> Option<Subject> {
        Some(Subject::of(&self.0))
    }

    fn handle(&self, unit: &mut UnitOfWork) -> Decided {
        let Self(id, details) = self.clone();
        match id.origin() {
            IdOrigin::Docket => Err(ProposalRefusal::KeyReserved(id.0).into()),
            IdOrigin::AnotherSystem => {
                unit.execute::<Call>(&Subject::of(&id), &id, CallEvent::Created(details)).map(drop)
            }
        }
    }
}

fn follow(unit: &mut UnitOfWork, Report { proposal, change }: Report) -> Decided {
    let event = ProposalEvent { at: unit.occurred_at(), change };
    match proposal {
        ProposalRef::Proposal(pk) => record(unit, pk, event),
        ProposalRef::CorrelationKey(key) => match unit.look_up(by_correlation_key(&key))?.first().and_then(Subject::id)
        {
            Some(pk) => record(unit, pk, event),
            None => on_unmatched(unit, &key, UnmatchedEvent::Kept(event)).map(drop),
        },
    }
}

fn record(unit: &mut UnitOfWork, pk: ProposalPk, ProposalEvent { at, change }: ProposalEvent) -> Decided {
    let subject = Subject::of(&pk);
    let before = unit.get::<Proposal>(&subject, &pk)?;
    // Of Docket's own proposals, others may tell only the bookings.
    let is_booking = matches!(change, Change::SlotChanged(_) | Change::SlotRemoved { .. });
    if pk.origin() == IdOrigin::Docket && !(is_booking && before.created_at.is_some()) {
        return Err(ProposalRefusal::KeyReserved(pk.0).into());
    }
    unit.execute::<Proposal>(&subject, &pk, (ProposalCommand::Record(change), at))?;
    for key in unit.get::<Proposal>(&subject, &pk)?.correlation_keys.difference(&before.correlation_keys) {
        on_unmatched(unit, key, UnmatchedEvent::Adopted { pk })?
            .into_iter()
            .try_for_each(|event| record(unit, pk, event))?;
    }
    Ok(())
}
