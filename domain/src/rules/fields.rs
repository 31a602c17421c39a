//! The values that rules and templates can read, and how each is read from its source.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Id, Money, Text};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Value {
    Flag(bool),
    Number(Money),
    Text(Text),
    Time(Timestamp),
    /// A list or an object, as JSON.
    Structure(Text),
}

impl Value {
    pub fn number(&self) -> Option<Money> {
        if let Self::Number(number) = self { Some(*number) } else { None }
    }

    /// `None` for null.
    pub fn of_json(text: &str) -> Option<Self> {
        let whole = || Self::Structure(text.into());
        match serde_json::from_str(text).ok()? {
            serde_json::Value::Null => None,
            serde_json::Value::Bool(flag) => Some(Self::Flag(flag)),
            serde_json::Value::Number(number) => {
                Some(number.to_string().parse().map_or_else(|_| whole(), Self::Number))
            }
            serde_json::Value::String(text) => Some(Self::Text(text.into())),
            _ => Some(whole()),
        }
    }
}

/// What approval rules know about an article.
pub type Attributes = BTreeMap<String, Value>;

/// A value that rules can read from an `S`. A set of fields is a `u64`, with a bit for each by its place in its list.
pub struct Field<S> {
    pub name: &'static str,
    pub meaning: &'static str,
    pub(crate) accessor: Accessor<S>,
}

pub(crate) enum Accessor<S> {
    /// The source's own id.
    Id,
    Flag(fn(&S) -> bool),
    Number(fn(&S) -> Option<Money>),
    Text(fn(&S) -> Option<Text>),
    Name(&'static [&'static str], fn(&S) -> Option<&'static str>),
    Time(fn(&S) -> Option<Timestamp>),
}

impl<S> Field<S> {
    /// The field's type in words, for the manual.
    pub fn kind(&self) -> String {
        match self.accessor {
            Accessor::Flag(_) => "true or false".into(),
            Accessor::Number(_) => "number".into(),
            Accessor::Id | Accessor::Text(_) => "text".into(),
            Accessor::Name(names, _) => names.join(", "),
            Accessor::Time(_) => "time".into(),
        }
    }

    pub(crate) fn read(&self, id: &Id, source: &S) -> Option<Value> {
        match self.accessor {
            Accessor::Id => Some(Value::Text(id.clone().into())),
            Accessor::Flag(read) => Some(Value::Flag(read(source))),
            Accessor::Number(read) => read(source).map(Value::Number),
            Accessor::Text(read) => read(source).map(Value::Text),
            Accessor::Name(_, read) => read(source).map(|name| Value::Text(name.into())),
            Accessor::Time(read) => read(source).map(Value::Time),
        }
    }

    /// A value of the field's type, for trying a rule out.
    fn example(&self) -> Value {
        match self.accessor {
            Accessor::Flag(_) => Value::Flag(true),
            Accessor::Number(_) => Value::Number(Money::default()),
            Accessor::Id | Accessor::Text(_) | Accessor::Name(..) => Value::Text("1".into()),
            Accessor::Time(_) => Value::Time(Timestamp::UNIX_EPOCH),
        }
    }
}

/// The values of a list of fields at one moment.
pub(crate) struct FieldValues<S: 'static> {
    fields: &'static [Field<S>],
    pub(super) values: Vec<Option<Value>>,
}

impl<S> FieldValues<S> {
    pub fn read(fields: &'static [Field<S>], id: &Id, source: &S) -> Self {
        Self { fields, values: fields.iter().map(|field| field.read(id, source)).collect() }
    }

    /// Every field has a value.
    pub(super) fn example(fields: &'static [Field<S>]) -> Self {
        Self { fields, values: fields.iter().map(|field| Some(field.example())).collect() }
    }

    /// One bit for each field that differs.
    pub fn differences(&self, other: &Self) -> u64 {
        std::iter::zip(&self.values, &other.values)
            .enumerate()
            .map(|(bit, (ours, theirs))| u64::from(ours != theirs) << bit)
            .sum()
    }

    pub fn shown(&self, wanted: u64) -> Vec<(&'static str, Option<String>)> {
        let fields = std::iter::zip(self.fields, &self.values).enumerate().filter(|(bit, _)| wanted >> bit & 1 == 1);
        let text = |value: &Value| match value {
            Value::Flag(flag) => flag.to_string(),
            Value::Number(number) => number.to_string(),
            Value::Text(text) | Value::Structure(text) => text.to_string(),
            Value::Time(time) => time.to_string(),
        };
        fields.map(|(_, (field, value))| (field.name, value.as_ref().map(text))).collect()
    }

    /// The fields among `wanted` that have a value.
    pub fn present(&self, wanted: u64) -> impl Iterator<Item = (&str, &Value)> {
        let fields =
            std::iter::zip(self.fields, &self.values).enumerate().filter(move |(bit, _)| wanted >> bit & 1 == 1);
        fields.filter_map(|(_, (field, value))| Some((field.name, value.as_ref()?)))
    }
}
