//! JSON as .NET and Node write it.

use std::borrow::Cow;

use serde::{Deserialize, Deserializer, de};
use serde_json::value::RawValue;

use super::path::{self, Step};

/// A JSON object whose values stay text until they are needed, so that no number loses a digit.
#[derive(Clone, Default)]
pub struct Object<'a>(Vec<(Key<'a>, &'a RawValue)>);

#[derive(Clone, Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Entries;
        impl<'de> de::Visitor<'de> for Entries {
            type Value = Object<'de>;

            fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                formatter.write_str("an object")
            }

            fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Object<'de>, A::Error> {
                std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Object)
            }
        }
        deserializer.deserialize_map(Entries)
    }
}

impl<'a> Object<'a> {
    pub fn parse(json: &'a str) -> Result<Self, serde_json::Error> {
        serde_json::from_str(json)
    }

    /// Names match in any letter case, as they do for MassTransit. Null is the same as absent.
    fn values(&self, name: &str) -> impl Iterator<Item = &'a RawValue> {
        let named = self.0.iter().filter(move |(key, value)| key.0.eq_ignore_ascii_case(name) && value.get() != "null");
        named.map(|(_, value)| *value)
    }

    pub fn first(&self, name: &str) -> Option<&'a RawValue> {
        self.values(name).next()
    }

    pub fn string(&self, name: &str) -> Option<String> {
        serde_json::from_str(self.first(name)?.get()).ok().filter(|text: &String| !text.is_empty())
    }

    fn only(&self, name: &str) -> Result<Option<&'a RawValue>, String> {
        let mut values = self.values(name);
        match values.next() {
            Some(first) if values.any(|other| other.get() != first.get()) => {
                Err("it is given twice, differently".into())
            }
            value => Ok(value),
        }
    }

    /// An index past the end of its list is absent, like a missing name.
    pub fn at(&self, path: &str) -> Result<Option<&'a RawValue>, String> {
        let (mut found, mut last_name) = (None::<&'a RawValue>, "");
        for step in path::steps(path) {
            found = match (step.map_err(|error| error.to_string())?, found) {
                (Step::Name(name), outer) => {
                    let outer = outer.map(|json| Self::parse(json.get())).transpose();
                    let outer = outer.map_err(|_| format!("{last_name} is not an object"))?;
                    last_name = name;
                    outer.as_ref().unwrap_or(self).only(name)?
                }
                (Step::Index(index), list) => {
                    let list = list.and_then(|json| serde_json::from_str::<Vec<&RawValue>>(json.get()).ok());
                    let list = list.ok_or_else(|| format!("{last_name} is not a list"))?;
                    list.get(index).copied().filter(|value| value.get() != "null")
                }
            };
            if found.is_none() {
                break;
            }
        }
        Ok(found)
    }
}
