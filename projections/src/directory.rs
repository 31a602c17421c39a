//! Roles and people, and who counts as a reader of a row.

use std::collections::BTreeSet;

use docket_domain::{
    AsId, Channel, Id, PersonId, RoleId,
    Scope::{self, Admin, Read},
    Text,
    directory::{Delegation, Membership, Person, Reader, Role},
};
use docket_store::{Listing, Parameter, Progress, Rows, Session, StoreError};
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::{ReadModel, words::folded};

pub(crate) const READ_MODEL: ReadModel = ReadModel {
    name: "directory",
    version: 4,
    tables: &["roles", "people"],
    definition: include_str!("sql/directory.sql"),
    indexes: "",
    project: Some(rows),
};

/// Holds for a row whose `readers` name the asker, or one of the asker's roles.
pub(crate) const IS_READER: &str = "readers && $? OR readers && ARRAY(SELECT as_reader FROM roles WHERE members && $?)";

/// For a column of `readers`.
pub(crate) fn names(readers: impl IntoIterator<Item = Reader>) -> BTreeSet<String> {
    readers.into_iter().map(|reader| reader.to_string()).collect()
}

pub(crate) async fn asker_is_among(session: &Session, readers: &[Reader]) -> Result<bool, StoreError> {
    let query = format!("SELECT {} FROM (SELECT $2::text[] AS readers) AS given", IS_READER.replace("$?", "$1"));
    let (own, readers) = (names(Reader::of(session.asker())), names(readers.iter().cloned()));
    let query = sqlx::query_scalar(&query).bind(Vec::from_iter(own)).bind(Vec::from_iter(readers));
    Ok(query.fetch_one(session.pool_for(Scope::VARIANTS)?).await?)
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RoleView {
    pub id: RoleId,
    pub memberships: Vec<Membership>,
}

impl RoleView {
    pub fn of(id: &RoleId, role: &Role) -> Self {
        Self { id: id.clone(), memberships: role.memberships.iter().cloned().collect() }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PersonView {
    pub id: Id,
    pub name: Option<Text>,
    pub email: Option<Text>,
    pub phone: Option<Text>,
    pub has_push_token: bool,
    pub channels: Vec<Channel>,
    pub delegations: Vec<Delegation>,
}

impl PersonView {
    pub fn of(id: Id, Person { contact, delegations, .. }: &Person) -> Self {
        Self {
            id,
            name: contact.name.clone(),
            email: contact.email.clone(),
            phone: contact.phone.clone(),
            has_push_token: contact.push_token.is_some(),
            channels: contact.routes().into_keys().collect(),
            delegations: delegations.clone(),
        }
    }
}

#[derive(Serialize)]
struct RoleRow<'a> {
    id: &'a RoleId,
    position: i64,
    as_reader: String,
    members: BTreeSet<String>,
    document: RoleView,
}

#[derive(Serialize)]
struct PersonRow {
    id: Id,
    position: i64,
    merged: bool,
    words: Option<String>,
    readers: BTreeSet<String>,
    document: PersonView,
}

fn rows(progress: &Progress<'_>) -> Result<Vec<Rows>, StoreError> {
    let roles = progress.changed::<Role>().into_iter().map(|role| RoleRow {
        id: role.key,
        position: role.position,
        as_reader: Reader::Role(role.key.clone()).to_string(),
        members: names(Reader::members_of(role.state)),
        document: RoleView::of(role.key, role.state),
    });
    let people = progress.changed::<Person>().into_iter().map(|person| PersonRow {
        id: person.key.to_id(),
        position: person.position,
        merged: person.state.merged_into.is_some(),
        words: person.state.contact.name.as_deref().map(folded),
        readers: names([Reader::Person(person.key.to_id().into()), Reader::Scope(Admin)]),
        document: PersonView::of(person.key.to_id(), person.state),
    });
    Ok(vec![Rows::of("roles", roles.collect())?, Rows::of("people", people.collect())?])
}

pub fn roles(id: Option<RoleId>) -> Listing<RoleView> {
    Listing::new(&[Read, Admin], "roles", "document", "position").filter("id = $?", id)
}

pub fn people(id: Option<PersonId>) -> Listing<PersonView> {
    Listing::new(Scope::VARIANTS, "people", "document", "position")
        .only_for_readers(IS_READER)
        .filter("merged = $?", Some(false))
        .filter("id = $?", id)
}

pub fn people_with_ids(ids: &BTreeSet<String>) -> Listing<PersonView> {
    people(None).filter("id = ANY($?)", Some(Parameter::texts(ids)))
}
