//! Messages as they arrived, and the marks that let each take effect once.

mod compressing;
mod frame;
mod masking;
mod original;
pub mod sampling;

use std::{collections::HashSet, sync::Arc};

use docket_domain::{
    Text,
    kernel::{AnyCommand, Outgoing},
};
use futures::TryStreamExt;
use jiff::Timestamp;
use jiff_sqlx::ToSqlx;
use sqlx::{PgConnection, Row};
use uuid::Uuid;

pub use self::original::Original;
pub(crate) use self::{
    compressing::Compressor,
    frame::{Decompressor, Frame},
};
use crate::{Database, StoreError, statement::Part};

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

/// A row that is still to be written.
pub(crate) struct Mark {
    pub id: Uuid,
    pub queue: Arc<str>,
    possible_repeat: bool,
    received_at: Timestamp,
    frame: Frame,
}

impl Mark {
    pub fn new(
        id: Uuid,
        possible_repeat: bool,
        original: &Original,
        compressor: &mut Compressor,
    ) -> Result<Self, StoreError> {
        let (queue, received_at) = (original.queue.clone(), original.received_at);
        Ok(Self { id, queue, possible_repeat, received_at, frame: compressor.compress(original)? })
    }
}

pub(crate) fn parts(marks: &[Mark]) -> Result<Option<Part<'static>>, StoreError> {
    if marks.is_empty() {
        return Ok(None);
    }
    let insert = "INSERT INTO inbox (id, possible_repeat, received_at, dictionary, frame)
                  SELECT unnest($1), unnest($2), unnest($3), unnest($4), unnest($5)";
    let insert = Part::new(insert)
        .bind_all(marks.iter().map(|mark| mark.id))?
        .bind_all(marks.iter().map(|mark| mark.possible_repeat))?
        .bind_all(marks.iter().map(|mark| mark.received_at.to_sqlx()))?
        .bind_all(marks.iter().map(|mark| mark.frame.dictionary))?
        .bind_all(marks.iter().map(|mark| &*mark.frame.bytes))?;
    Ok(Some(insert))
}

/// What `take` makes of each message with one of these ids. Only one is in memory at a time.
pub(crate) async fn read<T>(
    database: &Database,
    ids: &[Uuid],
    take: impl Fn(Original) -> T,
) -> Result<Vec<(Uuid, T)>, StoreError> {
    if ids.is_empty() {
        return Ok(vec![]);
    }
    let mut decompressor = Decompressor::new(database, database.pool(), Some(ids)).await?;
    let query = format!("SELECT id, {} FROM inbox WHERE id = ANY($1)", Decompressor::columns(database));
    let (mut rows, mut found) = (sqlx::query(&query).bind(ids).fetch(database.pool()), vec![]);
    while let Some(row) = rows.try_next().await? {
        found.push((row.try_get(0)?, take(decompressor.original(&row, 1)?)));
    }
    Ok(found)
}
