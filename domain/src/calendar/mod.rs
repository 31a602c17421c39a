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

/// The hours that `bh` counts. They are read in the work item's time zone, else in `zone`.
#[derive(Clone, Debug, PartialEq)]
pub struct Calendar {
    pub zone: Zone,
    pub days: Vec<Weekday>,
    pub opens: Time,
    /// At or before `opens`, it falls on the next day.
    pub closes: Time,
    pub holidays: BTreeSet<Date>,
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
    /// Counts `left` off against the business hours between `from` and `until`.
    pub fn count_down(
        &self,
        zone: Option<&Zone>,
        mut left: SignedDuration,
        from: Timestamp,
        until: Timestamp,
    ) -> Countdown {
        let zone = zone.unwrap_or(&self.zone).rules();
        let today = zone.to_datetime(from).date();
        // Yesterday's night shift may still be running.
        let days = std::iter::successors(today.yesterday().ok(), |day| day.tomorrow().ok());
        let working = days.filter(|day| self.days.contains(&day.weekday()) && !self.holidays.contains(day));
        for (opens, closes) in working.map_while(|day| self.hours_on(day, zone)) {
            if opens >= until {
                break;
            }
            if closes > from {
                match Countdown::round_the_clock(left, opens.max(from), closes.min(until)) {
                    Countdown::Left(rest) => left = rest,
                    ran_out => return ran_out,
                }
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

    fn hours_on(&self, day: Date, zone: &TimeZone) -> Option<(Timestamp, Timestamp)> {
        let last_day = if self.closes > self.opens { day } else { day.tomorrow().ok()? };
        let opens = zone.to_timestamp(day.to_datetime(self.opens)).ok()?;
        let closes = zone.to_timestamp(last_day.to_datetime(self.closes)).ok()?;
        Some((opens, closes.max(opens)))
    }
}

impl Default for Calendar {
    fn default() -> Self {
        Self {
            zone: Zone::utc(),
            days: Weekday::Monday.cycle_forward().take(5).collect(),
            opens: Time::constant(8, 0, 0, 0),
            closes: Time::constant(17, 0, 0, 0),
            holidays: BTreeSet::new(),
        }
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
        let nights = Calendar { opens, closes, ..Calendar::default() };
        assert_eq!(due(&nights, "UTC", "2026-03-07T05:00Z", "2bh"), "2026-03-09T23:00:00Z");
    }
}
