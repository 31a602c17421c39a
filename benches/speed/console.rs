//! Every page of the console, as a browser gets it.

use std::collections::BTreeSet;

use anyhow::ensure;
use docket_domain::DEFAULT_RULES;
use serde_json::json;

use crate::{
    deployment::{Deployment, until},
    lists::show_times,
    show, workload,
};

const ROUNDS: usize = 30;
const TEMPLATES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/api/src/console/pages");

pub async fn measure(docket: &Deployment<'_>) -> anyhow::Result<()> {
    let handler = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    docket.configure(&format!("[jobs.bench]\nhandler = 'http://{}'", handler.local_addr()?))?;
    let handler = tokio::spawn(axum::serve(handler, axum::Router::new().fallback(async || "{}")).into_future());
    let server = docket.serve().await?;
    let pages = pages(docket).await?;
    for template in std::fs::read_dir(TEMPLATES)? {
        let path = template?.path();
        let timed = BTreeSet::from_iter(pages.iter().filter_map(|(page, _)| page.split('?').next()));
        let is_timed = path.file_stem().and_then(|name| name.to_str()).is_some_and(|name| timed.contains(name));
        ensure!(is_timed || !std::fs::read_to_string(&path)?.starts_with("{# query"), "{path:?} is not timed");
    }
    println!("Console pages, on {} events", docket.number("SELECT position FROM log_head").await?);
    for (page, expected) in pages {
        let mut times = vec![];
        while times.len() < ROUNDS {
            let (html, time) = docket.page(&page).await?;
            ensure!(html.contains(&expected), "{page} lacks {expected:?}");
            times.push(time);
        }
        show_times(&page, &times, "");
    }
    download(docket).await?;
    add_notes(docket).await?;
    // Later parts expect no dead letter.
    sqlx::query("DELETE FROM dead_letters").execute(&docket.pool).await?;
    docket.stop_when_idle(server).await?;
    handler.abort();
    Ok(docket.configure("")?)
}

async fn download(docket: &Deployment<'_>) -> anyhow::Result<()> {
    let (file, time) = docket.page("exceptions?status=SOLVED&order=DUE_LAST&csv=exceptions").await?;
    let rows = csv::Reader::from_reader(file.as_bytes()).records().count();
    ensure!(rows == docket.number("SELECT count(*) FROM exceptions WHERE NOT open").await?, "the file has {rows} rows");
    show("CSV of the solved exceptions", &format!("rows/s, of {rows}"), &[1000.0 * rows as f64 / time]);
    Ok(())
}

