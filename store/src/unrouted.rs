//! Messages that the broker took, but had no queue for.

use docket_domain::Scope;
use sqlx::PgPool;

use crate::{Listing, Session, StoreError, outbox::Delivery};

/// Takes a delivery out of the outbox, so that what follows it can go.
pub async fn keep(pool: &PgPool, numbers: Vec<i64>, routes: Vec<String>) -> Result<(), StoreError> {
    if !numbers.is_empty() {
        let query = "WITH moved AS (DELETE FROM outbox WHERE number = ANY($1) RETURNING *)
            INSERT INTO unrouted (number, id, created_at, destination, queue, pattern, thread, effect, follows, attempts, last_error)
            SELECT number, id, created_at, destination, queue, pattern, thread, effect, follows, attempts + 1, 'no queue is bound to ' || route
            FROM moved JOIN unnest($1, $2::text[]) AS returned (number, route) USING (number)";
        sqlx::query(query).bind(numbers).bind(routes).execute(pool).await?;
    }
    Ok(())
}

pub fn list() -> Listing<Delivery> {
    Listing::new(&[Scope::Admin], "unrouted", "to_json(unrouted)", "number")
}

/// Puts some, or all, back in the outbox with their message ids and in their order. Returns how many.
pub async fn resend(session: &Session, numbers: Option<Vec<i64>>) -> Result<u64, StoreError> {
    let query = "WITH moved AS (DELETE FROM unrouted WHERE $1::bigint[] IS NULL OR number = ANY($1) RETURNING *)
        INSERT INTO outbox (number, id, created_at, destination, queue, pattern, thread, effect, follows, next_attempt_at) OVERRIDING SYSTEM VALUE
        SELECT number, id, created_at, destination, queue, pattern, thread, effect, follows, created_at FROM moved";
    Ok(sqlx::query(query).bind(numbers).execute(session.pool_for(&[Scope::Admin])?).await?.rows_affected())
}
