//! The messages that led to events, for whoever passes their headers on.

use std::collections::HashMap;

use docket_domain::kernel::Subject;
use uuid::Uuid;

use crate::{Database, StoreError, inbox};

/// So that even the largest bodies are read within a statement's time.
const EVENTS_AT_ONCE: usize = 32;

/// What `read` makes of the properties and body of the message behind each of these events, if there is one.
pub async fn of_events<T: Clone>(
    database: &Database,
    positions: &[i64],
    read: impl Fn(&str, &[u8]) -> T,
) -> Result<HashMap<i64, T>, StoreError> {
    let mut found = HashMap::new();
    for some in positions.chunks(EVENTS_AT_ONCE) {
        let query = sqlx::query_as::<_, (i64, Uuid)>(include_str!("sql/causes.sql")).bind(some);
        let (positions, ids): (Vec<i64>, Vec<Uuid>) = query.fetch_all(database.pool()).await?.into_iter().unzip();
        for (id, value) in inbox::read(database, &ids, |message| read(&message.properties, &message.body)).await? {
            let caused = std::iter::zip(&positions, &ids).filter(|(_, cause)| **cause == id);
            found.extend(caused.map(|(position, _)| (*position, value.clone())));
        }
    }
    Ok(found)
}

/// The properties of the message with which a subject began, if it began with one.
pub async fn first_properties(database: &Database, subject: &Subject) -> Result<Option<String>, StoreError> {
    let query = "SELECT substring(metadata ->> 'cause' FROM '^message:(.*)')::uuid FROM events WHERE subject = $1 ORDER BY position LIMIT 1";
    let id: Option<Option<Uuid>> =
        sqlx::query_scalar(query).bind(subject.to_string()).fetch_optional(database.pool()).await?;
    let mut found = inbox::read(database, id.flatten().as_slice(), |message| message.properties).await?;
    Ok(found.pop().map(|(_, properties)| properties))
}
