//! What is to be done outside Docket. A decision only describes it; the description is committed to the outbox with the
//! events, and sent afterwards. So nothing is sent for a decision that is not recorded, and nothing is lost in a crash.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::{RawValue, to_raw_value};

use super::Subject;
use crate::values::Id;

/// Each destination has its own sender, so that a slow one delays no other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Destination(pub &'static str);

/// It may wait in the outbox across an upgrade, so its old JSON must stay readable.
pub trait Effect: Serialize + DeserializeOwned {
    /// The key under which it is stored.
    const NAME: &'static str;

    fn routing(&self, subject: &Subject) -> Routing;
}

#[derive(Clone, Debug)]
pub struct Routing {
    pub destination: Destination,
    /// Effects of the same destination and key are delivered in order.
    pub ordering_key: String,
    /// A queue and a pattern, for a destination that has a sender for each.
    pub partition: Option<(Id, Id)>,
    pub not_before: Option<Timestamp>,
}

impl Routing {
    pub fn new(destination: Destination, ordering_key: impl ToString) -> Self {
        Self { destination, ordering_key: ordering_key.to_string(), partition: None, not_before: None }
    }
}

/// An effect as it is stored: `{"NAME": ...}`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AnyEffect(BTreeMap<String, Box<RawValue>>);

impl AnyEffect {
    pub fn new<E: Effect>(effect: &E) -> serde_json::Result<Self> {
        Ok(Self([(E::NAME.into(), to_raw_value(effect)?)].into()))
    }

    /// `None` if it is another kind of effect.
    pub fn read<E: Effect>(&self) -> Option<E> {
        serde_json::from_str(self.0.get(E::NAME)?.get()).ok()
    }
}

#[derive(Clone, Debug)]
pub enum Outgoing {
    /// `follows` is the index, in the same outcome, of the event that calls for it.
    Send { effect: AnyEffect, routing: Routing, follows: Option<usize> },
    /// Ends the back-off or parking of what already waits under the same destination and key.
    RetryNow(Routing),
}

impl Outgoing {
    /// The effect that is to be sent, if it is of that kind.
    pub fn effect<E: Effect>(&self) -> Option<E> {
        if let Self::Send { effect, .. } = self { effect.read() } else { None }
    }
}
