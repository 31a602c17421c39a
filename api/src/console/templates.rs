//! The templates, and what they can call. The pages' names end in `.html`, so every value in them is escaped.

use std::collections::BTreeMap;

use docket_domain::{Money, grouped};
use docket_store::now;
use jiff::{SignedDuration, Timestamp};
use minijinja::{
    Environment, Error, UndefinedBehavior, Value,
    value::{Kwargs, Serde},
};

use super::operation::{Operation, Problem};

macro_rules! templates {
    ($($name:literal)*) => { [$((concat!($name, ".html"), include_str!(concat!("pages/", $name, ".html")))),*] };
}

const SOURCES: &[(&str, &str)] = &templates!(
    "approval" "approvals" "audit" "backtest" "dead-letter" "exception" "exceptions" "job" "jobs" "layout" "operations" "parts"
    "problem" "proposal" "proposals" "read-models" "reports" "roles" "rules" "rule-version" "sign-in" "why" "work-item" "work-items"
);

pub(super) struct Templates {
    environment: Environment<'static>,
    queries: BTreeMap<&'static str, Operation>,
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
            queries.extend(query.map(|(query, _)| (name.trim_end_matches(".html"), Operation::new(query))));
        }
        environment.add_template("notice.txt", include_str!("pages/notice.txt"))?;
        environment.add_function("now", || now().as_second());
        environment.add_function("link", link_with_changes);
        environment.add_filter("seconds", |time: &str| time.parse().ok().map(Timestamp::as_second));
        environment
            .add_filter("moment", |seconds: i64| Timestamp::from_second(seconds).ok().map(|time| time.to_string()));
        environment.add_filter("length_of_time", length_of_time);
        environment.add_filter("in_time_order", in_time_order);
        environment.add_filter("words", words);
        environment.add_filter("grouped", |number: Value| grouped(&number.to_string()));
        environment.add_filter("money", |amount: Value| amount.as_str()?.parse().ok().map(Money::in_words));
        environment.add_filter("json", |value: Value| serde_json::to_string_pretty(&value).unwrap_or_default());
        Ok(Self { environment, queries })
    }

    pub fn query_of(&self, page: &str) -> Option<&Operation> {
        self.queries.get(page)
    }

    pub fn render(&self, page: &str, context: &serde_json::Value) -> Result<String, Error> {
        self.environment.get_template(&format!("{page}.html"))?.render(Value::from(Serde(context)))
    }

    /// What an action has led to, or else why it was not done, in plain text.
    pub fn notice(&self, context: &serde_json::Value) -> Result<String, Problem> {
        let text =
            self.environment.get_template("notice.txt").and_then(|notice| notice.render(Value::from(Serde(context))));
        let text = text.map_err(|error| Problem::new("FAILED", format!("its result cannot be shown: {error}")))?;
        text.trim().strip_prefix('!').map_or(Ok(text.trim().into()), |cause| Err(Problem::new("UNCHANGED", cause)))
    }
}

/// Without the id of a notice, and without empty fields.
pub(super) fn link(page: &str, fields: impl IntoIterator<Item = (String, String)>) -> String {
    let fields = fields.into_iter().filter(|(name, value)| name != "done" && !value.is_empty());
    let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
    format!("/{page}{}{query}", if query.is_empty() { "" } else { "?" })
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

/// By their `at`. As text, a time with fewer decimals would sort wrongly.
fn in_time_order(mut entries: Vec<Value>) -> Vec<Value> {
    entries.sort_by_cached_key(|entry| entry.get_attr("at").ok()?.as_str()?.parse::<Timestamp>().ok());
    entries
}

/// In its two largest units.
fn length_of_time(seconds: i64) -> String {
    let length = SignedDuration::from_secs(seconds).abs();
    match (length.as_hours() / 24, length.as_hours() % 24, length.as_mins() % 60) {
        (0, 0, 0) => format!("{} s", length.as_secs()),
        (0, 0, minutes) => format!("{minutes} min"),
        (0, hours, 0) => format!("{hours} h"),
        (0, hours, minutes) => format!("{hours} h {minutes} min"),
        (days, 0, _) => format!("{days} d"),
        (days, hours, _) => format!("{days} d {hours} h"),
    }
}

/// `NOT_ALLOCATED` as "Not allocated".
fn words(name: &str) -> String {
    let lower = name.to_lowercase().replace('_', " ");
    let mut letters =
        lower.split(' ').map(|word| if word == "eta" { "ETA" } else { word }).collect::<Vec<_>>().join(" ");
    letters.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
    letters
}
