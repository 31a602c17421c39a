//! The commands that read all of history.

use anyhow::ensure;
use docket_domain::rules::DEFAULT_RULES;
use serde_json::Value;

use crate::{
    Lab, baseline,
    deployment::{Deployment, Finished},
    show,
    workload::{EVERY, Workload},
};

const WORK_ITEMS: usize = 25_000;
/// `replay_all` is as quick for few events as for many, and would take minutes.
const BASELINE_WORK_ITEMS: usize = 1000;

pub async fn compare(lab: &Lab) -> anyhow::Result<()> {
    let mut docket = Deployment::new(lab).await?;
    let workload = docket.next_workload(WORK_ITEMS);
    docket.grow(&workload).await?;
    let (small, stock) = (Workload::new(0, BASELINE_WORK_ITEMS), lab.new_database().await?);
    small.fill(&lab.broker).await?;
    baseline::drain(&small, &stock, &lab.broker).await?;
    docket.settle().await?;

    let (events, mut ours, mut theirs) = (docket.number("SELECT position FROM log_head").await?, vec![], vec![]);
    for _ in 0..lab.rounds {
        ours.push(events as f64 / rebuild(&docket, &["rebuild", "work_items"]).await?.seconds);
        theirs.push(baseline::replay_all(&stock).await?);
    }
    println!("Rebuild of one view");
    let ratio = show(&format!("Docket, from {events} events"), "events/s", &ours)
        / show(&format!("postgres-es replay_all, from {}", small.len()), "events/s", &theirs);
    show("ratio", "x", &[ratio]);
    measure(&docket).await
}

async fn rebuild(docket: &Deployment<'_>, arguments: &[&str]) -> anyhow::Result<Finished> {
    let rows = "SELECT sum(hashtext(rows::text)) FROM (SELECT work_items::text FROM work_items UNION ALL SELECT exceptions::text FROM exceptions) AS rows";
    let (live, finished) = (docket.number(rows).await?, docket.run(arguments).await?);
    ensure!(docket.number(rows).await? == live, "the rebuilt rows differ");
    Ok(finished)
}

/// Whole commands, from their start to their end.
pub async fn measure(docket: &Deployment<'_>) -> anyhow::Result<()> {
    let (events, draft) = (docket.number("SELECT position FROM log_head").await?, tempfile::NamedTempFile::new()?);
    std::fs::write(&draft, DEFAULT_RULES.replacen(r#"after = "2h""#, r#"after = "90m""#, 1))?;
    let mut rounds = [const { (vec![], vec![]) }; 4];
    for _ in 0..docket.lab.rounds {
        let backtest = docket.run(&["backtest", "--json", &draft.path().to_string_lossy()]).await?;
        let findings: Value = serde_json::from_str(&backtest.output)?;
        ensure!(
            findings["exceptions"]["missing_eta"]["moved"] == docket.items / EVERY,
            "the backtest found {}",
            findings["exceptions"]["missing_eta"]["moved"]
        );
        let verify = docket.run(&["audit", "verify"]).await?;
        ensure!(verify.output.starts_with(&format!("{events} events are intact")), "{}", verify.output);
        let facts = findings["facts"].as_u64().unwrap_or_default() as usize;
        let all = [
            (facts, backtest),
            (events, verify),
            (events, rebuild(docket, &["rebuild"]).await?),
            (events, docket.run(&["audit", "export"]).await?),
        ];
        for ((rates, memory), (count, finished)) in rounds.iter_mut().zip(all) {
            rates.push(count as f64 / finished.seconds);
            memory.push(finished.megabytes);
        }
    }
    println!("On {events} events");
    let names = [
        ("backtest", "facts/s"),
        ("audit verify", "events/s"),
        ("rebuild of everything", "events/s"),
        ("audit export", "events/s"),
    ];
    for ((name, unit), (rates, memory)) in names.into_iter().zip(rounds) {
        show(name, unit, &rates);
        show("  its memory", "MB", &memory);
    }
    Ok(())
}
