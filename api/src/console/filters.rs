//! How templates write times, numbers and names for people.

use std::{collections::BTreeSet, sync::LazyLock};

use docket_domain::{Money, grouped, length_of_time};
use jiff::{Timestamp, civil::DateTime, tz::TimeZone};
use minijinja::{Environment, Value};
use regex::Regex;

/// As Docket's sentences write a time, or as the rule book's templates do.
static TIME: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(T[0-9:.]+Z| [0-9]{2}:[0-9]{2} ([A-Z]{3,5}|[+-][0-9]{2,4})\b)").ok()
});
static ZONES: LazyLock<Vec<TimeZone>> =
    LazyLock::new(|| jiff::tz::db().available().filter_map(|name| TimeZone::get(name.as_str()).ok()).collect());

pub(super) fn register(environment: &mut Environment) {
    environment.add_filter("seconds", |time: &str| time.parse().ok().map(Timestamp::as_second));
    environment.add_filter("moment", |seconds: i64| Timestamp::from_second(seconds).ok().map(|time| time.to_string()));
    environment.add_filter("length_of_time", length_of_time);
    environment.add_filter("in_time_order", in_time_order);
    environment.add_filter("split_at_times", split_at_times);
    environment.add_filter("words", words);
    environment.add_filter("grouped", |number: Value| grouped(number.to_string().trim_end_matches(".0")));
    environment.add_filter("money", |amount: Value| amount.as_str()?.parse().ok().map(Money::in_words));
    environment.add_filter("json", |value: Value| serde_json::to_string_pretty(&value).unwrap_or_default());
}

/// Pairs of a piece of the text and the time that follows it.
fn split_at_times(text: &str, zone: Option<&str>) -> Vec<Vec<String>> {
    let (mut pairs, mut from) = (vec![], 0);
    for found in TIME.iter().flat_map(|time| time.find_iter(text)) {
        if let Some(time) = found.as_str().parse().ok().or_else(|| local_time(found.as_str(), zone)) {
            pairs.push(vec![text[from..found.start()].into(), time.to_string()]);
            from = found.end();
        }
    }
    pairs.push(vec![text[from..].into(), String::new()]);
    pairs
}

/// Reads "2027-01-02 09:30 CET". Unless `likely` has the abbreviation, all zones that have it must agree: CST is both
/// Chicago's and China's.
fn local_time(text: &str, likely: Option<&str>) -> Option<Timestamp> {
    let (local, abbreviation) = text.rsplit_once(' ')?;
    let local: DateTime = local.parse().ok()?;
    let reading = |zone: &TimeZone| {
        let readings = [zone.to_ambiguous_timestamp(local).earlier(), zone.to_ambiguous_timestamp(local).later()];
        readings.into_iter().flatten().find(|time| zone.to_offset_info(*time).abbreviation() == abbreviation)
    };
    reading(&likely.and_then(|name| TimeZone::get(name).ok()).unwrap_or(TimeZone::UTC)).or_else(|| {
        let mut readings = BTreeSet::from_iter(ZONES.iter().filter_map(reading));
        readings.pop_first().filter(|_| readings.is_empty())
    })
}

/// By their `at`. As text, a time with fewer decimals would sort wrongly.
fn in_time_order(mut entries: Vec<Value>) -> Vec<Value> {
    entries.sort_by_cached_key(|entry| entry.get_attr("at").ok()?.as_str()?.parse::<Timestamp>().ok());
    entries
}

/// `NOT_ALLOCATED` as "Not allocated".
fn words(name: &str) -> String {
    let lower = name.to_lowercase().replace('_', " ");
    let mut letters = lower
        .split(' ')
        .map(|word| if ["eta", "sms", "sp"].contains(&word) { word.to_uppercase() } else { word.into() })
        .collect::<Vec<_>>()
        .join(" ");
    letters.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
    letters
}
