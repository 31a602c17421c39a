//! Where a deployment's messages keep each field, and how they spell its values.

use std::collections::BTreeMap;

use docket_domain::Text;
use jiff::tz::TimeZone;
use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct TypeMapping {
    /// The type's short name in this deployment.
    pub name: Option<String>,
    pub namespaces: Vec<String>,
    /// Docket's field name to its path in the payload.
    pub fields: BTreeMap<String, String>,
    /// For each field, the value on the wire to Docket's value.
    pub enums: BTreeMap<String, BTreeMap<String, Scalar>>,
    /// The value on the wire that an absent field stands for; empty for none.
    pub absent: BTreeMap<String, Scalar>,
    /// Ids that are published as numbers rather than strings.
    pub numbers: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(from = "serde_json::Value")]
pub(crate) struct Scalar(String);

impl From<serde_json::Value> for Scalar {
    fn from(value: serde_json::Value) -> Self {
        Self(value.as_str().map_or_else(|| value.to_string(), Into::into))
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{message}.{field} is listed under numbers, but {value:?} is no number, and its consumer would fault")]
pub struct NotANumber {
    message: String,
    field: String,
    value: String,
}

/// The mapping as it applies to one message type.
#[derive(Clone, Copy)]
pub(crate) struct Rules<'a> {
    pub message: &'a str,
    pub zone: &'a TimeZone,
    /// Whether a deployment can map it.
    pub is_mappable: bool,
    pub layers: [Option<&'a TypeMapping>; 2],
}

impl<'a> Rules<'a> {
    fn layers(&self) -> impl Iterator<Item = &'a TypeMapping> + use<'a> {
        self.layers.into_iter().flatten()
    }

    /// For a format that no deployment varies.
    pub fn fixed(message: &'static str, zone: &'a TimeZone) -> Self {
        Self { message, zone, is_mappable: false, layers: [None, None] }
    }

    pub fn section(&self) -> String {
        format!("[messages.types.{}]", self.message)
    }

    /// How to mend the mapping, for a type that has one.
    pub fn advice(&self, setting: String) -> String {
        if self.is_mappable { format!("; set {setting} under {}", self.section()) } else { String::new() }
    }

    pub fn path<'f>(&self, field: &'f str) -> &'f str
    where
        'a: 'f,
    {
        self.layers().find_map(|mapping| mapping.fields.get(field)).map_or(field, String::as_str)
    }

    pub fn absent(&self, field: &str) -> Option<&'a str> {
        self.layers().find_map(|mapping| mapping.absent.get(field)).map(|value| value.0.as_str())
    }

    pub fn enum_pairs(&self, field: &str) -> impl Iterator<Item = (&'a str, &'a str)> {
        let values = self.layers().find_map(|mapping| mapping.enums.get(field));
        values.into_iter().flatten().map(|(theirs, ours)| (theirs.as_str(), ours.0.as_str()))
    }

    pub fn translate(&self, field: &str, theirs: &str) -> Option<&'a str> {
        self.enum_pairs(field).find(|(known, _)| known.eq_ignore_ascii_case(theirs)).map(|(_, ours)| ours)
    }

    /// One of Docket's values as this deployment's consumers expect it.
    pub fn outgoing(&self, field: &str, value: serde_json::Value) -> Result<serde_json::Value, NotANumber> {
        let Some(ours) = value.as_str() else { return Ok(value) };
        let theirs =
            self.enum_pairs(field).find(|(_, known)| known.eq_ignore_ascii_case(ours)).map(|(theirs, _)| theirs);
        let is_listed = self.layers().any(|mapping| mapping.numbers.iter().any(|name| name == field));
        let text = theirs.unwrap_or(ours);
        // As a number, 007 would name someone else.
        match text.parse::<i64>().ok().filter(|number| number.to_string() == text) {
            Some(number) if is_listed || theirs.is_some() => Ok(number.into()),
            None if is_listed => Err(NotANumber {
                message: self.message.into(),
                field: field.into(),
                value: Text::excerpt(text).to_string(),
            }),
            _ => Ok(text.into()),
        }
    }
}
