//! Who may read something. A feature lists the readers once. Commands check that list here, and read models store it, so
//! a refusal and a query cannot disagree.

use std::fmt;

use super::{Place, Role};
use crate::{
    Asker, PersonId, RoleId, Scope,
    kernel::{Decided, UnitOfWork},
};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reader {
    Person(PersonId),
    Scope(Scope),
    /// Those who belong to it at every facility.
    Role(RoleId),
}

impl Reader {
    /// They may read and manage every proposal. An administrator could join the role anyway.
    pub fn user_officers() -> [Self; 2] {
        [Self::Scope(Scope::Admin), Self::Role(Self::user_officer_role())]
    }

    pub fn user_officer_role() -> RoleId {
        RoleId::fixed("user-officer")
    }

    /// Those that the asker is by themselves, without their roles.
    pub fn of(asker: &Asker) -> impl Iterator<Item = Self> {
        std::iter::once(Self::Person(asker.person.clone())).chain(asker.scopes.iter().copied().map(Self::Scope))
    }

    /// Those that count as the role.
    pub fn members_of(role: &Role) -> impl Iterator<Item = Self> {
        role.members_at(&Place::default()).into_iter().map(Self::Person)
    }
}

/// As read models store it.
impl fmt::Display for Reader {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Person(id) => write!(formatter, "person:{id}"),
            Self::Scope(scope) => write!(formatter, "scope:{scope}"),
            Self::Role(id) => write!(formatter, "role:{id}"),
        }
    }
}

pub(crate) fn asker_is_among(unit: &UnitOfWork, readers: &[Reader]) -> Decided<bool> {
    let own = Vec::from_iter(Reader::of(unit.asker()));
    for reader in readers {
        let is_member = |role| Role::of(unit, role).map(|role| Reader::members_of(&role).any(|one| own.contains(&one)));
        if own.contains(reader) || matches!(reader, Reader::Role(role) if is_member(role)?) {
            return Ok(true);
        }
    }
    Ok(false)
}
