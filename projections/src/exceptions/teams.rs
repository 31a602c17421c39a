//! The asker's teams.

use std::collections::BTreeSet;

use docket_domain::{
    FacilityId, RoleId,
    directory::{Membership, Regions},
    exceptions::Routes,
};
use docket_store::{Parameter, Session, StoreError};

use super::rows::role_at;
use crate::directory;

/// In the roles that the routes name, each with its facility if it is for only one.
#[derive(Debug, Default, PartialEq)]
pub struct Memberships(Vec<(RoleId, Option<FacilityId>)>);

impl Memberships {
    pub async fn of_asker(session: &Session) -> Result<Self, StoreError> {
        let rules = session.rules(None).await?;
        let (routes, regions) = (rules.section::<Routes>(), rules.section::<Regions>());
        if routes.all.is_empty() {
            return Ok(Self::default());
        }
        let roles =
            directory::roles(None).filter("id = ANY($?)", Some(Parameter::texts(routes.roles()))).all(session).await?;
        let all = roles.iter().flat_map(|role| role.memberships.iter().map(move |member| (role, member)));
        let own = all.filter(|(_, member)| member.person == session.asker().person);
        let places = |member: &Membership| match &member.region {
            Some(region) => regions.0.get(region).into_iter().flatten().cloned().map(Some).collect(),
            None => vec![member.facility.clone()],
        };
        Ok(Self(
            own.flat_map(|(role, member)| places(member).into_iter().map(|place| (role.id.clone(), place))).collect(),
        ))
    }

    pub fn roles(&self) -> BTreeSet<&RoleId> {
        self.0.iter().map(|(role, _)| role).collect()
    }

    /// As the column `roles` has them. `None` for someone who is in no team.
    pub(super) fn keys(&self) -> Option<Parameter> {
        (!self.0.is_empty())
            .then(|| Parameter::texts(self.0.iter().map(|(role, facility)| role_at(role, facility.as_ref()))))
    }
}
