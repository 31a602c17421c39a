//! What contracts and routes cost, and work on many exceptions at once.

use anyhow::ensure;
use serde_json::json;

use crate::{
    Lab,
    deployment::{Deployment, until},
    drafts::{backtest, declare},
    ingest::WORK_ITEMS,
    lists::show_times,
    show,
    workload::{self, EVERY},
};

const ROUTES: &str = r#"
[[routes]]
when = "exception.type == 'missing_eta' && item.priority == 'Critical'"
team = "urgent"
[[routes]]
team = "dispatch"
warn_at = "75%"
escalate = [{ after = "30m", to = "leads" }]
"#;

/// Each of the workload's 200 customers has one of the last. `key` says whom a contract covers.
fn contracts(key: fn(usize) -> String) -> String {
    let calendars = (0..200).map(|n| format!("[calendars.c{n}]\nhours = {{ Mon-Fri = ['08:00-12:00', '13:00-17:00'], Sat = '09:00-11:00' }}\nholidays = ['2027-12-25']\n"));
    let targets = "missed_check_in = { after = '4bh', after_by_priority = { Critical = '20m' } }, missed_checkout = '9bh', tech_departed = 'off'";
    let contracts = (0..2000).rev().map(|n| {
        format!(
            "[[contracts]]\nname = 'contract {n}'\n{}\ncalendar = 'c{}'\ntargets = {{ {targets} }}\n",
            key(n),
            n % 200
        )
    });
    calendars.chain(contracts).collect()
}

pub async fn measure(lab: &Lab) -> anyhow::Result<()> {
    let listed = contracts(|n| format!("customers = [{n}]"));
    let books = [
        ("with no contract", String::new()),
        ("with 2,000 contracts for listed customers", listed.clone()),
        ("the same, with routes, warnings and escalation", format!("{listed}{ROUTES}")),
        ("with 2,000 contracts by conditions", contracts(|n| format!("when = \"item.customerId == '{n}'\""))),
    ];
    let mut rates = books.each_ref().map(|_| vec![]);
    for _ in 0..lab.rounds {
        for ((_, book), rates) in std::iter::zip(&books, &mut rates) {
            let mut docket = Deployment::new(lab).await?;
            declare(&docket, book).await?;
            rates.push(docket.drain(WORK_ITEMS).await?);
            let covered = docket.number("SELECT count(*) FROM exceptions WHERE contract IS NOT NULL").await?;
            ensure!(book.is_empty() || covered >= WORK_ITEMS / EVERY, "only {covered} have a contract");
            docket.pool.close().await;
        }
    }
    println!("Ingest");
    let usual = show(books[0].0, "messages/s", &rates[0]);
    for ((name, _), rates) in std::iter::zip(&books, &rates).skip(1) {
        show("  ratio", "x", &[show(name, "messages/s", rates) / usual]);
    }

    let mut docket = Deployment::new(lab).await?;
    let workload = docket.next_workload(5 * WORK_ITEMS);
    docket.grow(&workload).await?;
    docket.settle().await?;
    println!("On {} messages", workload.len());
    let usual = backtest(&docket, "backtest with no contract", "").await?;
    show("  ratio", "x", &[backtest(&docket, "of a draft that adds contracts and routes", &books[2].1).await? / usual]);
    declare(&docket, &books[2].1).await?;
    bulk(&docket).await
}

async fn bulk(docket: &Deployment<'_>) -> anyhow::Result<()> {
    const MANY: usize = 10_000;
    let (server, open) = (docket.serve().await?, "FROM exceptions WHERE open AND type = 'missing_eta'");
    docket.ask(r#"mutation { addRoleMember(role: "dispatch", personId: "ana") { id } changeContact(input: {personId: "bo", name: "Bo"}) { id } }"#).await?;
    workload::fill(
        &docket.lab.broker,
        (0..MANY).map(|item| workload::message(docket.items + 1 + item * EVERY, 0, None)),
    )
    .await?;
    until(async || Ok(docket.number(&format!("SELECT count(*) {open}")).await? == MANY)).await?;
    // After a restart, no work item is in memory.
    docket.stop_when_idle(server).await?;
    let (server, ids) = (
        docket.serve().await?,
        sqlx::query_scalar::<_, String>(&format!("SELECT id {open}")).fetch_all(&docket.pool).await?,
    );
    println!("With {MANY} open exceptions under 2,000 contracts");
    for page in ["exceptions", "exceptions?by=CUSTOMER&customerId=1", "rules"] {
        let mut times = vec![];
        while times.len() < 10 {
            let (html, time) = docket.page(page).await?;
            ensure!(html.contains("dispatch"), "{page} has no team");
            times.push(time);
        }
        show_times(page, &times, "");
    }
    for (name, more) in [
        ("claim", ""),
        ("assign", r#"to: "bo""#),
        ("snooze", r#"until: "2100-01-01T00:00:00Z""#),
        ("note", r#"text: "Outage""#),
        ("solve", r#"reason: "Over""#),
    ] {
        let mut times = vec![];
        for some in ids.chunks(1000).take(3) {
            let (answer, time) = docket
                .ask(&format!(
                    "mutation {{ all: {name}Exceptions(ids: {}, {more}) {{ done unchanged }} }}",
                    json!(some)
                ))
                .await?;
            ensure!(answer["all"] == json!({ "done": some, "unchanged": [] }), "{name}: not all are done");
            times.push(time);
        }
        show_times(&format!("{name}Exceptions, 1,000 ids"), &times, "");
    }
    let (_, time) = docket
        .ask(r#"mutation { solveExceptions(filter: {status: OPEN, type: "missing_eta"}, reason: "Over") { done } }"#)
        .await?;
    ensure!(docket.number(&format!("SELECT count(*) {open}")).await? == 0, "some are open");
    show("solveExceptions, the 7,000 that match a filter", "ms", &[time]);
    docket.stop_when_idle(server).await
}
