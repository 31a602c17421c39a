//! The Role aggregate: who belongs to it where, and up to which amount.

use std::{collections::BTreeSet, sync::Arc};

use serde::{Deserialize, Serialize};

use super::Place;
use crate::{
    FacilityId, Id, Money, PersonId, Refusal, RoleId,
    kernel::{Decided, Decider, Subject, UnitOfWork, Upcaster, cqrs_aggregate, events, only_if},
    values::with,
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Role {
    pub memberships: BTreeSet<Membership>,
}

/// With neither a facility nor a region, it is for every facility.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Membership {
    pub person: PersonId,
    pub facility: Option<FacilityId>,
    /// Only version 2 of the shape has these two.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub region: Option<Id>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit: Option<Money>,
}

#[derive(Clone, Debug)]
pub enum RoleCommand {
    /// Without a limit, it keeps any that the membership has. A script that knows no limits must lift none.
    Add(Membership),
    /// The same, with exactly this limit or none.
    Set(Membership),
    /// Without a facility or region, it ends all of the person's memberships.
    Remove(Membership),
    /// Ends only this one, also if it is for every facility.
    RemoveExactly(Membership),
}

events!(RoleEvent of Role, "Role" {
    MemberAdded(Membership),
    MemberRemoved(Membership),
    LimitChanged(Membership),
});

impl Membership {
    pub fn new(person: PersonId, facility: Option<FacilityId>) -> Self {
        Self { person, facility, region: None, limit: None }
    }

    pub fn is_for_every_facility(&self) -> bool {
        self.facility.is_none() && self.region.is_none()
    }

    pub(crate) fn covers(&self, place: &Place) -> bool {
        self.facility.as_deref().is_none_or(|facility| Some(facility) == place.facility.as_deref())
            && self.region.as_ref().is_none_or(|region| place.regions.contains(region))
    }

    /// An unknown amount could be above any limit.
    pub(crate) fn allows(&self, amount: Option<Money>) -> bool {
        self.limit.is_none_or(|limit| amount.is_some_and(|amount| amount <= limit))
    }

    fn has_place_of(&self, other: &Self) -> bool {
        (&self.facility, &self.region) == (&other.facility, &other.region)
    }

    /// Empty for every facility.
    pub(super) fn place_in_words(&self) -> String {
        with(" at ", &self.facility) + &with(" in the region ", &self.region)
    }
}

impl Role {
    pub(crate) fn of(unit: &UnitOfWork, role: &RoleId) -> Decided<Arc<Self>> {
        unit.get(&Subject::of(role), role)
    }

    pub(super) fn memberships_of<'r>(&'r self, person: &'r PersonId) -> impl Iterator<Item = &'r Membership> {
        self.memberships.range(Membership::new(person.clone(), None)..).take_while(move |held| held.person == *person)
    }

    /// The same person's for the same place, whatever its limit.
    pub(super) fn membership_like<'r>(&'r self, member: &'r Membership) -> Option<&'r Membership> {
        self.memberships_of(&member.person).find(|held| held.has_place_of(member))
    }

    /// At any facility.
    pub fn includes(&self, person: &PersonId) -> bool {
        self.memberships_of(person).next().is_some()
    }

    /// Whatever their limits.
    pub fn members_at(&self, place: &Place) -> BTreeSet<PersonId> {
        self.memberships.iter().filter(|held| held.covers(place)).map(|held| held.person.clone()).collect()
    }

    /// The members at the place, none of whose memberships there allows the amount.
    pub(crate) fn over_limit(&self, place: &Place, amount: Option<Money>) -> BTreeSet<PersonId> {
        let suffices = |held: &Membership| held.covers(place) && held.allows(amount);
        let too_low = self.memberships.iter().filter(|held| !held.allows(amount) && held.covers(place));
        too_low
            .filter(|held| !self.memberships_of(&held.person).any(suffices))
            .map(|held| held.person.clone())
            .collect()
    }
}

cqrs_aggregate!(Role as "Role": RoleCommand => RoleEvent);

impl Decider for Role {
    type Key = RoleId;

    const UPCASTERS: &[Upcaster] = &[None];

    /// A membership without a region or a limit keeps the released shape.
    fn version(event: &RoleEvent) -> usize {
        match event {
            RoleEvent::MemberAdded(one) | RoleEvent::MemberRemoved(one)
                if one.region.is_some() || one.limit.is_some() =>
            {
                2
            }
            _ => 1,
        }
    }

    fn decide(&self, command: RoleCommand) -> Result<Vec<RoleEvent>, Refusal> {
        match command {
            RoleCommand::Add(member) | RoleCommand::Set(member)
                if member.limit.is_some_and(|limit| limit < Money::default()) =>
            {
                Err(Refusal::invalid("a limit cannot be negative"))
            }
            RoleCommand::Add(member) | RoleCommand::Set(member) if self.membership_like(&member).is_none() => {
                Ok(vec![RoleEvent::MemberAdded(member)])
            }
            RoleCommand::Add(Membership { limit: None, .. }) => Ok(vec![]),
            RoleCommand::Add(member) | RoleCommand::Set(member) => {
                only_if(!self.memberships.contains(&member), RoleEvent::LimitChanged(member))
            }
            RoleCommand::Remove(member) if member.is_for_every_facility() => {
                Ok(self.memberships_of(&member.person).cloned().map(RoleEvent::MemberRemoved).collect())
            }
            RoleCommand::Remove(member) | RoleCommand::RemoveExactly(member) => {
                Ok(Vec::from_iter(self.membership_like(&member).cloned().map(RoleEvent::MemberRemoved)))
            }
        }
    }

    fn evolve(&mut self, event: &RoleEvent) {
        let (RoleEvent::MemberAdded(member) | RoleEvent::MemberRemoved(member) | RoleEvent::LimitChanged(member)) =
            event;
        if let Some(held) = self.membership_like(member).cloned() {
            self.memberships.remove(&held);
        }
        if !matches!(event, RoleEvent::MemberRemoved(_)) {
            self.memberships.insert(member.clone());
        }
    }

    fn sentence(id: &RoleId, event: &RoleEvent) -> String {
        let (verb, member, limit) = match event {
            RoleEvent::MemberAdded(member) => ("joined", member, with(", with the limit ", &member.limit)),
            RoleEvent::MemberRemoved(member) => ("left", member, String::new()),
            RoleEvent::LimitChanged(member @ Membership { limit: None, .. }) => {
                ("has no limit any more in", member, String::new())
            }
            RoleEvent::LimitChanged(member) => ("has a new limit in", member, with(", which is ", &member.limit)),
        };
        format!("{} {verb} the role {id}{}{limit}", member.person, member.place_in_words())
    }
}
