//! Runs a GraphQL operation with a form's fields as its variables.

use async_graphql::{Request, Variables, parser::parse_query};
use docket_domain::{Asker, Scope};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{
    form::{Fields, decisions, filled, own_field_filter},
    paging,
    problem::Problem,
    queue,
};
use crate::{graphql::Api, idempotency};

pub(super) struct Operation {
    pub text: String,
    /// Each with its type.
    variables: Vec<(String, String)>,
}

impl Operation {
    /// From operations with blank lines between them.
    pub fn all(text: &str) -> Vec<Self> {
        text.split("\n\n").filter(|part| !part.starts_with('#')).map(Self::new).collect()
    }

    fn new(text: &str) -> Self {
        let text = paging::expanded(text.trim());
        let document = parse_query(&text).ok();
        let declared = document
            .iter()
            .flat_map(|document| document.operations.iter())
            .flat_map(|(_, operation)| &operation.node.variable_definitions);
        Self {
            variables: declared.map(|one| (one.node.name.to_string(), one.node.var_type.to_string())).collect(),
            text,
        }
    }

    pub fn name(&self) -> &str {
        self.text.split(['(', ' ']).nth(1).unwrap_or_default()
    }

    /// `$user` is the caller, and a variable that is named for a scope says whether the caller has it. An empty field is
    /// one that was not given. A search is for everything, so an optional flag then loses its default.
    /// A field with a partner `was_NAME` is given only if it was edited, even to nothing. `$has_NAME` says whether a field
    /// is given, and `$fields` is the filter that `field` and `value` make. For the queue, `$listed` is its filter,
    /// `$ticked` are the ids of the fields `ticked.ID`, and `$matching` is given only with the field `all` and none of those.
    /// `$authorizations` and `$denials` are those of the ticked steps, and `$attributes` has the field `amount`.
    pub fn variables(&self, asker: &Asker, fields: &Fields) -> Variables {
        let filled = |name: &str| filled(fields, name);
        let is_search = filled("search").is_some();
        let ticked = Vec::from_iter(fields.keys().filter_map(|name| name.strip_prefix("ticked.")));
        let variable = |(name, kind): &(String, String)| {
            let unedited = fields.get(&format!("was_{name}")).map_or("", |text| text);
            let given = fields.get(name).filter(|text| *text != unedited);
            let value = match (name.parse::<Scope>(), &**kind) {
                (Ok(scope), _) => json!(asker.scopes.contains(&scope)),
                _ if name == "user" => json!(asker.person),
                _ if name.starts_with("has_") => json!(filled(&name["has_".len()..]).is_some()),
                _ if name == "fields" => own_field_filter(fields)?,
                _ if name == "listed" => queue::filter(fields),
                _ if name == "matching" => {
                    serde_json::from_str(given.filter(|_| filled("all").is_some() && ticked.is_empty())?).ok()?
                }
                (_, "ExceptionFilter") => serde_json::from_str(given?).ok()?,
                _ if name == "ticked" => json!(ticked),
                _ if name == "authorizations" => decisions(fields, "AUTHORIZE"),
                _ if name == "denials" => decisions(fields, "DENY"),
                _ if name == "attributes" => json!({ "amount": filled("amount")? }),
                (_, "Boolean") if given.is_none() && is_search => Value::Null,
                (_, "Int" | "Int!" | "Boolean" | "Boolean!") => given?.parse().unwrap_or(json!(given)),
                _ if kind.starts_with('[') => {
                    let list = Vec::from_iter(given?.split(',').map(str::trim).filter(|one| !one.is_empty()));
                    json!(Some(list).filter(|list| !list.is_empty())?)
                }
                _ => json!(given?),
            };
            Some((name.clone(), value))
        };
        Variables::from_json(self.variables.iter().filter_map(variable).collect())
    }

    /// Its `data` and `extensions`.
    pub async fn run(&self, api: &Api, asker: &Asker, fields: &Fields) -> Result<Value, Problem> {
        let mut fields = fields.clone();
        let text = paging::directed(&self.text, &mut fields);
        // `once` is the same in all forms of one page, so the rest of the form tells them apart.
        let key = fields.contains_key("once").then(|| Sha256::digest(json!(fields).to_string()));
        execute(api, Request::new(text).variables(self.variables(asker, &fields)), asker, key.as_deref()).await
    }
}

pub(super) async fn execute(api: &Api, request: Request, asker: &Asker, key: Option<&[u8]>) -> Result<Value, Problem> {
    let executed = idempotency::execute(api, request, asker.clone(), key).await;
    let response = json!(executed.map_err(|timeout| Problem::new("UNAVAILABLE", timeout))?.0);
    match &response["errors"][0] {
        Value::Null => Ok(response),
        error => Err(Problem::new(
            error["extensions"]["code"].as_str().unwrap_or_default(),
            error["message"].as_str().unwrap_or_default(),
        )),
    }
}
