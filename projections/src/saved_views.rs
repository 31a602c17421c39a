//! Filters of the queue that dispatchers have kept.

use docket_domain::{
    Id, PersonId, RoleId,
    Scope::Read,
    Text,
    exceptions::{SavedView, ViewId},
};
use docket_store::{Listing, Progress, Rows, StoreError};
use serde::{Deserialize, Serialize};

use crate::ReadModel;

pub(crate) const READ_MODEL: ReadModel = ReadModel {
    name: "saved_views",
    version: 1,
    tables: &["saved_views"],
    definition: include_str!("sql/saved_views.sql"),
    indexes: "",
    project: Some(rows),
};

#[derive(Serialize, Deserialize)]
pub struct ViewRow {
    pub id: ViewId,
    position: i64,
    pub name: Id,
    pub owner: PersonId,
    pub team: Option<RoleId>,
    pub settings: Text,
    deleted: bool,
}

fn rows(progress: &Progress<'_>) -> Result<Vec<Rows>, StoreError> {
    let rows = progress.changed::<SavedView>().into_iter().map(|saved| {
        let view = saved.state.view.clone();
        let (id, position, deleted) = (saved.key.clone(), saved.position, !saved.state.exists);
        ViewRow { id, position, name: view.name, owner: view.owner, team: view.team, settings: view.settings, deleted }
    });
    Ok(vec![Rows::of("saved_views", rows.collect())?])
}

fn all() -> Listing<ViewRow> {
    Listing::new(&[Read], "saved_views", "to_json(saved_views)", "position")
}

/// The person's own, and those that are shared with a role of theirs.
pub fn of_person(person: &PersonId) -> Listing<ViewRow> {
    let is_theirs = "owner = $? OR EXISTS (
        SELECT FROM roles, json_array_elements(document -> 'memberships') AS member WHERE roles.id = team AND member ->> 'person' = $?)";
    all().filter("deleted = $?", Some(false)).filter(is_theirs, Some(person.clone()))
}

pub fn with_id(id: &ViewId) -> Listing<ViewRow> {
    all().filter("id = $?", Some(Text::from(id.clone())))
}
