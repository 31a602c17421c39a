//! Searches, and their index. A word can occur in a text only if each of its trigrams does, so those find the few
//! exceptions that are worth reading. `pg_trgm` does the same, but Docket may have no right to install it.

use docket_domain::{Scope::Read, Text, exceptions::ExceptionId};
use docket_store::{Listing, Session, StoreError};
use serde::{Serialize, de::DeserializeOwned};

use crate::words::folded;

/// Words that must all occur.
#[derive(Debug, Default, PartialEq)]
pub struct Search {
    plain: Vec<String>,
    /// Those that are part of some dispatcher's name, which can change and so is in no exception's index.
    in_names: Vec<String>,
}

impl Search {
    pub async fn new(session: &Session, text: &str) -> Result<Self, StoreError> {
        let mut plain = Vec::from_iter(folded(text).split_whitespace().map(String::from));
        if plain.is_empty() {
            return Ok(Self::default());
        }
        let query = "SELECT word FROM unnest($1::text[]) AS word WHERE EXISTS (
            SELECT FROM people WHERE strpos(words, word) > 0
                AND (SELECT true FROM exceptions WHERE claimed_by = people.id COLLATE \"default\" ORDER BY claimed_by LIMIT 1))";
        let in_names: Vec<String> =
            sqlx::query_scalar(query).bind(&plain).fetch_all(session.pool_for(&[Read])?).await?;
        plain.retain(|word| !in_names.contains(word));
        Ok(Self { plain, in_names })
    }

    pub(super) fn narrow<T: DeserializeOwned + Send + Unpin + 'static>(
        self,
        listing: Listing<T>,
        has_index: bool,
    ) -> Listing<T> {
        let or_name =
            "strpos(words, $?) > 0 OR claimed_by IN (SELECT id FROM people WHERE strpos(people.words, $?) > 0)";
        let trigrams = Vec::from_iter(trigrams(&self.plain.join(" ")).into_iter().map(i32::from));
        let plain = self.plain.into_iter().map(|word| ("strpos(words, $?) > 0", word));
        plain
            .chain(self.in_names.into_iter().map(|word| (or_name, word)))
            .fold(listing, |listing, (condition, word)| listing.filter(condition, Some(Text::from(word))))
            .filter(
                "position IN (SELECT position FROM exception_trigrams WHERE trigrams @> $?::smallint[])",
                Some(trigrams).filter(|trigrams| has_index && !trigrams.is_empty()),
            )
    }
}

/// Apart from the exception's row, so that only a change of its words touches the index.
#[derive(Serialize)]
pub(super) struct TrigramRow<'a> {
    pub id: &'a ExceptionId,
    pub position: i64,
    pub trigrams: Vec<i16>,
}

/// Of each word's bytes, hashed to 16 bits. They are stored, so a change here needs a new version of the read model.
pub(super) fn trigrams(text: &str) -> Vec<i16> {
    let hash = |bytes: &[u8]| {
        let number = bytes.iter().fold(0, |number, byte| number << 8 | u32::from(*byte));
        (number.wrapping_mul(0x9E37_79B1) >> 16) as i16
    };
    let mut all = Vec::from_iter(text.split_whitespace().flat_map(|word| word.as_bytes().windows(3)).map(hash));
    all.sort_unstable();
    all.dedup();
    all
}
