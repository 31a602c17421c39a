//! Drains the same pre-filled durable queue with Docket and with stock cqrs-es + postgres-es.
//! Both results are checked before any rate is printed.

mod baseline;
mod ours;
mod workload;

use std::time::Duration;

use anyhow::ensure;
use clap::Parser;
use docket::dev::Servers;
use docket_ingest::Broker;
use sqlx::{Executor, PgPool};
use workload::{QUEUE, Workload};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
struct Options {
    /// Each gets 8 messages
    #[arg(long, default_value_t = 5000)]
    work_items: usize,
    /// How often each side runs; they take turns, and the medians are compared
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
    /// Passed by cargo
    #[arg(long, hide = true)]
    bench: bool,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let options = Options::parse();
    let servers = Servers::start(false).await?;
    let (admin, broker) = (PgPool::connect(&servers.postgres.url).await?, servers.rabbitmq.url.parse::<Broker>()?);
    for setting in ["fsync", "synchronous_commit"] {
        let value: String = sqlx::query_scalar(&format!("SHOW {setting}")).fetch_one(&admin).await?;
        ensure!(value == "on", "{setting} is {value}");
    }
    let new_database = async |name: String| {
        admin.execute(&*format!("CREATE DATABASE {name}")).await?;
        admin.execute("CHECKPOINT").await?;
        anyhow::Ok(format!("{}/{name}", servers.postgres.url.trim_end_matches("/postgres")))
    };

    let workload = Workload::new(options.work_items);
    let (mut ours, mut theirs) = (vec![], vec![]);
    for round in 1..=options.rounds {
        eprintln!("round {round} of {}", options.rounds);
        workload.fill(&broker).await?;
        ours.push(
            ours::drain(&workload, &new_database(format!("docket_{round}")).await?, &servers.rabbitmq.url).await?,
        );
        workload::check_empty(&broker).await?;
        workload.fill(&broker).await?;
        theirs.push(baseline::drain(&workload, &new_database(format!("baseline_{round}")).await?, &broker).await?);
        workload::check_empty(&broker).await?;
    }

    let cores = std::thread::available_parallelism()?;
    println!(
        "{} messages over {} work items from {QUEUE}; fsync on; {cores} cores",
        workload.len(),
        options.work_items
    );
    let ratio = report("Docket", &workload, ours) / report("cqrs-es + postgres-es", &workload, theirs);
    println!("{:<22} {ratio:>7.1}x", "ratio");
    Ok(())
}

/// Prints the rates and returns their median.
fn report(name: &str, workload: &Workload, times: Vec<Duration>) -> f64 {
    let mut rates: Vec<_> = times.iter().map(|time| workload.len() as f64 / time.as_secs_f64()).collect();
    let all = format!("{rates:.0?}");
    rates.sort_by(f64::total_cmp);
    let median = rates[rates.len() / 2];
    println!("{name:<22} {median:>7.0} messages/s, the median of {all}");
    median
}
