//! What an aggregate must provide. Its rules are plain functions of its state, so the same events always give the same
//! state, whether Docket folds them or cqrs-es does.

use std::{
    fmt::{Debug, Display},
    str::FromStr,
};

use jiff::Timestamp;

use super::Refusal;

/// `None` where the next version only adds what may be left out.
pub type Upcaster = Option<fn(serde_json::Value) -> serde_json::Value>;

/// The unit of work calls these functions directly, because `cqrs_es::Aggregate::handle` needs a runtime.
pub trait Decider: cqrs_es::Aggregate<Event: EventTypes> + Clone + Debug + 'static {
    /// The aggregate's id; as text, the log's `aggregate_id`.
    type Key: Clone + Debug + Ord + Display + FromStr + Send + Sync;

    /// Each turns any stored payload of this aggregate into that of the next version, oldest first.
    const UPCASTERS: &[Upcaster] = &[];

    /// The version of the shape in which a new event is stored.
    fn version(_: &Self::Event) -> usize {
        1 + Self::UPCASTERS.len()
    }

    /// Asking for what already holds gives no events and no refusal, because callers retry.
    fn decide(&self, command: Self::Command) -> Result<Vec<Self::Event>, Refusal>;

    fn evolve(&mut self, event: &Self::Event);

    /// The event in plain words, for timelines.
    fn sentence(key: &Self::Key, event: &Self::Event) -> String;

    /// The event's own time, where that is not the time of its cause.
    fn occurred_at(_: &Self::Event) -> Option<Timestamp> {
        None
    }

    /// The key's number, if such keys are taken from the counter for Docket's own ids.
    fn number(_: &Self::Key) -> Option<i32> {
        None
    }
}

/// Lists the `event_type`s that an aggregate's events can have.
pub trait EventTypes {
    fn all_types() -> Vec<String>;
}

/// Implements `cqrs_es::Aggregate` through [`Decider`]. `$stored` is the log's `aggregate_type`.
macro_rules! cqrs_aggregate {
    ($name:ident as $stored:literal: $command:ty => $event:ty) => {
        impl cqrs_es::Aggregate for $name {
            const TYPE: &'static str = $stored;
            type Command = $command;
            type Event = $event;
            type Error = $crate::kernel::Refusal;
            type Services = ();

            async fn handle(
                &mut self,
                command: $command,
                _: &(),
                sink: &cqrs_es::event_sink::EventSink<Self>,
            ) -> Result<(), Self::Error> {
                for event in $crate::kernel::Decider::decide(self, command)? {
                    sink.write(event, self).await;
                }
                Ok(())
            }

            fn apply(&mut self, event: $event) {
                $crate::kernel::Decider::evolve(self, &event);
            }
        }
    };
}
pub(crate) use cqrs_aggregate;

/// Declares an aggregate's events. A variant's name, after the prefix, is its `event_type`.
/// They are stored for ever: a change of shape needs an upcaster.
macro_rules! events {
    ($name:ident of $aggregate:ident, $prefix:tt { $($body:tt)* }) => {
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize, strum::IntoStaticStr, strum::VariantNames)]
        #[serde(rename_all_fields = "camelCase")]
        pub enum $name { $($body)* }

        $crate::kernel::event_types!($name of $aggregate, $prefix, $name, |event| event);
    };
}
pub(crate) use events;

/// Names an aggregate's events after the variants of `$kinds`.
macro_rules! event_types {
    ($name:ident of $aggregate:ident, $prefix:tt, $kinds:ident, |$event:ident| $kind:expr) => {
        impl $crate::kernel::EventTypes for $name {
            fn all_types() -> Vec<String> {
                <$kinds as strum::VariantNames>::VARIANTS.iter().map(|name| [$prefix, name].concat()).collect()
            }
        }

        impl cqrs_es::DomainEvent for $name {
            fn event_type(&self) -> String {
                let $event = self;
                [$prefix, $kind.into()].concat()
            }

            fn event_version(&self) -> String {
                <$aggregate as $crate::kernel::Decider>::version(self).to_string()
            }
        }
    };
}
pub(crate) use event_types;

/// `event` if it would change anything.
pub(crate) fn only_if<E>(changes: bool, event: E) -> Result<Vec<E>, Refusal> {
    Ok(if changes { vec![event] } else { vec![] })
}
