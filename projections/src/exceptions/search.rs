//! The index for searches. A word can occur in a text only if each of its trigrams does, so those find the few
//! exceptions that are worth reading. `pg_trgm` does the same, but Docket may have no right to install it.

use docket_domain::exceptions::ExceptionId;
use serde::Serialize;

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
