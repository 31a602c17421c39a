//! How many rows a listing has.

use std::collections::HashMap;

use serde::de::DeserializeOwned;
use sqlx::QueryBuilder;

use super::{Listing, Parameter, for_each, push_with};
use crate::{Session, StoreError, now};

/// Counting more rows one by one would keep a person waiting.
const QUICKLY_COUNTED: i64 = 100_000;
const DAY: i64 = 24 * 3600;

#[derive(Clone, Copy, Debug)]
pub struct QuickCount {
    pub at_least: i64,
    pub is_exact: bool,
}

impl<T: DeserializeOwned + Send + Unpin + 'static> Listing<T> {
    pub async fn count(&self, session: &Session) -> Result<i64, StoreError> {
        let (summed, counted) = self.count_up_to(session, None).await?;
        Ok(summed + counted)
    }

    /// Stops early where very many rows must be counted one by one.
    pub async fn quick_count(&self, session: &Session) -> Result<QuickCount, StoreError> {
        let (summed, counted) = self.count_up_to(session, Some(QUICKLY_COUNTED + 1)).await?;
        Ok(QuickCount { at_least: summed + counted.min(QUICKLY_COUNTED), is_exact: counted <= QUICKLY_COUNTED })
    }

    /// The rows that the log's sums account for, and the others up to `limit`.
    async fn count_up_to(&self, session: &Session, limit: Option<i64>) -> Result<(i64, i64), StoreError> {
        let ((listing, pool), query) = (self.admitted(session)?, QueryBuilder::new("SELECT count(*) FROM ("));
        let (summed, mut query) = match &listing.counted_like {
            None => (0, listing.push_select(query, "")),
            Some(selection) => {
                let ranges = selection.ranges(pool).await?;
                let rest = ranges.iter().filter(|range| range.events.is_none());
                let mut query = listing.push_select(for_each(query, "", rest), "");
                query.push(format!(" AND {} BETWEEN range.first AND range.last OFFSET 0) AS found", self.key));
                (ranges.iter().filter_map(|range| range.events).sum(), query)
            }
        };
        query.push(limit.map(|limit| format!(" LIMIT {limit}")).unwrap_or_default()).push(") AS listed");
        Ok((summed, query.build_query_scalar().fetch_one(pool).await?))
    }

    /// The number of rows whose `time` is in each of the last periods of 24 hours, oldest first.
    pub async fn count_per_day(&self, session: &Session, time: &'static str, days: u8) -> Result<Vec<i64>, StoreError> {
        let ((listing, pool), until) = (self.admitted(session)?, now().as_second() + 1);
        let from = until - i64::from(days) * DAY;
        let day = format!("floor((date_part('epoch', {time}) - {from}) / {DAY})::integer, count(*)");
        let mut query = listing.push_select(QueryBuilder::default(), &day);
        query.push(format!(" AND {time} >= to_timestamp({from}) AND {time} < to_timestamp({until}) GROUP BY 1"));
        let counts: HashMap<i32, i64> = query.build_query_as().fetch_all(pool).await?.into_iter().collect();
        Ok((0..days).map(|day| counts.get(&day.into()).copied().unwrap_or_default()).collect())
    }

    /// The number of rows for each value of the text `group`, most first. `value` is for its `$?`, if it has one.
    pub async fn count_by(
        &self,
        session: &Session,
        (group, value): (&'static str, &str),
    ) -> Result<Vec<(Option<String>, i64)>, StoreError> {
        let (listing, pool) = self.admitted(session)?;
        let mut query = QueryBuilder::new("SELECT ");
        push_with(&mut query, group, &Parameter::text(value)).push(", count(*)");
        let mut query = listing.push_from(query);
        Ok(query.push(" GROUP BY 1 ORDER BY 2 DESC, 1").build_query_as().fetch_all(pool).await?)
    }
}
