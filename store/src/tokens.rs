//! Docket's own bearer tokens. Only their hashes are stored.

use docket_domain::{Asker, PersonId, Scope};
use jiff::Timestamp;
use jiff_sqlx::ToSqlx;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use sqlx::{PgPool, types::Json};

use crate::{Listing, Session, StoreError};

pub const PREFIX: &str = "docket_";

#[derive(Debug, Deserialize)]
pub struct TokenRecord {
    pub id: i64,
    pub person: PersonId,
    pub scopes: Vec<Scope>,
    pub created_at: Timestamp,
    pub expires_at: Option<Timestamp>,
    pub revoked_at: Option<Timestamp>,
}

/// A token is 256 random bits, so a fast hash is as safe as a slow one.
fn hash(token: &str) -> Vec<u8> {
    Sha256::digest(token).to_vec()
}

pub async fn create(
    session: &Session,
    person: &PersonId,
    scopes: &[Scope],
    expires_at: Option<Timestamp>,
) -> Result<String, StoreError> {
    let token = format!("{PREFIX}{}", hex::encode(rand::random::<[u8; 32]>()));
    sqlx::query("INSERT INTO tokens (sha256, person, scopes, expires_at) VALUES ($1, $2, $3, $4)")
        .bind(hash(&token))
        .bind(&**person)
        .bind(scopes.iter().map(Scope::to_string).collect::<Vec<_>>())
        .bind(expires_at.map(ToSqlx::to_sqlx))
        .execute(session.pool_for(&[Scope::Admin])?)
        .await?;
    Ok(token)
}

pub async fn list(session: &Session) -> Result<Vec<TokenRecord>, StoreError> {
    Listing::new(&[Scope::Admin], "tokens", "to_json(tokens)", "id").all(session).await
}

/// By the number that [`list`] shows, or by the token itself. Returns false if there is no such token.
pub async fn revoke(session: &Session, number_or_token: &str) -> Result<bool, StoreError> {
    let query = sqlx::query("UPDATE tokens SET revoked_at = coalesce(revoked_at, now()) WHERE id = $1 OR sha256 = $2");
    let revoked = query
        .bind(number_or_token.parse::<i64>().ok())
        .bind(hash(number_or_token))
        .execute(session.pool_for(&[Scope::Admin])?)
        .await?;
    Ok(revoked.rows_affected() > 0)
}

/// `None` if it is unknown, expired or revoked.
pub async fn bearer_of(pool: &PgPool, token: &str) -> Result<Option<Asker>, StoreError> {
    let query = "SELECT to_json(tokens) FROM tokens WHERE sha256 = $1 AND revoked_at IS NULL AND coalesce(expires_at > now(), true)";
    let found: Option<Json<TokenRecord>> = sqlx::query_scalar(query).bind(hash(token)).fetch_optional(pool).await?;
    Ok(found.map(|Json(token)| Asker::new(token.person, token.scopes)))
}
