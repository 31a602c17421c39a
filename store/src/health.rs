//! Whether commits work, for `/readyz`. A database can answer every query and still take no write.

use std::{pin::pin, time::Duration};

use jiff::SignedDuration;
use tokio::time::timeout;

use crate::{Entry, Readiness, Store, now, writer::Commits};

const PART: &str = "Commits";
const ROUND: Duration = Duration::from_secs(1);
/// After this long with no commit, one is made as a test.
const QUIET: Duration = Duration::from_secs(2);
const STALLED: Duration = Duration::from_secs(6);
/// A full disk still takes small commits, so it counts for a while after the last one that it refused.
const FULL_FOR: Duration = Duration::from_secs(10);
const CAUSE: &str = "SELECT CASE
    WHEN bool_or(wait_event = 'SyncRep') THEN 'PostgreSQL is waiting for its synchronous standby'
    WHEN bool_or(wait_event_type = 'Lock' AND application_name = 'docket') THEN 'the writer is waiting for a lock in PostgreSQL' END
    FROM pg_stat_activity WHERE datname = current_database()";

pub async fn watch(store: Store, readiness: Readiness) {
    warn_if_log_is_ahead(&store).await;
    loop {
        let is_quiet = store.health().latest().last.elapsed() > QUIET;
        let mut test = pin!(store.enqueue(if is_quiet { vec![Entry::Barrier] } else { vec![] }));
        while timeout(ROUND, &mut test).await.is_err() {
            readiness.report(PART, state(&store).await);
        }
        readiness.report(PART, state(&store).await);
        tokio::time::sleep(ROUND).await;
    }
}

async fn state(store: &Store) -> Result<(), String> {
    let Commits { last, failure, full } = store.health().latest();
    if let Some((_, error)) = full.filter(|(at, _)| at.elapsed() < FULL_FOR) {
        return Err(format!("PostgreSQL is full: {error}"));
    }
    if last.elapsed() < STALLED {
        return Ok(());
    }
    let cause = timeout(ROUND, sqlx::query_scalar(CAUSE).fetch_one(store.pool())).await;
    let cause: Option<String> = cause.ok().and_then(Result::ok).flatten();
    Err(cause.or(failure).unwrap_or_else(|| format!("none has ended for over {STALLED:?}")))
}

/// Recorded times never go back, so a clock that once ran ahead leaves its mark.
async fn warn_if_log_is_ahead(store: &Store) {
    let last = sqlx::query_scalar("SELECT recorded_at FROM log_head").fetch_one(store.pool()).await;
    if let Ok(last) = last.map(jiff_sqlx::Timestamp::to_jiff)
        && last.duration_since(now()) > SignedDuration::from_mins(1)
    {
        tracing::warn!(
            "the log's last event is dated {last}, in the future; until then new events get that time, and tickets wait"
        );
    }
}
