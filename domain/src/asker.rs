use crate::{
    Id, PersonId,
    approvals::Role,
    engine::{Decided, Subject, UnitOfWork},
    proposals::OFFICER_ROLE,
};

/// Who makes a request, and what their token allows beyond making it.
#[derive(Clone, Debug, Default)]
pub struct Asker {
    pub person: PersonId,
    pub is_admin: bool,
    /// They may query work items, and articles that are not about proposals.
    pub may_read: bool,
}

impl Asker {
    /// An administrator could join the officers' role anyway.
    pub fn is_officer(&self, officers: &Role) -> bool {
        self.is_admin || officers.members_at(None).contains(&self.person)
    }
}

impl From<PersonId> for Asker {
    fn from(person: PersonId) -> Self {
        Self { person, ..Self::default() }
    }
}

impl UnitOfWork<'_> {
    pub fn is_officer(&self, asker: &Asker) -> Decided<bool> {
        let role = Id::fixed(OFFICER_ROLE);
        Ok(asker.is_officer(&*self.get(&Subject::Role(role.clone()), &role)?))
    }
}
