//! Reads a payload's fields as .NET and Node write them, through the deployment's mapping.

use std::{fmt::Display, str::FromStr};

use docket_domain::{Id, Text, Vocabulary, json::Object, parse_time};
use jiff::Timestamp;
use serde_json::value::RawValue;

use crate::{DecodeError, field_mapping::Rules};

pub const MAX_BODY_BYTES: usize = 4 * 1024 * 1024;

pub(crate) struct Payload<'a> {
    pub object: Object<'a>,
    pub rules: Rules<'a>,
}

pub(crate) type Read<T> = Result<T, DecodeError>;

impl<'a> Payload<'a> {
    pub fn problem(&self, field: &str, problem: impl Display) -> DecodeError {
        DecodeError::Field {
            message: self.rules.message.into(),
            field: self.rules.path(field).into(),
            problem: problem.to_string(),
        }
    }

    pub fn raw(&self, field: &str) -> Read<Option<&'a RawValue>> {
        self.object.at(self.rules.path(field)).map_err(|problem| self.problem(field, problem))
    }

    /// Makes an optional field a required one.
    pub fn need<T>(&self, field: &str, read: impl FnOnce(&Self, &str) -> Read<Option<T>>) -> Read<T> {
        read(self, field)?.ok_or_else(|| {
            let advice = self.rules.advice(format!("its path as fields.{field}, or its meaning as absent.{field},"));
            self.problem(field, format!("it is missing{advice}"))
        })
    }

    fn scalar_in(&self, field: &str, value: &RawValue) -> Read<String> {
        match value.get() {
            json if json.starts_with('"') => serde_json::from_str(json).map_err(|error| self.problem(field, error)),
            json if json.starts_with(['{', '[']) => Err(self.problem(field, "expected a single value")),
            json => Ok(json.into()),
        }
    }

    /// A string's contents or a number's digits. Empty text is kept.
    fn written(&self, field: &str) -> Read<Option<String>> {
        match self.raw(field)? {
            Some(value) => self.scalar_in(field, value).map(Some),
            None => Ok(self.rules.absent(field).map(Into::into)),
        }
    }

    fn scalar<T, E: Display>(&self, field: &str, parse: impl FnOnce(&str) -> Result<T, E>) -> Read<Option<T>> {
        let written = self.written(field)?.filter(|text| !text.trim().is_empty());
        written.map(|text| parse(text.trim()).map_err(|error| self.problem(field, error))).transpose()
    }

    pub fn text(&self, field: &str) -> Read<Option<Text>> {
        Ok(self.text_or_empty(field)?.filter(|text| !text.trim().is_empty()))
    }

    pub fn text_or_empty(&self, field: &str) -> Read<Option<Text>> {
        Ok(self.written(field)?.map(Text::from))
    }

    pub fn parsed<T: FromStr<Err: Display>>(&self, field: &str) -> Read<Option<T>> {
        self.scalar(field, |text| self.rules.translate(field, text).unwrap_or(text).parse())
    }

    /// A string or a whole number: `67890`, `67890.0` and `"67890"` are the same id.
    pub fn id<T: From<Id>>(&self, field: &str) -> Read<Option<T>> {
        let is_string = self.raw(field)?.is_none_or(|value| value.get().starts_with('"'));
        self.scalar(field, |text| match if is_string { Some(text) } else { whole_number(text) } {
            Some(id) => id.parse::<Id>().map(T::from).map_err(|error| error.to_string()),
            None => Err(format!("{:?} is neither text nor a whole number", Text::excerpt(text))),
        })
    }

    pub fn integer(&self, field: &str) -> Read<Option<i32>> {
        self.scalar(field, |text| {
            let number =
                whole_number(self.rules.translate(field, text).unwrap_or(text)).and_then(|digits| digits.parse().ok());
            number.ok_or_else(|| format!("{:?} is not a 32-bit whole number", Text::excerpt(text)))
        })
    }

    /// Absent is false, because MassTransit 5 leaves false out.
    pub fn flag(&self, field: &str) -> Read<bool> {
        let flag = self.scalar(field, |text| {
            match self.rules.translate(field, text).unwrap_or(text).to_lowercase().as_str() {
                "true" => Ok(true),
                "false" => Ok(false),
                _ => Err(format!("{:?} is neither true nor false", Text::excerpt(text))),
            }
        });
        flag.map(Option::unwrap_or_default)
    }

    pub fn time(&self, field: &str) -> Read<Option<Timestamp>> {
        self.scalar(field, |text| parse_time(text, self.rules.zone)).map(Option::flatten)
    }

    /// An enum member's name after mapping. A number means nothing until it is mapped.
    pub fn member(&self, field: &str) -> Read<Option<String>> {
        self.scalar(field, |text| self.member_named(field, text))
    }

    fn member_named(&self, field: &str, text: &str) -> Result<String, String> {
        match self.rules.translate(field, text) {
            None if whole_number(text).is_some() => {
                let number = Text::excerpt(text);
                Err(format!(
                    "the number {number} has no mapping{}",
                    self.rules.advice(format!("enums.{field}.{number}"))
                ))
            }
            name => Ok(name.unwrap_or(text).into()),
        }
    }

    pub fn name<T: Vocabulary>(&self, field: &str) -> Read<Option<T>> {
        self.member(field)?.map(|name| T::from_name(&name).map_err(|error| self.problem(field, error))).transpose()
    }

    pub fn list(&self, field: &str) -> Read<Option<Vec<&'a RawValue>>> {
        let list = self.raw(field)?.map(|list| serde_json::from_str(list.get()));
        list.transpose().map_err(|_| self.problem(field, "expected a list"))
    }

    pub fn scalars(&self, field: &str) -> Read<Option<Vec<String>>> {
        self.list(field)?.map(|list| list.into_iter().map(|value| self.scalar_in(field, value)).collect()).transpose()
    }

    pub fn names<T: Vocabulary>(&self, field: &str) -> Read<Option<Vec<T>>> {
        let name = |text: String| T::from_name(&self.member_named(field, &text)?).map_err(|error| error.to_string());
        let names = self.scalars(field)?.map(|list| list.into_iter().map(name).collect::<Result<_, _>>());
        names.transpose().map_err(|problem| self.problem(field, problem))
    }

    pub fn object(&self, field: &str) -> Read<Option<Self>> {
        self.raw(field)?.map(|value| self.nested(field, value)).transpose()
    }

    pub fn objects<T>(&self, field: &str, read: impl Fn(&Self) -> Read<T>) -> Read<Option<Vec<T>>> {
        let each = |list: Vec<_>| list.into_iter().map(|value| read(&self.nested(field, value)?)).collect();
        self.list(field)?.map(each).transpose()
    }

    fn nested(&self, field: &str, value: &'a RawValue) -> Read<Self> {
        let object = Object::parse(value.get()).map_err(|_| self.problem(field, "expected an object"))?;
        Ok(Self { object, rules: self.rules })
    }
}

pub(crate) fn body_object(body: &[u8]) -> Read<Object<'_>> {
    Ok(Object::parse(body_text(body)?)?)
}

pub(crate) fn body_text(body: &[u8]) -> Read<&str> {
    if body.len() > MAX_BODY_BYTES {
        return Err(DecodeError::TooLarge { size: body.len(), limit: MAX_BODY_BYTES });
    }
    // .NET's default UTF-8 writer starts with a byte order mark.
    Ok(std::str::from_utf8(body)?.trim_start_matches('\u{FEFF}'))
}

fn whole_number(text: &str) -> Option<&str> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let digits = whole.strip_prefix('-').unwrap_or(whole);
    let is_whole =
        !digits.is_empty() && digits.bytes().all(|b| b.is_ascii_digit()) && fraction.bytes().all(|b| b == b'0');
    is_whole.then_some(whole)
}
