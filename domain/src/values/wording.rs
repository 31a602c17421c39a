//! Pieces of the sentences that describe events.

use std::fmt::Display;

use jiff::SignedDuration;

/// `lead` and the value, if there is one.
pub(crate) fn with(lead: &str, value: &Option<impl Display>) -> String {
    value.as_ref().map(|value| format!("{lead}{value}")).unwrap_or_default()
}

pub(crate) fn listed(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

pub(crate) fn lower(name: impl Display) -> String {
    name.to_string().to_lowercase()
}

/// A number's thousands, set apart.
pub fn grouped(number: &str) -> String {
    let (whole, fraction) = number.split_at(number.find('.').unwrap_or(number.len()));
    let (sign, digits) = whole.split_at(usize::from(whole.starts_with('-')));
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{sign}{}{fraction}", groups.join(","))
}

/// In its two largest units.
pub fn length_of_time(seconds: i64) -> String {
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
