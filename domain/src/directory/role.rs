//! The Role aggregate: who belongs to it, everywhere or at one facility.

use std::{collections::BTreeSet, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{
    FacilityId, PersonId, Refusal, RoleId,
    kernel::{Decided, Decider, Subject, UnitOfWork, cqrs_aggregate, events, only_if},
    values::with,
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Role {
    pub memberships: BTreeSet<Membership>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Membership {
    pub person: PersonId,
    /// Unset for every facility.
    pub facility: Option<FacilityId>,
}

#[derive(Clone, Debug)]
pub enum RoleCommand {
    Add(Membership),
    /// Without a facility, it ends all of the person's memberships.
    Remove(Membership),
    /// Ends only this one, also if it is for every facility.
    RemoveExactly(Membership),
}

events!(RoleEvent of Role, "Role" {
    MemberAdded(Membership),
    MemberRemoved(Membership),
});

impl Role {
    pub(crate) fn of(unit: &UnitOfWork, role: &RoleId) -> Decided<Arc<Self>> {
        unit.get(&Subject::of(role), role)
    }

    /// At any facility.
    pub fn includes(&self, person: &PersonId) -> bool {
        self.memberships.iter().any(|member| member.person == *person)
    }

    /// With no facility, those who belong to it at every one.
    pub fn members_at(&self, facility: Option<&str>) -> BTreeSet<PersonId> {
        let here = self
            .memberships
            .iter()
            .filter(|member| member.facility.is_none() || member.facility.as_deref() == facility);
        here.map(|member| member.person.clone()).collect()
    }
}

cqrs_aggregate!(Role as "Role": RoleCommand => RoleEvent);

impl Decider for Role {
    type Key = RoleId;

    fn decide(&self, command: RoleCommand) -> Result<Vec<RoleEvent>, Refusal> {
        match command {
            RoleCommand::Add(member) => only_if(!self.memberships.contains(&member), RoleEvent::MemberAdded(member)),
            RoleCommand::RemoveExactly(member) => {
                only_if(self.memberships.contains(&member), RoleEvent::MemberRemoved(member))
            }
            RoleCommand::Remove(Membership { person, facility }) => {
                let ends =
                    |held: &&Membership| held.person == person && (facility.is_none() || held.facility == facility);
                Ok(self.memberships.iter().filter(ends).cloned().map(RoleEvent::MemberRemoved).collect())
            }
        }
    }

    fn evolve(&mut self, event: &RoleEvent) {
        match event {
            RoleEvent::MemberAdded(member) => self.memberships.insert(member.clone()),
            RoleEvent::MemberRemoved(member) => self.memberships.remove(member),
        };
    }

    fn sentence(id: &RoleId, event: &RoleEvent) -> String {
        let (verb, member) = match event {
            RoleEvent::MemberAdded(member) => ("joined", member),
            RoleEvent::MemberRemoved(member) => ("left", member),
        };
        format!("{} {verb} the role {id}{}", member.person, with(" at ", &member.facility))
    }
}