/// The value of a page's first hidden field of that name.
pub fn hidden<'h>(html: &'h str, name: &str) -> &'h str {
    html.split(&format!(r#"name="{name}" value=""#)).nth(1).and_then(|rest| rest.split('"').next()).unwrap_or_default()
}

/// From the click to the next page. Each form has an idempotency key.
async fn add_notes(docket: &Deployment<'_>) -> anyhow::Result<()> {
    let id: String = sqlx::query_scalar("SELECT id FROM exceptions WHERE open LIMIT 1").fetch_one(&docket.pool).await?;
    let (page, mut times) = (format!("exception?id={id}"), vec![]);
    while times.len() < ROUNDS {
        let (html, text) = (docket.page(&page).await?.0, format!("Call number {}.", times.len()));
        let (key, once) = (hidden(&html, "form_key"), hidden(&html, "once"));
        let form = [("do", "note"), ("id", &id), ("text", &text), ("form_key", key), ("once", once)];
        let (html, time) = docket.submit(&page, &form).await?;
        ensure!(html.contains(&text), "the note is missing");
        times.push(time);
    }
    show_times("Add note, and the page after it", &times, "");
    Ok(())
}

/// Each with a text that it must show. What the workload does not make is made here, one of each.
async fn pages(docket: &Deployment<'_>) -> anyhow::Result<Vec<(String, String)>> {
    let made = async |mutation: String| {
        let mut answer = docket.ask(&format!("mutation {{ made: {mutation} }}")).await?.0;
        let id = answer["made"]["id"].take();
        anyhow::Ok(id.as_str().map_or(id.to_string(), Into::into))
    };
    let call =
        made(r#"createCall(input: {shortCode: "spring", closesAt: "2100-01-01T00:00:00Z"}) { id }"#.into()).await?;
    let proposer = r#"{id: "ana", firstName: "Ana", lastName: "Ruiz", email: "ana@example.com"}"#;
    let input = format!(r#"{{callId: {call}, title: "Thin films", proposer: {proposer}}}"#);
    let proposal = made(format!("createProposal(input: {input}) {{ id: pk }}")).await?;
    let job = made(r#"enqueueJob(input: {queue: "bench", pattern: "sync", data: {}}) { id }"#.into()).await?;
    let draft = json!(DEFAULT_RULES.replacen(r#"after = "2h""#, r#"after = "90m""#, 1));
    let backtest = made(format!(r#"startBacktest(name: "Sooner", source: {draft}) {{ id }}"#)).await?;
    until(async || Ok(docket.number("SELECT count(*) FROM runs WHERE ended_at IS NULL").await? == 0)).await?;
    workload::fill(&docket.lab.broker, [(uuid::Uuid::new_v4(), b"no JSON".into())].into_iter()).await?;
    until(async || Ok(docket.number("SELECT count(*) FROM dead_letters").await? == 1)).await?;

    let letter = docket.number("SELECT id FROM dead_letters").await?;
    let article = docket.number("SELECT max(id)::bigint FROM articles WHERE status = 'Pending'").await?;
    let (exception, item, position): (String, String, i64) =
        sqlx::query_as("SELECT id, work_item_id, position FROM exceptions ORDER BY position LIMIT 1")
            .fetch_one(&docket.pool)
            .await?;
    let solved = "{ exceptions(filter: {status: SOLVED}, orderBy: DUE_LAST, first: 200) { pageInfo { endCursor } } }";
    let middle = docket.ask(solved).await?.0["exceptions"]["pageInfo"]["endCursor"].take();
    let middle = middle.as_str().unwrap_or_default();
    let pages = [
        ("home".into(), "Exceptions raised"),
        ("exceptions".into(), "Next page"),
        (format!("exceptions?status=SOLVED&order=DUE_LAST&cursor=before_{middle}"), "Previous page"),
        ("exceptions?status=SOLVED&order=DUE_LAST".into(), "Next page"),
        (format!("exceptions?status=SOLVED&search={item}"), &item),
        (format!("exception?id={exception}"), &item),
        ("approvals".into(), "Next page"),
        ("articles".into(), "Next page"),
        ("person".into(), "Delegations"),
        (format!("approval?article={article}"), "manager"),
        ("work-items".into(), "Next page"),
        (format!("work-item?id={item}"), "Water is leaking"),
        ("proposals".into(), "Thin films"),
        ("proposals?search=films+ruiz".into(), "Thin films"),
        (format!("proposal?pk={proposal}"), "Thin films"),
        ("audit".into(), "Next page"),
        ("audit?actor=docket".into(), "Next page"),
        (format!("why?position={position}"), "INewWorkItemV1"),
        ("rules".into(), "Sooner"),
        ("rule-version?version=2".into(), "large spend"),
        (format!("backtest?id={backtest}"), "Sooner"),
        ("fields".into(), "There are none yet"),
        ("messages".into(), "INewWorkItemV1"),
        ("reports".into(), "399"),
        ("operations".into(), workload::QUEUE),
        ("dead-letters".into(), "not a JSON object"),
        (format!("dead-letter?id={letter}"), "no JSON"),
        ("jobs".into(), "sync"),
        (format!("job?id={job}"), "sync"),
        ("roles".into(), "manager"),
        ("people-import".into(), "Import people"),
        ("read-models".into(), "estated"),
    ];
    Ok(pages.map(|(page, expected)| (page, expected.into())).into())
}
