use std::sync::Arc;

use docket_contracts::masstransit::payload_text;
use docket_domain::{Text, kernel::MessageBody};
use jiff::Timestamp;
use sqlx::{Row, postgres::PgRow};

/// What the broker delivered.
#[derive(Clone, Debug)]
pub struct Original {
    pub queue: Arc<str>,
    pub exchange: Text,
    pub routing_key: Text,
    /// The AMQP properties, as JSON.
    pub properties: String,
    pub body: Vec<u8>,
    pub received_at: Timestamp,
}

impl MessageBody for Original {
    fn payload(&self) -> Option<&str> {
        payload_text(&self.properties, &self.body)
    }
}

impl Original {
    /// As dead letters and rows of the inbox without a frame have it.
    pub(crate) const COLUMNS: &str = "received_at, queue, exchange, routing_key, properties::text, body";

    /// From the [`Self::COLUMNS`] that begin at `first`. Null counts as empty.
    pub(crate) fn in_row(row: &PgRow, first: usize) -> sqlx::Result<Self> {
        let text = |column| row.try_get::<Option<&str>, _>(first + column);
        Ok(Self {
            received_at: row.try_get::<jiff_sqlx::Timestamp, _>(first)?.to_jiff(),
            queue: text(1)?.unwrap_or_default().into(),
            exchange: text(2)?.unwrap_or_default().into(),
            routing_key: text(3)?.unwrap_or_default().into(),
            properties: text(4)?.unwrap_or("{}").into(),
            body: row.try_get::<Option<_>, _>(first + 5)?.unwrap_or_default(),
        })
    }
}
