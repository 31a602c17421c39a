//! Messages as they arrived, and the marks that let each take effect once.

use std::{collections::HashSet, sync::Arc};

use docket_domain::{
    Text,
    kernel::{AnyCommand, Outgoing},
};
use jiff::Timestamp;
use jiff_sqlx::ToSqlx;
use sqlx::{FromRow, PgConnection, PgPool, Postgres, postgres::PgArguments, query::Query};
use uuid::Uuid;

use crate::{StoreError, bounded};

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

#[derive(Clone, Debug)]
pub struct Inbound {
    /// The same for every delivery of a message that has an identity; random otherwise.
    pub id: Uuid,
    pub possible_repeat: bool,
    pub original: Original,
    pub occurred_at: Timestamp,
    /// When it was sent. Its queue's watermark goes back to that.
    pub watermark: Option<Timestamp>,
    /// What it asks for, or why it must be a dead letter.
    pub content: Result<AnyCommand, Text>,
    /// What to send if it becomes a dead letter.
    pub refusal: Option<Outgoing>,
    pub digest: String,
    pub imported: bool,
    /// The dead letter that is being tried again, and by whom.
    pub retry: Option<(i64, String)>,
}

pub(crate) async fn already_handled(
    connection: &mut PgConnection,
    ids: Vec<Uuid>,
) -> Result<HashSet<Uuid>, StoreError> {
    if ids.is_empty() {
        return Ok(HashSet::new());
    }
    let found = sqlx::query_scalar("SELECT id FROM inbox WHERE id = ANY($1)").bind(ids).fetch_all(connection).await?;
    Ok(found.into_iter().collect())
}

pub(crate) async fn write(connection: &mut PgConnection, messages: &[Arc<Inbound>]) -> Result<(), StoreError> {
    if messages.is_empty() {
        return Ok(());
    }
    let query = sqlx::query(
        "INSERT INTO inbox (received_at, queue, exchange, routing_key, properties, body, id, possible_repeat)
         SELECT unnest($1::timestamptz[]), unnest($2::text[]), unnest($3::text[]), unnest($4::text[]),
                unnest($5::text[])::json, unnest($6::bytea[]), unnest($7::uuid[]), unnest($8::boolean[])",
    );
    bind_originals(query, messages.iter().map(|message| &message.original))
        .bind(messages.iter().map(|message| message.id).collect::<Vec<_>>())
        .bind(messages.iter().map(|message| message.possible_repeat).collect::<Vec<_>>())
        .execute(connection)
        .await?;
    Ok(())
}

pub(crate) const COLUMNS: &str = "id, queue, exchange, routing_key, properties::text, body, received_at";
type Row<K> = (K, String, String, String, String, Vec<u8>, jiff_sqlx::Timestamp);

pub(crate) fn original<K>((id, queue, exchange, routing_key, properties, body, received_at): Row<K>) -> (K, Original) {
    let (queue, exchange, routing_key) = (queue.into(), exchange.into(), routing_key.into());
    (id, Original { queue, exchange, routing_key, properties, body, received_at: received_at.to_jiff() })
}

/// The messages with these ids, from `inbox` or `dead_letters`.
pub(crate) async fn read<K>(
    pool: &PgPool,
    table: &'static str,
    ids: &[K],
    max_bytes: usize,
) -> Result<Vec<(K, Original)>, StoreError>
where
    K: for<'a> sqlx::Encode<'a, Postgres> + for<'a> sqlx::Decode<'a, Postgres> + sqlx::Type<Postgres>,
    K: sqlx::postgres::PgHasArrayType + Send + Sync + Unpin,
{
    let query = format!("SELECT {COLUMNS} FROM {table} WHERE id = ANY($1)");
    let rows = bounded::fetch(pool, sqlx::query(&query).bind(ids), max_bytes).await?.whole()?;
    rows.into_iter().map(|row| Ok(original(FromRow::from_row(&row)?))).collect()
}

/// Binds `$1` to `$6`: received_at, queue, exchange, routing_key, properties and body.
pub(crate) fn bind_originals<'q>(
    query: Query<'q, Postgres, PgArguments>,
    originals: impl Iterator<Item = &'q Original> + Clone,
) -> Query<'q, Postgres, PgArguments> {
    let texts = |text: fn(&Original) -> &str| originals.clone().map(text).collect::<Vec<_>>();
    query
        .bind(originals.clone().map(|original| original.received_at.to_sqlx()).collect::<Vec<_>>())
        .bind(texts(|original| &original.queue))
        .bind(texts(|original| &original.exchange))
        .bind(texts(|original| &original.routing_key))
        .bind(texts(|original| &original.properties))
        .bind(originals.clone().map(|original| original.body.as_slice()).collect::<Vec<_>>())
}
