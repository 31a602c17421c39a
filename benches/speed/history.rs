//! The commands that read all of history.

use std::io::{BufRead, BufReader};

use anyhow::ensure;
use docket_domain::DEFAULT_RULES;
use serde_json::Value;

use crate::{
    Lab, baseline, console,
    deployment::{Deployment, Finished},
    lists, show,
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

    let events = docket.number("SELECT position FROM log_head").await?;
    let (mut one, mut all, mut theirs) = (vec![], vec![], vec![]);
    for _ in 0..lab.rounds {
        one.push(events as f64 / rebuild(&docket, Some("work_items")).await?.seconds);
        all.push(events as f64 / rebuild(&docket, None).await?.seconds);
        theirs.push(baseline::replay_all(&stock).await?);
    }
    println!("Rebuild, from {events} events");
    let stock = show(&format!("postgres-es replay_all of one view, from {}", small.len()), "events/s", &theirs);
    for (name, rounds) in [("Docket, one view", one), ("Docket, everything", all)] {
        show("  ratio", "x", &[show(name, "events/s", &rounds) / stock]);
    }
    measure(&docket).await?;

    let waiting = Workload { stages: 1, ..docket.next_workload(WORK_ITEMS / 2) };
    docket.grow(&waiting).await?;
    let server = docket.serve().await?;
    for id in sqlx::query_scalar("SELECT id FROM articles ORDER BY id LIMIT 200").fetch_all(&docket.pool).await? {
        docket.authorize(id).await?;
    }
    server.stop().await?;
    docket.settle().await?;
    lists::measure(&docket).await?;
    console::measure(&docket).await
}

/// Empties the tables first, so that only a whole rebuild passes.
async fn rebuild(docket: &Deployment<'_>, only: Option<&str>) -> anyhow::Result<Finished> {
    let tables = only.map_or(vec!["work_items", "exceptions", "articles", "roles"], |table| vec![table]);
    let rows = Vec::from_iter(tables.iter().map(|table| format!("SELECT {table}::text FROM {table}")));
    let digest = format!("SELECT coalesce(sum(hashtext(rows::text)), 0) FROM ({}) AS rows", rows.join(" UNION ALL "));
    let live = docket.number(&digest).await?;
    sqlx::raw_sql(&format!("TRUNCATE {}", tables.join(", "))).execute(&docket.pool).await?;
    let finished = docket.run(&Vec::from_iter(["rebuild"].into_iter().chain(only))).await?;
    ensure!(docket.number(&digest).await? == live, "the rebuilt rows differ");
    Ok(finished)
}

/// Whole commands, from their start to their end.
pub async fn measure(docket: &Deployment<'_>) -> anyhow::Result<()> {
    let (events, draft) = (docket.number("SELECT position FROM log_head").await?, tempfile::NamedTempFile::new()?);
    std::fs::write(&draft, DEFAULT_RULES.replacen(r#"after = "2h""#, r#"after = "90m""#, 1))?;
    let mut rounds = [const { (vec![], vec![]) }; 5];
    for _ in 0..docket.lab.rounds {
        let backtest = docket.run(&["backtest", "--json", &draft.path().to_string_lossy()]).await?;
        let findings: Value = serde_json::from_str(&backtest.text()?)?;
        ensure!(
            findings["exceptions"]["missing_eta"]["moved"] == docket.items / EVERY,
            "the backtest found {}",
            findings["exceptions"]["missing_eta"]["moved"]
        );
        let verify = docket.run(&["audit", "verify"]).await?;
        ensure!(verify.text()?.starts_with(&format!("{events} events are intact")), "{}", verify.text()?);
        let export = docket.run(&["audit", "export"]).await?;
        let lines = BufReader::new(export.output.reopen()?).lines().count();
        ensure!(lines > events, "the export has {lines} lines");
        let replay = docket.run(&["audit", "replay"]).await?;
        ensure!(replay.text()?.contains(&format!("agree with {events} events")), "{}", replay.text()?);
        let facts = findings["facts"].as_u64().unwrap_or_default() as usize;
        let all = [
            (facts, backtest),
            (events, verify),
            (events, rebuild(docket, None).await?),
            (events, export),
            (events, replay),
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
        ("audit replay", "events/s"),
    ];
    for ((name, unit), (rates, memory)) in names.into_iter().zip(rounds) {
        show(name, unit, &rates);
        show("  its memory", "MB", &memory);
    }
    Ok(())
}
