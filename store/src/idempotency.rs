//! Lets a person's request run at most once for each key.

use docket_domain::PersonId;
use sqlx::PgPool;

use crate::StoreError;

pub enum Taking {
    /// The caller is the first, and must give the [`answer`].
    Taken,
    Answered(String),
    /// The first is still running, or its instance has died.
    Unanswered,
    OfAnotherRequest,
}

pub async fn take(pool: &PgPool, person: &PersonId, key: &str, fingerprint: &[u8]) -> Result<Taking, StoreError> {
    let insert = "INSERT INTO idempotency_keys (person, key, fingerprint) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
    if sqlx::query(insert).bind(&**person).bind(key).bind(fingerprint).execute(pool).await?.rows_affected() == 1 {
        return Ok(Taking::Taken);
    }
    let earlier =
        sqlx::query_as("SELECT fingerprint = $3, answer FROM idempotency_keys WHERE (person, key) = ($1, $2)");
    Ok(match earlier.bind(&**person).bind(key).bind(fingerprint).fetch_optional(pool).await? {
        Some((false, _)) => Taking::OfAnotherRequest,
        Some((true, Some(answer))) => Taking::Answered(answer),
        Some((true, None)) | None => Taking::Unanswered,
    })
}

pub async fn answer(pool: &PgPool, person: &PersonId, key: &str, answer: &str) -> Result<(), StoreError> {
    let query = sqlx::query("UPDATE idempotency_keys SET answer = $3 WHERE (person, key) = ($1, $2)");
    Ok(query.bind(&**person).bind(key).bind(answer).execute(pool).await.map(drop)?)
}
