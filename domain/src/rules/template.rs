//! The Jinja templates that give an exception its subject and comment.

use std::collections::BTreeMap;

use jiff::{Timestamp, tz::TimeZone};
use minijinja::{Environment, UndefinedBehavior, context};

use super::{
    fields::{ITEM_FIELDS, ItemFields, Value},
    vetting::no_such_field,
};
use crate::Text;

const FUEL: u64 = 10_000;
const MAX_TEMPLATE_BYTES: usize = 4000;
const VARIABLES: [&str; 5] = ["item", "dueAt", "reason", "articleId", "jobId"];

#[derive(Debug)]
pub(crate) struct CallToAction(Environment<'static>);

/// What a template can say besides the work item's fields.
pub(crate) struct Occasion<'a> {
    pub due_at: Timestamp,
    pub reason: Option<&'a str>,
    pub article_id: Option<i32>,
    pub job_id: Option<&'a str>,
    /// Times are shown in this zone.
    pub zone: &'a TimeZone,
}

impl CallToAction {
    pub(super) fn new() -> Self {
        let mut templates = Environment::new();
        templates.set_fuel(Some(FUEL));
        Self(templates)
    }

    /// Adds `subject` or `comment`, after trying it on an example item.
    pub(super) fn add(&mut self, part: &'static str, source: &str) -> Result<(), String> {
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
        for path in used {
            match path.split('.').collect::<Vec<_>>()[..] {
                ["item", name, ..] if ITEM_FIELDS.iter().all(|field| field.name != name) => {
                    return Err(no_such_field("item", name, &ITEM_FIELDS));
                }
                [name, ..] if !VARIABLES.contains(&name) && self.0.globals().all(|(global, _)| global != name) => {
                    return Err(format!("`{name}` is unknown; a template can use {}", VARIABLES.join(", ")));
                }
                _ => {}
            }
        }
        let example = ItemFields(ITEM_FIELDS.each_ref().map(|field| Some(field.example())));
        let occasion = Occasion {
            due_at: Timestamp::UNIX_EPOCH,
            reason: Some(""),
            article_id: Some(1),
            job_id: Some(""),
            zone: &TimeZone::UTC,
        };
        // The example has every field, so whatever is undefined on it is a mistake.
        self.0.set_undefined_behavior(UndefinedBehavior::Strict);
        let trial = self.try_render(part, Some(&example), &occasion);
        self.0.set_undefined_behavior(UndefinedBehavior::Lenient);
        trial.map(drop).map_err(explain)
    }

    /// `None` if the template fails on this item's values; the exception must be raised all the same.
    pub fn render(&self, part: &str, fields: Option<&ItemFields>, occasion: &Occasion) -> Option<Text> {
        let text = self.try_render(part, fields, occasion).ok()?;
        Some(text.trim().into()).filter(|text: &Text| !text.is_empty())
    }

    fn try_render(
        &self,
        part: &str,
        fields: Option<&ItemFields>,
        occasion: &Occasion,
    ) -> Result<String, minijinja::Error> {
        let local = |time: Timestamp| time.to_zoned(occasion.zone.clone()).strftime("%Y-%m-%d %H:%M %Z").to_string();
        let shown = |value: &Value| match value {
            Value::Flag(flag) => minijinja::Value::from(*flag),
            Value::Number(number) => number.to_string().into(),
            Value::Text(text) | Value::Structure(text) => (**text).into(),
            Value::Time(time) => local(*time).into(),
        };
        let present = fields.into_iter().flat_map(|fields| fields.present(u64::MAX));
        let item: BTreeMap<_, _> = present.map(|(name, value)| (name.to_owned(), shown(value))).collect();
        self.0.get_template(part)?.render(context! {
            item => minijinja::Value::from(item),
            dueAt => local(occasion.due_at),
            reason => occasion.reason.unwrap_or_default(),
            jobId => occasion.job_id.unwrap_or_default(),
            articleId => occasion.article_id.map(|id| id.to_string()).unwrap_or_default(),
        })
    }
}
