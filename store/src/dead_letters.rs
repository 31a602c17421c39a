//! Messages that could not be handled, kept byte for byte with the cause.

use std::sync::Arc;

use docket_domain::{
    Scope::{Admin, Audit},
    Text,
};
use jiff::Timestamp;
use jiff_sqlx::ToSqlx;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use sqlx::{PgConnection, PgExecutor, PgPool, Row, postgres::PgRow};

use crate::{Inbound, Listing, Original, Session, StoreError, bounded};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, strum::Display)]
pub enum DeadLetterStatus {
    Waiting,
    Retried,
    Discarded,
}

#[derive(Clone, Debug, Deserialize)]
pub struct DeadLetter {
    pub id: i64,
    pub status: DeadLetterStatus,
    pub queue: String,
    pub reason: String,
    pub received_at: Timestamp,
    pub closed_at: Option<Timestamp>,
    pub closed_by: Option<String>,
}

/// Waiting letters whose reasons differ only in a quoted value or a number.
#[derive(Clone, Debug, Deserialize)]
pub struct DeadLetterGroup {
    /// Their reason, with "…" for each value if they have several.
    pub cause: String,
    pub count: i64,
    pub first_received_at: Timestamp,
    pub last_received_at: Timestamp,
}

macro_rules! reason_without_values {
    () => {
        r#"regexp_replace(reason, '"(\\.|[^"\\])*"|(?<![\w.])\d+(?![\w.])', '…', 'g')"#
    };
}

const HAS_CAUSE: &str = concat!("reason = $? OR ", reason_without_values!(), " = $?");

/// Largest first.
pub fn groups() -> Listing<DeadLetterGroup> {
    let groups = concat!(
        "(SELECT CASE WHEN count(*) = 1 THEN min(reason) ELSE pattern END AS cause, sum(letters)::bigint AS count,
                 min(id) AS id, min(first) AS first_received_at, max(last) AS last_received_at
          FROM (SELECT reason, ",
        reason_without_values!(),
        " AS pattern, count(*) AS letters, min(id) AS id, min(received_at) AS first, max(received_at) AS last
                FROM dead_letters WHERE status = 'Waiting' GROUP BY reason) AS reasons
          GROUP BY pattern) AS alike"
    );
    Listing::new(&[Audit], groups, "to_json(alike)", "id").sorted_by("-count", false)
}

pub fn list(status: Option<DeadLetterStatus>, queue: Option<Text>, cause: Option<Text>) -> Listing<DeadLetter> {
    let summaries = "(SELECT id, status, queue, reason, received_at, closed_at, closed_by FROM dead_letters) AS letter";
    Listing::new(&[Audit, Admin], summaries, "to_json(letter)", "id")
        .filter("status = $?", status.map(|status| Text::from(status.to_string())))
        .filter("queue = $?", queue)
        .filter(HAS_CAUSE, cause)
}

pub async fn find(session: &Session, id: i64) -> Result<Option<DeadLetter>, StoreError> {
    Ok(list(None, None, None).filter("id = $?", Some(id)).all(session).await?.pop())
}

/// Oldest first.
pub async fn waiting(session: &Session, cause: Option<&str>) -> Result<Vec<i64>, StoreError> {
    let has_cause = HAS_CAUSE.replace("$?", "$1");
    let query = format!(
        "SELECT id FROM dead_letters WHERE status = 'Waiting' AND ($1::text IS NULL OR {has_cause}) ORDER BY id"
    );
    Ok(sqlx::query_scalar(&query).bind(cause).fetch_all(session.pool_for(&[Admin])?).await?)
}

/// Their ids with their bodies' lengths, oldest first.
pub async fn sizes(session: &Session, ids: &[i64]) -> Result<Vec<(i64, i64)>, StoreError> {
    let query = "SELECT id, octet_length(body)::bigint FROM dead_letters WHERE id = ANY($1) ORDER BY id";
    Ok(sqlx::query_as(query).bind(ids).fetch_all(session.pool_for(&[Admin])?).await?)
}

pub async fn originals(session: &Session, ids: &[i64]) -> Result<Vec<(i64, Original)>, StoreError> {
    read(session.pool_for(&[Admin])?, ids, usize::MAX).await
}

