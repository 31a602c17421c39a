//! The rule book's `[fields]`: a company's own fields, and how each is read from a message.

use std::{collections::BTreeMap, sync::Arc};

use jiff::{Timestamp, tz::TimeZone};
use serde::Deserialize;
use serde_json::value::RawValue;
use toml::Spanned;

use super::{ITEM_FIELDS, ItemState, Readings, article_fields};
use crate::{
    Id, Text, WorkItemId,
    calendar::Zone,
    json::Object,
    parse_time, path,
    rules::{
        Attributes, Document, FIELD_CHANGE, Located, Mistake, OwnValues, Rules, Section, Value, Variable, Written,
        read_id, read_name,
    },
    values::{lower, same_name, vocabulary},
};

/// In place of a path: when the message occurred.
pub const OCCURRENCE: &str = "@time";
/// The one key of an object that stands for a spreadsheet's cell. Under it is what the cell means as each [`FieldType`].
pub const CELL: &str = "docketCell";
/// A value is copied into its fact, its work item's row and its articles.
const MAX_VALUE_BYTES: usize = 4000;
const MAX_NAME_BYTES: usize = 60;
/// Words that mean something else in CEL.
const RESERVED: [&str; 4] = ["true", "false", "null", "in"];

vocabulary!(FieldType { Text, Number, Flag, Time, List });

#[derive(Clone, Debug, PartialEq)]
pub struct OwnField {
    pub name: Id,
    pub kind: FieldType,
    /// Message types, each with a path. Of one type's paths, the first that a message has counts.
    pub from: Vec<(Id, String)>,
    /// Whether an approval covers no more of it than was approved.
    pub(crate) is_money: bool,
    /// For times that come without one.
    zone: Option<Zone>,
}

/// By name.
#[derive(Clone, Debug, Default)]
pub struct OwnFields(pub Vec<OwnField>);

impl OwnFields {
    pub fn get(&self, name: &str) -> Option<&OwnField> {
        self.0.iter().find(|field| *field.name == *name)
    }

    /// Those that `earlier` lacks, or reads differently.
    pub fn changed_since<'s>(&'s self, earlier: &'s Self) -> impl Iterator<Item = &'s OwnField> {
        self.0.iter().filter(|field| earlier.get(&field.name) != Some(field))
    }

    fn taken_names(&self) -> impl Iterator<Item = &str> {
        ITEM_FIELDS.iter().map(|field| field.name).chain(self.0.iter().map(|field| &*field.name)).chain(RESERVED)
    }

    /// For a new field with that path: `region` for `site.region`, or if that is taken, `siteRegion`.
    pub fn free_name(&self, path: &str) -> Option<String> {
        let words = Vec::from_iter(
            path.split(|letter: char| !letter.is_ascii_alphanumeric())
                .filter(|word| word.starts_with(char::is_alphabetic)),
        );
        let joined = |words: &[&str]| {
            let capitals = words.iter().enumerate().map(|(place, word)| if place == 0 { word[..1].to_lowercase() } else { word[..1].to_uppercase() } + &word[1..]);
            String::from_iter(capitals)
        };
        let names = (0..words.len())
            .rev()
            .map(|first| joined(&words[first..]))
            .chain([joined(&[&["own"], &words[..]].concat())]);
        names.into_iter().find(|name| check_name(name, self.taken_names()).is_ok())
    }

    /// What exception rules, contracts and routes read.
    pub(crate) fn item(&self) -> Variable<ItemState> {
        Variable { name: "item", fields: &ITEM_FIELDS, own: self.examples(), is_open: false }
    }

