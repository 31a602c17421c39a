//! The lists, each with a page of 100 and its `totalCount`.

use std::time::{Duration, Instant};

use anyhow::ensure;

use crate::{deployment::Deployment, percentile, show, workload::EVERY};

const ROUNDS: usize = 300;
/// A slow list gets fewer rounds.
const TIMEOUT: Duration = Duration::from_secs(10);

const EXCEPTION: &str = "id type status subject dueAt";
const EVENT: &str = "position type sentence payload";

/// Each with its fields, and the rows that it should count. ITEM is picked anew each round; MIDDLE is a time.
#[rustfmt::skip]
const LISTS: [(&str, &str, &str); 20] = [
    ("workItems", "id status priority", "work_items"),
    ("exceptions", EXCEPTION, "exceptions"),
    ("exceptions(filter: {status: OPEN}, orderBy: PRIORITY)", EXCEPTION, "exceptions WHERE open"),
    (r#"exceptions(filter: {type: "missing_eta"}, orderBy: DUE_LAST)"#, EXCEPTION, "exceptions WHERE type = 'missing_eta'"),
    (r#"exceptions(filter: {search: "ITEM"})"#, EXCEPTION, "exceptions WHERE work_item_id = 'ITEM'"),
    (r#"exceptions(asOf: "MIDDLE")"#, EXCEPTION, "events WHERE event_type = 'ExceptionRaised' AND recorded_at <= 'MIDDLE'"),
    (r#"exceptions(filter: {status: OPEN}, asOf: "MIDDLE")"#, EXCEPTION, OPEN_THEN),
    ("articles(filter: {status: PENDING})", "id status steps { status }", "articles WHERE status = 'Pending'"),
    ("myPendingSteps", "id articleId", "articles WHERE status = 'Pending'"),
    ("events", EVENT, "events"),
    (r#"events(filter: {type: "StepDecided"})"#, EVENT, "events WHERE event_type = 'StepDecided'"),
    (r#"events(filter: {type: "WorkItemCreated"})"#, EVENT, "work_items"),
    (r#"events(filter: {actor: "ana"})"#, EVENT, "events WHERE metadata ->> 'actor' = 'ana'"),
    (r#"events(filter: {actor: "docket"})"#, EVENT, "events WHERE metadata ->> 'actor' = 'docket'"),
    (r#"events(filter: {recordedFrom: "MIDDLE"})"#, EVENT, "events WHERE recorded_at >= 'MIDDLE'"),
    (r#"events(filter: {occurredFrom: "MIDDLE"})"#, EVENT, "events WHERE occurred_at >= 'MIDDLE'"),
    (r#"events(filter: {workItemId: "ITEM"})"#, EVENT, "events WHERE subject = 'workitem:ITEM'"),
    (r#"timeline(workItem: "ITEM")"#, "at sentence", TIMELINE),
    ("atRisk(withinMinutes: 240)", "workItemId dueAt", AT_RISK),
    ("atRisk(withinMinutes: 240)", "workItemId dueAt", UNCOUNTED),
];
const OPEN_THEN: &str = "(SELECT aggregate_id FROM events WHERE event_type = 'ExceptionRaised' AND recorded_at <= 'MIDDLE' EXCEPT
                          SELECT aggregate_id FROM events WHERE event_type = 'ExceptionSolved' AND recorded_at <= 'MIDDLE') AS open";
const TIMELINE: &str =
    "(SELECT subject FROM events UNION ALL SELECT subject FROM deadlines) AS entries WHERE subject = 'workitem:ITEM'";
const AT_RISK: &str = "deadlines WHERE kind = 'Exception' AND due_at < now() + '4 hours'";
const UNCOUNTED: &str = "";

pub async fn measure(docket: &Deployment<'_>) -> anyhow::Result<()> {
    let middle =
        "SELECT to_json(recorded_at) #>> '{}' FROM events WHERE position = (SELECT position / 2 FROM log_head)";
    let (server, middle): (_, String) =
        (docket.serve().await?, sqlx::query_scalar(middle).fetch_one(&docket.pool).await?);
    println!("Lists, on {} events", docket.number("SELECT position FROM log_head").await?);
    for (list, fields, rows) in LISTS {
        let (mut times, mut total, started) = (vec![], None, Instant::now());
        while times.len() < ROUNDS && (times.len() < 2 || started.elapsed() < TIMEOUT) {
            let item = (10_000_001 + EVERY * rand::random_range(0..docket.items / EVERY)).to_string();
            let filled = |text: &str| text.replace("ITEM", &item).replace("MIDDLE", &middle);
            let count = if rows == UNCOUNTED { "" } else { "totalCount" };
            let (answer, time) =
                docket.ask(&format!("{{ list: {} {{ {count} nodes {{ {fields} }} }} }}", filled(list))).await?;
            if rows != UNCOUNTED && (total.is_none() || rows.contains("ITEM")) {
                total = Some(docket.number(&format!("SELECT count(*) FROM {}", filled(rows))).await?);
            }
            let found = (
                answer["list"]["totalCount"].as_u64().map(|total| total as usize),
                answer["list"]["nodes"].as_array().map(Vec::len),
            );
            ensure!(
                found == (total, Some(total.unwrap_or(100).min(100))) && total != Some(0),
                "{list}: {found:?} of {total:?}"
            );
            times.push(time);
        }
        let (first, total) = (times.remove(0), total.map_or("not counted".into(), |total| format!("{total} rows")));
        show(
            list,
            &format!("ms p99 of {}, after a first of {first:.0}; {total}", times.len()),
            &[percentile(&times, 0.99)],
        );
    }
    let (answer, time) = docket.ask("{ report(name: PROVIDER_SCORECARD) { rows } }").await?;
    ensure!(answer["report"]["rows"].as_array().map(Vec::len) == Some(400), "the report lacks providers");
    show("report(name: PROVIDER_SCORECARD)", "ms", &[time]);
    server.stop().await
}
