//! Ingest as people meet it: how soon a message shows, and how mutations and a backlog get along.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use anyhow::ensure;

use crate::{
    Lab,
    deployment::{Deployment, until},
    ingest::WORK_ITEMS,
    percentile, show,
    workload::{self, Workload},
};

const MUTATIONS_A_SECOND: u32 = 15;
const PROBES_A_SECOND: u32 = 10;
const PROBES: usize = 150;
const SINGLE_WORK_ITEMS: usize = 1000;

pub async fn measure(lab: &Lab) -> anyhow::Result<()> {
    println!("From a publish until GraphQL shows it, once");
    for rate in [10, 1000] {
        let times = until_shown(&mut Deployment::new(lab).await?, rate).await?;
        show(&format!("at {rate} messages/s, p50 of {}", times.len()), "ms", &[percentile(&times, 0.5)]);
        show("  p99", "ms", &[percentile(&times, 0.99)]);
    }
    singly(&mut Deployment::new(lab).await?).await?;
    beside_mutations(lab).await
}

/// A tenth of a second apart, one of the messages makes a work item, for which a client then asks without a pause.
async fn until_shown(docket: &mut Deployment<'_>, rate: u32) -> anyhow::Result<Vec<f64>> {
    let others = (rate / PROBES_A_SECOND - 1) as usize * PROBES;
    let load = docket.next_workload(others.div_ceil(workload::MESSAGES_PER_ITEM));
    let probes = docket.next_workload(PROBES).items;
    let (server, channel) = (docket.serve().await?, docket.lab.broker.channel().await?);
    let (started, period) = (Instant::now(), Duration::from_secs(1) / PROBES_A_SECOND);
    let loading = async {
        let mut beat = tokio::time::interval(Duration::from_secs(1) / (rate - PROBES_A_SECOND).max(1));
        for message in load.messages() {
            beat.tick().await;
            workload::send(&channel, [message].into_iter()).await?;
        }
        anyhow::Ok(())
    };
    let probing = async {
        let (mut times, mut beat) = (vec![], tokio::time::interval(period));
        for item in probes {
            beat.tick().await;
            let (query, sent) = (format!("{{ workItem(id: {}) {{ id }} }}", workload::id(item)), Instant::now());
            workload::send(&channel, [workload::message(item, 0, None)].into_iter()).await?;
            while docket.ask(&query).await?.0["workItem"].is_null() {
                ensure!(sent.elapsed() < 100 * period, "the work item does not show");
            }
            times.push(sent.elapsed().as_secs_f64() * 1000.0);
        }
        Ok(times)
    };
    let ((), times) = tokio::try_join!(loading, probing)?;
    ensure!(started.elapsed() < period.mul_f64(PROBES as f64 * 1.05), "the rate was not kept up");
    docket.stop_when_idle(server).await.map(|()| times)
}

/// Each message is sent only once the last is committed.
async fn singly(docket: &mut Deployment<'_>) -> anyhow::Result<()> {
    let (workload, empty) = (docket.next_workload(SINGLE_WORK_ITEMS), docket.bytes().await?);
    let (server, channel) = (docket.serve().await?, docket.lab.broker.channel().await?);
    for message in workload.messages() {
        let before = docket.last_fact().await?;
        workload::send(&channel, [message].into_iter()).await?;
        let sent = Instant::now();
        while docket.last_fact().await? == before {
            ensure!(sent.elapsed() < Duration::from_secs(10), "a message was not committed");
        }
    }
    docket.stop_when_idle(server).await?;
    docket.check(&workload, 0).await?;
    println!("With {} messages that come singly", workload.len());
    show("stored for each, indexes and all", "bytes", &[((docket.bytes().await? - empty) / workload.len()) as f64]);
    Ok(())
}

async fn beside_mutations(lab: &Lab) -> anyhow::Result<()> {
    let (mut alone, mut beside, mut times) = (vec![], vec![], vec![]);
    for _ in 0..lab.rounds {
        alone.push(Deployment::new(lab).await?.drain(3 * WORK_ITEMS).await?);
        let mut docket = Deployment::new(lab).await?;
        let workload = docket.next_workload(3 * WORK_ITEMS);
        let (rate, waits, _) = drain_while_approving(&docket, &workload).await?;
        beside.push(rate);
        times.extend(waits);
    }
    println!("Ingest of {} messages", Workload::new(0, 3 * WORK_ITEMS).len());
    let name = format!("beside {MUTATIONS_A_SECOND} finishStep a second");
    let (alone, beside) = (show("alone", "messages/s", &alone), show(&name, "messages/s", &beside));
    show("  ratio", "x", &[beside / alone]);
    show_waits(&times);
    Ok(())
}

pub fn show_waits(times: &[f64]) {
    show(&format!("finishStep, p50 of {}", times.len()), "ms", &[percentile(times, 0.5)]);
    show("finishStep, p99", &format!("ms; the first took {:.0}", times[0]), &[percentile(times, 0.99)]);
}

/// Messages a second, the milliseconds of each `finishStep`, and Docket's peak memory. The log must be empty.
pub async fn drain_while_approving(
    docket: &Deployment<'_>,
    workload: &Workload,
) -> anyhow::Result<(f64, Vec<f64>, f64)> {
    workload.fill(&docket.lab.broker).await?;
    let is_drained = Cell::new(false);
    let approving = async {
        until(async || Ok(docket.number("SELECT count(*) FROM articles").await? > 0)).await?;
        let (mut times, mut last) = (vec![], 0);
        let mut beat = tokio::time::interval(Duration::from_secs(1) / MUTATIONS_A_SECOND);
        while !is_drained.get() {
            let next = sqlx::query_scalar("SELECT min(id) FROM articles WHERE id > $1").bind(last);
            if let Some(id) = next.fetch_one(&docket.pool).await? {
                times.push(docket.authorize(id).await?);
                last = id;
            }
            beat.tick().await;
        }
        Ok(times)
    };
    let draining = async {
        let is_committed = async || docket.has_taken(workload).await.inspect(|taken| is_drained.set(*taken));
        docket.time_draining(is_committed).await
    };
    let (times, drained) = tokio::try_join!(approving, draining)?;
    ensure!(times.len() as f64 > 0.8 * drained.seconds * f64::from(MUTATIONS_A_SECOND), "too few steps were finished");
    docket.check(workload, 0).await?;
    Ok((workload.len() as f64 / drained.seconds, times, drained.megabytes))
}
