//! How templates write times, numbers and names for people.

use std::{collections::BTreeSet, sync::LazyLock};

use jiff::{SignedDuration, Timestamp, civil::DateTime, tz::TimeZone};
use minijinja::{Environment, Value};
use regex::{Captures, Regex};

/// As Docket's sentences write a time, or as the rule book's templates do.
static TIME: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(T[0-9:.]+Z| [0-9]{2}:[0-9]{2} ([A-Z]{3,5}|[+-][0-9]{2,4})\b)").ok()
});
static FIGURE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let lead = r"priority \w+ for|amount|(modified|lowered|(amount|cap) changed) to";
    Regex::new(&format!(r"(?<lead>{lead}) (?<amount>-?[0-9]+(\.[0-9]+)?)|got (?<seconds>[0-9]{{1,10}}) seconds")).ok()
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
    environment.add_filter("money", |amount: Value| amount.as_str().map(money));
    environment.add_filter("with_figures", with_figures);
    environment.add_function("declaration", declaration);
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

/// A field's section of the rule book. The parts come from a link, so none may add anything else to a draft.
fn declaration(name: &str, kind: &str, message: &str, path: &str) -> Option<String> {
    let is_word =
        |text: &&str| !text.is_empty() && text.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    let (kind, path) = (kind.to_lowercase(), serde_json::json!(path));
    [name, &kind, message]
        .iter()
        .all(is_word)
        .then(|| format!("\n[fields.{name}]\ntype = \"{kind}\"\nfrom = {{ {message} = {path} }}\n"))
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

/// A number's thousands, set apart.
pub(super) fn grouped(number: &str) -> String {
    let (whole, fraction) = number.split_at(number.find('.').unwrap_or(number.len()));
    let (sign, digits) = whole.split_at(usize::from(whole.starts_with('-')));
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{sign}{}{fraction}", groups.join(","))
}

/// In its two largest units.
fn length_of_time(seconds: i64) -> String {
    let length = SignedDuration::from_secs(seconds).abs();
    match (length.as_hours() / 24, length.as_hours() % 24, length.as_mins() % 60) {
        (0, 0, 0) => format!("{} s", length.as_secs()),
        (0, 0, minutes) => format!("{minutes} min"),
        (0, hours, 0) => format!("{hours} h"),
        (0, hours, minutes) => format!("{hours} h {minutes} min"),
        (days, 0, _) => format!("{days} d"),
        (days, hours, _) => format!("{days} d {hours} h"),
    }
}

/// As "12,500.00". It is never rounded.
fn money(amount: &str) -> String {
    let (whole, fraction) = amount.split_once('.').unwrap_or((amount, ""));
    format!("{}.{:0<2}", grouped(whole), fraction.trim_end_matches('0'))
}

/// Rewrites the amounts and seconds in one of Docket's sentences. What follows a colon is someone's own text.
fn with_figures(sentence: &str) -> String {
    let (ours, theirs) = sentence.split_at(sentence.find(": ").unwrap_or(sentence.len()));
    let worded = |found: &Captures| match found.name("seconds").and_then(|seconds| seconds.as_str().parse().ok()) {
        Some(seconds) => format!("got {}", length_of_time(seconds)),
        None => {
            found.name("lead").map_or(found[0].into(), |lead| format!("{} {}", lead.as_str(), money(&found["amount"])))
        }
    };
    FIGURE.iter().fold(ours.into(), |ours: String, figure| figure.replace_all(&ours, worded).into()) + theirs
}
