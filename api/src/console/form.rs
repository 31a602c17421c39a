use std::collections::BTreeMap;

use serde_json::{Value, json};

/// A query string's or a form's fields.
pub(super) type Fields = BTreeMap<String, String>;

pub(super) fn filled<'f>(fields: &'f Fields, name: &str) -> Option<&'f String> {
    fields.get(name).filter(|text| !text.trim().is_empty())
}

pub(super) fn own_field_filter(fields: &Fields) -> Option<Value> {
    Some(json!({ filled(fields, "field")?: filled(fields, "value")? }))
}
