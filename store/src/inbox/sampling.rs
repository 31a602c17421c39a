//! The latest messages, for finding out what they hold.

use docket_domain::Scope::{self, Admin, Analyse, Audit};
use futures::TryStreamExt;

use super::{Decompressor, Original};
use crate::{Session, StoreError};

/// Whoever shows their values must ask for the scope audit besides.
const SCOPES: &[Scope] = &[Analyse, Audit, Admin];
const PAGES_AT_ONCE: i64 = 128;

/// Gives `visit` so many of the messages that took effect, newest first. The inbox has no index for that, but it is
/// only added to, so its last pages hold them.
pub async fn latest(session: &Session, count: usize, mut visit: impl FnMut(Original)) -> Result<(), StoreError> {
    let (database, mut left) = (session.database_for(SCOPES)?, count as i64);
    let pages = "SELECT pg_relation_size('inbox') / current_setting('block_size')::bigint";
    let pages: i64 = sqlx::query_scalar(pages).fetch_one(database.pool()).await?;
    let mut decompressor = Decompressor::new(database, database.pool(), None).await?;
    let query = format!(
        "SELECT {} FROM inbox WHERE ctid >= $1::text::tid AND ctid < $2::text::tid ORDER BY ctid DESC LIMIT $3",
        Decompressor::columns(database)
    );
    for end in (1..=pages).rev().step_by(PAGES_AT_ONCE as usize) {
        let [from, before] = [0.max(end - PAGES_AT_ONCE), end].map(|page| format!("({page},0)"));
        let mut rows = sqlx::query(&query).bind(from).bind(before).bind(left).fetch(database.pool());
        while let Some(row) = rows.try_next().await? {
            visit(decompressor.original(&row, 0)?);
            left -= 1;
        }
        if left == 0 {
            break;
        }
    }
    Ok(())
}

/// The same for the dead letters that wait.
pub async fn latest_dead(session: &Session, count: usize, mut visit: impl FnMut(Original)) -> Result<(), StoreError> {
    let query =
        format!("SELECT {} FROM dead_letters WHERE status = 'Waiting' ORDER BY id DESC LIMIT $1", Original::COLUMNS);
    let mut rows = sqlx::query(&query).bind(count as i64).fetch(session.pool_for(SCOPES)?);
    while let Some(row) = rows.try_next().await? {
        visit(Original::in_row(&row, 0)?);
    }
    Ok(())
}
