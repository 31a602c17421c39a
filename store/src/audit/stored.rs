//! Reads the log as it is stored, each event with the message that it has the digest of.

use std::{
    io::{self, Write},
    sync::Arc,
};

use base64::{Engine, engine::general_purpose::STANDARD};
use docket_domain::Text;
use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};
use sqlx::{Row, postgres::PgRow};
use uuid::Uuid;

use crate::{Database, Original, chain::Link, inbox::Decompressor};

const LINK: &str = "position, aggregate_type, aggregate_id, sequence, event_type, event_version, subject,
    occurred_at, recorded_at, metadata::text, payload::text, salt, hash";
const LINK_COLUMNS: usize = 13;

/// The id of an event's message, or null if a forger has left none. Parsing the JSON and matching a
/// pattern would take longer than all the rest of an export; Docket writes the cause first.
const ITS_MESSAGE: &str = r#"(SELECT CASE WHEN length(digits) = 32 AND ltrim(digits, '0123456789abcdef') = '' THEN digits::uuid END
    FROM (SELECT replace(substr(metadata::text, length('{"cause":"message:') + 1, 36), '-', '') OFFSET 0) AS cause (digits)
    WHERE metadata::text LIKE '{"cause":"message:%"digest":%')"#;

/// A row of the inbox, as an export has it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Message {
    pub id: Uuid,
    pub possible_repeat: bool,
    received_at: Timestamp,
    queue: Arc<str>,
    exchange: Text,
    routing_key: Text,
    properties: String,
    #[serde(serialize_with = "as_bytes", deserialize_with = "from_base64")]
    pub body: Vec<u8>,
}

/// [`Base64`] writes them.
fn as_bytes<S: serde::Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}

/// Writes bytes as Base64, which as a string would be searched for characters to escape.
pub(super) struct Base64;

impl serde_json::ser::Formatter for Base64 {
    fn write_byte_array<W: ?Sized + Write>(&mut self, writer: &mut W, bytes: &[u8]) -> io::Result<()> {
        write!(writer, "\"{}\"", STANDARD.encode(bytes))
    }
}

fn from_base64<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    STANDARD.decode(String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

fn message_columns(database: &Database) -> String {
    format!("id, possible_repeat, {}", Decompressor::columns(database))
}

/// In the order of their positions. Its rows are for [`link_of`] and [`message_of`].
pub(super) fn events_with_messages(database: &Database) -> String {
    let columns = message_columns(database);
    format!(
        "SELECT {LINK}, message.* FROM events
         LEFT JOIN LATERAL (SELECT {columns} FROM inbox WHERE id = {ITS_MESSAGE} OFFSET 0) AS message ON true
         ORDER BY position"
    )
}

/// The messages that changed nothing. Its rows are for [`Message::of`].
pub(super) fn other_messages(database: &Database) -> String {
    let columns = message_columns(database);
    format!("SELECT {columns} FROM inbox WHERE id IN (SELECT id FROM inbox EXCEPT SELECT {ITS_MESSAGE} FROM events)")
}

pub(super) fn link_of(row: &PgRow) -> sqlx::Result<Link> {
    let time = |column: usize| row.try_get(column).map(jiff_sqlx::Timestamp::to_jiff);
    Ok(Link {
        position: row.try_get(0)?,
        aggregate_type: row.try_get(1)?,
        aggregate_id: row.try_get(2)?,
        sequence: row.try_get(3)?,
        event_type: row.try_get(4)?,
        event_version: row.try_get(5)?,
        subject: row.try_get(6)?,
        occurred_at: time(7)?,
        recorded_at: time(8)?,
        metadata: row.try_get(9)?,
        payload: row.try_get(10)?,
        salt: row.try_get(11)?,
        hash: row.try_get(12)?,
    })
}

/// Unset if the event has none, or has the `last` again, since one message may lead to many events.
pub(super) fn message_of(
    row: &PgRow,
    last: &mut Option<Uuid>,
    decompressor: &mut Decompressor,
) -> sqlx::Result<Option<Message>> {
    let id: Option<Uuid> = row.try_get(LINK_COLUMNS)?;
    let is_new = id.is_some_and(|id| last.replace(id) != Some(id));
    is_new.then(|| Message::at(row, LINK_COLUMNS, decompressor)).transpose()
}

impl Message {
    pub fn of(row: &PgRow, decompressor: &mut Decompressor) -> sqlx::Result<Self> {
        Self::at(row, 0, decompressor)
    }

    fn at(row: &PgRow, first: usize, decompressor: &mut Decompressor) -> sqlx::Result<Self> {
        let Original { queue, exchange, routing_key, properties, body, received_at } =
            decompressor.original(row, first + 2)?;
        let (id, possible_repeat) = (row.try_get(first)?, row.try_get(first + 1)?);
        Ok(Self { id, possible_repeat, received_at, queue, exchange, routing_key, properties, body })
    }
}

impl From<Message> for Original {
    fn from(Message { received_at, queue, exchange, routing_key, properties, body, .. }: Message) -> Self {
        Self { queue, exchange, routing_key, properties, body, received_at }
    }
}