    pub(crate) fn examples(&self) -> OwnValues {
        let example = |kind| match kind {
            FieldType::Text => Value::Text("1".into()),
            FieldType::Number => Value::Number(Default::default()),
            FieldType::Flag => Value::Flag(true),
            FieldType::Time => Value::Time(Timestamp::UNIX_EPOCH),
            FieldType::List => Value::Structure(r#"["1"]"#.into()),
        };
        Some(Arc::new(self.0.iter().map(|field| (field.name.clone(), example(field.kind))).collect()))
    }

    fn paths_in(&self, message: &str) -> impl Iterator<Item = (&OwnField, &str)> {
        let all = self.0.iter().flat_map(|field| field.from.iter().map(move |(kind, path)| (field, kind, &**path)));
        all.filter(move |(_, kind, _)| kind.eq_ignore_ascii_case(message)).map(|(field, _, path)| (field, path))
    }

    pub(super) fn need_payload_of(&self, message: &str) -> bool {
        self.paths_in(message).any(|(_, path)| path != OCCURRENCE)
    }

    /// What a message of that type says about these fields.
    pub(super) fn read<'p>(&self, message: &str, at: Timestamp, payload: impl FnOnce() -> Option<&'p str>) -> Readings {
        let (object, mut readings) = (std::cell::LazyCell::new(|| Object::parse(payload()?).ok()), Readings::new());
        for (field, path) in self.paths_in(message) {
            let found = || match object.as_ref()?.at(path) {
                Ok(json) => Some(field.value_of(json?)),
                Err(cause) => Some(Err(cause)),
            };
            let reading = if path == OCCURRENCE { Some(Ok(Some(Value::Time(at)))) } else { found() };
            if let Some(reading) = reading {
                let value = reading.unwrap_or_else(|cause| Some(Value::Unreadable(cause.into())));
                readings.entry(field.name.clone()).or_insert(value);
            }
        }
        readings
    }
}

pub fn article_attributes(id: &WorkItemId, item: &ItemState, own: &OwnFields) -> Attributes {
    let built_in = article_fields().iter().filter_map(|field| Some((field.name.into(), field.read(id.id(), item)?)));
    built_in
        .chain(own.0.iter().filter_map(|field| Some((field.name.to_string(), item.own_value(&field.name)?.clone()))))
        .collect()
}

impl OwnField {
    pub fn sources(&self) -> impl Iterator<Item = String> {
        self.from.iter().map(|(message, path)| format!("{message}: {path}"))
    }

    /// `None` for blank text, which clears the field. As for built-in fields, a number or a flag may come as a string.
    pub fn value_of(&self, json: &RawValue) -> Result<Option<Value>, String> {
        let cell =
            json.get().starts_with('{').then(|| Object::parse(Object::parse(json.get()).ok()?.first(CELL)?.get()).ok());
        if let Some(cell) = cell.flatten() {
            let unread = || {
                format!(
                    "the cell {} is not clearly a {}",
                    Text::excerpt(cell.first("Text").map_or("", RawValue::get)),
                    lower(self.kind)
                )
            };
            return self.plain_value_of(cell.first(self.kind.into()).ok_or_else(unread)?);
        }
        self.plain_value_of(json)
    }

    fn plain_value_of(&self, json: &RawValue) -> Result<Option<Value>, String> {
        if json.get().len() > MAX_VALUE_BYTES {
            return Err(format!("it has more than {MAX_VALUE_BYTES} bytes"));
        }
        if self.kind == FieldType::List && json.get().starts_with('[') {
            let list: Vec<Option<&RawValue>> = serde_json::from_str(json.get()).map_err(|error| error.to_string())?;
            let texts = list.into_iter().flatten().map(scalar).collect::<Result<Vec<_>, _>>();
            let texts = texts.map_err(|_| "the list has more than single values")?;
            return Ok(Some(Value::Structure(serde_json::json!(texts).to_string().into())));
        }
        let text = scalar(json)?;
        let is_not = |what| format!("{:?} is not {what}", Text::excerpt(&text));
        Ok(match self.kind {
            _ if text.is_empty() => None,
            FieldType::Text => Some(Value::Text(text)),
            FieldType::Number => Some(Value::Number(text.parse().map_err(|_| is_not("a number"))?)),
            FieldType::Flag => Some(Value::Flag(text.to_lowercase().parse().map_err(|_| is_not("true or false"))?)),
            FieldType::List => return Err(is_not("a list")),
            FieldType::Time => match parse_time(&text, self.zone.as_ref().map_or(&TimeZone::UTC, Zone::rules))? {
                Some(_) if self.zone.is_none() && text.parse::<Timestamp>().is_err() => {
                    return Err(format!("{:?} has no zone, and the field has no time_zone", Text::excerpt(&text)));
                }
                time => time.map(Value::Time),
            },
        })
    }
}

/// A string's contents, or else what is written.
fn scalar(json: &RawValue) -> Result<Text, String> {
    match json.get().as_bytes().first() {
        Some(b'"') => Ok(serde_json::from_str::<String>(json.get()).map_err(|_| "it is not valid text")?.trim().into()),
        Some(b'{') => Err("it is an object".into()),
        Some(b'[') => Err("it is a list".into()),
        _ => Ok(json.get().into()),
    }
}

