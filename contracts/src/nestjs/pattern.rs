use docket_domain::{Id, ValueError};
use serde_json::Value;

/// A pattern as someone types it: a JSON object, or else a string.
pub fn typed_pattern(text: &str) -> Value {
    serde_json::from_str(text).ok().filter(Value::is_object).unwrap_or(text.into())
}

/// The name under which jobs with that pattern are filed.
pub fn pattern_name(typed: &str) -> Result<Id, ValueError> {
    Ok(pattern_of(typed_pattern(typed))?.0)
}

/// A pattern's name, and whether that is JSON. Objects that differ only in the order of their keys are one pattern.
pub fn pattern_of(mut pattern: Value) -> Result<(Id, bool), ValueError> {
    pattern.sort_all_objects();
    match pattern {
        Value::String(text) => Ok((text.parse()?, false)),
        other => Ok((other.to_string().parse()?, true)),
    }
}
