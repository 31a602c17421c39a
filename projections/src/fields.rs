//! A company's own fields, as the read models hold them and as filters ask for them.

use docket_domain::{
    Refusal, Text, WorkItemId,
    rules::{Attributes, OwnValues, Value},
    work_items::{FieldType, OwnField, OwnFields},
};
use docket_store::{RULE_READERS, Session, StoreError};
use serde_json::{json, value::to_raw_value};

pub type Values = serde_json::Map<String, serde_json::Value>;

/// For a table with a `work_item_id`.
pub(crate) const HAS_FIELDS: &str = "work_item_id IN (SELECT id FROM work_items WHERE fields @> $?::jsonb)";

/// A number that a double would round is a string.
fn in_json(value: &Value) -> Option<serde_json::Value> {
    Some(match value {
        Value::Flag(flag) => json!(flag),
        Value::Number(number) => {
            let digits = number.normalized().to_string();
            let exact = digits.parse::<serde_json::Number>().ok().filter(|parsed| parsed.to_string() == digits);
            exact.map_or(digits.into(), Into::into)
        }
        Value::Text(text) => json!(text),
        Value::Time(time) => json!(time),
        Value::Structure(list) => serde_json::from_str(list).ok()?,
        Value::Unreadable(_) => return None,
    })
}

fn each(own: &OwnValues, shown: fn(&Value) -> Option<serde_json::Value>) -> Option<Values> {
    let all = own.as_ref()?.iter().filter_map(|(name, value)| Some((name.to_string(), shown(value)?)));
    Some(Values::from_iter(all)).filter(|values| !values.is_empty())
}

pub(crate) fn values(own: &OwnValues) -> Option<Values> {
    each(own, in_json)
}

/// Built-in fields too.
pub fn values_among(attributes: &Attributes) -> Option<Values> {
    attributes.iter().filter_map(|(name, value)| Some((name.clone(), in_json(value)?))).collect::<Values>().into()
}

pub(crate) fn causes(own: &OwnValues) -> Option<Values> {
    each(own, |value| if let Value::Unreadable(cause) = value { Some(json!(cause)) } else { None })
}

pub fn named<'f>(declared: &'f OwnFields, name: &str) -> Result<&'f OwnField, Refusal> {
    declared.get(name).ok_or_else(|| {
        let known = Vec::from_iter(declared.0.iter().map(|field| &*field.name)).join(", ");
        let known = if known.is_empty() { "it declares none".into() } else { format!("it has {known}") };
        Refusal::invalid(format!("the rule book has no field {:?}; {known}", Text::excerpt(name)))
    })
}

/// The values that a work item must have, and of a list those that it must include.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FieldFilter(Values);

impl FieldFilter {
    /// A value may be written in any way that a message could write it.
    pub async fn new(session: &Session, given: Values) -> Result<Self, StoreError> {
        if given.is_empty() {
            return Ok(Self::default());
        }
        let declared = session.own_fields().await?;
        let wanted = |(name, value): (String, serde_json::Value)| {
            let (field, refuse) =
                (named(&declared, &name)?, |cause: String| Refusal::invalid(format!("the field {name}: {cause}")));
            let value = if field.kind == FieldType::List && !value.is_array() && !value.is_null() {
                json!([value])
            } else {
                value
            };
            let json = to_raw_value(&value).map_err(|error| refuse(error.to_string()))?;
            let value = if value.is_null() { None } else { field.value_of(&json).map_err(refuse)? };
            Ok::<_, Refusal>((
                name.clone(),
                value.as_ref().and_then(in_json).ok_or_else(|| refuse("give a value".into()))?,
            ))
        };
        Ok(Self(given.into_iter().map(wanted).collect::<Result<_, _>>()?))
    }

    pub(crate) fn json(&self) -> Option<Text> {
        (!self.0.is_empty()).then(|| json!(self.0).to_string().into())
    }
}

pub struct FieldStatus {
    pub field: OwnField,
    /// From 0 to 1, while earlier messages are being read for it.
    pub progress: Option<f64>,
    /// The work items whose latest value cannot be read.
    pub unreadable: i64,
    /// One of them, and the cause there.
    pub example: Option<(WorkItemId, String)>,
}

pub async fn status(session: &Session) -> Result<Vec<FieldStatus>, StoreError> {
    let (rules, pool) = (session.rules(None).await?, session.pool_for(RULE_READERS)?);
    let progress: f64 = match rules.book.unfilled.is_empty() {
        true => 1.0,
        false => sqlx::query_scalar(include_str!("sql/filling_progress.sql")).fetch_one(pool).await?,
    };
    let query = "SELECT key, count(*), min(ARRAY[id, value]) FROM work_items, jsonb_each_text(unreadable)
                 WHERE unreadable IS NOT NULL GROUP BY key";
    let bad: Vec<(String, i64, Vec<String>)> = sqlx::query_as(query).fetch_all(pool).await?;
    let status = |field: &OwnField| {
        let bad = bad.iter().find(|(name, ..)| **name == *field.name);
        FieldStatus {
            field: field.clone(),
            progress: rules.book.unfilled.contains(&field.name).then_some(progress),
            unreadable: bad.map_or(0, |(_, count, _)| *count),
            example: bad.and_then(|(.., example)| Some((example.first()?.parse().ok()?, example.get(1)?.clone()))),
        }
    };
    Ok(rules.section::<OwnFields>().0.iter().map(status).collect())
}
