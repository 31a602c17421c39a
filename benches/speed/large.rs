//! One log that grows to five million events, and what is measured on the way.

use std::time::{Duration, Instant};

use anyhow::ensure;
use jiff::{SignedDuration, Timestamp};

use crate::{
    Lab,
    deployment::{Deployment, until},
    history,
    ingest::WORK_ITEMS,
    percentile, show,
    workload::{self, EVERY, Workload},
};

const QUERY_ROUNDS: usize = 300;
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
    println!("On {} events", docket.number("SELECT position FROM log_head").await?);
    queries(&docket).await?;
    let (mut full, mut empty) = (vec![], vec![]);
    for _ in 0..lab.rounds {
        full.push(docket.drain(WORK_ITEMS).await?);
        empty.push(Deployment::new(lab).await?.drain(WORK_ITEMS).await?);
    }
    let rate = show("ingest", "messages/s", &full);
    show("ratio", "x", &[rate / show("ingest on an empty log", "messages/s", &empty)]);
    lateness(&mut docket, rate / 2.0).await
}

async fn backlog(docket: &mut Deployment<'_>, work_items: usize) -> anyhow::Result<()> {
    let workload = docket.next_workload(work_items);
    workload.fill(&docket.lab.broker).await?;
    let (server, started, mut times, mut last) = (docket.serve().await?, Instant::now(), vec![], 0);
    while !docket.has_taken(&workload).await? {
        let next = sqlx::query_scalar("SELECT min(id) FROM articles WHERE id > $1").bind(last);
        if let Some(id) = next.fetch_one(&docket.pool).await? {
            let (answer, time) = docket
                .ask(&format!(
                    "mutation {{ finishStep(input: {{articleId: {id}, stepId: 1, decision: AUTHORIZE}}) {{ status }} }}"
                ))
                .await?;
            ensure!(answer["finishStep"]["status"] == "AUTHORIZED", "{answer}");
            last = id;
            times.push(time);
        }
        tokio::time::sleep(Duration::from_millis(rand::random_range(0..100))).await;
    }
    let (rate, memory) = (workload.len() as f64 / started.elapsed().as_secs_f64(), server.peak_memory());
    server.stop().await?;
    docket.check(&workload, 0).await?;
    println!("While draining a backlog of {} messages", workload.len());
    show("ingest", "messages/s", &[rate]);
    show("memory of docket serve", "MB", &Vec::from_iter(memory));
    show(&format!("finishStep, p50 of {}", times.len()), "ms", &[percentile(&times, 0.5)]);
    show("finishStep, p99", "ms", &[percentile(&times, 0.99)]);
    Ok(())
}

async fn queries(docket: &Deployment<'_>) -> anyhow::Result<()> {
    let (server, exception, event) =
        (docket.serve().await?, "id type status subject dueAt", "position type sentence payload");
    for (list, fields) in [
        ("workItems", "id status priority"),
        ("exceptions", exception),
        ("exceptions(filter: {status: OPEN}, orderBy: PRIORITY)", exception),
        (r#"exceptions(filter: {type: "missing_eta"}, orderBy: DUE_LAST)"#, exception),
        (r#"exceptions(filter: {search: "ITEM"})"#, exception),
        ("atRisk(withinMinutes: 10)", "workItemId dueAt"),
        ("articles(filter: {status: PENDING})", "id status steps { status }"),
        ("myPendingSteps", "id articleId"),
        ("events", event),
        (r#"events(filter: {type: "StepDecided"})"#, event),
        (r#"events(filter: {actor: "ana"})"#, event),
        (r#"events(filter: {workItemId: "ITEM"})"#, event),
        (r#"timeline(workItem: "ITEM")"#, "at sentence"),
    ] {
        let mut times = vec![];
        for _ in 0..QUERY_ROUNDS {
            let list =
                list.replace("ITEM", &(10_000_001 + EVERY * rand::random_range(0..docket.items / EVERY)).to_string());
            let (answer, time) =
                docket.ask(&format!("{{ list: {list} {{ totalCount nodes {{ {fields} }} }} }}")).await?;
            let (total, rows) = (
                answer["list"]["totalCount"].as_u64(),
                answer["list"]["nodes"].as_array().map(|rows| rows.len() as u64),
            );
            ensure!(
                rows == total.map(|total| total.min(100)) && (total > Some(0) || list.starts_with("atRisk")),
                "{list} gave {rows:?} of {total:?}"
            );
            times.push(time);
        }
        show(list, &format!("ms p99; the first took {:.0}", times[0]), &[percentile(&times, 0.99)]);
    }
    server.stop().await
}

/// Among the load are work items whose time for an ETA runs out two seconds later.
async fn lateness(docket: &mut Deployment<'_>, rate: f64) -> anyhow::Result<()> {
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
    let raised = format!(
        "FROM exceptions WHERE position > {before} AND type = 'missing_eta' AND work_item_id >= '{}'",
        10_000_000 + probes.start
    );
    until(async || Ok(docket.number(&format!("SELECT count(*) {raised}")).await? == ticks)).await?;
    server.stop().await?;
    let late =
        "extract(epoch FROM (document -> 'state' -> 'raised' ->> 'recordedAt')::timestamptz - due_at)::float8 * 1000";
    let times: Vec<f64> = sqlx::query_scalar(&format!("SELECT {late} {raised}")).fetch_all(&docket.pool).await?;
    println!("With {pending} deadlines pending, at {sent:.0} messages/s");
    show(&format!("deadline lateness, p50 of {ticks}"), "ms", &[percentile(&times, 0.5)]);
    show("deadline lateness, p99", "ms", &[percentile(&times, 0.99)]);
    Ok(())
}
