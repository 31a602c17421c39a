//! Turns an iCalendar file into dates for the rule book, so that history never depends on a feed.

use std::{collections::BTreeMap, io::Write, path::PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use clap::Args;
use icalendar::{Calendar, CalendarDateTime, Component, DatePerhapsTime, Event, EventLike, EventStatus};
use jiff::{ToSpan, civil::Date};

use super::output::printable;

const YEARS_AHEAD: i16 = 5;
const MAX_FILE_BYTES: u64 = 10 << 20;
const MAX_DAYS: usize = 20_000;

#[derive(Args)]
pub struct Command {
    /// An .ics file, whose all-day events are the holidays
    file: PathBuf,
    /// Leave out the days before this one
    #[arg(long, default_value = "1970-01-01")]
    from: Date,
    /// The last day [default: for events that repeat, the end of the fifth year from now]
    #[arg(long)]
    until: Option<Date>,
}

impl Command {
    pub fn run(self) -> anyhow::Result<()> {
        ensure!(self.until.is_none_or(|last| self.from <= last), "--from is after --until");
        let days = self.read().map_err(|error| anyhow!("{}: {error:#}", self.file.display()))?;
        let mut out = std::io::stdout().lock();
        writeln!(out, "holidays = [")?;
        days.iter().try_for_each(|(day, name)| writeln!(out, "  \"{day}\", # {name}"))?;
        Ok(writeln!(out, "]")?)
    }

    fn read(&self) -> anyhow::Result<BTreeMap<Date, String>> {
        ensure!(self.file.metadata()?.len() <= MAX_FILE_BYTES, "it has more than {MAX_FILE_BYTES} bytes");
        let text = std::fs::read_to_string(&self.file)?;
        let lines = text.trim_start_matches('\u{FEFF}').trim().split(['\r', '\n']).map(str::trim_end);
        let text = Vec::from_iter(lines.filter(|line| !line.is_empty())).join("\r\n");
        let calendar: Calendar = text.parse().map_err(|_| anyhow!("it is not an iCalendar file, or is cut short"))?;
        let (events, mut days) =
            (Vec::from_iter(calendar.components.iter().filter_map(|part| part.as_event())), BTreeMap::new());
        // An event with a RECURRENCE-ID takes the place of one occurrence of another.
        let replaced = Vec::from_iter(
            events.iter().filter_map(|event| Some((event.get_uid(), day_of(&event.get_recurrence_id()?).ok()?))),
        );
        for event in events.iter().filter(|event| event.get_status() != Some(EventStatus::Cancelled)) {
            let name =
                printable(&Vec::from_iter(event.get_summary().unwrap_or("No name").split_whitespace()).join(" "));
            let Some(length) = days_long(event).with_context(|| name.clone())? else {
                eprintln!("left out, because it does not last all day: {name}");
                continue;
            };
            let is_replaced =
                |day: &Date| event.get_recurrence_id().is_none() && replaced.contains(&(event.get_uid(), *day));
            for first in self.starts(event).with_context(|| name.clone())?.into_iter().filter(|day| !is_replaced(day)) {
                let all = first
                    .series(1.day())
                    .take(length)
                    .filter(|day| *day >= self.from && self.until.is_none_or(|last| *day <= last));
                days.extend(all.map(|day| (day, name.clone())));
                ensure!(days.len() <= MAX_DAYS, "it has more than {MAX_DAYS} days; give --from and --until");
            }
        }
        ensure!(!days.is_empty(), "it has no all-day event in that time");
        Ok(days)
    }

    fn starts(&self, event: &Event) -> anyhow::Result<Vec<Date>> {
        let first = day_of(&event.get_start().context("it has no start")?)?;
        if event.property_value("RRULE").is_none() && !event.multi_properties().contains_key("RDATE") {
            return Ok(vec![first]);
        }
        // Only days matter, so each time is taken as midnight in UTC, whatever zone the file or this machine has.
        let midnight = |time: &str| format!("{}T000000Z", time.trim().get(..8).unwrap_or(time));
        let mut plain = Event::new();
        plain.add_property("DTSTART", midnight(&first.strftime("%Y%m%d").to_string()));
        let part =
            |part: &str| part.strip_prefix("UNTIL=").map_or(part.into(), |last| format!("UNTIL={}", midnight(last)));
        event
            .property_value("RRULE")
            .map(|rule| plain.add_property("RRULE", Vec::from_iter(rule.split(';').map(part)).join(";")));
        for key in ["RDATE", "EXDATE"] {
            for time in
                event.multi_properties().get(key).into_iter().flatten().flat_map(|given| given.value().split(','))
            {
                plain.add_multi_property(key, &midnight(time));
            }
        }
        let last = self.until.unwrap_or(Date::new(jiff::Zoned::now().year() + YEARS_AHEAD, 12, 31)?);
        let set = plain.get_recurrence()?.limit();
        let all =
            set.into_iter().map_while(|time| time.date_naive().to_string().parse().ok()).take_while(|day| *day <= last);
        let starts = Vec::from_iter(all.take(MAX_DAYS + 1));
        ensure!(starts.len() <= MAX_DAYS, "it repeats more than {MAX_DAYS} times");
        Ok(starts)
    }
}

fn day_of(time: &DatePerhapsTime) -> anyhow::Result<Date> {
    Ok(time.date_naive().to_string().parse()?)
}

/// `None` unless it lasts from midnight to midnight. Its end is the first day after it.
fn days_long(event: &Event) -> anyhow::Result<Option<usize>> {
    let is_midnight = |time: &DatePerhapsTime| match time {
        DatePerhapsTime::Date(_) => true,
        DatePerhapsTime::DateTime(CalendarDateTime::Utc(time)) => time.time() == Default::default(),
        DatePerhapsTime::DateTime(
            CalendarDateTime::Floating(date_time) | CalendarDateTime::WithTimezone { date_time, .. },
        ) => date_time.time() == Default::default(),
    };
    let start = event.get_start().context("its DTSTART is no date like 20270101")?;
    let days = match (event.get_end(), event.property_value("DURATION")) {
        _ if !is_midnight(&start) => return Ok(None),
        (Some(end), _) if !is_midnight(&end) => return Ok(None),
        (Some(end), _) => f64::from((day_of(&end)? - day_of(&start)?).get_days()),
        (None, _) if event.property_value("DTEND").is_some() => bail!("its DTEND is no date like 20270102"),
        (None, Some(length)) => {
            length.parse::<jiff::Span>()?.total(jiff::SpanTotal::from(jiff::Unit::Day).days_are_24_hours())?
        }
        (None, None) => 1.0,
    };
    ensure!((0.0..=366.0).contains(&days), "it ends before it begins, or lasts over a year");
    Ok((days.fract() == 0.0).then_some(days.max(1.0) as usize))
}
