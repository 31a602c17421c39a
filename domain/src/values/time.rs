use std::ops::Deref;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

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