/// The same where a client chooses them. It fails rather than read very much.
pub async fn originals_if_modest(session: &Session, ids: &[i64]) -> Result<Vec<(i64, Original)>, StoreError> {
    read(session.pool_for(&[Audit])?, ids, bounded::MAX_READ_BYTES).await
}

async fn read(pool: &PgPool, ids: &[i64], max_bytes: usize) -> Result<Vec<(i64, Original)>, StoreError> {
    let query = format!("SELECT id, {} FROM dead_letters WHERE id = ANY($1)", Original::COLUMNS);
    let letter = |row: PgRow| Ok((row.try_get(0)?, Original::in_row(&row, 1)?));
    bounded::fetch(pool, sqlx::query(&query).bind(ids), max_bytes).await?.whole()?.into_iter().map(letter).collect()
}

/// Takes a letter off the list. Its bytes are kept, and it can still be retried.
pub async fn discard(session: &Session, id: i64) -> Result<(), StoreError> {
    close(session.pool_for(&[Admin])?, DeadLetterStatus::Discarded, &[(id, session.asker().person.to_string())]).await
}

/// Each letter comes with who closes it.
pub(crate) async fn close(
    executor: impl PgExecutor<'_>,
    status: DeadLetterStatus,
    letters: &[(i64, String)],
) -> Result<(), StoreError> {
    if !letters.is_empty() {
        let (ids, people): (Vec<_>, Vec<_>) = letters.iter().cloned().unzip();
        let query = "UPDATE dead_letters SET status = $1, closed_by = person, closed_at = now()
                     FROM unnest($2::bigint[], $3::text[]) AS closed (letter, person) WHERE id = letter AND status NOT IN ($1, 'Retried')";
        sqlx::query(query).bind(status.to_string()).bind(ids).bind(people).execute(executor).await?;
    }
    Ok(())
}

pub(crate) async fn write(connection: &mut PgConnection, letters: &[(Arc<Inbound>, Text)]) -> Result<(), StoreError> {
    let (ids, reasons): (Vec<_>, Vec<_>) =
        letters.iter().filter_map(|(message, reason)| Some((message.retry.as_ref()?.0, &**reason))).unzip();
    if !ids.is_empty() {
        let query = "UPDATE dead_letters SET reason = new FROM unnest($1::bigint[], $2::text[]) AS again (letter, new) WHERE id = letter";
        sqlx::query(query).bind(ids).bind(reasons).execute(&mut *connection).await?;
    }
    let new: Vec<_> = letters.iter().filter(|(message, _)| message.retry.is_none()).collect();
    if new.is_empty() {
        return Ok(());
    }
    let fingerprint = |message: &Inbound| {
        Sha256::new_with_prefix(message.id).chain_update(&message.original.body).finalize().to_vec()
    };
    let query = sqlx::query(
        "INSERT INTO dead_letters (received_at, queue, exchange, routing_key, properties, body, fingerprint, reason)
         SELECT unnest($1::timestamptz[]), unnest($2::text[]), unnest($3::text[]), unnest($4::text[]),
                unnest($5::text[])::json, unnest($6::bytea[]), unnest($7::bytea[]), unnest($8::text[])
         ON CONFLICT (fingerprint) DO NOTHING",
    );
    let originals = || new.iter().map(|(message, _)| &message.original);
    let texts = |text: fn(&Original) -> &str| Vec::from_iter(originals().map(text));
    let query = query
        .bind(Vec::from_iter(originals().map(|original| original.received_at.to_sqlx())))
        .bind(texts(|original| &original.queue))
        .bind(texts(|original| &original.exchange))
        .bind(texts(|original| &original.routing_key))
        .bind(texts(|original| &original.properties))
        .bind(Vec::from_iter(originals().map(|original| &*original.body)))
        .bind(new.iter().map(|(message, _)| fingerprint(message)).collect::<Vec<_>>())
        .bind(new.iter().map(|(_, reason)| &**reason).collect::<Vec<_>>());
    query.execute(connection).await?;
    Ok(())
}
