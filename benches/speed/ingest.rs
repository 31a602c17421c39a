//! Docket and the stock stack drain the same full, durable queue.

use std::time::Instant;

use anyhow::{Context, ensure};
use futures::TryStreamExt;
use lapin::options::BasicAckOptions;
use sqlx::{Connection, Executor, PgConnection};

use crate::{
    Lab, baseline,
    deployment::Deployment,
    show,
    workload::{self, QUEUE, Workload},
};

pub const WORK_ITEMS: usize = 5000;
const BATCH: usize = 256;

pub async fn compare(lab: &Lab, queue: &str) -> anyhow::Result<()> {
    let (workload, mut ours, mut theirs, mut bytes) = (Workload::new(0, WORK_ITEMS), vec![], vec![], 0);
    for _ in 0..lab.rounds {
        let mut docket = Deployment::new(lab).await?;
        let empty = docket.bytes().await?;
        ours.push(docket.drain(WORK_ITEMS).await?);
        bytes = (docket.bytes().await? - empty) / workload.len();
        docket.pool.close().await;

        workload.fill(&lab.broker).await?;
        let database = lab.new_database().await?;
        lab.checkpoint().await?;
        theirs.push(workload.len() as f64 / baseline::drain(&workload, &database, &lab.broker).await?.as_secs_f64());
        workload::check_empty(&lab.broker).await?;
    }
    println!("Ingest of {} messages from {queue}", workload.len());
    let ratio = show("Docket", "messages/s", &ours) / show("cqrs-es + postgres-es", "messages/s", &theirs);
    show("ratio", "x", &[ratio]);
    show("stored for each message, indexes and all", "bytes", &[bytes as f64]);
    Ok(())
}

/// Each with the machine to itself.
pub async fn limits(lab: &Lab) -> anyhow::Result<()> {
    let (workload, mut drained, mut inserted) = (Workload::new(0, WORK_ITEMS), vec![], vec![]);
    let messages: Vec<_> = workload.messages().collect();
    for _ in 0..lab.rounds {
        workload.fill(&lab.broker).await?;
        let (channel, started) = (lab.broker.channel().await?, Instant::now());
        channel.basic_qos(4 * BATCH as u16, Default::default()).await?;
        let mut deliveries =
            channel.basic_consume(QUEUE.into(), "bare".into(), Default::default(), Default::default()).await?;
        for count in 1..=workload.len() {
            let delivery = deliveries.try_next().await?.context("the consumer ended")?;
            if count % BATCH == 0 || count == workload.len() {
                channel.basic_ack(delivery.delivery_tag, BasicAckOptions { multiple: true }).await?;
            }
        }
        drained.push(workload.len() as f64 / started.elapsed().as_secs_f64());
        channel.close(200, "done".into()).await?;
        workload::check_empty(&lab.broker).await?;

        let mut database = PgConnection::connect(&lab.new_database().await?).await?;
        database.execute("CREATE TABLE messages (id uuid PRIMARY KEY, body bytea NOT NULL)").await?;
        let started = Instant::now();
        for batch in messages.chunks(BATCH) {
            let (ids, bodies): (Vec<_>, Vec<_>) = batch.iter().map(|(id, body)| (*id, &body[..])).unzip();
            let insert = sqlx::query("INSERT INTO messages SELECT unnest($1::uuid[]), unnest($2::bytea[])")
                .bind(ids)
                .bind(bodies);
            ensure!(insert.execute(&mut database).await?.rows_affected() == batch.len() as u64, "rows are missing");
        }
        inserted.push(workload.len() as f64 / started.elapsed().as_secs_f64());
    }
    println!("Limits, in batches of {BATCH}");
    show("the broker, drained and nothing done", "messages/s", &drained);
    show("PostgreSQL, inserting the bodies and nothing else", "messages/s", &inserted);
    Ok(())
}
