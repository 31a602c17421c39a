//! Keeps the working tables from growing for ever.

use std::time::Duration;

use crate::{Lease, Store};

const ROUND: Duration = Duration::from_secs(600);
const PRUNE: &str = "
    DELETE FROM unrouted WHERE created_at < now() - interval '30 days' OR number <= (SELECT number FROM unrouted ORDER BY number DESC OFFSET 100000 LIMIT 1);
    DELETE FROM idempotency_keys WHERE taken_at < now() - interval '24 hours';
    DELETE FROM runs WHERE result IS NULL AND alive_at < now() - interval '30 days'";

pub async fn run(store: Store, mut lease: Lease) {
    loop {
        lease.acquired().await;
        if let Err(error) = sqlx::raw_sql(PRUNE).execute(store.pool()).await {
            tracing::warn!("old working rows cannot be deleted now: {error}");
        }
        tokio::time::sleep(ROUND).await;
    }
}
