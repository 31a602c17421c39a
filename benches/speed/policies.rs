//! The import of people, and approvals under a policy with steps side by side, votes and limits.

use anyhow::ensure;
use serde_json::json;

use crate::{
    Lab,
    console::hidden,
    deployment::{Deployment, until},
    drafts::declare,
    ingest::WORK_ITEMS,
    lists::show_times,
    show, workload,
};

const POLICY: &str = r#"
[[approvals]]
name = "extension"
object_type = 3
opened_by = "extension"
when = "article.amount > 5000"
steps = [
  { all = [{ role = "manager", timeout = "24h" }, { role = "finance", when = "article.amount > 6000" }] },
  { role = "board", need = 2 },
]
"#;
const EXTENSIONS: usize = 1000;

/// The workload has 900 facilities.
fn people(rows: usize, first: usize) -> String {
    let row = |n: usize| {
        let role = ["manager", "finance", "board", "board"][n % 4];
        format!("p{n},Person {n},p{n}@example.com,+1555{n:07},{role},{},\"{},000.00\"\n", n / 4 % 900, 8 + n % 90)
    };
    std::iter::once("id,name,email,phone,role,facility,limit\n".into()).chain((first..first + rows).map(row)).collect()
}

async fn import(docket: &Deployment<'_>, name: &str, csv: &str, options: &[&str]) -> anyhow::Result<()> {
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, csv)?;
    let finished = docket.run(&[&["people", "import", &file.path().to_string_lossy()], options].concat()).await?;
    let lines = finished.text()?.lines().count();
    ensure!(lines > csv.lines().count() / 10, "{name} showed only {lines} lines");
    show(name, &format!("s, in {:.0} MB", finished.megabytes), &[finished.seconds]);
    Ok(())
}

pub async fn measure(lab: &Lab) -> anyhow::Result<()> {
    let mut rates = [vec![], vec![]];
    for _ in 0..lab.rounds {
        for (book, rates) in std::iter::zip(["", POLICY], &mut rates) {
            let mut docket = Deployment::new(lab).await?;
            declare(&docket, book).await?;
            rates.push(docket.drain(WORK_ITEMS).await?);
            docket.pool.close().await;
        }
    }
    let usual = show("Ingest", "messages/s", &rates[0]);
    show("  ratio", "x", &[show("with a rule for extensions", "messages/s", &rates[1]) / usual]);

    let mut docket = Deployment::new(lab).await?;
    let work = docket.next_workload(5 * WORK_ITEMS);
    docket.grow(&work).await?;
    docket.settle().await?;
    declare(&docket, POLICY).await?;
    import(&docket, "people import, 100 rows", &people(100, 0), &[]).await?;
    import(&docket, "people import --dry-run, 10,000 rows", &people(10_000, 0), &["--dry-run"]).await?;
    import(&docket, "people import, 10,000 rows", &people(10_000, 0), &[]).await?;
    decide(&docket).await
}

async fn decide(docket: &Deployment<'_>) -> anyhow::Result<()> {
    let server = docket.serve().await?;
    let me = docket.ask("{ me { id } }").await?.0["me"]["id"].take();
    docket
        .ask(&format!(r#"mutation {{ addRoleMember(role: "finance", personId: {me}, limit: 9000) {{ id }} }}"#))
        .await?;
    let extension = |item| {
        workload::envelope(item, "INotToExceedExtensionCreated", json!({ "extensionId": 1, "amount": "7000.00" }))
    };
    workload::fill(&docket.lab.broker, (0..EXTENSIONS).map(extension)).await?;
    let open = "FROM articles WHERE object_type = 3 AND status = 'Pending'";
    until(async || Ok(docket.number(&format!("SELECT count(*) {open}")).await? == EXTENSIONS)).await?;
    let articles: Vec<i32> = sqlx::query_scalar(&format!("SELECT id {open}")).fetch_all(&docket.pool).await?;

    println!("With {EXTENSIONS} extensions under way, and 10,000 people");
    for (page, expected) in [
        ("approvals".into(), "Next page"),
        (format!("approval?article={}", articles[0]), "is the median of"),
        ("roles".into(), "up to"),
    ] {
        let mut times = vec![];
        while times.len() < 10 {
            let (html, time) = docket.page(&page).await?;
            ensure!(html.contains(expected), "{page} lacks {expected:?}");
            times.push(time);
        }
        show_times(&page, &times, "");
    }
    let (few, many) = articles.split_at(20);
    let (input, mut times) =
        (|article| format!("{{articleId: {article}, stepId: 2, decision: AUTHORIZE, amount: 7000}}"), vec![]);
    for article in few {
        times.push(docket.ask(&format!("mutation {{ finishStep(input: {}) {{ status }} }}", input(article))).await?.1);
    }
    show_times("finishStep", &times, "");
    let inputs = Vec::from_iter(many[..500].iter().map(input)).join(", ");
    let (answer, time) = docket.ask(&format!("mutation {{ finishSteps(inputs: [{inputs}]) {{ done }} }}")).await?;
    ensure!(answer["finishSteps"]["done"].as_array().map(Vec::len) == Some(500), "not all are decided");
    show("finishSteps, 500", "ms", &[time]);

    let (replaced, form) = (people(10_000, 2000), docket.page("people-import").await?.0);
    let (html, time) = docket
        .submit("people-import", &[("csv", &replaced), ("sync", "true"), ("form_key", hidden(&form, "form_key"))])
        .await?;
    ensure!(html.contains("Make these changes"), "the console shows no preview");
    show("the console's preview of a sync that replaces 2,000", "ms", &[time]);
    import(docket, "people import --sync of the same", &replaced, &["--sync"]).await?;
    docket.stop_when_idle(server).await
}
