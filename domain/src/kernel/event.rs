//! An event of any aggregate, and its stored form. Stored events are never rewritten: an old shape goes through the
//! aggregate's upcasters as it is read, and a version that this Docket does not know is an error.

use std::{any::Any, fmt::Debug, sync::Arc};

use cqrs_es::DomainEvent;
use serde::de::DeserializeOwned;

use super::{Decider, SubjectState, Upcaster};

#[derive(Clone, Debug)]
pub struct Event(Arc<dyn AnyEvent>);

#[derive(Debug, thiserror::Error)]
pub enum UnreadableEvent {
    #[error("aggregate type {0} is unknown to this version of Docket")]
    AggregateType(String),
    #[error("event version {0} is unknown to this version of Docket")]
    Version(String),
    #[error("{0:?} is not an id of its aggregate type")]
    AggregateId(String),
    #[error("its payload cannot be read: {0}")]
    Payload(#[from] serde_json::Error),
}

#[derive(Debug)]
struct Keyed<A: Decider>(A::Key, A::Event);

pub trait AnyEvent: Any + Debug + Send + Sync {
    fn aggregate_type(&self) -> &'static str;
    fn aggregate_id(&self) -> String;
    /// See [`Decider::number`].
    fn aggregate_number(&self) -> Option<i32>;
    fn event_type(&self) -> String;
    fn event_version(&self) -> String;
    fn payload(&self) -> Result<String, serde_json::Error>;
    fn sentence(&self) -> String;
    /// Returns the event's sequence number in its aggregate.
    fn apply_to(&self, state: &mut SubjectState) -> i64;
}

impl<A: Decider> AnyEvent for Keyed<A> {
    fn aggregate_type(&self) -> &'static str {
        A::TYPE
    }

    fn aggregate_id(&self) -> String {
        self.0.to_string()
    }

    fn aggregate_number(&self) -> Option<i32> {
        A::number(&self.0)
    }

    fn event_type(&self) -> String {
        self.1.event_type()
    }

    fn event_version(&self) -> String {
        self.1.event_version()
    }

    fn payload(&self) -> Result<String, serde_json::Error> {
        serde_json::to_string(&self.1)
    }

    fn sentence(&self) -> String {
        let words = A::sentence(&self.0, &self.1);
        if words.ends_with(['.', '?', '!']) { words } else { words + "." }
    }

    fn apply_to(&self, state: &mut SubjectState) -> i64 {
        state.apply::<A>(&self.0, &self.1)
    }
}

impl Event {
    pub fn new<A: Decider>(key: A::Key, event: A::Event) -> Self {
        Self(Arc::new(Keyed::<A>(key, event)))
    }

    /// The aggregate's id and the event, if it is one of that aggregate's.
    pub fn of<A: Decider>(&self) -> Option<(&A::Key, &A::Event)> {
        (&*self.0 as &dyn Any).downcast_ref().map(|Keyed::<A>(key, event)| (key, event))
    }

    pub(super) fn decode<A: Decider>(id: &str, version: &str, payload: &str) -> Result<Self, UnreadableEvent> {
        let key = id.parse().map_err(|_| UnreadableEvent::AggregateId(id.into()))?;
        Ok(Self::new::<A>(key, upcast(A::UPCASTERS, version, payload)?))
    }
}

impl std::ops::Deref for Event {
    type Target = dyn AnyEvent;

    fn deref(&self) -> &dyn AnyEvent {
        &*self.0
    }
}

/// Those that a payload of this version must go through. `None` if the version is unknown.
pub fn upcasters_after<'u, U>(all: &'u [U], version: &str) -> Option<&'u [U]> {
    all.get(version.parse::<usize>().ok()?.checked_sub(1)?..)
}

fn upcast<E: DeserializeOwned>(all: &[Upcaster], version: &str, payload: &str) -> Result<E, UnreadableEvent> {
    Ok(match upcasters_after(all, version).ok_or_else(|| UnreadableEvent::Version(version.into()))? {
        later if later.iter().all(Option::is_none) => serde_json::from_str(payload)?,
        later => serde_json::from_value(
            later.iter().flatten().fold(serde_json::from_str(payload)?, |old, upcast| upcast(old)),
        )?,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn an_old_payload_goes_through_each_later_upcaster_and_an_unknown_version_is_an_error() {
        let read =
            |version| upcast::<Value>(&[Some(|old| json!([old, 2])), Some(|old| json!([old, 3]))], version, "0").ok();
        assert_eq!(["1", "2", "3"].map(read), [json!([[0, 2], 3]), json!([0, 3]), json!(0)].map(Some));
        assert_eq!(["0", "4", "1.0"].map(read), [None, None, None]);
    }
}
