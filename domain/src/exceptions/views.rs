//! The SavedView aggregate: a filter of the queue that someone has kept, and may have shared with a team.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::ExceptionRefusal;
use crate::{
    Id, PersonId, Refusal, RoleId, Scope, Text,
    directory::Role,
    kernel::{Command, Decided, Decider, Subject, SubjectId, UnitOfWork, cqrs_aggregate, events, only_if},
    values::{text_ids, with},
};

const MAX_SETTINGS_BYTES: usize = 4000;

text_ids!(
    /// It follows from the owner and the name, so saving a name again replaces that view.
    ViewId
);

impl SubjectId for ViewId {
    const KIND: &str = "view";
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SavedView {
    /// The last that was saved.
    pub view: View,
    pub exists: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct View {
    pub name: Id,
    pub owner: PersonId,
    pub team: Option<RoleId>,
    /// The filter, order and grouping, as the API's JSON.
    pub settings: Text,
}

events!(ViewEvent of SavedView, "View" {
    Saved(View),
    Deleted {},
});

cqrs_aggregate!(SavedView as "SavedView": Option<View> => ViewEvent);

impl Decider for SavedView {
    type Key = ViewId;

    /// `None` deletes it.
    fn decide(&self, wanted: Option<View>) -> Result<Vec<ViewEvent>, Refusal> {
        match wanted {
            Some(view) => only_if(!self.exists || self.view != view, ViewEvent::Saved(view)),
            None => only_if(self.exists, ViewEvent::Deleted {}),
        }
    }

    fn evolve(&mut self, event: &ViewEvent) {
        match event {
            ViewEvent::Saved(view) => (self.view, self.exists) = (view.clone(), true),
            ViewEvent::Deleted {} => self.exists = false,
        }
    }

    fn sentence(id: &ViewId, event: &ViewEvent) -> String {
        match event {
            ViewEvent::Saved(View { name, owner, team, .. }) => {
                format!("{owner} saved view {id}{}: {name}", with(" for ", team))
            }
            ViewEvent::Deleted {} => format!("View {id} was deleted"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct SaveView {
    pub name: Id,
    pub team: Option<RoleId>,
    pub settings: Text,
}

impl Command for SaveView {
    type Reply = ViewId;

    const SCOPES: &[Scope] = &[Scope::Dispatch];

    fn handle(&self, unit: &mut UnitOfWork) -> Decided<ViewId> {
        let (Self { name, team, settings }, owner) = (self.clone(), unit.asker().person.clone());
        if settings.len() > MAX_SETTINGS_BYTES {
            return Err(Refusal::invalid(format!("a view's filter can have at most {MAX_SETTINGS_BYTES} bytes")).into());
        }
        if let Some(team) = &team
            && !(unit.asker().has(Scope::Admin) || Role::of(unit, team)?.includes(&owner))
        {
            return Err(Refusal::forbidden(format!("only its members can share a view with {team}")).into());
        }
        let digest = Sha256::digest(format!("{owner}\n{}", name.to_lowercase()));
        let id: ViewId =
            String::from_iter(digest[..12].iter().map(|byte| format!("{byte:02x}"))).parse().map_err(Refusal::from)?;
        unit.execute::<SavedView>(&Subject::of(&id), &id, Some(View { name, owner, team, settings })).map(|_| id)
    }
}

#[derive(Clone, Debug)]
pub struct DeleteView(pub ViewId);

impl Command for DeleteView {
    type Reply = ();

    const SCOPES: &[Scope] = &[Scope::Dispatch];

    fn handle(&self, unit: &mut UnitOfWork) -> Decided {
        let subject = Subject::of(&self.0);
        match unit.state(&subject)?.only::<SavedView>() {
            Some(saved) if saved.view.owner == unit.asker().person || unit.asker().has(Scope::Admin) => {
                unit.execute::<SavedView>(&subject, &self.0, None).map(drop)
            }
            _ => Err(ExceptionRefusal::ViewNotFound.into()),
        }
    }
}