impl Section for OwnFields {
    fn compile(document: &mut Document, _: &Rules) -> Result<Self, Mistake> {
        let mut fields = Self::default();
        for (name, section) in document.take::<BTreeMap<Written, FieldSection>>("fields")? {
            name.read(|name| check_name(name, fields.taken_names()))?;
            fields.0.push(section.compile(&name)?);
        }
        Ok(fields)
    }

    /// Fields alone make no book.
    fn is_empty(&self) -> bool {
        true
    }

    fn changes(&self, _: &Rules, old: &Rules) -> Vec<String> {
        let earlier = old.section::<Self>();
        let verb = |field: &OwnField| if earlier.get(&field.name).is_some() { "changes" } else { "adds" };
        let removed = earlier.0.iter().filter(|field| self.get(&field.name).is_none());
        let all = self
            .changed_since(&earlier)
            .map(|field| (verb(field), field))
            .chain(removed.map(|field| ("removes", field)));
        all.map(|(verb, field)| format!("{verb} the field {}", field.name)).collect()
    }

    fn changed_rules(&self, _: &Rules, old: &Rules) -> Vec<Id> {
        self.changed_since(&old.section())
            .filter_map(|field| format!("{FIELD_CHANGE}{}", field.name).parse().ok())
            .collect()
    }
}

fn check_name<'t>(name: &str, mut taken: impl Iterator<Item = &'t str>) -> Result<(), String> {
    let is_word = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.bytes().all(|letter| letter.is_ascii_alphanumeric() || letter == b'_');
    match taken.find(|taken| same_name(taken, name)) {
        Some(taken) => Err(format!("the name `{taken}` is taken")),
        None if is_word && name.len() <= MAX_NAME_BYTES => Ok(()),
        None => Err(format!("a field's name is a letter and then letters, digits or _, up to {MAX_NAME_BYTES} in all")),
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FieldSection {
    r#type: Written,
    from: Spanned<BTreeMap<Written, Spanned<Paths>>>,
    time_zone: Option<Written>,
    money: Option<Spanned<bool>>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a path such as \"site.region\", or a list of them")]
enum Paths {
    One(String),
    Several(Vec<String>),
}

impl FieldSection {
    fn compile(self, name: &Written) -> Result<OwnField, Mistake> {
        let (kind, mut from) = (read_name(&self.r#type)?, vec![]);
        for (message, paths) in self.from.get_ref() {
            message.read(|message| check_message(message))?;
            let all = match paths.get_ref() {
                Paths::One(path) => std::slice::from_ref(path),
                Paths::Several(paths) => paths,
            };
            for path in all {
                paths.read(|_| check_path(path, kind))?;
                from.push((read_id(message)?, path.clone()));
            }
        }
        if from.is_empty() {
            return Err(self
                .from
                .mistake("name a message type and a path, as in { INewWorkItemV1 = \"site.region\" }"));
        }
        if let Some(zone) = self.time_zone.as_ref().filter(|_| kind != FieldType::Time) {
            return Err(zone.mistake("only a field of the type time has a time_zone"));
        }
        if let Some(money) = self.money.as_ref().filter(|_| kind != FieldType::Number) {
            return Err(money.mistake("only a field of the type number can be money"));
        }
        let is_money = self.money.map_or(kind == FieldType::Number, Spanned::into_inner);
        Ok(OwnField {
            name: read_id(name)?,
            kind,
            from,
            is_money,
            zone: self.time_zone.as_ref().map(read_id).transpose()?,
        })
    }
}

/// An own type is in the configuration, which a book is checked without.
fn check_message(name: &str) -> Result<(), &'static str> {
    match name.chars().all(|letter| letter.is_alphanumeric() || letter == '_') {
        true => Ok(()),
        false => Err("give the type's short name, without its namespace"),
    }
}

fn check_path(written: &str, kind: FieldType) -> Result<(), String> {
    match written {
        OCCURRENCE if kind != FieldType::Time => {
            Err(format!("{OCCURRENCE} is a time, but the type is {}", lower(kind)))
        }
        _ => {
            path::check(written).map_err(|cause| format!("{written:?} is not a path like order.lines[0].code: {cause}"))
        }
    }
}
