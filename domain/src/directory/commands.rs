//! What messages and people can ask of roles and people.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Contact, Person, PersonCommand, Regions, Role, RoleCommand, delegation_id};
use crate::{
    ANNOUNCEMENTS, PersonId, Refusal, RoleId, Scope,
    kernel::{Command, Decided, Effect, Routing, Subject, UnitOfWork},
    rules::Section,
};

#[derive(Clone, Debug)]
pub struct ChangeRole {
    pub role: RoleId,
    pub change: RoleCommand,
    /// A removal that came as a message is not announced again.
    pub announce: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum RoleAnnouncement {
    RoleUserRemoved { role: RoleId, person: PersonId },
}

impl Effect for RoleAnnouncement {
    const NAME: &str = "Announce";

    fn routing(&self, subject: &Subject) -> Routing {
        Routing::new(ANNOUNCEMENTS, subject)
    }
}

impl Command for ChangeRole {
    type Reply = ();

    fn subject(&self) -> Option<Subject> {
        Some(Subject::of(&self.role))
    }

    fn handle(&self, unit: &mut UnitOfWork) -> Decided {
        // Roles are filled as they are today, which an archive's removals came before.
        if unit.is_importing() {
            return Ok(());
        }
        if let RoleCommand::Add(member) | RoleCommand::Set(member) = &self.change {
            Regions::of(unit).check(member.facility.as_ref(), member.region.as_ref())?;
        }
        let (role, subject) = (self.role.clone(), Subject::of(&self.role));
        let changed = unit.execute::<Role>(&subject, &role, self.change.clone())?;
        let (RoleCommand::Remove(removed) | RoleCommand::RemoveExactly(removed)) = &self.change else { return Ok(()) };
        let person = removed.person.clone();
        // The message has no facility, so to its readers it means that the person has left the role.
        if changed && self.announce && !Role::of(unit, &role)?.includes(&person) {
            unit.send(&subject, RoleAnnouncement::RoleUserRemoved { role, person })?;
        }
        Ok(())
    }
}

/// People may change only themselves, unless they are administrators.
#[derive(Clone, Debug)]
pub struct ChangePerson {
    pub person: PersonId,
    pub change: PersonChange,
}

#[derive(Clone, Debug)]
pub enum PersonChange {
    Contact(Contact),
    /// Without `from`, it begins now.
    Delegate {
        to: PersonId,
        role: Option<RoleId>,
        from: Option<Timestamp>,
        until: Timestamp,
    },
    /// With its [`delegation_id`] or its number.
    EndDelegation(i32),
}

impl Command for ChangePerson {
    type Reply = ();

    const SCOPES: &[Scope] = &[Scope::Approve, Scope::Submit, Scope::Admin];

    fn subject(&self) -> Option<Subject> {
        Some(Subject::of(&self.person))
    }

    fn handle(&self, unit: &mut UnitOfWork) -> Decided {
        let (person, now) = (&self.person, unit.now());
        if *person != unit.asker().person && !unit.asker().has(Scope::Admin) {
            return Err(Refusal::forbidden("acting for someone else needs the scope admin").into());
        }
        let command = match self.change.clone() {
            PersonChange::Contact(change) => PersonCommand::ChangeContact(change, unit.occurred_at()),
            PersonChange::Delegate { to, .. } if to == *person => {
                return Err(Refusal::invalid("nobody can delegate to themselves").into());
            }
            PersonChange::Delegate { to, role, from, until } => {
                PersonCommand::Delegate { to, role, from: from.map_or(now, |from| from.max(now)), until }
            }
            PersonChange::EndDelegation(id) => {
                let mut numbers = 1..=Person::of(unit, person)?.delegations_made;
                PersonCommand::EndDelegation(numbers.find(|number| delegation_id(person, *number) == id).unwrap_or(id))
            }
        };
        unit.execute::<Person>(&Subject::of(person), &person.into(), command).map(drop)
    }
}
