//! Counting time: allowances, time zones and business hours.

mod allowance;
mod zone;

use std::collections::BTreeSet;

pub use allowance::{Allowance, AllowanceError};
use jiff::{
    SignedDuration, Timestamp,
    civil::{Date, Time, Weekday},
    tz::TimeZone,
};
pub use zone::Zone;

use crate::values::listed;

/// The hours that `bh` counts.
#[derive(Clone, Debug, PartialEq)]
pub struct Calendar {
    pub zone: Zone,
    /// Otherwise a work item's own zone goes before it.
    pub is_zone_fixed: bool,
    /// For each day from Monday on, earliest first.
    pub shifts: [Vec<Shift>; 7],
    /// No shift begins on these.
    pub holidays: BTreeSet<Date>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shift {
    pub opens: Time,
    /// At or before `opens`, it falls on the next day.
    pub closes: Time,
}

pub(crate) const USUAL_SHIFT: Shift = Shift { opens: Time::constant(8, 0, 0, 0), closes: Time::constant(17, 0, 0, 0) };

impl Shift {
    fn on(self, day: Date, zone: &TimeZone) -> Option<(Timestamp, Timestamp)> {
        let last_day = if self.closes > self.opens { day } else { day.tomorrow().ok()? };
        let opens = zone.to_timestamp(day.to_datetime(self.opens)).ok()?;
        let closes = zone.to_timestamp(last_day.to_datetime(self.closes)).ok()?;
        Some((opens, closes.max(opens)))
    }
}

/// What became of an amount of time that was counted off over a period.
#[derive(Debug, PartialEq)]
pub enum Countdown {
    RanOutAt(Timestamp),
    Left(SignedDuration),
}

impl Countdown {
    pub fn round_the_clock(left: SignedDuration, from: Timestamp, until: Timestamp) -> Self {
        let available = until.duration_since(from);
        match from.checked_add(left) {
            Ok(end) if left <= available => Self::RanOutAt(end),
            _ => Self::Left(left - available),
        }
    }

    pub fn end(self) -> Option<Timestamp> {
        match self {
            Self::RanOutAt(end) => Some(end),
            Self::Left(_) => None,
        }
    }
}

impl Calendar {
    pub fn zone_for<'z>(&'z self, item: Option<&'z Zone>) -> &'z TimeZone {
        item.filter(|_| !self.is_zone_fixed).unwrap_or(&self.zone).rules()
    }

    /// In words, if there are any.
    pub(crate) fn differences(&self, old: &Self) -> Option<String> {
        let zone = ((&self.zone, self.is_zone_fixed) != (&old.zone, old.is_zone_fixed)).then(|| "time zone".into());
        let days = Weekday::Monday.cycle_forward().zip(std::iter::zip(&self.shifts, &old.shifts));
        let hours = days.filter(|(_, (new, old))| new != old).map(|(day, _)| format!("hours on {day:?}"));
        let holidays = [("new", self, old), ("dropped", old, self)].into_iter().filter_map(|(how, one, other)| {
            let days = Vec::from_iter(one.holidays.difference(&other.holidays));
            let more = Some(days.len().saturating_sub(1)).filter(|more| *more > 0);
            Some(format!(
                "{how} holiday {}{}",
                days.first()?,
                more.map(|more| format!(" and {more} more")).unwrap_or_default()
            ))
        });
        Some(listed(zone.into_iter().chain(hours).chain(holidays))).filter(|words| !words.is_empty())
    }

    /// Counts `left` off against the business hours between `from` and `until`.
    pub fn count_down(
        &self,
        zone: Option<&Zone>,
        mut left: SignedDuration,
        mut from: Timestamp,
        until: Timestamp,
    ) -> Countdown {
        let zone = self.zone_for(zone);
        let today = zone.to_datetime(from).date();
        // Yesterday's night shift may still be running.
        let days = std::iter::successors(today.yesterday().ok(), |day| day.tomorrow().ok());
        let shifts = days.filter(|day| !self.holidays.contains(day)).flat_map(|day| {
            self.shifts[day.weekday().to_monday_zero_offset() as usize].iter().map(move |shift| shift.on(day, zone))
        });
        for (opens, closes) in shifts.map_while(|hours| hours) {
            if opens >= until || from > until {
                break;
            }
            if closes > from {
                match Countdown::round_the_clock(left, opens.max(from), closes.min(until)) {
                    Countdown::Left(rest) => left = rest,
                    ran_out => return ran_out,
                }
                // Shifts may overlap.
                from = closes;
            }
        }
        Countdown::Left(left)
    }

    /// When `allowance` runs out if nothing interrupts it.
    pub fn after(&self, zone: Option<&Zone>, from: Timestamp, allowance: Allowance) -> Timestamp {
        let countdown = match allowance.business {
            true => self.count_down(zone, allowance.length, from, Timestamp::MAX),
            false => Countdown::round_the_clock(allowance.length, from, Timestamp::MAX),
        };
        countdown.end().unwrap_or(Timestamp::MAX)
    }
}

impl Default for Calendar {
    fn default() -> Self {
        let shifts = std::array::from_fn(|day| Vec::from_iter((day < 5).then_some(USUAL_SHIFT)));
        Self { zone: Zone::utc(), is_zone_fixed: false, shifts, holidays: BTreeSet::new() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn due(calendar: &Calendar, zone: &str, from: &str, allowance: &str) -> String {
        calendar.after(Some(&zone.parse().unwrap()), from.parse().unwrap(), allowance.parse().unwrap()).to_string()
    }

    #[test]
    fn business_hours_cross_a_weekend_and_a_clock_change() {
        for zone in ["America/Chicago", "Central Standard Time", "america/chicago"] {
            assert_eq!(due(&Calendar::default(), zone, "2026-03-06T16:00-06:00", "2bh"), "2026-03-09T14:00:00Z");
        }
    }

    #[test]
    fn holidays_do_not_count() {
        let calendar = Calendar { holidays: [Date::constant(2026, 3, 9)].into(), ..Calendar::default() };
        assert_eq!(due(&calendar, "UTC", "2026-03-06T16:00Z", "2bh"), "2026-03-10T09:00:00Z");
    }

    #[test]
    fn time_that_runs_out_at_closing_is_due_at_closing() {
        assert_eq!(due(&Calendar::default(), "UTC", "2026-03-07T12:00Z", "9bh"), "2026-03-09T17:00:00Z");
    }

    #[test]
    fn a_night_shift_runs_into_the_next_day() {
        let (opens, closes) = (Time::constant(22, 0, 0, 0), Time::constant(6, 0, 0, 0));
        let nights = Calendar {
            shifts: std::array::from_fn(|day| Vec::from_iter((day < 5).then_some(Shift { opens, closes }))),
            ..Calendar::default()
        };
        assert_eq!(due(&nights, "UTC", "2026-03-07T05:00Z", "2bh"), "2026-03-09T23:00:00Z");
    }
}
