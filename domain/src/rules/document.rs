//! Reads the rule book's TOML, and names the line of any mistake.

use std::str::FromStr;

use serde::de::{DeserializeOwned, IntoDeserializer};
use toml::{Spanned, de::DeTable};

use crate::{ValueError, Vocabulary, kernel::Reason};

const MAX_DOCUMENT_BYTES: usize = 1024 * 1024;

pub(crate) type Written = Spanned<String>;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct RuleError {
    pub line: usize,
    pub cause: String,
}

impl RuleError {
    /// For a mistake at a byte of a TOML document.
    pub fn at(source: &str, offset: usize, cause: String) -> Self {
        let index = source.bytes().take(offset).filter(|byte| *byte == b'\n').count();
        // It comes with text that was pasted from a web page, and cannot be seen.
        let hint = if source.lines().nth(index).is_some_and(|line| line.contains('\u{A0}')) {
            "; the line has a no-break space"
        } else {
            ""
        };
        Self { line: index + 1, cause: cause + hint }
    }
}

impl Reason for RuleError {
    fn code(&self) -> &'static str {
        "INVALID_RULES"
    }
}

pub(crate) struct Mistake {
    offset: usize,
    cause: String,
}

pub(crate) trait Located<T> {
    fn mistake(&self, cause: impl ToString) -> Mistake;
    fn read<U, E: ToString>(&self, reader: impl FnOnce(&T) -> Result<U, E>) -> Result<U, Mistake>;
}

impl<T> Located<T> for Spanned<T> {
    fn mistake(&self, cause: impl ToString) -> Mistake {
        Mistake { offset: self.span().start, cause: cause.to_string() }
    }

    fn read<U, E: ToString>(&self, reader: impl FnOnce(&T) -> Result<U, E>) -> Result<U, Mistake> {
        reader(self.get_ref()).map_err(|cause| self.mistake(cause))
    }
}

impl From<toml::de::Error> for Mistake {
    fn from(error: toml::de::Error) -> Self {
        Self { offset: error.span().map_or(0, |span| span.start), cause: error.message().into() }
    }
}

/// The parts of a book that have not been taken yet.
pub(crate) struct Document<'a> {
    rest: DeTable<'a>,
    known: Vec<String>,
}

impl<'a> Document<'a> {
    /// Any part that `compile` leaves is a mistake.
    pub(super) fn read<T>(
        source: &'a str,
        compile: impl FnOnce(&mut Self) -> Result<T, Mistake>,
    ) -> Result<T, RuleError> {
        if source.len() > MAX_DOCUMENT_BYTES {
            return Err(RuleError {
                line: 1,
                cause: format!("a rule book can have at most {MAX_DOCUMENT_BYTES} bytes"),
            });
        }
        let read = || {
            let mut document = Self { rest: DeTable::parse(source)?.into_inner(), known: vec![] };
            let compiled = compile(&mut document)?;
            match document.rest.keys().min_by_key(|key| key.span().start) {
                Some(key) => {
                    Err(key.mistake(format!("unknown field `{key}`, expected one of {}", document.known.join(", "))))
                }
                None => Ok(compiled),
            }
        };
        read().map_err(|Mistake { offset, cause }| RuleError::at(source, offset, cause))
    }

    /// The part under a top-level key; its default if the book has none.
    pub fn take<T: DeserializeOwned + Default>(&mut self, key: &str) -> Result<T, Mistake> {
        self.known.push(format!("`{key}`"));
        Ok(self.rest.remove(key).map(|part| T::deserialize(part.into_deserializer())).transpose()?.unwrap_or_default())
    }
}

pub(crate) fn read_id<T: FromStr<Err = ValueError>>(written: &Written) -> Result<T, Mistake> {
    written.read(|text| text.parse())
}

pub(crate) fn read_name<T: Vocabulary>(written: &Written) -> Result<T, Mistake> {
    written.read(|text| T::from_name(text))
}

/// For the ids of other systems, which people write without quotes if they are numbers.
pub(crate) fn read_id_or_number<T: FromStr<Err = ValueError>>(given: &Spanned<toml::Value>) -> Result<T, Mistake> {
    match given.get_ref() {
        toml::Value::String(id) => given.read(|_| id.parse()),
        toml::Value::Integer(id) => given.read(|_| id.to_string().parse()),
        _ => Err(given.mistake("an id is text or a whole number")),
    }
}
