use std::ops::Deref;

use jiff::{Timestamp, civil::DateTime, tz::TimeZone};
use serde::{Deserialize, Serialize};

use super::Text;

/// Cuts a time to PostgreSQL's microseconds, so that it reads back as it was hashed.
pub fn to_stored_time(time: Timestamp) -> Timestamp {
    Timestamp::from_microsecond(time.as_microsecond()).unwrap_or(time)
}

/// A value that only a change of the same or a later time replaces, so that a late message undoes no newer one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Latest<T> {
    value: T,
    since: Option<Timestamp>,
}

impl<T> Latest<T> {
    pub(crate) fn set(&mut self, value: T, at: Timestamp) {
        if self.since <= Some(at) {
            *self = Self { value, since: Some(at) };
        }
    }

    pub(crate) fn offer(&mut self, value: Option<T>, at: Timestamp) {
        value.into_iter().for_each(|value| self.set(value, at));
    }

    pub(crate) fn is_known(&self) -> bool {
        self.since.is_some()
    }

    pub(crate) fn value_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

impl<T> Deref for Latest<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

/// `None` for the least and greatest .NET times, which stand for "not set". `zone` is for times without one.
pub fn parse_time(text: &str, zone: &TimeZone) -> Result<Option<Timestamp>, String> {
    if text.starts_with("0001-01-01") || text.starts_with("9999-12-31") {
        return Ok(None);
    }
    let unzoned =
        || text.parse::<DateTime>().ok().filter(|_| text.contains(':')).and_then(|time| zone.to_timestamp(time).ok());
    match text.parse::<Timestamp>().ok().or_else(unzoned) {
        Some(time) if (1970..3000).contains(&TimeZone::UTC.to_datetime(time).year()) => Ok(Some(to_stored_time(time))),
        Some(time) => Err(format!("{time} is not in the years 1970 to 2999")),
        None => Err(format!("{:?} is not a time like 2026-03-12T10:00:00Z", Text::excerpt(text))),
    }
}
