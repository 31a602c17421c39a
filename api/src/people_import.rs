//! The import of people from a spreadsheet, as GraphQL and the command line share it.

use std::collections::BTreeSet;

use docket_domain::{
    RoleId,
    approvals::ApprovalRules,
    directory::{DirectoryChange, ImportPeople, Reader, Regions},
    exceptions::Routes,
    kernel::Reply,
};
use docket_ingest::spreadsheet::{KnownNames, RosterError, RosterFile, read_roster};
use docket_projections::{approvals::ArticleView, directory::roles};
use docket_store::{Rejection, Session, Store, StoreError};

#[derive(Debug, thiserror::Error)]
pub enum PeopleImportError {
    #[error("{0}")]
    File(#[from] RosterError),
    #[error("the file gives nobody a role, so syncing would empty every role")]
    NoRoles,
    #[error("{0}")]
    Rejected(#[from] Rejection),
    #[error("{0}")]
    Store(#[from] StoreError),
}

/// A file that has been read.
pub struct PeopleImport {
    pub command: ImportPeople,
    /// What its author should look at.
    pub warnings: Vec<String>,
}

#[derive(Default)]
pub struct Preview {
    pub changes: Vec<DirectoryChange>,
    /// As they would be afterwards.
    pub articles: Vec<ArticleView>,
}

impl PeopleImport {
    pub async fn read(session: &Session, csv: &[u8], sync: bool) -> Result<Self, PeopleImportError> {
        let (rules, existing) = (session.rules(None).await?, roles(None).all(session).await?);
        let (approvals, routes, regions) =
            (rules.section::<ApprovalRules>(), rules.section::<Routes>(), rules.section::<Regions>());
        let used: BTreeSet<RoleId> =
            approvals.roles().chain(routes.roles()).cloned().chain([Reader::user_officer_role()]).collect();
        let members = existing.iter().flat_map(|role| &role.memberships);
        let known = KnownNames {
            roles: existing.iter().map(|role| &role.id).chain(&used).cloned().collect(),
            facilities: members.flat_map(|held| &held.facility).chain(regions.0.values().flatten()).cloned().collect(),
            regions: regions.0.keys().cloned().collect(),
        };
        let RosterFile { roster, unused_columns } = read_roster(csv, &known)?;
        if sync && roster.roles.is_empty() {
            return Err(PeopleImportError::NoRoles);
        }
        let columns = unused_columns.iter().map(|name| format!("The column {name:?} is not read"));
        let unused = roster
            .roles
            .keys()
            .filter(|role| !used.contains(role))
            .map(|role| format!("No rule or route names the role {role}"));
        let (warnings, synced) =
            (columns.chain(unused).collect(), existing.into_iter().filter(|_| sync).map(|role| role.id).collect());
        Ok(Self { command: ImportPeople { roster, synced, expected: None }, warnings })
    }

    pub async fn preview(&self, store: &Store, session: &Session) -> Result<Preview, PeopleImportError> {
        let keep = |reply: Reply, outcome| Preview {
            changes: reply.to::<ImportPeople>().unwrap_or_default(),
            articles: ArticleView::changed_in(outcome),
        };
        Ok(store.preview(&[self.command.clone().into()], session.asker(), keep).await??.pop().unwrap_or_default())
    }
}
