//! The import of people from a spreadsheet, as GraphQL and the command line share it.

use std::collections::{BTreeMap, BTreeSet};

use docket_domain::{
    PersonId, RoleId,
    approvals::ApprovalRules,
    directory::{DirectoryChange, ImportPeople, Reader, Regions, Roster},
    exceptions::Routes,
    kernel::Reply,
};
use docket_ingest::spreadsheet::{KnownNames, RosterError, RosterFile, read_roster};
use docket_projections::{approvals::ArticleView, directory::roles};
use docket_store::{Rejection, Session, Store, StoreError};

const MAX_NAMED: usize = 20;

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
        let (known_people, synced) = (
            existing.iter().flat_map(|role| &role.memberships).map(|held| &held.person),
            existing.iter().filter(|_| sync),
        );
        let new_facilities = roster
            .roles
            .values()
            .flatten()
            .flat_map(|member| &member.facility)
            .filter(|one| !known.facilities.contains(one));
        let warnings = [
            warning("Columns that are not read", &unused_columns),
            warning("Roles that no rule or route names", roster.roles.keys().filter(|role| !used.contains(role))),
            warning("Facilities that no membership or region has yet", BTreeSet::from_iter(new_facilities)),
            warning("Ids that may be one person, who would then have two votes", look_alikes(&roster, known_people)),
        ];
        let (warnings, synced) =
            (warnings.into_iter().flatten().collect(), synced.map(|role| role.id.clone()).collect());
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

fn warning(words: &str, names: impl IntoIterator<Item = impl ToString>) -> Option<String> {
    let mut names = Vec::from_iter(names.into_iter().map(|name| name.to_string()));
    let more = names.split_off(names.len().min(MAX_NAMED)).len();
    names.extend((more > 0).then(|| format!("and {more} more")));
    (!names.is_empty()).then(|| format!("{words}: {}", names.join(", ")))
}

/// Pairs of ids with one email address in the file, or that differ only in their letter case.
fn look_alikes<'a>(roster: &'a Roster, known: impl Iterator<Item = &'a PersonId>) -> BTreeSet<String> {
    let mut first = BTreeMap::from_iter(known.map(|person| (person.to_lowercase(), person)));
    let names = roster.people.iter().flat_map(|(person, contact)| {
        [Some(&**person), contact.email.as_deref()].into_iter().flatten().map(move |name| (name.to_lowercase(), person))
    });
    let pairs = names.map(|(name, person)| (*first.entry(name).or_insert(person), person));
    pairs.filter(|(one, other)| one != other).map(|(one, other)| format!("{one} and {other}")).collect()
}
