//! Runs a GraphQL operation with a form's fields as its variables.

use std::collections::BTreeMap;

use async_graphql::{Request, Variables, parser::parse_query};
use axum::http::StatusCode;
use docket_domain::{Asker, Scope};
use serde::Serialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::paging;
use crate::{graphql::Api, idempotency};

/// A query string's or a form's fields.
pub(super) type Fields = BTreeMap<String, String>;

pub(super) struct Operation {
    text: &'static str,
    /// Each with its type.
    variables: Vec<(String, String)>,
}

#[derive(Serialize)]
pub(super) struct Problem {
    code: String,
    message: String,
}

impl Operation {
    pub fn new(text: &'static str) -> Self {
        let document = parse_query(text).ok();
        let declared = document
            .iter()
            .flat_map(|document| document.operations.iter())
            .flat_map(|(_, operation)| &operation.node.variable_definitions);
        Self {
            text,
            variables: declared.map(|one| (one.node.name.to_string(), one.node.var_type.to_string())).collect(),
        }
    }

    /// From named mutations with blank lines between them.
    pub fn all_named(text: &'static str) -> BTreeMap<&'static str, Self> {
        let named =
            |text: &'static str| Some((text.split_once("mutation ")?.1.split(['(', ' ']).next()?, Self::new(text)));
        text.split("\n\n").filter_map(named).collect()
    }

    /// A variable that is named for a scope says whether the caller has it. An empty field is one that was not given.
    /// A search is for everything, so an optional flag then loses its default.
    pub async fn run(&self, api: &Api, asker: &Asker, fields: &Fields) -> Result<Value, Problem> {
        Ok(self.answer(api, asker, fields).await?["data"].take())
    }

    /// The same with its `extensions`.
    pub async fn answer(&self, api: &Api, asker: &Asker, fields: &Fields) -> Result<Value, Problem> {
        let mut fields = fields.clone();
        let text = paging::directed(self.text, &mut fields);
        let is_search = fields.get("search").is_some_and(|text| !text.trim().is_empty());
        let variable = |(name, kind): &(String, String)| {
            let given = || fields.get(name).filter(|text| !text.is_empty());
            let value = match (name.parse::<Scope>(), &**kind) {
                (Ok(scope), _) => json!(asker.scopes.contains(&scope)),
                (_, "Boolean") if given().is_none() && is_search => Value::Null,
                (_, "Int" | "Int!" | "Boolean" | "Boolean!") => {
                    given().map(|text| text.parse().unwrap_or(json!(text)))?
                }
                _ => json!(given()?),
            };
            Some((name.clone(), value))
        };
        let request =
            Request::new(text).variables(Variables::from_json(self.variables.iter().filter_map(variable).collect()));
        // `once` is the same in all forms of one page, so the rest of the form tells them apart.
        let key = fields.contains_key("once").then(|| Sha256::digest(json!(fields).to_string()));
        let response = idempotency::execute(api, request, asker.clone(), key.as_deref())
            .await
            .map_err(|timeout| Problem::new("UNAVAILABLE", timeout))?
            .0;
        let response = json!(response);
        match &response["errors"][0] {
            Value::Null => Ok(response),
            error => Err(Problem::new(
                error["extensions"]["code"].as_str().unwrap_or_default(),
                error["message"].as_str().unwrap_or_default(),
            )),
        }
    }
}

impl Problem {
    pub fn new(code: &str, message: impl ToString) -> Self {
        Self { code: code.into(), message: message.to_string() }
    }

    pub fn no_page() -> Self {
        Self::new("PAGE_NOT_FOUND", "there is no such page")
    }

    pub fn forged() -> Self {
        Self::new("FORBIDDEN", "this form did not come from the console; load its page again")
    }

    pub fn status(&self) -> StatusCode {
        match &*self.code {
            "FORBIDDEN" => StatusCode::FORBIDDEN,
            "UNAVAILABLE" => StatusCode::SERVICE_UNAVAILABLE,
            "FAILED" => StatusCode::INTERNAL_SERVER_ERROR,
            code if code.ends_with("_NOT_FOUND") => StatusCode::NOT_FOUND,
            _ => StatusCode::UNPROCESSABLE_ENTITY,
        }
    }
}
