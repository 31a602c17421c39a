//! The rule book's `[calendar]` and `[calendars]`.

use std::collections::BTreeMap;

use jiff::civil::{Date, Time, Weekday};
use serde::Deserialize;
use toml::Spanned;

use super::document::{Located, Mistake, Written};
use crate::calendar::{Calendar, Shift, USUAL_SHIFT, Zone};

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CalendarSection {
    time_zone: Option<Zone>,
    hours: Option<Spanned<BTreeMap<Written, Spanned<Hours>>>>,
    days: Option<Spanned<Vec<Written>>>,
    opens: Option<Spanned<toml::Value>>,
    closes: Option<Spanned<toml::Value>>,
    #[serde(default)]
    holidays: Vec<Spanned<toml::Value>>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "hours such as [\"08:00-12:00\", \"13:00-17:00\"]")]
enum Hours {
    One(String),
    Several(Vec<String>),
}

const NO_HOURS: &str = "a calendar needs at least one day";

impl CalendarSection {
    pub(super) fn compile(self) -> Result<Calendar, Mistake> {
        Ok(Calendar { is_zone_fixed: false, ..self.compile_named(&Calendar::default())? })
    }

    /// `general` is the book's `[calendar]`, which lends it only its zone.
    pub fn compile_named(self, general: &Calendar) -> Result<Calendar, Mistake> {
        Ok(Calendar {
            shifts: self.shifts()?,
            holidays: self.holidays.iter().map(|holiday| holiday.read(date)).collect::<Result<_, _>>()?,
            is_zone_fixed: self.time_zone.is_some(),
            zone: self.time_zone.unwrap_or(general.zone.clone()),
        })
    }

    fn shifts(&self) -> Result<[Vec<Shift>; 7], Mistake> {
        let Some(hours) = &self.hours else { return self.same_shift_each_day() };
        if self.days.is_some() || self.opens.is_some() || self.closes.is_some() {
            return Err(hours.mistake("give either hours, or days with opens and closes"));
        }
        let mut week: [Option<Vec<Shift>>; 7] = Default::default();
        for (days, given) in hours.get_ref() {
            let mut shifts: Vec<_> = given.read(|given| match given {
                Hours::One(one) => shift(one).map(|one| vec![one]),
                Hours::Several(all) => all.iter().map(|one| shift(one)).collect(),
            })?;
            shifts.sort();
            for day in days.read(|days| weekdays(days))? {
                if week[day.to_monday_zero_offset() as usize].replace(shifts.clone()).is_some() {
                    return Err(days.mistake(format!("{day:?} is given twice")));
                }
            }
        }
        let week = week.map(Option::unwrap_or_default);
        if week.iter().all(Vec::is_empty) { Err(hours.mistake(NO_HOURS)) } else { Ok(week) }
    }

    fn same_shift_each_day(&self) -> Result<[Vec<Shift>; 7], Mistake> {
        let days: Vec<_> = match &self.days {
            None => Weekday::Monday.cycle_forward().take(5).collect(),
            Some(days) if days.get_ref().is_empty() => return Err(days.mistake(NO_HOURS)),
            Some(days) => days.get_ref().iter().map(|day| day.read(|name| weekday(name))).collect::<Result<_, _>>()?,
        };
        let read = |given: &Option<Spanned<_>>, usual| {
            given.as_ref().map_or(Ok(usual), |given| given.read(|value| time(&written(value))))
        };
        let shift =
            Shift { opens: read(&self.opens, USUAL_SHIFT.opens)?, closes: read(&self.closes, USUAL_SHIFT.closes)? };
        let is_open = |place: usize| days.iter().any(|day| day.to_monday_zero_offset() as usize == place);
        Ok(std::array::from_fn(|place| Vec::from_iter(is_open(place).then_some(shift))))
    }
}

const DASHES: [char; 2] = ['-', '–'];

fn shift(text: &str) -> Result<Shift, String> {
    let (opens, closes) =
        text.split_once(DASHES).ok_or_else(|| format!("{text:?} is not hours like \"08:00-17:00\""))?;
    if opens.trim() == "24:00" {
        return Err(format!("{text:?} begins on the next day: give it there, from 00:00"));
    }
    Ok(Shift { opens: time(opens.trim())?, closes: time(closes.trim())? })
}

/// `Mon` or `Mon-Fri`.
fn weekdays(text: &str) -> Result<impl Iterator<Item = Weekday> + use<>, String> {
    let (first, last) = text.split_once(DASHES).unwrap_or((text, text));
    let (first, last) = (weekday(first)?, weekday(last)?);
    Ok(first.cycle_forward().take(1 + last.since(first) as usize))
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

fn time(text: &str) -> Result<Time, String> {
    let time = ["%H:%M", "%H:%M:%S"].iter().find_map(|format| Time::strptime(format, text).ok());
    time.or((text == "24:00").then_some(Time::midnight()))
        .ok_or_else(|| format!("{text:?} is not a time of day: write it like \"08:00\" or \"17:30\""))
}

pub(crate) fn date(value: &toml::Value) -> Result<Date, String> {
    let text = written(value);
    text.parse().map_err(|_| format!("{text:?} is not a date: write it like \"2026-12-25\""))
}
