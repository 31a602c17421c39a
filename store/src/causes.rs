//! The messages that led to events, for whoever passes their headers on.

use std::collections::HashMap;

use docket_domain::kernel::Subject;
use futures::TryStreamExt;
use sqlx::PgPool;

use crate::StoreError;

/// So that even the largest bodies are read within a statement's time.
const EVENTS_AT_ONCE: usize = 32;

/// What `read` makes of the properties and body of the message behind each of these events, if there is one.
pub async fn of_events<T: Clone>(
    pool: &PgPool,
    positions: &[i64],
    read: impl Fn(&str, &[u8]) -> T,
) -> Result<HashMap<i64, T>, StoreError> {
    let mut found = HashMap::new();
    for some in positions.chunks(EVENTS_AT_ONCE) {
        let mut rows = sqlx::query_as(include_str!("sql/causes.sql")).bind(some).fetch(pool);
        while let Some::<(Vec<i64>, String, Vec<u8>)>((positions, properties, body)) = rows.try_next().await? {
            let value = read(&properties, &body);
            found.extend(positions.into_iter().map(|position| (position, value.clone())));
        }
    }
    Ok(found)
}

/// The properties of the message with which a subject began, if it began with one.
pub async fn first_properties(pool: &PgPool, subject: &Subject) -> Result<Option<String>, StoreError> {
    let query = "SELECT properties::text FROM inbox WHERE id = (
        SELECT substring(metadata ->> 'cause' FROM '^message:(.*)')::uuid FROM events WHERE subject = $1 ORDER BY position LIMIT 1)";
    Ok(sqlx::query_scalar(query).bind(subject.to_string()).fetch_optional(pool).await?)
}
