//! Times and numbers as spreadsheets write them.
//!
//! 03/04/2026 and 1,234 can each be read in two ways. One file is written in one way, so a value like 25/04/2026 or
//! 12,5 settles it for all. Where nothing does, the user must.

use docket_domain::{Money, Text};
use jiff::{
    Timestamp,
    civil::{Date, Time},
    tz::TimeZone,
};

#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::VariantArray, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::VariantArray, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum DecimalMark {
    Point,
    Comma,
}

#[derive(Clone, Debug)]
pub struct Spelling {
    pub dates: Option<DateOrder>,
    pub decimal: Option<DecimalMark>,
    /// For times that come without one.
    pub zone: TimeZone,
}

/// What each way of reading a value gives, for those that give anything.
type Readings<Way, T> = Vec<(Way, T)>;

/// `Err(true)` if it is ambiguous.
fn choose<Way: PartialEq, T: PartialEq>(mut readings: Readings<Way, T>, way: Option<Way>) -> Result<T, bool> {
    readings.retain(|(one, _)| way.as_ref().is_none_or(|way| one == way));
    readings.dedup_by(|one, other| one.1 == other.1);
    match (readings.pop(), readings.is_empty()) {
        (Some((_, value)), true) => Ok(value),
        (found, _) => Err(found.is_some()),
    }
}

fn only_way<Way: Copy, T>(readings: &Readings<Way, T>) -> Option<Way> {
    if let [(way, _)] = readings[..] { Some(way) } else { None }
}

impl Spelling {
    pub(super) fn learn_from_time(&mut self, text: &str) {
        self.dates = self.dates.or_else(|| only_way(&times(text, &self.zone)));
    }

    pub(super) fn learn_from_number(&mut self, text: &str) {
        self.decimal = self.decimal.or_else(|| only_way(&numbers(text)));
    }

    pub(super) fn time(&self, text: &str) -> Result<Timestamp, String> {
        let (readings, shown) = (times(text, &self.zone), Text::excerpt(text));
        let is_other_order = !readings.is_empty();
        choose(readings, self.dates).map_err(|is_ambiguous| match self.dates {
            _ if is_ambiguous => format!("{shown:?} is ambiguous; add --dates day-first or --dates month-first"),
            Some(order) if is_other_order => format!("{shown:?} is not {order}, as the other dates or --dates say"),
            _ if text.parse::<f64>().is_ok() => {
                format!("{shown:?} is not a time; format the column as a date, and save it again")
            }
            _ => format!("{shown:?} is not a time like 2026-03-12 14:30, from the years 1970 to 2999"),
        })
    }

    pub(super) fn number(&self, text: &str) -> Result<Money, String> {
        let (readings, shown) = (numbers(text), Text::excerpt(text));
        let is_other_mark = !readings.is_empty();
        choose(readings, self.decimal).map_err(|is_ambiguous| match self.decimal {
            _ if is_ambiguous => format!("{shown:?} is ambiguous; add --decimal point or --decimal comma"),
            Some(mark) if is_other_mark => {
                format!("{shown:?} does not have a decimal {mark}, as the other numbers or --decimal say")
            }
            _ => format!("{shown:?} is not a number like 1250.50"),
        })
    }
}

pub(super) fn numbers(text: &str) -> Readings<DecimalMark, Money> {
    let is_currency = |letter: char| "$€£¥".contains(letter) || letter.is_whitespace();
    let (sign, rest) = text.trim_matches(is_currency).strip_prefix(['-', '−']).map_or(("", text), |rest| ("-", rest));
    let read = |(way, mark, between): (DecimalMark, char, char)| {
        let rest = rest.trim_matches(is_currency);
        let (whole, fraction) = rest.split_once(mark).unwrap_or((rest, ""));
        let groups = Vec::from_iter(
            whole.split(|letter: char| letter == between || "'’".contains(letter) || letter.is_whitespace()),
        );
        let (first, others) = groups.split_first()?;
        let is_grouped =
            others.iter().all(|group| group.len() == 3) && (1..=3).contains(&first.len()) && !first.starts_with('0');
        let digits = groups.concat();
        let is_plain = (digits.clone() + fraction).bytes().all(|letter| letter.is_ascii_digit())
            && digits.len() + fraction.len() > 0;
        let number = format!("{sign}0{digits}.{fraction}").trim_end_matches('.').parse().ok();
        Some((way, number.filter(|_| is_plain && (others.is_empty() || is_grouped))?))
    };
    [(DecimalMark::Point, '.', ','), (DecimalMark::Comma, ',', '.')].into_iter().filter_map(read).collect()
}

fn times(text: &str, zone: &TimeZone) -> Readings<DateOrder, Timestamp> {
    let read = |order| {
        let written = || {
            let (date, rest) = date_of(text, order)?;
            let (clock, zone) = match rest.strip_suffix("UTC").or(rest.strip_suffix("GMT")) {
                Some(clock) => (clock, &TimeZone::UTC),
                None => (rest, zone),
            };
            zone.to_timestamp(date.to_datetime(clock_of(clock)?)).ok()
        };
        let time = text.parse::<Timestamp>().ok().or_else(written)?;
        (1970..3000).contains(&TimeZone::UTC.to_datetime(time).year()).then_some((order, time))
    };
    [DateOrder::DayFirst, DateOrder::MonthFirst].into_iter().filter_map(read).collect()
}

