//! Reads the inbox as another program would, by what `docs/storage.md` says.

use std::io::Read;

use super::{Site, Value};

#[derive(Debug, PartialEq)]
pub struct Kept {
    pub id: String,
    /// With `queue`, `exchange`, `routingKey` and `properties`.
    pub header: Value,
    pub body: Vec<u8>,
}

impl Site {
    pub async fn inbox(&self) -> Vec<Kept> {
        let query = "SELECT inbox.id::text, coalesce(content, ''), frame FROM inbox
                     LEFT JOIN dictionaries ON dictionaries.id = dictionary WHERE frame IS NOT NULL ORDER BY 1";
        let rows: Vec<(String, Vec<u8>, Vec<u8>)> = sqlx::query_as(query).fetch_all(&self.pool).await.unwrap();
        let kept = |(id, dictionary, frame): (String, Vec<u8>, Vec<u8>)| {
            let mut text = vec![];
            zstd::Decoder::with_dictionary(&frame[..], &dictionary).unwrap().read_to_end(&mut text).unwrap();
            let body = text.split_off(text.iter().position(|byte| *byte == b'\n').unwrap() + 1);
            Kept { id, header: serde_json::from_slice(&text).unwrap(), body }
        };
        rows.into_iter().map(kept).collect()
    }

    /// Of the inbox and the dead letters.
    pub async fn kept_bodies(&self) -> Vec<Vec<u8>> {
        let letters = sqlx::query_scalar("SELECT body FROM dead_letters").fetch_all(&self.pool).await.unwrap();
        self.inbox().await.into_iter().map(|kept| kept.body).chain(letters).collect()
    }
}
