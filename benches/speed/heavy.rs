//! How long a bystander's mutation waits beside one very long work item, or one very busy role.

use std::{cell::Cell, time::Duration};

use anyhow::ensure;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::{
    Lab,
    deployment::{Deployment, Process, until},
    percentile, show, workload,
};

const FACTS: usize = 50_000;
const STEPS: usize = 10_000;

/// A name, the milliseconds between facts, and the message for each.
type Shape = (&'static str, i64, fn(usize) -> (&'static str, Value));

fn enqueue(fact: usize, statuses: [&str; 2]) -> (&'static str, Value) {
    ("IStatusEventV1", json!({ "status": statuses[fact % 2] }))
}

const SHAPES: [Shape; 7] = [
    ("check-ins and check-outs", 10, |fact| enqueue(fact, ["CheckedIn", "CheckedOut"])),
    ("holds", 10, |fact| enqueue(fact, ["OnHold", "Resumed"])),
    ("cancellations", 10, |fact| enqueue(fact, ["Cancelled", "Reopened"])),
    ("attachments", 10, |fact| ("IAttachmentUpdated", json!({ "attachmentId": fact, "kind": "Other" }))),
    ("open bids", 10, |fact| ("IBidStatusChanged", json!({ "bidId": fact, "status": "Requested" }))),
    ("extensions", 10, |fact| ("INotToExceedExtensionApproved", json!({ "extensionId": fact, "amount": 1 }))),
    ("visits, each with a breach", 3 * 3_600_000, |fact| enqueue(fact, ["CheckedIn", "CheckedOut"])),
];

pub async fn measure(lab: &Lab) -> anyhow::Result<()> {
    println!("The longest wait of another person's mutation, once");
    for shape in SHAPES {
        long_item(&Deployment::new(lab).await?, shape).await?;
    }
    busy_role(&Deployment::new(lab).await?).await
}

async fn long_item(docket: &Deployment<'_>, (name, gap, message): Shape) -> anyhow::Result<()> {
    let start = Timestamp::now() - SignedDuration::from_millis(gap * (FACTS as i64 + 2));
    let fact = |number: usize| {
        let (kind, mut payload) = message(number);
        payload["occurredAt"] = json!(start + SignedDuration::from_millis(gap * number as i64));
        workload::envelope(2, kind, payload)
    };
    let is_judged = async |facts: usize| {
        let stored = "SELECT coalesce(max(sequence), 0) FROM events WHERE aggregate_type = 'WorkItem' AND aggregate_id = '10000002'";
        let waiting = "SELECT (SELECT count(*) FROM tasks) + (SELECT count(*) FROM deadlines WHERE due_at < now())";
        Ok(docket.number(stored).await? == facts + 1 && docket.number(waiting).await? == 0)
    };
    let send = async |messages: Vec<_>, facts| {
        workload::fill(&docket.lab.broker, messages.into_iter()).await?;
        until(async || is_judged(facts).await).await
    };
    let server = docket.serve().await?;
    let all = std::iter::once(workload::message(2, 0, Some(start))).chain((1..=FACTS).map(fact)).collect();
    println!("  A work item with {FACTS} {name}");
    beside(docket, "while they arrive", send(all, FACTS)).await?;
    beside(docket, "at a late fact", send(vec![fact(1)], FACTS + 1)).await?;
    docket.stop_when_idle(server).await?;
    let server = docket.serve().await?;
    beside(docket, "at the first fact after a restart", send(vec![fact(FACTS + 1)], FACTS + 2)).await?;
    // Every second fact is a check-out, and so is the one after the restart.
    let departures = docket.number("SELECT count(*) FROM exceptions WHERE type = 'tech_departed'").await?;
    let expected = if gap > 2 * 3_600_000 { FACTS / 2 + 1 } else { 0 };
    ensure!(departures == expected, "{departures} departures were raised, not {expected}");
    finish(docket, server).await
}

async fn busy_role(docket: &Deployment<'_>) -> anyhow::Result<()> {
    let pending = async |steps: usize| {
        let count = async || docket.ask("{ myPendingSteps { totalCount } }").await;
        until(async || Ok(count().await?.0["myPendingSteps"]["totalCount"] == steps)).await
    };
    let server = docket.serve().await?;
    workload::fill(&docket.lab.broker, (0..STEPS).map(|step| workload::message(step * workload::EVERY, 0, None)))
        .await?;
    pending(STEPS).await?;
    println!("  A role with {STEPS} pending steps");
    for (name, mutation, steps) in
        [("its member leaves", "removeRoleMember", 0), ("it gets one", "addRoleMember", STEPS)]
    {
        let change = async {
            docket.ask(&format!(r#"mutation {{ {mutation}(role: "manager", personId: "ana") {{ id }} }}"#)).await?;
            pending(steps).await
        };
        beside(docket, name, change).await?;
    }
    finish(docket, server).await
}

async fn finish(docket: &Deployment<'_>, server: Process) -> anyhow::Result<()> {
    docket.stop_when_idle(server).await?;
    ensure!(docket.number("SELECT count(*) FROM dead_letters").await? == 0, "there are dead letters");
    workload::check_empty(&docket.lab.broker).await
}

async fn beside(
    docket: &Deployment<'_>,
    name: &str,
    work: impl Future<Output = anyhow::Result<()>>,
) -> anyhow::Result<()> {
    let (is_done, started) = (Cell::new(false), std::time::Instant::now());
    let bystander = async {
        let mut waits = vec![];
        while waits.is_empty() || !is_done.get() {
            let person = uuid::Uuid::new_v4();
            let join = format!(r#"mutation {{ addRoleMember(role: "{person}", personId: "{person}") {{ id }} }}"#);
            waits.push(docket.ask(&join).await?.1);
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        anyhow::Ok(waits)
    };
    let (waits, ()) = tokio::try_join!(bystander, async { work.await.map(|()| is_done.set(true)) })?;
    show(&format!("  {name}"), &format!("ms, in {:.1} s", started.elapsed().as_secs_f64()), &[percentile(&waits, 1.0)]);
    Ok(())
}
