//! What a company's own fields cost, and how soon a new one is filled.

use std::time::Instant;

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use crate::{
    Lab,
    deployment::{Deployment, until},
    ingest::WORK_ITEMS,
    lists::show_times,
    show,
    workload::{EVERY, Workload},
};

const TEN: &str = r#"
[fields]
account = { type = "number", from = { INewWorkItemV1 = "customerId" } }
site = { type = "text", from = { INewWorkItemV1 = "facilityId" } }
trade = { type = "text", from = { INewWorkItemV1 = "category" } }
process = { type = "text", from = { INewWorkItemV1 = "workflow" } }
estimate = { type = "number", from = { INewWorkItemV1 = "amount" } }
ceiling = { type = "number", from = { INewWorkItemV1 = "notToExceed" } }
caller = { type = "text", from = { INewWorkItemV1 = "requestedBy" } }
urgency = { type = "text", from = { INewWorkItemV1 = "priority", PriorityChange = "priority" } }
crew = { type = "text", from = { IStatusEventV1 = "serviceProviderId" } }
promisedAt = { type = "time", from = { IStatusEventV1 = "eta" } }
"#;
const ONE_MORE: &str = r#"region = { type = "text", from = { INewWorkItemV1 = "timeZone" } }"#;

/// Each with a text that its answer must have. One work item in 200 has an account, and all have the process.
const QUERIES: [(&str, &str); 10] = [
    ("workItems(filter: {fields: {account: 1}}) { totalCount nodes { id fields } }", "Plumbing"),
    ("workItems(filter: {fields: {account: 1}}, newestFirst: true) { totalCount nodes { id } }", "id"),
    ("workItems(filter: {fields: {account: 999}}) { totalCount nodes { id } }", r#""totalCount":0"#),
    (r#"workItems(filter: {fields: {process: "Service"}}) { quickCount { atLeast } nodes { id } }"#, "id"),
    (r#"workItems(filter: {fields: {process: "Service"}}) { totalCount nodes { id } }"#, "id"),
    ("exceptions(filter: {fields: {account: 1}}) { totalCount nodes { id } }", "workitem:"),
    (r#"exceptions(filter: {fields: {process: "Service"}}) { quickCount { atLeast } nodes { id } }"#, "workitem:"),
    ("articles(filter: {fields: {account: 0}}) { totalCount nodes { id } }", "id"),
    (r#"exceptionCounts(field: "account") { group count }"#, r#""group":"51""#),
    ("report(name: EXCEPTIONS_BY_WEEK, fields: {account: 1}) { rows }", "missing_eta"),
];

pub async fn measure(lab: &Lab, shrink: usize) -> anyhow::Result<()> {
    let (mut without, mut with) = (vec![], vec![]);
    for _ in 0..lab.rounds {
        without.push(Deployment::new(lab).await?.drain(WORK_ITEMS).await?);
        let mut docket = Deployment::new(lab).await?;
        declare(&docket, TEN).await?;
        with.push(docket.drain(WORK_ITEMS).await?);
        ensure!(
            docket.number("SELECT count(*) FROM work_items WHERE fields ? 'promisedAt'").await? == WORK_ITEMS,
            "fields are missing"
        );
    }
    println!("Ingest");
    show(
        "  ratio",
        "x",
        &[show("with ten own fields", "messages/s", &with) / show("with none", "messages/s", &without)],
    );

    let mut docket = Deployment::new(lab).await?;
    let workload = docket.next_workload(5 * WORK_ITEMS);
    docket.grow(&workload).await?;
    docket.settle().await?;
    println!("On {} messages of {} work items", workload.len(), docket.items);
    let usual = backtest(&docket, "backtest with no own field", "").await?;
    show("  ratio", "x", &[backtest(&docket, "backtest of a draft that adds ten", TEN).await? / usual]);
    fill(&docket, "filling ten", TEN, "promisedAt").await?;
    show("  ratio", "x", &[backtest(&docket, "backtest with ten in force", "").await? / usual]);
    let inspected = docket.run(&["messages", "inspect"]).await?;
    ensure!(inspected.text()?.contains("crew"), "no path is used");
    show("messages inspect, of 20,000", "s", &[inspected.seconds]);
    fill(&docket, "filling one more", ONE_MORE, "region").await?;

    let more = Workload { stages: 1, ..docket.next_workload(1_000_000 / shrink / EVERY * EVERY - docket.items) };
    docket.grow(&more).await?;
    docket.settle().await?;
    println!("On {} work items, most with one message", docket.items);
    let server = docket.serve().await?;
    for (query, expected) in QUERIES {
        let mut times = vec![];
        while times.len() < 20 {
            let (answer, time) = docket.ask(&format!("{{ {query} }}")).await?;
            ensure!(answer.to_string().contains(expected), "{query}: {answer}");
            times.push(time);
        }
        show_times(
            query.split(" { ").next().unwrap_or_default(),
            &times,
            if query.contains("totalCount") { "; with totalCount" } else { "" },
        );
    }
    server.stop().await?;
    fill(&docket, "filling one more", &ONE_MORE.replace("region", "area"), "area").await
}

async fn draft(docket: &Deployment<'_>, addition: &str) -> anyhow::Result<tempfile::NamedTempFile> {
    let (in_force, file) = (docket.run(&["rules", "show"]).await?.text()?, tempfile::NamedTempFile::new()?);
    std::fs::write(&file, format!("{in_force}\n{addition}\n"))?;
    Ok(file)
}

/// Facts a second.
async fn backtest(docket: &Deployment<'_>, name: &str, addition: &str) -> anyhow::Result<f64> {
    let (file, mut rates) = (draft(docket, addition).await?, vec![]);
    for _ in 0..docket.lab.rounds {
        let finished = docket.run(&["backtest", "--json", &file.path().to_string_lossy()]).await?;
        let findings: Value = serde_json::from_str(&finished.text()?)?;
        ensure!(
            findings["fields"].is_null() || findings["fields"]["crew"]["withValue"] == docket.items,
            "values are missing"
        );
        rates.push(findings["facts"].as_f64().context("no facts")? / finished.seconds);
    }
    Ok(show(name, "facts/s", &rates))
}

/// The seconds from the publication until all is filled, and the server's peak memory.
async fn declare(docket: &Deployment<'_>, addition: &str) -> anyhow::Result<(f64, f64)> {
    let (server, rules) = (docket.serve().await?, docket.ask("{ rules { version source } }").await?.0["rules"].take());
    let source = json!(format!("{}\n{addition}\n", rules["source"].as_str().unwrap_or_default()));
    let (input, started) = (format!("source: {source}, replaces: {}", rules["version"]), Instant::now());
    docket.ask(&format!("mutation {{ publishRules(input: {{{input}}}) {{ version }} }}")).await?;
    until(async || Ok(docket.number("SELECT count(*) FROM (SELECT FROM tasks LIMIT 1) AS any_task").await? == 0))
        .await?;
    let taken = (started.elapsed().as_secs_f64(), server.peak_memory().context("no memory figure")?);
    until(async || Ok(!docket.ask("{ fieldStatus { progress } }").await?.0.to_string().contains(char::is_numeric)))
        .await?;
    docket.stop_when_idle(server).await.map(|()| taken)
}

async fn fill(docket: &Deployment<'_>, name: &str, addition: &str, field: &str) -> anyhow::Result<()> {
    let (seconds, megabytes) = declare(docket, addition).await?;
    let filled = docket.number(&format!("SELECT count(*) FROM work_items WHERE fields ? '{field}'")).await?;
    ensure!(filled == docket.items, "only {filled} have {field}");
    let unit = format!("messages/s; {:.0} work items/s; {megabytes:.0} MB", filled as f64 / seconds);
    show(name, &unit, &[docket.number("SELECT count(*) FROM inbox").await? as f64 / seconds]);
    Ok(())
}
