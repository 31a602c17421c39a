//! The hash chain. `docs/storage.md` states the same format for other programs.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub type Hash = [u8; 32];

/// An event exactly as it is stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Link {
    pub position: i64,
    pub aggregate_type: String,
    pub aggregate_id: String,
    pub sequence: i64,
    pub event_type: String,
    pub event_version: String,
    pub subject: String,
    #[serde(serialize_with = "in_microseconds")]
    pub occurred_at: Timestamp,
    #[serde(serialize_with = "in_microseconds")]
    pub recorded_at: Timestamp,
    pub metadata: String,
    pub payload: String,
    #[serde(with = "hex")]
    pub salt: [u8; 16],
    /// As stored; [`Link::hash_after`] says what it must be.
    #[serde(with = "hex")]
    pub hash: Hash,
}

fn in_microseconds<S: serde::Serializer>(time: &Timestamp, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{time:.6}"))
}

/// Stands for a message's body in the metadata of its events.
pub fn digest_of(body: &[u8]) -> String {
    hex::encode(&Sha256::digest(body)[..16])
}

impl Link {
    /// The payload enters only as a salted digest, so that it could be erased and leave the chain whole.
    pub fn hash_after(&self, previous: &Hash) -> Hash {
        let mut hash = Sha256::new_with_prefix(previous);
        for number in
            [self.position, self.sequence, self.occurred_at.as_microsecond(), self.recorded_at.as_microsecond()]
        {
            hash.update(number.to_be_bytes());
        }
        let texts = [
            &self.aggregate_type,
            &self.aggregate_id,
            &self.event_type,
            &self.event_version,
            &self.subject,
            &self.metadata,
        ];
        for text in texts {
            hash.update((text.len() as u64).to_be_bytes());
            hash.update(text);
        }
        hash.update(Sha256::new_with_prefix(self.salt).chain_update(&self.payload).finalize());
        hash.finalize().into()
    }
}
