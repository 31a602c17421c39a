//! The rule book's `[calendar]`.

use jiff::civil::{Date, Time, Weekday};
use serde::Deserialize;
use toml::Spanned;

use super::document::{Located, Mistake};
use crate::calendar::{Calendar, Zone};

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CalendarSection {
    time_zone: Option<Zone>,
    days: Option<Spanned<Vec<Spanned<String>>>>,
    opens: Option<Spanned<toml::Value>>,
    closes: Option<Spanned<toml::Value>>,
    #[serde(default)]
    holidays: Vec<Spanned<toml::Value>>,
}

impl CalendarSection {
    pub fn compile(self) -> Result<Calendar, Mistake> {
        let default = Calendar::default();
        let days = match self.days {
            None => default.days,
            Some(days) if days.get_ref().is_empty() => return Err(days.mistake("a calendar needs at least one day")),
            Some(days) => days.get_ref().iter().map(|day| day.read(|name| weekday(name))).collect::<Result<_, _>>()?,
        };
        Ok(Calendar {
            zone: self.time_zone.unwrap_or(default.zone),
            days,
            opens: self.opens.map_or(Ok(default.opens), |opens| opens.read(time))?,
            closes: self.closes.map_or(Ok(default.closes), |closes| closes.read(time))?,
            holidays: self.holidays.iter().map(|holiday| holiday.read(date)).collect::<Result<_, _>>()?,
        })
    }
}

fn weekday(name: &str) -> Result<Weekday, String> {
    let start = name.trim().to_lowercase();
    let mut days = Weekday::Monday.cycle_forward().take(7);
    days.find(|day| start.len() >= 3 && format!("{day:?}").to_lowercase().starts_with(&start))
        .ok_or_else(|| format!("{name:?} is not a day: write it like \"Mon\" or \"Monday\""))
}

/// Dates and times may be quoted or not.
fn written(value: &toml::Value) -> String {
    match value {
        toml::Value::String(text) => text.trim().to_owned(),
        toml::Value::Datetime(datetime) => datetime.to_string(),
        other => other.to_string(),
    }
}

fn time(value: &toml::Value) -> Result<Time, String> {
    let text = written(value);
    let time = ["%H:%M", "%H:%M:%S"].iter().find_map(|format| Time::strptime(format, &text).ok());
    time.or((text == "24:00").then_some(Time::midnight()))
        .ok_or_else(|| format!("{text:?} is not a time of day: write it like \"08:00\" or \"17:30\""))
}

fn date(value: &toml::Value) -> Result<Date, String> {
    let text = written(value);
    text.parse().map_err(|_| format!("{text:?} is not a date: write it like \"2026-12-25\""))
}
