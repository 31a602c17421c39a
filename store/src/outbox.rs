//! Effects that are committed and not yet delivered.

use docket_domain::{
    Scope, Text,
    kernel::{AnyEffect, Destination, Outgoing, Routing},
};
use jiff::Timestamp;
use jiff_sqlx::ToSqlx;
use serde::Deserialize;
use sqlx::{PgExecutor, PgPool, Row, types::Json};
use uuid::Uuid;

use crate::{Listing, Session, StoreError, bounded, now, statement::Part};

#[derive(Clone, Debug, Deserialize)]
pub struct Delivery {
    pub number: i64,
    /// The same on every attempt, so that receivers can tell a repeat.
    pub id: Uuid,
    pub created_at: Timestamp,
    pub destination: String,
    #[serde(rename = "thread")]
    pub ordering_key: String,
    pub effect: AnyEffect,
    /// The position of the event that called for it.
    pub follows: Option<i64>,
    pub attempts: u32,
    /// Unset while it is parked.
    pub next_attempt_at: Option<Timestamp>,
    pub last_error: Option<String>,
}

/// Each order comes with the position of its outcome's first event.
pub(crate) fn parts(outgoing: &[(i64, Outgoing)], now: Timestamp) -> Result<Vec<Part<'static>>, StoreError> {
    let (mut rows, mut retried, mut parts) = (vec![], vec![], vec![]);
    for (first, order) in outgoing {
        match order {
            Outgoing::Send { effect, routing, follows } => {
                rows.push((routing, Json(effect), follows.map(|index| first + index as i64)));
            }
            Outgoing::RetryNow(routing) => retried.push(routing),
        }
    }
    if !retried.is_empty() {
        let update =
            "UPDATE outbox SET next_attempt_at = $3 WHERE (thread, destination) IN (SELECT * FROM unnest($1, $2))";
        let update = Part::new(update)
            .bind_all(retried.iter().map(|routing| &*routing.ordering_key))?
            .bind_all(retried.iter().map(|routing| routing.destination.0))?;
        parts.push(update.bind(now.to_sqlx())?);
    }
    if !rows.is_empty() {
        let insert =
            "INSERT INTO outbox (destination, thread, effect, queue, pattern, next_attempt_at, created_at, follows)
             SELECT unnest($1), unnest($2), unnest($3), unnest($4), unnest($5), unnest($6), $7, unnest($8)";
        let texts = |text: fn(&Routing) -> &str| rows.iter().map(move |(routing, ..)| text(routing));
        let insert = Part::new(insert)
            .bind_all(texts(|routing| routing.destination.0))?
            .bind_all(texts(|routing| &routing.ordering_key))?
            .bind_all(rows.iter().map(|(_, effect, _)| *effect))?
            .bind_all(texts(|routing| routing.partition.as_ref().map_or("", |(queue, _)| queue)))?
            .bind_all(texts(|routing| routing.partition.as_ref().map_or("", |(_, pattern)| pattern)))?
            .bind_all(rows.iter().map(|(routing, ..)| routing.not_before.unwrap_or(now).to_sqlx()))?
            .bind(now.to_sqlx())?;
        parts.push(insert.bind_all(rows.iter().map(|(.., follows)| *follows))?);
    }
    Ok(parts)
}

/// Deletes delivered rows, and returns the numbers of those that were still there.
pub async fn remove(executor: impl PgExecutor<'_>, numbers: Vec<i64>) -> Result<Vec<i64>, StoreError> {
    if numbers.is_empty() {
        return Ok(vec![]);
    }
    let query = sqlx::query_scalar("DELETE FROM outbox WHERE number = ANY($1) RETURNING number");
    Ok(query.bind(numbers).fetch_all(executor).await?)
}

/// The rows that one sender serves.
pub struct Share {
    pub destination: Destination,
    pub queue: String,
    pub patterns: Vec<String>,
    /// Whether it serves just those patterns, or all others.
    pub only_those: bool,
}

impl From<Destination> for Share {
    fn from(destination: Destination) -> Self {
        Self { destination, queue: String::new(), patterns: vec![], only_those: false }
    }
}

/// What can be sent now and is not `under_way`: at most one row for each ordering key.
pub async fn ready(pool: &PgPool, share: &Share, under_way: &[i64], limit: i64) -> Result<Vec<Delivery>, StoreError> {
    let query = sqlx::query(include_str!("sql/ready_deliveries.sql")).bind(share.destination.0);
    let query = query.bind(&share.queue).bind(&share.patterns).bind(share.only_those).bind(under_way);
    let rows = bounded::fetch(pool, query.bind(now().to_sqlx()).bind(limit), bounded::MAX_READ_BYTES).await?.rows;
    rows.iter().map(|row| Ok(row.try_get::<Json<Delivery>, _>(0)?.0)).collect()
}

