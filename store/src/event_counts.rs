//! Sums up the log block by block, so that counting millions of events reads a few thousand rows.
//!
//! The log never changes, so a block's sums stay true. Whatever has no sums yet is counted from the log itself, so a
//! count is exact however far behind this is.

use std::time::Duration;

use docket_domain::{PersonId, Text};
use jiff::Timestamp;
use jiff_sqlx::ToSqlx;
use sqlx::PgPool;

use crate::{Database, Lease, StoreError, cause::Actor};

const BLOCK: i64 = 8192;
const SUMS: &str = include_str!("sql/sums_of_blocks.sql");
const PAUSE: Duration = Duration::from_secs(1);

/// The events that meet all conditions that are set.
#[derive(Clone, Debug, Default)]
pub struct EventSelection {
    pub aggregate_type: Option<Text>,
    pub event_type: Option<Text>,
    pub actor: Option<Text>,
    /// Only the first of each aggregate.
    pub only_first: bool,
    pub occurred_from: Option<Timestamp>,
    pub occurred_before: Option<Timestamp>,
    pub recorded_from: Option<Timestamp>,
    pub recorded_before: Option<Timestamp>,
}

/// Positions among which a selection may have events.
pub(crate) struct Range {
    pub first: i64,
    pub last: i64,
    /// Unset if the sums do not tell how many.
    pub events: Option<i64>,
}

impl EventSelection {
    pub(crate) fn actor_ignores_case(&self) -> bool {
        self.actor.as_ref().is_some_and(|actor| actor.parse().is_ok_and(|person: PersonId| person.ignores_case()))
    }

    /// Whether no index of the log leads to these events in order.
    pub(crate) fn lacks_index(&self) -> bool {
        self.actor.as_deref().is_some_and(Actor::is_bus) || self.occurred_from.or(self.occurred_before).is_some()
    }

    /// In order. There are no such events outside them.
    pub(crate) async fn ranges(&self, pool: &PgPool) -> Result<Vec<Range>, StoreError> {
        let mut query = sqlx::query_as(include_str!("sql/counted_blocks.sql"));
        for text in [&self.aggregate_type, &self.event_type, &self.actor] {
            query = query.bind(text.as_deref());
        }
        query = query.bind(self.actor_ignores_case()).bind(self.only_first);
        for time in [self.occurred_from, self.occurred_before, self.recorded_from, self.recorded_before] {
            query = query.bind(time.map(ToSqlx::to_sqlx));
        }
        Ok(query
            .fetch_all(pool)
            .await?
            .into_iter()
            .map(|(first, last, events)| Range { first, last, events })
            .collect())
    }
}

/// How many blocks have sums that the log does not bear out.
pub(crate) async fn wrong_blocks(pool: &PgPool) -> Result<i64, StoreError> {
    let query = format!(
        "WITH blocks AS (SELECT generate_series($1, least(position, (SELECT coalesce(max(block), 0) FROM event_counts)), $1) AS block FROM log_head),
              sums AS ({SUMS})
         SELECT count(DISTINCT block) FROM ((TABLE sums EXCEPT TABLE event_counts) UNION (TABLE event_counts EXCEPT TABLE sums)) AS wrong"
    );
    Ok(sqlx::query_scalar(&query).bind(BLOCK).fetch_one(pool).await?)
}

/// Works on whichever instance holds the lease.
pub async fn run(database: Database, mut lease: Lease) {
    let add_next_block = format!(
        "WITH next AS (SELECT coalesce(max(block), 0) + $1 AS block FROM event_counts),
              blocks AS (SELECT block FROM next, log_head WHERE block <= position)
         INSERT INTO event_counts {SUMS} ON CONFLICT DO NOTHING"
    );
    loop {
        lease.acquired().await;
        match sqlx::query(&add_next_block).bind(BLOCK).execute(database.pool()).await {
            Ok(added) if added.rows_affected() > 0 => continue,
            Ok(_) => {}
            Err(error) => tracing::debug!("the log's counts wait for the database: {error}"),
        }
        tokio::time::sleep(PAUSE).await;
    }
}
