//! What a company's own fields cost, and how soon a new one is filled.

use anyhow::ensure;

use crate::{
    Lab,
    deployment::Deployment,
    drafts::{backtest, declare},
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

async fn fill(docket: &Deployment<'_>, name: &str, addition: &str, field: &str) -> anyhow::Result<()> {
    let (seconds, megabytes) = declare(docket, addition).await?;
    let filled = docket.number(&format!("SELECT count(*) FROM work_items WHERE fields ? '{field}'")).await?;
    ensure!(filled == docket.items, "only {filled} have {field}");
    let unit = format!("messages/s; {:.0} work items/s; {megabytes:.0} MB", filled as f64 / seconds);
    show(name, &unit, &[docket.number("SELECT count(*) FROM inbox").await? as f64 / seconds]);
    Ok(())
}
