//! Finds the types and paths that real messages have, and which of them Docket reads.

use std::collections::{BTreeMap, BTreeSet};

use docket_contracts::masstransit::{Described, Handling};
use docket_domain::{
    Scope, Text,
    kernel::MessageBody,
    path,
    work_items::{CELL, FieldType, OwnFields},
};
use docket_store::{Original, Session, StoreError, sampling};
use serde_json::Value;

use crate::{Intake, sources::Dialect};

/// A sender may use ids as names, or a type for each message.
const MAX_TYPES: usize = 200;
const MAX_PATHS: usize = 300;
const MAX_PATH_BYTES: usize = 200;

#[derive(Debug, Default)]
pub struct Inspection {
    /// How many of each were looked at.
    pub messages: usize,
    pub dead_letters: usize,
    pub types: BTreeMap<String, SeenType>,
    /// Whether there were too many types or paths to list.
    pub is_cut_short: bool,
}

#[derive(Debug)]
pub struct SeenType {
    pub namespace: Option<String>,
    pub handling: Handling,
    /// Whether a field can be read from it, at once or after it is put under `[messages.own]`.
    pub can_feed_fields: bool,
    pub messages: usize,
    pub dead_letters: usize,
    pub paths: BTreeMap<String, SeenPath>,
}

#[derive(Debug, Default)]
pub struct SeenPath {
    /// How many of the type's messages and dead letters have a value there.
    pub count: usize,
    pub kinds: BTreeSet<FieldType>,
    /// Only for the scope audit.
    pub example: Option<Text>,
    /// The built-in and own fields that are read from it.
    pub used_by: Vec<String>,
    /// A free name for a new field, if one can be read from it.
    pub suggested_name: Option<String>,
}

impl SeenPath {
    /// The type that fits all that were seen, if one does.
    pub fn kind(&self) -> FieldType {
        self.kinds.first().copied().filter(|_| self.kinds.len() == 1).unwrap_or(FieldType::Text)
    }
}

impl Intake {
    /// Looks at the `last` MassTransit messages, and as many dead letters. `only` is a type's name.
    pub async fn inspect(&self, session: &Session, last: usize, only: Option<&str>) -> Result<Inspection, StoreError> {
        let (mut inspection, own) = (Inspection::default(), session.own_fields().await?);
        let reader = Reader { intake: self, own: &own, only, with_examples: session.asker().has(Scope::Audit) };
        sampling::latest(session, last, |original| reader.add(&mut inspection, &original, false)).await?;
        sampling::latest_dead(session, last, |original| reader.add(&mut inspection, &original, true)).await?;
        Ok(inspection)
    }
}

struct Reader<'a> {
    intake: &'a Intake,
    own: &'a OwnFields,
    only: Option<&'a str>,
    with_examples: bool,
}

impl Reader<'_> {
    fn add(&self, inspection: &mut Inspection, original: &Original, is_dead: bool) {
        *if is_dead { &mut inspection.dead_letters } else { &mut inspection.messages } += 1;
        let properties = serde_json::from_str(&original.properties).unwrap_or_default();
        let (decoder, only_type) = match *self.intake.dialect(original, &properties) {
            Dialect::MassTransit(only_type) => (&self.intake.decoder, only_type),
            Dialect::Spreadsheet => (&self.intake.unmapped, None),
            _ => return,
        };
        let described = decoder.describe(&original.exchange, only_type, &properties, &original.body);
        let Some(described) = described.filter(|one| self.only.is_none_or(|only| only.eq_ignore_ascii_case(&one.name)))
        else {
            return;
        };
        if inspection.types.len() >= MAX_TYPES && !inspection.types.contains_key(&described.name) {
            inspection.is_cut_short = true;
            return;
        }
        let seen = inspection.types.entry(described.name.clone()).or_insert_with(|| SeenType {
            namespace: described.namespace.clone(),
            handling: described.handling,
            can_feed_fields: described.handling == Handling::Unknown
                || self.intake.wiring.mapping.feeds_fields(&described.name),
            messages: 0,
            dead_letters: 0,
            paths: BTreeMap::new(),
        });
        *if is_dead { &mut seen.dead_letters } else { &mut seen.messages } += 1;
        let payload = original.payload().and_then(|payload| serde_json::from_str(payload).ok()).unwrap_or_default();
        walk(&payload, &mut String::new(), &mut |path, value, kind| {
            if !seen.paths.contains_key(path) && seen.paths.len() < MAX_PATHS {
                seen.paths.insert(path.into(), self.first_seen(&described, seen.can_feed_fields, path, value));
            }
            match seen.paths.get_mut(path) {
                Some(known) => (known.count, _) = (known.count + 1, known.kinds.insert(kind)),
                None => inspection.is_cut_short = true,
            }
        });
    }

    fn first_seen(&self, described: &Described, can_feed_fields: bool, path: &str, value: &Value) -> SeenPath {
        // A field that reads one element of a list uses the list.
        let reads_it = |read: &str| {
            [read, read.rsplit_once('[').map_or(read, |(list, _)| list)]
                .iter()
                .any(|read| read.eq_ignore_ascii_case(path))
        };
        let built_in = described.read.iter().filter(|(_, read)| reads_it(read)).map(|(field, _)| field.to_string());
        let own = self.own.0.iter().filter(|field| {
            field.from.iter().any(|(message, read)| message.eq_ignore_ascii_case(&described.name) && reads_it(read))
        });
        let used_by = Vec::from_iter(built_in.chain(own.map(|field| field.name.to_string())));
        let example = value.as_str().map_or_else(|| Text::excerpt(&value.to_string()), Text::excerpt);
        let suggested_name = self.own.free_name(path).filter(|_| can_feed_fields && used_by.is_empty());
        SeenPath { example: self.with_examples.then_some(example), used_by, suggested_name, ..SeenPath::default() }
    }
}

/// Visits each value that a field could have. Of a list of objects, only the first is entered.
fn walk(value: &Value, path: &mut String, visit: &mut impl FnMut(&str, &Value, FieldType)) {
    let mut inside = |step: [&str; 2], value| {
        let length = path.len();
        path.extend(step);
        if path.len() <= MAX_PATH_BYTES {
            walk(value, path, visit);
        }
        path.truncate(length);
    };
    let kind = match value {
        Value::Object(members) if members.contains_key(CELL) => {
            let kind =
                [FieldType::Time, FieldType::Number].into_iter().find(|kind| !value[CELL][kind.to_string()].is_null());
            return visit(path.trim_start_matches('.'), &value[CELL]["Text"], kind.unwrap_or(FieldType::Text));
        }
        Value::Object(members) => {
            let reachable = members.iter().filter(|(name, _)| !name.contains(['.', '[']) && path::check(name).is_ok());
            return reachable.for_each(|(name, value)| inside([".", name], value));
        }
        Value::Array(list) if list.first().is_some_and(|first| first.is_object() || first.is_array()) => {
            return inside(["[0]", ""], &list[0]);
        }
        Value::Null => return,
        Value::String(text) if text.trim().is_empty() => return,
        Value::Array(_) => FieldType::List,
        Value::Bool(_) => FieldType::Flag,
        Value::Number(_) => FieldType::Number,
        Value::String(text)
            if text.contains(':') && text.parse::<jiff::civil::DateTime>().is_ok()
                || text.parse::<jiff::Timestamp>().is_ok() =>
        {
            FieldType::Time
        }
        Value::String(text) if text.contains('.') && text.parse::<docket_domain::Money>().is_ok() => FieldType::Number,
        Value::String(_) => FieldType::Text,
    };
    visit(path.trim_start_matches('.'), value, kind);
}