/// Notes a failed attempt. Without a time for the next, the row is parked, and so are the later ones with its ordering key.
pub async fn postpone(pool: &PgPool, number: i64, error: Text, next: Option<Timestamp>) -> Result<(), StoreError> {
    let query = "UPDATE outbox SET attempts = attempts + 1, last_error = $2, next_attempt_at = $3 WHERE number = $1";
    sqlx::query(query).bind(number).bind(&*error).bind(next.map(ToSqlx::to_sqlx)).execute(pool).await?;
    Ok(())
}

/// Ends a row's parking or back-off. Returns false if it is no longer there.
pub async fn retry(session: &Session, number: i64) -> Result<bool, StoreError> {
    let query = sqlx::query("UPDATE outbox SET next_attempt_at = $2 WHERE number = $1");
    Ok(query.bind(number).bind(now().to_sqlx()).execute(session.pool_for(&[Scope::Admin])?).await?.rows_affected() > 0)
}

/// The same for all that have failed. Returns how many.
pub async fn retry_all(session: &Session) -> Result<u64, StoreError> {
    let query = sqlx::query("UPDATE outbox SET next_attempt_at = $1 WHERE attempts > 0");
    Ok(query.bind(now().to_sqlx()).execute(session.pool_for(&[Scope::Admin])?).await?.rows_affected())
}

/// Deletes a parked row. Returns false if there is no such row.
pub async fn discard(session: &Session, number: i64) -> Result<bool, StoreError> {
    let query = sqlx::query_scalar("DELETE FROM outbox WHERE number = $1 AND next_attempt_at IS NULL RETURNING thread");
    let ordering_key: Option<String> = query.bind(number).fetch_optional(session.pool_for(&[Scope::Admin])?).await?;
    Ok(ordering_key
        .inspect(|ordering_key| {
            tracing::warn!(thread = ordering_key, by = &*session.asker().person, "a parked delivery was discarded")
        })
        .is_some())
}

pub fn list(parked: Option<bool>) -> Listing<Delivery> {
    Listing::new(&[Scope::Admin], "outbox", "to_json(outbox)", "number")
        .filter("(next_attempt_at IS NULL) = $?", parked)
}

/// The numbers of all rows with the ordering key of `first`, and the effects of the newest `most`, oldest first.
pub async fn waiting_with(
    pool: &PgPool,
    first: &Delivery,
    most: i64,
) -> Result<(Vec<i64>, Vec<AnyEffect>), StoreError> {
    let query = "SELECT number, CASE WHEN row_number() OVER (ORDER BY number DESC) <= $3 THEN effect END
                 FROM outbox WHERE (thread, destination) = ($1, $2) ORDER BY number";
    let query = sqlx::query_as(query).bind(&first.ordering_key).bind(&first.destination).bind(most);
    let rows: Vec<(i64, Option<Json<AnyEffect>>)> = query.fetch_all(pool).await?;
    Ok((
        rows.iter().map(|(number, _)| *number).collect(),
        rows.into_iter().filter_map(|(_, effect)| Some(effect?.0)).collect(),
    ))
}

/// Gives `first` the effect that stands for all of `numbers`, and deletes the others, in one statement.
pub async fn join(pool: &PgPool, first: i64, numbers: &[i64], effect: &AnyEffect) -> Result<(), StoreError> {
    let query = "WITH kept AS (UPDATE outbox SET effect = $3 WHERE number = $1 RETURNING number)
                 DELETE FROM outbox WHERE number = ANY($2) AND number <> (TABLE kept)";
    Ok(sqlx::query(query).bind(first).bind(numbers).bind(Json(effect)).execute(pool).await.map(drop)?)
}

/// Lets all rows with the ordering key of `first` wait, without counting an attempt.
pub async fn hold(pool: &PgPool, first: &Delivery, until: Timestamp) -> Result<(), StoreError> {
    let query = sqlx::query("UPDATE outbox SET next_attempt_at = $3 WHERE (thread, destination) = ($1, $2)");
    Ok(query.bind(&first.ordering_key).bind(&first.destination).bind(until.to_sqlx()).execute(pool).await.map(drop)?)
}
