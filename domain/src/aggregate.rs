//! What Docket's aggregates have in common beyond [`cqrs_es::Aggregate`].

use std::{fmt::Display, str::FromStr};

use jiff::Timestamp;

use crate::Refusal;

/// An aggregate's rules as plain functions, which the decision loop calls without a runtime.
pub trait Decider: Clone + Default {
    /// The aggregate's id; as text, the log's `aggregate_id`.
    type Key: Clone + Ord + Display + FromStr;
    type Command;
    /// Stored forever: a change of shape needs a new version and an upcaster.
    type Event: Clone;

    /// Asking for what already holds gives no events and no refusal, because callers retry.
    fn decide(&self, command: Self::Command) -> Result<Vec<Self::Event>, Refusal>;

    fn evolve(&mut self, event: &Self::Event);

    /// The event's own time, where that is not the time of its cause.
    fn occurred_at(_: &Self::Event) -> Option<Timestamp> {
        None
    }
}

/// Makes a [`Decider`] a `cqrs_es::Aggregate`, so that any cqrs-es program can read Docket's log.
macro_rules! cqrs_aggregate {
    ($name:ident) => {
        impl cqrs_es::Aggregate for $name {
            const TYPE: &'static str = stringify!($name);
            type Command = <Self as Decider>::Command;
            type Event = <Self as Decider>::Event;
            type Error = Refusal;
            type Services = ();

            async fn handle(
                &mut self,
                command: <Self as Decider>::Command,
                _: &(),
                sink: &cqrs_es::event_sink::EventSink<Self>,
            ) -> Result<(), Refusal> {
                for event in self.decide(command)? {
                    sink.write(event, self).await;
                }
                Ok(())
            }

            fn apply(&mut self, event: <Self as Decider>::Event) {
                self.evolve(&event);
            }
        }
    };
}
pub(crate) use cqrs_aggregate;

/// Declares an aggregate's events. A variant's name, after the prefix, is its `event_type`.
macro_rules! events {
    ($name:ident of $aggregate:ident, $prefix:tt { $($body:tt)* }) => {
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize, strum::IntoStaticStr, strum::VariantNames)]
        #[serde(rename_all_fields = "camelCase")]
        pub enum $name { $($body)* }

        $crate::aggregate::event_types!($name of $aggregate, $prefix, $name, |event| event);
    };
}

/// Names an aggregate's events after the variants of `$kinds`.
macro_rules! event_types {
    ($name:ident of $aggregate:ident, $prefix:tt, $kinds:ident, |$event:ident| $kind:expr) => {
        impl $name {
            pub(crate) fn all_types() -> impl Iterator<Item = String> {
                <$kinds as strum::VariantNames>::VARIANTS.iter().map(|name| [$prefix, name].concat())
            }
        }

        impl cqrs_es::DomainEvent for $name {
            fn event_type(&self) -> String {
                let $event = self;
                [$prefix, $kind.into()].concat()
            }

            fn event_version(&self) -> String {
                $crate::engine::current_version(stringify!($aggregate))
            }
        }
    };
}
pub(crate) use event_types;
pub(crate) use events;

/// `event` if it would change anything.
pub(crate) fn only_if<E>(changes: bool, event: E) -> Result<Vec<E>, Refusal> {
    Ok(if changes { vec![event] } else { vec![] })
}
