//! `people[id]` in a template is that person's name, or else the id. So whoever is shown an id may learn the name, and
//! nothing else about the person.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex, PoisonError},
};

use docket_domain::Asker;
use docket_projections::directory;
use minijinja::{Error, Value, value::Object};

use crate::graphql::Api;

#[derive(Debug, Default)]
struct People {
    names: BTreeMap<String, String>,
    asked_for: Mutex<BTreeSet<String>>,
}

impl Object for People {
    fn get_value(self: &Arc<Self>, id: &Value) -> Option<Value> {
        let id = id.as_str()?;
        self.asked_for.lock().unwrap_or_else(PoisonError::into_inner).insert(id.into());
        Some(self.names.get(id).map_or(id, |name| name).into())
    }
}

pub(super) fn unknown() -> Value {
    Value::from_object(People::default())
}

/// Renders once to learn whose names are wanted, and again if any of them has one.
pub(super) async fn render(api: &Api, template: impl Fn(Value) -> Result<String, Error>) -> Result<String, Error> {
    let nobody = Arc::new(People::default());
    let with_ids = template(Value::from_dyn_object(nobody.clone()))?;
    let wanted = std::mem::take(&mut *nobody.asked_for.lock().unwrap_or_else(PoisonError::into_inner));
    // An action that was done must be reported even if the database has just gone.
    let found = directory::people_with_ids(&wanted).all(&api.services.store.session(Asker::docket())).await;
    let named =
        found.into_iter().flatten().filter_map(|person| Some((person.id.to_string(), person.name?.to_string())));
    let names = BTreeMap::from_iter(named);
    if names.is_empty() { Ok(with_ids) } else { template(Value::from_object(People { names, ..People::default() })) }
}
