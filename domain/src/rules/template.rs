//! The Jinja templates of the rule book.

use std::collections::BTreeMap;

use jiff::{Timestamp, tz::TimeZone};
use minijinja::{Environment, UndefinedBehavior};

use super::{
    fields::{FieldValues, Value, Variable},
    vetting::no_such_field,
};
use crate::Text;

const FUEL: u64 = 10_000;
const MAX_TEMPLATE_BYTES: usize = 4000;

/// Templates by name. Each reads the fields of one variable, such as `item`, and some more values.
#[derive(Debug)]
pub(crate) struct Templates(Environment<'static>);

/// What a template is filled with.
pub(crate) struct TemplateValues<'a> {
    pub variable: &'static str,
    pub fields: Vec<(&'a str, &'a Value)>,
    pub others: &'a [(&'static str, Value)],
    /// Times are shown in this zone.
    pub zone: &'a TimeZone,
}

impl Templates {
    pub fn new() -> Self {
        let mut templates = Environment::new();
        templates.set_fuel(Some(FUEL));
        Self(templates)
    }

    /// Tries it first, on an item that has all fields, and on examples of the `others`.
    pub fn add<S>(
        &mut self,
        part: &'static str,
        source: &str,
        item: &Variable<S>,
        others: &[(&'static str, Value)],
    ) -> Result<(), String> {
        if source.len() > MAX_TEMPLATE_BYTES {
            return Err(format!("a template can have at most {MAX_TEMPLATE_BYTES} bytes"));
        }
        let explain = |error: minijinja::Error| match error.detail() {
            Some(detail) => format!("{}: {detail}", error.kind()),
            None => error.kind().to_string(),
        };
        self.0.add_template_owned(part, source.to_owned()).map_err(explain)?;
        let mut used: Vec<_> =
            self.0.get_template(part).map_err(explain)?.undeclared_variables(true).into_iter().collect();
        used.sort();
        let variables = Vec::from_iter([item.name].into_iter().chain(others.iter().map(|(name, _)| *name)));
        for path in used {
            match path.split('.').collect::<Vec<_>>()[..] {
                [variable, name, ..] if variable == item.name && item.names().all(|known| known != name) => {
                    return Err(no_such_field(item, name));
                }
                [name, ..] if !variables.contains(&name) && self.0.globals().all(|(global, _)| global != name) => {
                    return Err(format!("`{name}` is unknown; a template can use {}", variables.join(", ")));
                }
                _ => {}
            }
        }
        let example = FieldValues::example(item);
        // The example has every field, so whatever is undefined on it is a mistake.
        self.0.set_undefined_behavior(UndefinedBehavior::Strict);
        let trial = self.try_render(
            part,
            &TemplateValues { variable: item.name, fields: example.all().collect(), others, zone: &TimeZone::UTC },
        );
        self.0.set_undefined_behavior(UndefinedBehavior::Lenient);
        trial.map(drop).map_err(explain)
    }

    /// `None` if the template fails on these values, or gives no text.
    pub fn render(&self, part: &str, values: &TemplateValues) -> Option<Text> {
        let text = self.try_render(part, values).ok()?;
        Some(text.trim().into()).filter(|text: &Text| !text.is_empty())
    }

    fn try_render(&self, part: &str, values: &TemplateValues) -> Result<String, minijinja::Error> {
        let local = |time: Timestamp| time.to_zoned(values.zone.clone()).strftime("%Y-%m-%d %H:%M %Z").to_string();
        let shown = |value: &Value| match value {
            Value::Flag(flag) => minijinja::Value::from(*flag),
            Value::Number(number) => number.to_string().into(),
            Value::Text(text) | Value::Unreadable(text) => (**text).into(),
            Value::Structure(list) => serde_json::from_str::<Vec<String>>(list).unwrap_or_default().into(),
            Value::Time(time) => local(*time).into(),
        };
        let fields: BTreeMap<_, _> =
            values.fields.iter().map(|(name, value)| (name.to_string(), shown(value))).collect();
        let others = values.others.iter().map(|(name, value)| (*name, shown(value)));
        self.0.get_template(part)?.render(BTreeMap::from_iter(others.chain([(values.variable, fields.into())])))
    }
}
