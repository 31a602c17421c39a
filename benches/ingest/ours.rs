//! `docket serve`, as shipped, on the default rules.

use std::time::{Duration, Instant};

use anyhow::ensure;
use docket::dev::Tethered;
use docket_ingest::Broker;
use sqlx::PgPool;

use crate::workload::{Workload, inspect};

const POLL: Duration = Duration::from_millis(20);
const PATIENCE: Duration = Duration::from_secs(1800);

/// From when it begins to consume until the last event is committed.
pub async fn drain(workload: &Workload, database_url: &str, amqp_url: &str) -> anyhow::Result<Duration> {
    let (pool, broker, folder) =
        (PgPool::connect(database_url).await?, amqp_url.parse::<Broker>()?, tempfile::tempdir()?);
    let channel = broker.channel().await?;
    let mut serve = Tethered::command(env!("CARGO_BIN_EXE_docket"), "TERM");
    serve.arg("serve").env_remove("DOCKET_CONFIG");
    serve.envs([("DATABASE_URL", database_url), ("AMQP_URL", amqp_url), ("DOCKET_LISTEN", "127.0.0.1:0")]);
    let docket = Tethered::spawn(&mut serve, folder.path().join("log"))?;

    let spawned = Instant::now();
    let mut started = spawned;
    while inspect(&channel).await?.consumer_count() == 0 {
        ensure!(spawned.elapsed() < Duration::from_secs(60), "Docket did not begin to consume");
        // The last moment at which it was known not to have begun.
        started = Instant::now();
        tokio::time::sleep(POLL).await;
    }
    let number = async |query| sqlx::query_scalar::<_, i64>(query).fetch_one(&pool).await.map(|number| number as usize);
    // The first event is the rule book.
    while number("SELECT position FROM log_head").await? <= workload.len() {
        ensure!(started.elapsed() < PATIENCE, "Docket did not finish");
        tokio::time::sleep(POLL).await;
    }
    let elapsed = started.elapsed();
    drop(docket);

    for (query, expected) in [
        ("SELECT count(*) FROM events WHERE aggregate_type = 'WorkItem'", workload.len()),
        ("SELECT count(*) FROM events", workload.len() + 1),
        ("SELECT count(*) FROM inbox", workload.len()),
        ("SELECT count(*) FROM work_items WHERE document->>'status' = 'Completed'", workload.work_items),
        ("SELECT count(*) FROM deadlines", 0),
        ("SELECT count(*) FROM dead_letters", 0),
    ] {
        let found = number(query).await?;
        ensure!(found == expected, "{query} gave {found}, not {expected}");
    }
    pool.close().await;
    broker.close().await;
    Ok(elapsed)
}
