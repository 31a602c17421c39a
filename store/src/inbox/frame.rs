//! What a message's zstd frame holds: a line of JSON that says how it came, and then its body. `docs/storage.md` states
//! the same format for other programs.

use std::{collections::HashMap, io};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use sqlx::{PgExecutor, Row, postgres::PgRow};
use uuid::Uuid;
use zstd::bulk;

use super::Original;
use crate::{Database, StoreError, database::Migration};

pub(crate) struct Frame {
    pub dictionary: Option<i32>,
    pub bytes: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Header<T, P> {
    queue: T,
    exchange: T,
    routing_key: T,
    properties: P,
}

pub(super) fn plain_text(original: &Original, text: &mut Vec<u8>) -> serde_json::Result<()> {
    let properties: &RawValue = serde_json::from_str(&original.properties)?;
    let header = Header {
        queue: &*original.queue,
        exchange: &original.exchange,
        routing_key: &original.routing_key,
        properties,
    };
    serde_json::to_writer(&mut *text, &header)?;
    text.push(b'\n');
    text.extend_from_slice(&original.body);
    Ok(())
}

/// Reads rows of the inbox, compressed or not.
pub(crate) struct Decompressor(HashMap<Option<i32>, bulk::Decompressor<'static>>);

impl Decompressor {
    /// The columns of `inbox`, which [`Self::original`] reads.
    pub fn columns(database: &Database) -> String {
        let compressed =
            if database.has(Migration::CompressedInbox) { "dictionary, frame" } else { "NULL::integer, NULL::bytea" };
        format!("{}, {compressed}", Original::COLUMNS)
    }

    /// For the messages with these ids, or else for all.
    pub async fn new(
        database: &Database,
        executor: impl PgExecutor<'_>,
        ids: Option<&[Uuid]>,
    ) -> Result<Self, StoreError> {
        let mut new = Self(HashMap::new());
        new.add(None, &[]);
        if database.has(Migration::CompressedInbox) {
            let query = "SELECT id, content FROM dictionaries
                         WHERE $1 IS NULL OR id IN (SELECT dictionary FROM inbox WHERE id = ANY($1))";
            for row in sqlx::query(query).bind(ids).fetch_all(executor).await? {
                new.add(row.try_get(0)?, row.try_get(1)?);
            }
        }
        Ok(new)
    }

    /// One that is damaged is left out, and so damages its messages.
    fn add(&mut self, id: Option<i32>, dictionary: &[u8]) {
        self.0.extend(bulk::Decompressor::with_dictionary(dictionary).map(|zstd| (id, zstd)));
    }

    /// From the [`Self::columns`] that begin at `first`. A frame that is damaged, or stands beside a body, is added to
    /// the body, so that an export keeps it, and every verifier finds that it is not the body with the digest.
    pub fn original(&mut self, row: &PgRow, first: usize) -> sqlx::Result<Original> {
        let bytes = |column| row.try_get::<Option<&[u8]>, _>(first + column);
        let received_at = row.try_get::<jiff_sqlx::Timestamp, _>(first)?.to_jiff();
        let (body, frame) = (bytes(5)?, bytes(7)?);
        if let (None, Some(frame)) = (body, frame) {
            match self.open(row.try_get(first + 6)?, frame, received_at) {
                Ok(original) => return Ok(original),
                Err(cause) => tracing::error!("the message that arrived at {received_at} is damaged: {cause}"),
            }
        }
        let mut original = Original::in_row(row, first)?;
        original.body.extend(frame.unwrap_or_default());
        Ok(original)
    }

    fn open(&mut self, dictionary: Option<i32>, frame: &[u8], received_at: Timestamp) -> io::Result<Original> {
        /// No broker delivers more, and no damaged header may ask for more memory.
        const MAX_BYTES: u64 = 1 << 30;
        let zstd = self.0.get_mut(&dictionary).ok_or_else(|| io::Error::other("its dictionary is missing"))?;
        let size = zstd::zstd_safe::get_frame_content_size(frame).ok().flatten().filter(|size| *size <= MAX_BYTES);
        let mut text = zstd.decompress(frame, size.unwrap_or_default() as usize)?;
        let mut headers = serde_json::Deserializer::from_slice(&text).into_iter::<Header<String, Box<RawValue>>>();
        let Header { queue, exchange, routing_key, properties } =
            headers.next().ok_or(io::ErrorKind::UnexpectedEof)??;
        let body_start = text.len().min(headers.byte_offset() + 1);
        text.drain(..body_start);
        let (queue, exchange, routing_key) = (queue.into(), exchange.into(), routing_key.into());
        let properties = Box::<str>::from(properties).into();
        Ok(Original { queue, exchange, routing_key, properties, body: text, received_at })
    }
}
