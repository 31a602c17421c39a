//! The two kinds of key by which a decision finds state. Both are plain text to the kernel, and read back as they were
//! written, so features can add kinds without changing it.

use std::{fmt, str::FromStr};

use smol_str::SmolStr;

use serde::{Deserialize, Serialize};

use crate::values::{AsId, Id, Text, ValueError};

const RULES: &str = "rules";

/// What an event is about, such as `workitem:67890`. All aggregates of a subject are loaded and cached together.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Subject {
    kind: SmolStr,
    /// Unset only for the rule book.
    id: Option<Id>,
}

/// An id that names a subject.
pub trait SubjectId: AsId {
    /// Stored for ever, before the colon.
    const KIND: &'static str;
}

impl Subject {
    /// Every decision depends on this one, so it is always loaded.
    pub const RULES: Self = Self { kind: SmolStr::new_static(RULES), id: None };

    pub fn of<T: SubjectId>(id: &T) -> Self {
        Self { kind: SmolStr::new_static(T::KIND), id: Some(id.to_id()) }
    }

    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// Its id, if it is of that kind.
    pub fn id<T: SubjectId>(&self) -> Option<T> {
        T::from_id(self.id.as_ref().filter(|_| self.kind == T::KIND)?)
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.kind)?;
        self.id.iter().try_for_each(|id| formatter.write_str(":").and_then(|()| formatter.write_str(id)))
    }
}

impl From<Subject> for String {
    fn from(subject: Subject) -> Self {
        subject.to_string()
    }
}

impl TryFrom<String> for Subject {
    type Error = ValueError;

    fn try_from(text: String) -> Result<Self, ValueError> {
        text.parse()
    }
}

impl FromStr for Subject {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        match text.split_once(':') {
            Some((kind, id)) if kind.bytes().all(|letter| letter.is_ascii_lowercase()) => {
                Ok(Self { kind: kind.into(), id: Some(id.parse()?) })
            }
            None if text == RULES => Ok(Self::RULES),
            _ => Err(ValueError::ForeignId(Text::excerpt(text))),
        }
    }
}

/// A key of the index from values to subjects, such as `ticket:4711`.
/// It may name too many subjects, never too few, so whoever uses it checks what it finds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Lookup(String);

impl Lookup {
    pub fn new(index: &str, value: impl fmt::Display) -> Self {
        Self(format!("{index}:{value}"))
    }
}

impl fmt::Display for Lookup {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}
