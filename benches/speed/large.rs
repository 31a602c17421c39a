//! One log that grows to five million events, and what is measured on the way.

use std::time::{Duration, Instant};

use anyhow::ensure;
use jiff::{SignedDuration, Timestamp};
use rand::seq::SliceRandom;

use crate::{
    Lab, console,
    deployment::{Deployment, until},
    history,
    ingest::WORK_ITEMS,
    lists, live, percentile, show,
    workload::{self, EVERY, Workload},
};

const HALF_LOAD_SECONDS: u32 = 30;

pub async fn measure(lab: &Lab, shrink: usize) -> anyhow::Result<()> {
    let (mut docket, items_of_a_million) = (Deployment::new(lab).await?, 125_000 / shrink / EVERY * EVERY);
    backlog(&mut docket, items_of_a_million).await?;
    let more = docket.next_workload(items_of_a_million);
    docket.grow(&more).await?;
    docket.settle().await?;
    history::measure(&docket).await?;

    let more = docket.next_workload(2 * items_of_a_million);
    docket.grow(&more).await?;
    // Only created, so each has a deadline pending.
    let waiting = Workload { stages: 1, ..docket.next_workload(8 * items_of_a_million * 21 / 20 / EVERY * EVERY) };
    docket.grow(&waiting).await?;
    docket.settle().await?;
    let events = docket.number("SELECT position FROM log_head").await?;
    ensure!(events * shrink >= 5_000_000, "the log has only {events} events");
    lists::measure(&docket).await?;
    console::measure(&docket).await?;

    let (mut full, mut empty, mut stored) = (vec![], vec![], vec![]);
    let mut waiting = Vec::from_iter(waiting.items);
    waiting.shuffle(&mut rand::rng());
    for items in waiting.chunks(WORK_ITEMS * workload::MESSAGES_PER_ITEM).take(lab.rounds.into()) {
        full.push(docket.drain(WORK_ITEMS).await?);
        empty.push(Deployment::new(lab).await?.drain(WORK_ITEMS).await?);
        stored.push(reprioritize(&docket, items).await?);
    }
    println!("Ingest");
    let (usual, rate) =
        (show("on an empty log", "messages/s", &empty), show(&format!("on {events} events"), "messages/s", &full));
    show("  ratio", "x", &[rate / usual]);
    show("the same, each message for a stored item picked at random", "messages/s", &stored);
    lateness(&mut docket, rate / 2.0, 1_000_000 / shrink).await
}

/// Messages a second when each has its work item read from the log.
async fn reprioritize(docket: &Deployment<'_>, items: &[usize]) -> anyhow::Result<f64> {
    let before = docket.number("SELECT position FROM log_head").await?;
    workload::fill(&docket.lab.broker, items.iter().map(|item| workload::message(*item, 1, None))).await?;
    let changed =
        format!("SELECT count(*) FROM events WHERE position > {before} AND event_type = 'WorkItemPriorityChanged'");
    let last = format!("{changed} AND subject = 'workitem:{}'", workload::id(items[items.len() - 1]));
    let seconds = docket.time_draining(async || Ok(docket.number(&last).await? == 1)).await?.seconds;
    ensure!(docket.number(&changed).await? == items.len(), "not every priority changed");
    Ok(items.len() as f64 / seconds)
}

async fn backlog(docket: &mut Deployment<'_>, work_items: usize) -> anyhow::Result<()> {
    let workload = docket.next_workload(work_items);
    let (rate, times, memory) = live::drain_while_approving(docket, &workload).await?;
    println!("While draining a backlog of {} messages, once", workload.len());
    show("ingest", "messages/s", &[rate]);
    show("memory of docket serve", "MB", &[memory]);
    live::show_waits(&times);
    Ok(())
}

/// Among the load are work items whose time for an ETA runs out two seconds later.
async fn lateness(docket: &mut Deployment<'_>, rate: f64, least_pending: usize) -> anyhow::Result<()> {
    const TICKS_A_SECOND: u32 = 50;
    let (pending, before) =
        (docket.number("SELECT count(*) FROM deadlines").await?, docket.number("SELECT position FROM log_head").await?);
    let (ticks, each) = ((HALF_LOAD_SECONDS * TICKS_A_SECOND) as usize, rate as usize / TICKS_A_SECOND as usize);
    let (load, probes) =
        (docket.next_workload(ticks * each / workload::MESSAGES_PER_ITEM), docket.next_workload(ticks).items);
    let (server, channel, mut messages) = (docket.serve().await?, docket.lab.broker.channel().await?, load.messages());
    let (mut beat, started) = (tokio::time::interval(Duration::from_secs(1) / TICKS_A_SECOND), Instant::now());
    for item in probes.clone() {
        beat.tick().await;
        let probe = workload::message(item, 0, Some(Timestamp::now() - SignedDuration::from_secs(2 * 3600 - 2)));
        workload::send(&channel, messages.by_ref().take(each).chain([probe])).await?;
    }
    let sent = (ticks * each) as f64 / started.elapsed().as_secs_f64();
    ensure!(pending >= least_pending && sent > 0.95 * rate, "{pending} deadlines, and {sent:.0} messages/s");
    let raised = format!(
        "FROM exceptions WHERE position > {before} AND type = 'missing_eta' AND work_item_id >= '{}'",
        workload::id(probes.start)
    );
    until(async || Ok(docket.number(&format!("SELECT count(*) {raised}")).await? == ticks)).await?;
    server.stop().await?;
    let late = "extract(epoch FROM pg_xact_commit_timestamp((SELECT xmin FROM events WHERE position = exceptions.position)) - due_at)";
    let times: Vec<f64> =
        sqlx::query_scalar(&format!("SELECT {late}::float8 * 1000 {raised}")).fetch_all(&docket.pool).await?;
    println!("With {pending} deadlines pending, at {sent:.0} messages/s, once, until the commit");
    show(&format!("deadline lateness, p50 of {ticks}"), "ms", &[percentile(&times, 0.5)]);
    show("deadline lateness, p99", "ms", &[percentile(&times, 0.99)]);
    Ok(())
}
