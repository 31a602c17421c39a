//! GraphQL's scalars to and from the domain's values.

use std::{fmt::Display, str::FromStr};

use async_graphql::{ID, InputValueError, InputValueResult, Json, Scalar, ScalarType, Value};
use docket_domain::{Money, Text, ValueError, to_stored_time};
use jiff::Timestamp;

use super::errors::{Answered, Failure};

pub(super) struct Decimal(pub Money);

/// An exact decimal, as a string: "1250.50". As input, a number will do.
#[Scalar]
impl ScalarType for Decimal {
    fn parse(value: Value) -> InputValueResult<Self> {
        match value {
            Value::String(text) => Ok(Self(text.parse()?)),
            Value::Number(number) => Ok(Self(number.to_string().parse()?)),
            other => Err(InputValueError::expected_type(other)),
        }
    }

    fn to_value(&self) -> Value {
        Value::String(self.0.to_string())
    }
}

pub(super) fn id<T: FromStr<Err = ValueError>>(given: &str) -> Answered<T> {
    Ok(given.parse()?)
}

pub(super) fn optional_id<T: FromStr<Err = ValueError>>(given: Option<ID>) -> Answered<Option<T>> {
    given.map(|given| id(&given)).transpose()
}

pub(super) fn optional_text(given: Option<String>) -> Option<Text> {
    given.filter(|text| !text.trim().is_empty()).map(Text::from)
}

/// Each word becomes a condition.
pub(super) fn search(given: Option<String>) -> Answered<Text> {
    const MAX_BYTES: usize = 200;
    let words = Some(given.unwrap_or_default()).filter(|words| words.len() <= MAX_BYTES);
    words.map(Text::from).ok_or_else(|| Failure::invalid(&format!("a search can have at most {MAX_BYTES} bytes")))
}

pub(super) fn required_text(name: &str, given: String) -> Answered<Text> {
    optional_text(Some(given)).ok_or_else(|| Failure::invalid(&format!("{name} cannot be empty")))
}

pub(super) fn time(given: Timestamp) -> Answered<Timestamp> {
    const YEAR_3000: Timestamp = Timestamp::constant(32_503_680_000, 0);
    let in_range = (Timestamp::UNIX_EPOCH..YEAR_3000).contains(&given);
    in_range.then(|| to_stored_time(given)).ok_or_else(|| Failure::invalid("a time must be in the years 1970 to 2999"))
}

/// JSON that is stored as text. What nests too deeply to be parsed is shown as a string.
pub(super) fn shown_json(text: &Text) -> Json<serde_json::Value> {
    Json(serde_json::from_str(text).unwrap_or_else(|_| text.to_string().into()))
}

pub(super) fn shown_id(id: &Option<impl Display>) -> Option<ID> {
    id.as_ref().map(ID::from)
}

pub(super) fn shown_text(text: &Option<Text>) -> Option<String> {
    text.as_ref().map(Text::to_string)
}
