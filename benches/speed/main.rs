//! Measures Docket beside its baselines. Each result is checked before its figure is printed.

mod baseline;
mod console;
mod deployment;
mod drafts;
mod fields;
mod heavy;
mod history;
mod ingest;
mod large;
mod lists;
mod live;
mod moving;
mod overload;
mod policies;
mod teams;
mod workload;

use anyhow::ensure;
use clap::{Parser, ValueEnum};
use docket::dev::Servers;
use docket_broker::Broker;
use sqlx::{Connection, Executor, PgConnection};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// What a small production server would have. Both sides run on it.
const POSTGRES: [&str; 4] =
    ["track_commit_timestamp = on", "shared_buffers = '2GB'", "min_wal_size = '4GB'", "max_wal_size = '4GB'"];
const WAL_FILES: usize = 256;

#[derive(Parser)]
struct Options {
    /// [default: all]
    parts: Vec<Part>,
    /// How often each side runs; they take turns, and the medians are compared
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
    /// Makes the large log this many times smaller, for a quick look
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=20))]
    shrink: u8,
    /// Passed by cargo
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// Ingest from a classic queue, and what the broker and the database can do by themselves
    Classic,
    /// The same from a quorum queue
    Quorum,
    /// From a publish to GraphQL, messages that come singly, and ingest beside mutations
    Live,
    /// Lists, console pages, and the commands that read all of history, on 200,000 events
    History,
    /// How long others wait beside a work item with 50,000 facts, or a role with 10,000 pending steps
    Heavy,
    /// Ingest, backtests and filters with own fields, and filling new ones
    Fields,
    /// Ingest and backtests with contracts and routes, and work on many exceptions at once
    Teams,
    /// Importing people, and deciding under a policy with votes and limits
    Policies,
    /// An import, a retry of dead letters and a catch-up, each small and large
    Moving,
    /// The largest messages and answers
    Overload,
    /// Everything that needs millions of events; it needs about 20 GB of disk
    Large,
}

pub struct Lab {
    servers: Servers,
    broker: Broker,
    rounds: u8,
}

impl Lab {
    async fn sql(&self, statement: &str) -> anyhow::Result<()> {
        Ok(PgConnection::connect(&self.servers.postgres.url).await?.execute(statement).await.map(drop)?)
    }

    async fn checkpoint(&self) -> anyhow::Result<()> {
        self.sql("CHECKPOINT").await
    }

    /// A server that has been running reuses its WAL files. A new one holds up a commit to make each.
    async fn run_in(&self) -> anyhow::Result<()> {
        for _ in 0..WAL_FILES {
            self.sql("SELECT pg_logical_emit_message(true, 'bench', ''); SELECT pg_switch_wal()").await?;
        }
        self.checkpoint().await
    }

    async fn new_database(&self) -> anyhow::Result<String> {
        let name = format!("bench_{}", uuid::Uuid::new_v4().simple());
        self.sql(&format!("CREATE DATABASE {name}")).await?;
        Ok(format!("{}/{name}", self.servers.postgres.url.trim_end_matches("/postgres")))
    }
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let (options, mut servers) = (Options::parse(), Servers::start(&Default::default()).await?);
    let mut admin = PgConnection::connect(&servers.postgres.url).await?;
    for setting in ["fsync", "synchronous_commit"] {
        let value: String = sqlx::query_scalar(&format!("SHOW {setting}")).fetch_one(&mut admin).await?;
        ensure!(value == "on", "{setting} is {value}");
    }
    for setting in POSTGRES {
        admin.execute(&*format!("ALTER SYSTEM SET {setting}")).await?;
    }
    servers.postgres = servers.postgres.restart().await?;
    let lab = Lab { broker: servers.rabbitmq.url.parse()?, servers, rounds: options.rounds };
    println!(
        "{} cores; fsync and synchronous commit on; {}",
        std::thread::available_parallelism()?,
        POSTGRES.join(", ")
    );
    lab.run_in().await?;
    for part in Part::value_variants().iter().filter(|part| options.parts.is_empty() || options.parts.contains(part)) {
        workload::declare(&lab.broker, *part == Part::Quorum).await?;
        match part {
            Part::Classic => ingest::compare(&lab, "a classic queue").await.and(ingest::limits(&lab).await)?,
            Part::Quorum => ingest::compare(&lab, "a quorum queue").await.and(ingest::limits(&lab).await)?,
            Part::Live => live::measure(&lab).await?,
            Part::History => history::compare(&lab).await?,
            Part::Heavy => heavy::measure(&lab).await?,
            Part::Fields => fields::measure(&lab, options.shrink.into()).await?,
            Part::Teams => teams::measure(&lab).await?,
            Part::Policies => policies::measure(&lab).await?,
            Part::Moving => moving::measure(&lab).await?,
            Part::Overload => overload::measure(&lab).await?,
            Part::Large => large::measure(&lab, options.shrink.into()).await?,
        }
    }
    Ok(())
}

fn percentile(values: &[f64], share: f64) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted.get((sorted.len() as f64 * share) as usize).or(sorted.last()).copied().unwrap_or(f64::NAN)
}

/// Prints the median of the rounds, and returns it.
fn show(name: &str, unit: &str, rounds: &[f64]) -> f64 {
    let (median, all) =
        (percentile(rounds, 0.5), if rounds.len() > 1 { format!(" {rounds:.0?}") } else { String::new() });
    println!("  {name:<58} {median:>9.*} {unit}{all}", if median < 10.0 { 2 } else { 0 });
    median
}
