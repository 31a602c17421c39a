//! The stock stack: cqrs-es and postgres-es on Docket's WorkItem aggregate, with one view, 16 workers
//! partitioned by work item, and one acknowledgement per message.

use std::{
    hash::{BuildHasher, RandomState},
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, bail, ensure};
use cqrs_es::{
    EventEnvelope, View,
    persist::{GenericQuery, QueryReplay},
};
use docket_broker::Broker;
use docket_contracts::{
    Meaning, Properties,
    masstransit::{Decoder, Mapping},
};
use docket_domain::{
    WorkItemId,
    work_items::{DatedFact, Fact, Priority, RecordFact, Status, WorkItem},
};
use futures::TryStreamExt;
use lapin::Acker;
use postgres_es::{PostgresEventRepository, PostgresViewRepository, postgres_cqrs};
use serde::{Deserialize, Serialize};
use sqlx::{Executor, PgPool, postgres::PgPoolOptions};
use tokio::{sync::mpsc, task::JoinSet};

use crate::workload::{MESSAGES_PER_ITEM, QUEUE, Workload};

const WORKERS: usize = 16;
/// The same as Docket's.
const PREFETCH: u16 = 2000;
const TABLES: &str = "
    CREATE TABLE events (
        aggregate_type text NOT NULL, aggregate_id text NOT NULL, sequence bigint NOT NULL,
        event_type text NOT NULL, event_version text NOT NULL, payload json NOT NULL, metadata json NOT NULL,
        PRIMARY KEY (aggregate_type, aggregate_id, sequence)
    );
    CREATE TABLE work_items (view_id text PRIMARY KEY, version bigint NOT NULL, payload json NOT NULL)";

#[derive(Debug, Default, Serialize, Deserialize)]
struct Summary {
    priority: Option<Priority>,
    status: Option<Status>,
    facts: usize,
}

impl View<WorkItem> for Summary {
    fn update(&mut self, event: &EventEnvelope<WorkItem>) {
        self.facts += 1;
        match &event.payload.fact {
            Fact::Created(details) => self.priority = details.priority,
            Fact::PriorityChanged { priority } => self.priority = Some(*priority),
            Fact::StatusChanged(change) => self.status = Some(change.status),
            _ => {}
        }
    }
}

/// From when it begins to consume until the last message is acknowledged.
pub async fn drain(workload: &Workload, database_url: &str, broker: &Broker) -> anyhow::Result<Duration> {
    let pool = PgPoolOptions::new()
        .min_connections(WORKERS as u32)
        .max_connections(WORKERS as u32)
        .connect(database_url)
        .await?;
    pool.execute(TABLES).await?;
    let views = Arc::new(PostgresViewRepository::<Summary, WorkItem>::new("work_items", pool.clone()));
    let cqrs = Arc::new(postgres_cqrs::<WorkItem>(pool.clone(), vec![Box::new(GenericQuery::new(views))], ()));

    let (mut workers, mut partitions) = (JoinSet::new(), vec![]);
    for _ in 0..WORKERS {
        let ((sender, mut commands), cqrs) =
            (mpsc::unbounded_channel::<(WorkItemId, DatedFact, Acker)>(), cqrs.clone());
        partitions.push(sender);
        workers.spawn(async move {
            while let Some((item, fact, acker)) = commands.recv().await {
                cqrs.execute(&item, fact).await?;
                acker.ack(Default::default()).await?;
            }
            anyhow::Ok(())
        });
    }

    let (channel, decoder, hasher) =
        (broker.channel().await?, Decoder::new(Mapping::default(), Default::default()), RandomState::new());
    channel.basic_qos(PREFETCH, Default::default()).await?;
    let started = Instant::now();
    let mut deliveries =
        channel.basic_consume(QUEUE.into(), "baseline".into(), Default::default(), Default::default()).await?;
    for _ in 0..workload.len() {
        let delivery = deliveries.try_next().await?.context("the consumer ended")?;
        let decoded = decoder.decode("", None, &Properties::default(), &delivery.data);
        let Meaning::Command { command, .. } = decoded.meaning? else { bail!("not a fact") };
        let Some(RecordFact { item, fact }) = command.of().cloned() else { bail!("not a fact") };
        let fact = DatedFact {
            occurred_at: decoded.sent_at.context("no sent time")?,
            fact,
            fields: Default::default(),
            recorded_at: docket_store::now(),
        };
        partitions[hasher.hash_one(&item) as usize % WORKERS].send((item, fact, delivery.acker))?;
    }
    drop(partitions);
    workers.join_all().await.into_iter().collect::<anyhow::Result<()>>()?;
    let elapsed = started.elapsed();
    channel.close(200, "done".into()).await?;

    let query = "SELECT (SELECT count(*) FROM events), count(*) FROM work_items WHERE payload->>'status' = 'Completed' AND payload->>'facts' = $1";
    let found: (i64, i64) = sqlx::query_as(query).bind(MESSAGES_PER_ITEM.to_string()).fetch_one(&pool).await?;
    ensure!(
        found == (workload.len() as i64, workload.items.len() as i64),
        "the baseline has {found:?} events and completed items"
    );
    pool.close().await;
    Ok(elapsed)
}

/// Events a second, for postgres-es's `replay_all` into the emptied view of a database that `drain` has filled.
pub async fn replay_all(database_url: &str) -> anyhow::Result<f64> {
    let pool = PgPool::connect(database_url).await?;
    pool.execute("TRUNCATE work_items").await?;
    let views = Arc::new(PostgresViewRepository::<Summary, WorkItem>::new("work_items", pool.clone()));
    let (replay, started) =
        (QueryReplay::new(PostgresEventRepository::new(pool.clone()), GenericQuery::new(views)), Instant::now());
    replay.replay_all().await?;
    let elapsed = started.elapsed();
    let query = sqlx::query_as("SELECT (SELECT count(*) FROM events), sum((payload ->> 'facts')::int) FROM work_items");
    let (events, folded): (i64, i64) = query.fetch_one(&pool).await?;
    ensure!(events == folded, "replay_all folded {folded} of {events} events");
    pool.close().await;
    Ok(events as f64 / elapsed.as_secs_f64())
}
