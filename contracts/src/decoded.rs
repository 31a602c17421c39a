use docket_domain::engine::Input;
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
    Input {
        input: Box<Input>,
        occurred_at: Option<Timestamp>,
    },
    /// One of this log's own messages, whose effects are long since recorded.
    Echo,
}

impl From<Input> for Meaning {
    fn from(input: Input) -> Self {
        Self::Input { input: input.into(), occurred_at: None }
    }
}

/// An identity made of several parts.
pub(crate) fn digest(parts: &[&[u8]]) -> Uuid {
    let hash = parts.iter().fold(Sha256::new(), |hash, part| hash.chain_update(part).chain_update([0])).finalize();
    Uuid::from_bytes(std::array::from_fn(|index| hash[index]))
}
