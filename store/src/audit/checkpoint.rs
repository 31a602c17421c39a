use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;

use crate::{StoreError, chain::Hash};

/// A position and its hash, written `position:hash`. Kept elsewhere, it vouches for all events up to there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    pub position: i64,
    #[serde(with = "hex")]
    pub hash: Hash,
}

impl fmt::Display for Checkpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.position, hex::encode(self.hash))
    }
}

impl FromStr for Checkpoint {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, &'static str> {
        let parts = text.trim().split_once(':');
        let read = |(position, hash): (&str, &str)| {
            Some(Self {
                position: position.parse::<u64>().ok()?.try_into().ok()?,
                hash: hex::FromHex::from_hex(hash).ok()?,
            })
        };
        parts
            .and_then(read)
            .ok_or("a checkpoint is a position, a colon and 64 hex digits, as docket audit checkpoint prints it")
    }
}

pub async fn checkpoint(executor: impl PgExecutor<'_>) -> Result<Checkpoint, StoreError> {
    let (position, hash) = sqlx::query_as("SELECT position, hash FROM log_head").fetch_one(executor).await?;
    Ok(Checkpoint { position, hash })
}
