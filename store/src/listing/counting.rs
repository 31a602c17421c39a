use std::{
    collections::BTreeMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use serde::de::DeserializeOwned;
use sqlx::PgPool;

use super::{Growth, Listing};
use crate::{Session, StoreError, chain::Hash};

const MAX_COUNTED: usize = 200;
/// Positions for one statement. What a request has counted before its time ran out is kept for the next.
const SLICE: i64 = 500_000;

/// How many rows a listing that only grows has up to a position.
#[derive(Clone, Copy, Default)]
struct Counted {
    rows: i64,
    up_to: i64,
    /// The log's head at the time. If that is no longer in the log, the database was restored to an earlier point.
    head: (i64, Hash),
}

fn counted() -> MutexGuard<'static, BTreeMap<String, Counted>> {
    static COUNTED: Mutex<BTreeMap<String, Counted>> = Mutex::new(BTreeMap::new());
    COUNTED.lock().unwrap_or_else(PoisonError::into_inner)
}

fn remember(name: &str, count: Counted) {
    let mut all = counted();
    all.insert(name.into(), count);
    if all.len() > MAX_COUNTED {
        let smallest = all.iter().filter(|(other, _)| *other != name).min_by_key(|(_, count)| count.rows);
        smallest.map(|(name, _)| name.clone()).and_then(|name| all.remove(&name));
    }
}

impl<T: DeserializeOwned + Send + Unpin + 'static> Listing<T> {
    pub async fn count(&self, session: &Session) -> Result<i64, StoreError> {
        let (listing, pool) = self.admitted(session)?;
        listing.count_in(pool).await
    }

    async fn count_in(&self, pool: &PgPool) -> Result<i64, StoreError> {
        if self.growth == Growth::Any {
            return Ok(self.select("count(*)").build_query_scalar().fetch_one(pool).await?);
        }
        let name = format!("{} {:?}", self.source, self.conditions);
        let known = counted().get(&name).copied().unwrap_or_default();
        let query =
            "SELECT position, hash, EXISTS (SELECT FROM events WHERE position = $1 AND hash = $2) FROM log_head";
        let (head, hash, holds) = sqlx::query_as(query).bind(known.head.0).bind(known.head.1).fetch_one(pool).await?;
        if self.growth == Growth::WithTheLog && self.conditions.is_empty() {
            return Ok(head);
        }
        let mut count = Counted { head: (head, hash), ..if holds { known } else { Counted::default() } };
        while count.up_to < head {
            let (mut query, end) = (self.select("count(*)"), head.min(count.up_to + SLICE));
            query.push(format!(" AND {} BETWEEN ", self.key)).push_bind(count.up_to + 1).push(" AND ").push_bind(end);
            count.rows += query.build_query_scalar::<i64>().fetch_one(pool).await?;
            count.up_to = end;
            remember(&name, count);
        }
        Ok(count.rows)
    }

    /// The number of rows for each value of the text `group`, most first.
    pub async fn count_by(
        &self,
        session: &Session,
        group: &'static str,
    ) -> Result<Vec<(Option<String>, i64)>, StoreError> {
        let (listing, pool) = self.admitted(session)?;
        let mut query = listing.select(&format!("{group}, count(*)"));
        Ok(query.push(" GROUP BY 1 ORDER BY 2 DESC, 1").build_query_as().fetch_all(pool).await?)
    }
}
