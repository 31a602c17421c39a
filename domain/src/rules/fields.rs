//! The values that rules and templates can read, and how each is read from its source.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Id, Money, Text};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Value {
    Flag(bool),
    Number(Money),
    Text(Text),
    Time(Timestamp),
    /// A list or an object, as JSON.
    Structure(Text),
    /// Why what was sent is no value of the field's type. Rules see the field as absent.
    Unreadable(Text),
}

impl Value {
    pub fn number(&self) -> Option<Money> {
        if let Self::Number(number) = self { Some(*number) } else { None }
    }

    pub fn readable(&self) -> Option<&Self> {
        Some(self).filter(|value| !matches!(value, Self::Unreadable(_)))
    }

    pub fn in_words(&self) -> String {
        match self {
            Self::Flag(flag) => flag.to_string(),
            Self::Number(number) => number.to_string(),
            Self::Text(text) | Self::Structure(text) => text.to_string(),
            Self::Time(time) => time.to_string(),
            Self::Unreadable(cause) => format!("unreadable, because {cause}"),
        }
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

/// The values of a company's own fields, by their names. Shared, because few facts change them.
pub type OwnValues = Option<Arc<BTreeMap<Id, Value>>>;

/// A built-in value that rules can read from an `S`. A set of these is a `u64`, with a bit for each by its place in its list.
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

/// The one variable that an expression or a template may read.
pub(crate) struct Variable<S: 'static> {
    pub name: &'static str,
    pub fields: &'static [Field<S>],
    /// An example of each own field, and of any member of another variable, under a name such as `exception.type`.
    pub own: OwnValues,
    /// Whether it may have other fields too, of which nothing is known.
    pub is_open: bool,
}

impl<S> Variable<S> {
    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        let own = self.own.iter().flat_map(|own| own.keys());
        self.fields.iter().map(|field| field.name).chain(own.map(|name| &**name))
    }
}

/// The values of a list of fields at one moment.
pub(crate) struct FieldValues<S: 'static> {
    fields: &'static [Field<S>],
    pub(super) values: Vec<Option<Value>>,
    own: OwnValues,
    /// A member of another variable, under a name such as `exception.type`.
    pub other: Option<(&'static str, Value)>,
}

impl<S> FieldValues<S> {
    pub fn read(fields: &'static [Field<S>], id: &Id, source: &S, own: OwnValues) -> Self {
        Self { fields, values: fields.iter().map(|field| field.read(id, source)).collect(), own, other: None }
    }

    /// No field has a value.
    pub fn none(fields: &'static [Field<S>]) -> Self {
        Self { fields, values: vec![None; fields.len()], own: None, other: None }
    }

    /// Every field has a value.
    pub(super) fn example(Variable { fields, own, .. }: &Variable<S>) -> Self {
        Self {
            fields,
            values: fields.iter().map(|field| Some(field.example())).collect(),
            own: own.clone(),
            other: None,
        }
    }

    pub(super) fn own(&self, name: &Id) -> Option<&Value> {
        match &self.other {
            Some((other, value)) if **other == **name => Some(value),
            _ => self.own.as_ref()?.get(name)?.readable(),
        }
    }

    /// One bit for each field that differs.
    pub fn differences(&self, other: &Self) -> u64 {
        std::iter::zip(&self.values, &other.values)
            .enumerate()
            .map(|(bit, (ours, theirs))| u64::from(ours != theirs) << bit)
            .sum()
    }

    pub fn shown<'n>(&self, wanted: u64, own: impl Iterator<Item = &'n Id>) -> Vec<(String, Option<String>)> {
        let fields = std::iter::zip(self.fields, &self.values).enumerate().filter(|(bit, _)| wanted >> bit & 1 == 1);
        let built_in = fields.map(|(_, (field, value))| (field.name.into(), value.as_ref()));
        let own = own.map(|name| (name.to_string(), self.own.as_ref().and_then(|own| own.get(name))));
        built_in.chain(own).map(|(name, value)| (name, value.map(Value::in_words))).collect()
    }

    /// Those that have a value.
    pub fn all(&self) -> impl Iterator<Item = (&str, &Value)> {
        let own = self.own.iter().flat_map(|own| own.iter());
        self.present(u64::MAX).chain(own.filter_map(|(name, value)| Some((&**name, value.readable()?))))
    }

    /// The built-in fields among `wanted` that have a value.
    pub fn present(&self, wanted: u64) -> impl Iterator<Item = (&str, &Value)> {
        let fields =
            std::iter::zip(self.fields, &self.values).enumerate().filter(move |(bit, _)| wanted >> bit & 1 == 1);
        fields.filter_map(|(_, (field, value))| Some((field.name, value.as_ref()?)))
    }
}
