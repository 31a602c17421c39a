//! Brings people and roles in line with a list, in one decision.

use std::collections::{BTreeMap, BTreeSet};

use sha2::{Digest, Sha256};

use super::{ChangePerson, ChangeRole, Contact, DirectoryRefusal, Membership, Person, PersonChange, Role, RoleCommand};
use crate::{
    Money, PersonId, Refusal, RoleId, Text,
    kernel::{Command, Decided, Subject, UnitOfWork},
    values::{listed, vocabulary, with},
};

/// What a file says.
#[derive(Clone, Debug, Default)]
pub struct Roster {
    /// What is unset stays as it is.
    pub people: BTreeMap<PersonId, Contact>,
    pub roles: BTreeMap<RoleId, BTreeSet<Membership>>,
    /// Otherwise memberships keep the limits that they have.
    pub has_limits: bool,
}

/// The reply lists the removals first.
#[derive(Clone, Debug)]
pub struct ImportPeople {
    pub roster: Roster,
    /// The roles that lose every membership that the roster lacks.
    pub synced: BTreeSet<RoleId>,
    /// The [`fingerprint`] of the changes that were previewed. Any others are refused.
    pub expected: Option<String>,
}

vocabulary!(ChangeKind { Remove, Change, Add });

#[derive(Clone, Debug, PartialEq)]
pub struct DirectoryChange {
    pub kind: ChangeKind,
    pub person: PersonId,
    pub what: String,
}

pub fn fingerprint(changes: &[DirectoryChange]) -> String {
    format!("{:x}", Sha256::digest(format!("{changes:?}")))
}

impl Command for ImportPeople {
    type Reply = Vec<DirectoryChange>;

    fn handle(&self, unit: &mut UnitOfWork) -> Decided<Self::Reply> {
        let (people, roles) = (&self.roster.people, BTreeSet::from_iter(self.roster.roles.keys().chain(&self.synced)));
        unit.need(people.keys().map(Subject::of).chain(roles.iter().map(|role| Subject::of(*role))))?;
        let mut changes = vec![];
        for (person, contact) in people {
            changes.extend(change_contact(unit, person, contact)?);
        }
        // No policy runs before all of it is done, so no step sees a role that is half changed.
        for role in roles {
            self.change_role(unit, role, &mut changes)?;
        }
        changes.sort_by_key(|change| change.kind);
        match &self.expected {
            Some(expected) if *expected != fingerprint(&changes) => Err(DirectoryRefusal::PreviewOutdated.into()),
            _ => Ok(changes),
        }
    }
}

impl ImportPeople {
    /// Removals come last, so that someone who only moves is not announced as having left.
    fn change_role(&self, unit: &mut UnitOfWork, role: &RoleId, changes: &mut Vec<DirectoryChange>) -> Decided {
        let before = Role::of(unit, role)?;
        let listed = Role { memberships: self.roster.roles.get(role).cloned().unwrap_or_default() };
        let mut apply = |kind, member: &Membership, limit: String, change: fn(Membership) -> RoleCommand| {
            let place =
                if member.is_for_every_facility() { " at every facility".into() } else { member.place_in_words() };
            changes.push(DirectoryChange {
                kind,
                person: member.person.clone(),
                what: format!("{role}{place}{limit}"),
            });
            ChangeRole { role: role.clone(), change: change(member.clone()), announce: true }.handle(unit)
        };
        let words = |limit: Option<Money>| limit.map_or("no limit".into(), |limit| format!("the limit {limit}"));
        for member in &listed.memberships {
            match before.membership_like(member) {
                None if !self.roster.has_limits
                    && before.memberships_of(&member.person).any(|held| held.limit.is_some()) =>
                {
                    let person = &member.person;
                    let cause =
                        format!("{person} has a limit in {role}, which a new row would lack; add the column limit");
                    return Err(Refusal::invalid(cause).into());
                }
                None => apply(ChangeKind::Add, member, format!(", with {}", words(member.limit)), RoleCommand::Set)?,
                Some(held) if self.roster.has_limits && held.limit != member.limit => {
                    let limits = format!(", from {} to {}", words(held.limit), words(member.limit));
                    apply(ChangeKind::Change, member, limits, RoleCommand::Set)?;
                }
                Some(_) => {}
            }
        }
        let mut missing = before
            .memberships
            .iter()
            .filter(|held| self.synced.contains(role) && listed.membership_like(held).is_none());
        missing.try_for_each(|held| apply(ChangeKind::Remove, held, String::new(), RoleCommand::RemoveExactly))
    }
}

fn change_contact(unit: &mut UnitOfWork, person: &PersonId, given: &Contact) -> Decided<Option<DirectoryChange>> {
    let (known, mut words) = (Person::of(unit, person)?.contact.clone(), vec![]);
    let mut changed = |label, new: &Option<Text>, old: &Option<Text>| {
        let new = new.clone().filter(|_| new != old)?;
        words.push(format!("{label} {new}{}", with(" in place of ", old)));
        Some(new)
    };
    let change = Contact {
        name: changed("name", &given.name, &known.name),
        email: changed("email", &given.email, &known.email),
        phone: changed("phone", &given.phone, &known.phone),
        ..Contact::default()
    };
    if words.is_empty() {
        return Ok(None);
    }
    ChangePerson { person: person.clone(), change: PersonChange::Contact(change) }.handle(unit)?;
    let kind = if known == Contact::default() { ChangeKind::Add } else { ChangeKind::Change };
    Ok(Some(DirectoryChange { kind, person: person.clone(), what: listed(words) }))
}
