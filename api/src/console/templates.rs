//! The templates, and what they can call. The pages' names end in `.html`, so every value in them is escaped.

use std::collections::BTreeMap;

use docket_store::now;
use minijinja::{
    Environment, Error, UndefinedBehavior, Value, context,
    value::{Kwargs, Serde, merge_maps},
};

use super::{filters, form::Fields, operation::Operation, queue};

macro_rules! templates {
    ($($name:literal)*) => { [$((concat!($name, ".html"), include_str!(concat!("pages/", $name, ".html")))),*] };
}

const SOURCES: &[(&str, &str)] = &templates!(
    "approval" "approvals" "articles" "audit" "backtest" "charts" "dead-letter" "dead-letters" "exception" "exceptions" "fields" "home"
    "job" "jobs" "layout" "messages" "operations" "parts" "people-import" "person" "problem" "proposal" "proposals" "read-models" "reports" "roles" "rule-version"
    "rules" "sign-in" "why" "work" "work-item" "work-items"
);

pub(super) struct Templates {
    environment: Environment<'static>,
    queries: BTreeMap<&'static str, Vec<Operation>>,
}

impl Templates {
    pub fn new() -> Result<Self, Error> {
        let (mut environment, mut queries) = (Environment::new(), BTreeMap::new());
        environment.set_undefined_behavior(UndefinedBehavior::Chainable);
        for &(name, source) in SOURCES {
            environment.add_template(name, source)?;
            let query = source
                .strip_prefix("{#")
                .and_then(|rest| rest.split_once("#}"))
                .filter(|(query, _)| query.trim_start().starts_with("query"));
            queries.extend(query.map(|(query, _)| (name.trim_end_matches(".html"), Operation::all(query))));
        }
        environment.add_template("notice.txt", include_str!("pages/notice.txt"))?;
        environment.add_function("now", || now().as_second());
        environment.add_function("link", link_with_changes);
        environment.add_function("queue_filter", queue_filter);
        filters::register(&mut environment);
        Ok(Self { environment, queries })
    }

    pub fn queries_of(&self, page: &str) -> Option<&[Operation]> {
        self.queries.get(page).map(Vec::as_slice)
    }

    pub fn render(&self, page: &str, context: &serde_json::Value, people: Value) -> Result<String, Error> {
        self.fill(&format!("{page}.html"), context, people)
    }

    /// What an action has led to in plain text, or after a "!" why it was not done.
    pub fn notice(&self, context: &serde_json::Value, people: Value) -> Result<String, Error> {
        Ok(self.fill("notice.txt", context, people)?.trim().into())
    }

    fn fill(&self, name: &str, context: &serde_json::Value, people: Value) -> Result<String, Error> {
        self.environment.get_template(name)?.render(merge_maps([context! { people }, Value::from(Serde(context))]))
    }
}

/// Without the id of a notice, and without empty fields.
pub(super) fn link(page: &str, fields: impl IntoIterator<Item = (String, String)>) -> String {
    let fields = fields.into_iter().filter(|(name, value)| name != "done" && !value.is_empty());
    let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
    format!("/{}{}{query}", if page == "home" { "" } else { page }, if query.is_empty() { "" } else { "?" })
}

/// `link("jobs", given, status="FAILED")`
fn link_with_changes(page: &str, kept: Option<Value>, changes: Kwargs) -> Result<String, Error> {
    let (mut fields, text) =
        (BTreeMap::new(), |value: Value| if value.is_none() { String::new() } else { value.to_string() });
    if let Some(kept) = kept {
        for name in kept.try_iter()? {
            fields.insert(name.to_string(), text(kept.get_item(&name)?));
        }
    }
    for name in changes.args() {
        fields.insert(name.into(), changes.get::<Option<Value>>(name)?.map(text).unwrap_or_default());
    }
    Ok(link(page, fields))
}

/// As JSON. With `until_now`, it spares the exceptions that are raised after the page was made.
fn queue_filter(given: Serde<Fields>, until_now: bool) -> String {
    let mut filter = queue::filter(&given.0);
    if until_now {
        filter["raisedBefore"] = serde_json::json!(now());
    }
    filter.to_string()
}