/// The date that the text begins with, and what follows it.
fn date_of(text: &str, order: DateOrder) -> Option<(Date, &str)> {
    const MONTHS: [&str; 12] = [
        "january",
        "february",
        "march",
        "april",
        "may",
        "june",
        "july",
        "august",
        "september",
        "october",
        "november",
        "december",
    ];
    let is_weekday = |word: &str| {
        ["mon", "tue", "wed", "thu", "fri", "sat", "sun"].iter().any(|day| word.to_lowercase().starts_with(day))
    };
    let (mut parts, mut rest) = (vec![], text);
    while parts.len() < 3 {
        rest = rest.trim_start_matches(|letter: char| "/.-,".contains(letter) || letter.is_whitespace());
        let is_number = rest.chars().next()?.is_ascii_digit();
        let end =
            rest.find(|letter: char| if is_number { !letter.is_ascii_digit() } else { !letter.is_ascii_alphabetic() });
        let (part, after) = rest.split_at(end.unwrap_or(rest.len()));
        rest = ["st", "nd", "rd", "th"].iter().find_map(|ending| after.strip_prefix(ending)).unwrap_or(after);
        parts.extend(Some(part).filter(|part| !is_weekday(part)));
    }
    let named = |word: &str| {
        (1..)
            .zip(MONTHS)
            .find(|(_, name)| word.len() >= 3 && name.starts_with(&word.to_lowercase()))
            .map(|(month, _)| month)
    };
    let has_dots = text.contains(&format!("{}.{}.", parts[0], parts[1]));
    let (year, month, day) = match parts[..] {
        [year, month, day] if year.len() == 4 && named(year).is_none() => (year, month, day),
        [month, day, year] if named(month).is_some() => (year, month, day),
        [day, month, year] if named(month).is_some() || has_dots || order == DateOrder::DayFirst => (year, month, day),
        [month, day, year] => (year, month, day),
        _ => return None,
    };
    let year = match (year.len(), year.parse::<i16>().ok()?) {
        (2, short) => short + if short < 70 { 2000 } else { 1900 },
        (_, year) => year,
    };
    Some((Date::new(year, named(month).or(month.parse().ok())?, day.parse().ok()?).ok()?, rest))
}

/// Midnight if there is none.
fn clock_of(text: &str) -> Option<Time> {
    let text = String::from_iter(text.trim_start_matches(['T', ',']).split_whitespace()).to_uppercase();
    let formats = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%p", "%I:%M%p"];
    formats.iter().find_map(|format| Time::strptime(format, &text).ok()).or(text.is_empty().then(Time::midnight))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spelling(dates: Option<DateOrder>, decimal: Option<DecimalMark>) -> Spelling {
        Spelling { dates, decimal, zone: TimeZone::get("Europe/Berlin").unwrap() }
    }

    #[test]
    fn a_time_is_read_however_it_is_spelled() {
        let all = [
            "2026-03-25T13:05:00Z",
            "2026-03-25 14:05",
            "2026-03-25T14:05:00.000",
            "2026/3/25 2:05 PM",
            "25.03.2026 14:05",
            "3/25/26 14:05",
            "25/03/2026 13:05:00 UTC",
            "25-Mar-26 2:05:00\u{202F}pm",
            "Wednesday, March 25th, 2026 14:05",
        ];
        for text in all {
            assert_eq!(spelling(None, None).time(text), Ok("2026-03-25T13:05:00Z".parse().unwrap()), "{text}");
        }
        for text in ["46106.5", "2026-02-30", "25/03", "25/03/2026 25:00", "soon", "€", "1/1/1900"] {
            assert!(spelling(None, None).time(text).unwrap_err().contains("is not a time"), "{text}");
        }
    }

    #[test]
    fn what_can_be_read_in_two_ways_needs_the_files_or_the_users_word() {
        let mut learnt = spelling(None, None);
        assert!(learnt.time("03/04/2026").unwrap_err().contains("ambiguous"));
        assert!(learnt.number("1,234").unwrap_err().contains("ambiguous"));
        ["04/04/2026", "2026-01-13", "13.01.2026", "04/13/2026"]
            .into_iter()
            .for_each(|text| learnt.learn_from_time(text));
        ["12", "1.234", "12,5"].into_iter().for_each(|text| learnt.learn_from_number(text));
        assert_eq!(learnt.time("03/04/2026"), Ok("2026-03-03T23:00:00Z".parse().unwrap()));
        assert!(learnt.time("13/04/2026").unwrap_err().contains("is not month-first"));
        assert_eq!(["1,234", "1.234"].map(|text| learnt.number(text).unwrap().to_string()), ["1.234", "1234"]);
    }

    #[test]
    fn a_number_is_read_however_it_is_spelled() {
        for text in ["1234.50", "$1,234.50", "1.234,50 €", "1\u{A0}234,50", "1'234.50"] {
            assert_eq!(spelling(None, None).number(text).unwrap().to_string(), "1234.50", "{text}");
        }
        for text in ["1.2E+05", "12,34.5", "$", "-", "n/a"] {
            assert!(spelling(None, None).number(text).is_err(), "{text}");
        }
    }
}
