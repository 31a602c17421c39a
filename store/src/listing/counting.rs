//! How many rows a listing has.

use serde::de::DeserializeOwned;

use super::{Listing, for_each};
use crate::{Session, StoreError};

/// Counting more rows one by one would keep a person waiting.
const QUICKLY_COUNTED: i64 = 100_000;

#[derive(Clone, Copy, Debug)]
pub struct QuickCount {
    pub at_least: i64,
    pub is_exact: bool,
}

impl<T: DeserializeOwned + Send + Unpin + 'static> Listing<T> {
    pub async fn count(&self, session: &Session) -> Result<i64, StoreError> {
        let (listing, pool) = self.admitted(session)?;
        let Some(selection) = &listing.counted_like else {
            return Ok(listing.select("count(*)").build_query_scalar().fetch_one(pool).await?);
        };
        let ranges = selection.ranges(pool).await?;
        let events: i64 = ranges.iter().filter_map(|range| range.events).sum();
        let rest = ranges.iter().filter(|range| range.events.is_none());
        let mut query = listing.push_select(for_each("sum(rows)::bigint", rest), "count(*) AS rows");
        query.push(format!(" AND {} BETWEEN range.first AND range.last) AS counted", self.key));
        Ok(events + query.build_query_scalar::<i64>().fetch_one(pool).await?)
    }

    /// Stops early where the rows must be counted one by one, and there are very many.
    pub async fn quick_count(&self, session: &Session) -> Result<QuickCount, StoreError> {
        let (listing, pool) = self.admitted(session)?;
        if listing.counted_like.is_some() {
            return Ok(QuickCount { at_least: self.count(session).await?, is_exact: true });
        }
        let mut query = listing.push_select(sqlx::QueryBuilder::new("SELECT count(*) FROM ("), "");
        query.push(format!(" LIMIT {}) AS listed", QUICKLY_COUNTED + 1));
        let rows: i64 = query.build_query_scalar().fetch_one(pool).await?;
        Ok(QuickCount { at_least: rows.min(QUICKLY_COUNTED), is_exact: rows <= QUICKLY_COUNTED })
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
