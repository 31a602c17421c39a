//! The lists, each with a page of 100 and its `totalCount`.

use std::time::{Duration, Instant};

use anyhow::ensure;

use crate::{
    deployment::Deployment,
    percentile, show,
    workload::{self, EVERY},
};

const ROUNDS: usize = 100;
/// A slow list gets fewer rounds.
const TIMEOUT: Duration = Duration::from_secs(5);

const EXCEPTION: &str = "id type status subject dueAt";
const EVENT: &str = "position type sentence payload";

/// Each with its fields, and the rows that it should count. ITEM is picked anew each round. MIDDLE is the time of the
/// log's middle, and THEN that of the middle solution.
#[rustfmt::skip]
const LISTS: &[(&str, &str, &str)] = &[
    ("workItems", "id status priority", "work_items"),
    ("exceptions", EXCEPTION, "exceptions"),
    ("exceptions(filter: {status: OPEN}, orderBy: PRIORITY)", EXCEPTION, "exceptions WHERE open"),
    (r#"exceptions(filter: {type: "missing_eta"}, orderBy: DUE_LAST)"#, EXCEPTION, "exceptions WHERE type = 'missing_eta'"),
    (r#"exceptions(filter: {search: "ITEM"})"#, EXCEPTION, "exceptions WHERE work_item_id = 'ITEM'"),
    (r#"exceptions(filter: {search: "kitchen LEAK"})"#, EXCEPTION, "exceptions"),
    (r#"exceptions(asOf: "MIDDLE")"#, EXCEPTION, "events WHERE event_type = 'ExceptionRaised' AND recorded_at <= 'MIDDLE'"),
    (r#"exceptions(filter: {status: OPEN}, asOf: "THEN")"#, EXCEPTION, OPEN_THEN),
    (r#"exceptions(filter: {status: SOLVED}, asOf: "THEN")"#, EXCEPTION, "events WHERE event_type = 'ExceptionSolved' AND recorded_at <= 'THEN'"),
    ("articles", "id status", "articles"),
    ("articles(filter: {status: PENDING})", "id status steps { status }", "articles WHERE status = 'Pending'"),
    ("articles(filter: {statuses: [PENDING, HELD], amountFrom: 2000}, orderBy: AMOUNT_HIGHEST)", "id amount", "articles WHERE status = 'Pending'"),
    (r#"articles(filter: {decidedBy: "ana", rule: "large spend"})"#, "id status", "steps WHERE decided_by = 'ana'"),
    ("myPendingSteps", "id articleId", "articles WHERE status = 'Pending'"),
    ("events", EVENT, "events"),
    (r#"events(filter: {type: "StepDecided"})"#, EVENT, "events WHERE event_type = 'StepDecided'"),
    (r#"events(filter: {type: "WorkItemCreated"})"#, EVENT, "work_items"),
    (r#"events(filter: {type: "WorkItemStatusChanged"})"#, EVENT, "events WHERE event_type = 'WorkItemStatusChanged'"),
    (r#"events(filter: {type: "WorkItemBidModified"})"#, EVENT, "events WHERE false"),
    (r#"events(filter: {aggregateType: "Step"})"#, EVENT, "events WHERE aggregate_type = 'Step'"),
    (r#"events(filter: {actor: "bus:tels.mqservices.ticketexceptions"})"#, EVENT, "events WHERE metadata ->> 'actor' LIKE 'bus:%'"),
    (r#"events(filter: {actor: "bus:elsewhere"})"#, EVENT, "events WHERE false"),
    (r#"events(filter: {actor: "ana"})"#, EVENT, "events WHERE metadata ->> 'actor' = 'ana'"),
    (r#"events(filter: {actor: "docket"})"#, EVENT, "events WHERE metadata ->> 'actor' = 'docket'"),
    (r#"events(filter: {recordedFrom: "MIDDLE"})"#, EVENT, "events WHERE recorded_at >= 'MIDDLE'"),
    (r#"events(filter: {occurredFrom: "MIDDLE"})"#, EVENT, "events WHERE occurred_at >= 'MIDDLE'"),
    (r#"events(filter: {occurredBefore: "MIDDLE"}, newestFirst: true)"#, EVENT, "events WHERE occurred_at < 'MIDDLE'"),
    (r#"events(filter: {workItemId: "ITEM"})"#, EVENT, "events WHERE subject = 'workitem:ITEM'"),
    (r#"timeline(workItem: "ITEM")"#, "at sentence", TIMELINE),
    ("atRisk(withinMinutes: 240)", "workItemId dueAt", AT_RISK),
];
const OPEN_THEN: &str = "(SELECT aggregate_id FROM events WHERE event_type = 'ExceptionRaised' AND recorded_at <= 'THEN' EXCEPT
                          SELECT aggregate_id FROM events WHERE event_type = 'ExceptionSolved' AND recorded_at <= 'THEN') AS open";
const TIMELINE: &str =
    "(SELECT subject FROM events UNION ALL SELECT subject FROM deadlines) AS entries WHERE subject = 'workitem:ITEM'";
const AT_RISK: &str = "deadlines WHERE kind = 'Exception' AND due_at < now() + '4 hours'";
const QUICKLY_COUNTED: usize = 100_000;

/// Each with the least number of rows that it should have.
const SUMMARIES: [(&str, usize); 8] = [
    ("exceptionCounts(by: TYPE) { count }", 3),
    ("exceptionCounts(by: FACILITY) { count }", 10),
    ("exceptionCounts(filter: {status: SOLVED}, by: SERVICE_PROVIDER) { count }", 5),
    ("report(name: PROVIDER_SCORECARD) { rows }", 400),
    ("report(name: EXCEPTIONS_BY_WEEK) { rows }", 3),
    ("report(name: TIME_TO_SOLVE) { rows }", 2),
    ("report(name: APPROVAL_CYCLE_TIME) { rows }", 1),
    ("report(name: SLOWEST_ROLES) { rows }", 1),
];

pub async fn measure(docket: &Deployment<'_>) -> anyhow::Result<()> {
    let middle =
        "SELECT to_json(recorded_at) #>> '{}' FROM events WHERE position = (SELECT position / 2 FROM log_head)";
    let (server, middle): (_, String) =
        (docket.serve().await?, sqlx::query_scalar(middle).fetch_one(&docket.pool).await?);
    let then = "SELECT to_json(percentile_disc(0.5) WITHIN GROUP (ORDER BY recorded_at)) #>> '{}' FROM events WHERE event_type = 'ExceptionSolved'";
    let then: String = sqlx::query_scalar(then).fetch_one(&docket.pool).await?;
    println!("Lists, on {} events", docket.number("SELECT position FROM log_head").await?);
    for &(list, fields, rows) in LISTS {
        let (mut times, mut total, started) = (vec![], None, Instant::now());
        while times.len() < ROUNDS && (times.len() < 2 || started.elapsed() < TIMEOUT) {
            // The first ids are also the start of articles' ids, which a search rightly finds too.
            let item = workload::id(1 + EVERY * rand::random_range(10..docket.items / EVERY)).to_string();
            let filled = |text: &str| text.replace("ITEM", &item).replace("MIDDLE", &middle).replace("THEN", &then);
            let (answer, time) =
                docket.ask(&format!("{{ list: {} {{ totalCount nodes {{ {fields} }} }} }}", filled(list))).await?;
            if total.is_none() || rows.contains("ITEM") {
                total = Some(docket.number(&format!("SELECT count(*) FROM {}", filled(rows))).await?);
            }
            let found = (
                answer["list"]["totalCount"].as_u64().map(|total| total as usize),
                answer["list"]["nodes"].as_array().map(Vec::len),
            );
            ensure!(found == (total, total.map(|total| total.min(100))), "{list}: {found:?} of {total:?}");
            ensure!(total != Some(0) || rows.ends_with("WHERE false"), "{list} is empty");
            times.push(time);
        }
        show_times(list, &times, &format!("; {} rows", total.unwrap_or_default()));
    }
    let (at_risk, mut times) = (docket.number(&format!("SELECT count(*) FROM {AT_RISK}")).await?, vec![]);
    while times.len() < ROUNDS {
        let (answer, time) =
            docket.ask("{ atRisk(withinMinutes: 240) { quickCount { atLeast } nodes { dueAt } } }").await?;
        ensure!(answer["atRisk"]["quickCount"]["atLeast"] == at_risk.min(QUICKLY_COUNTED), "{answer}");
        times.push(time);
    }
    show_times("atRisk(withinMinutes: 240), with quickCount", &times, "");
    for (query, least) in SUMMARIES {
        let mut times = vec![];
        while times.len() < ROUNDS / 5 {
            let (answer, time) = docket.ask(&format!("{{ all: {query} }}")).await?;
            let rows = answer["all"].as_array().or(answer["all"]["rows"].as_array());
            ensure!(rows.is_some_and(|rows| rows.len() >= least), "{query}: {answer}");
            times.push(time);
        }
        show_times(query, &times, "");
    }
    server.stop().await
}

pub fn show_times(name: &str, times: &[f64], note: &str) {
    let (first, median) = (times[0], percentile(times, 0.5));
    let unit = format!("ms at worst of {}; median {median:.0}, first {first:.0}{note}", times.len());
    show(name, &unit, &[percentile(times, 1.0)]);
}
