//! What an event is put down to. The log holds both as text.

use std::{fmt, str::FromStr, sync::Arc};

use docket_domain::{Asker, PersonId, Text, ValueError};
use uuid::Uuid;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    /// With its id in the inbox.
    Message(Uuid),
    Request(Uuid),
    /// The result of sending this outbox row.
    Delivery(Uuid),
    Deadline,
    /// The publication of this version.
    Rules(u32),
    Upgrade,
}

impl fmt::Display for Cause {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Message(id) => write!(formatter, "message:{id}"),
            Self::Request(id) => write!(formatter, "request:{id}"),
            Self::Delivery(id) => write!(formatter, "delivery:{id}"),
            Self::Deadline => formatter.write_str("deadline"),
            Self::Rules(version) => write!(formatter, "rules:{version}"),
            Self::Upgrade => formatter.write_str("upgrade"),
        }
    }
}

impl FromStr for Cause {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let cause = match text.split_once(':').unwrap_or((text, "")) {
            ("message", id) => id.parse().ok().map(Self::Message),
            ("request", id) => id.parse().ok().map(Self::Request),
            ("delivery", id) => id.parse().ok().map(Self::Delivery),
            ("deadline", "") => Some(Self::Deadline),
            ("rules", version) => version.parse().ok().map(Self::Rules),
            ("upgrade", "") => Some(Self::Upgrade),
            _ => None,
        };
        cause.ok_or_else(|| ValueError::ForeignId(Text::excerpt(text)))
    }
}

pub(crate) enum Actor {
    /// A person, or Docket.
    Asker(PersonId),
    /// Whoever sent a message to this queue.
    Bus(Arc<str>),
    Import(Arc<str>),
}

const BUS: &str = "bus:";

impl Actor {
    pub fn is_bus(actor: &str) -> bool {
        actor.starts_with(BUS)
    }

    pub fn docket() -> Self {
        Self::Asker(Asker::docket().person.clone())
    }
}

impl fmt::Display for Actor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Asker(person) => person.fmt(formatter),
            Self::Bus(queue) => write!(formatter, "{BUS}{queue}"),
            Self::Import(queue) => write!(formatter, "import:{queue}"),
        }
    }
}

/// Who or what a command came from.
pub(crate) struct Provenance {
    pub cause: Cause,
    pub actor: Actor,
    /// The position of an earlier event that called for it.
    pub follows: Option<i64>,
    /// Of the message's body.
    pub digest: Option<String>,
}
