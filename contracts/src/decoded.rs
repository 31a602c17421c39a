use docket_domain::kernel::AnyCommand;
use jiff::Timestamp;
use sha2::{Digest, Sha256};
use uuid::Uuid;

use crate::DecodeError;

#[derive(Debug)]
pub struct Decoded {
    /// The same for every delivery of the message, if its format lets that be known.
    pub identity: Option<Uuid>,
    pub sent_at: Option<Timestamp>,
    pub meaning: Result<Meaning, DecodeError>,
}

#[derive(Debug)]
pub enum Meaning {
    Command {
        command: AnyCommand,
        occurred_at: Option<Timestamp>,
    },
    /// One of this log's own messages, whose effects are long since recorded.
    Echo,
    /// Of a type, so named, that the configuration says to ignore.
    Ignored(String),
}

impl From<AnyCommand> for Meaning {
    fn from(command: AnyCommand) -> Self {
        Self::Command { command, occurred_at: None }
    }
}

/// An identity made of several parts.
pub(crate) fn digest(parts: &[&[u8]]) -> Uuid {
    let hash = parts.iter().fold(Sha256::new(), |hash, part| hash.chain_update(part).chain_update([0])).finalize();
    Uuid::from_bytes(std::array::from_fn(|index| hash[index]))
}
