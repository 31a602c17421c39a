//! What an operator runs while moving in: an import, a retry of dead letters, and the catch-up after the takeover.

use std::io::Write;

use anyhow::ensure;
use serde_json::{Value, json};

use crate::{
    Lab,
    deployment::{Deployment, until},
    show,
    workload::{self, EVERY, Workload},
};

const WRONG_MAPPING: &str = "[messages.all]\nfields.authorizationNumber = 'elsewhere'";

pub async fn measure(lab: &Lab) -> anyhow::Result<()> {
    for items in [100, 10_000] {
        let workload = Workload::new(0, items);
        println!("Moving in with {items} work items and {} messages, once", workload.len());
        import_and_retry(lab, &workload).await?;
        import_spreadsheet(&Deployment::new(lab).await?, items).await?;
        catch_up(&Deployment::new(lab).await?, items).await?;
    }
    Ok(())
}

async fn import_and_retry(lab: &Lab, workload: &Workload) -> anyhow::Result<()> {
    let mut archive = tempfile::NamedTempFile::new()?;
    for (_, body) in workload.messages() {
        archive.write_all(format!("{}\n", json!({ "body": serde_json::from_slice::<Value>(&body)? })).as_bytes())?;
    }
    let completed = "SELECT count(*) FROM work_items WHERE status = 'Completed'";
    let docket = Deployment::new(lab).await?;
    let import = docket.run(&["import", &archive.path().to_string_lossy()]).await?;
    ensure!(docket.number(completed).await? == workload.items.len(), "the import is incomplete");
    show("import", &format!("s; {:.0} messages/s", workload.len() as f64 / import.seconds), &[import.seconds]);

    let docket = Deployment::new(lab).await?;
    docket.configure(WRONG_MAPPING)?;
    let server = docket.serve().await?;
    workload.fill(&lab.broker).await?;
    until(async || Ok(docket.number("SELECT count(*) FROM dead_letters").await? == workload.len())).await?;
    docket.stop_when_idle(server).await?;
    docket.configure("")?;
    let retry = docket.run(&["dead-letters", "retry", "--all"]).await?;
    ensure!(docket.number(completed).await? == workload.items.len(), "the retry is incomplete");
    show("dead-letters retry --all", "s", &[retry.seconds]);
    Ok(())
}

/// Each row makes four messages.
async fn import_spreadsheet(docket: &Deployment<'_>, items: usize) -> anyhow::Result<()> {
    let mut file = tempfile::Builder::new().suffix(".csv").tempfile()?;
    writeln!(file, "Id;Created;Amount;Provider;Assigned;Checked in;Completed;Notes")?;
    for item in 0..items {
        let [created, assigned, checked_in, completed] =
            [8, 9, 10, 12].map(|hour| format!("{}/03/2026 {hour}:15", 1 + item % 28));
        writeln!(
            file,
            "{item};{created};480,50;{};{assigned};{checked_in};{completed};Leak under the sink",
            item % 400
        )?;
    }
    let path = file.path().to_string_lossy();
    show("import --dry-run of a CSV file", "s", &[docket.run(&["import", "--dry-run", &path]).await?.seconds]);
    let import = docket.run(&["import", &path]).await?;
    ensure!(
        docket.number("SELECT count(*) FROM work_items WHERE completed").await? == items,
        "the import is incomplete"
    );
    show("import of that file", "s", &[import.seconds]);
    Ok(())
}

/// Each work item has a pending step whose approver has not been told.
async fn catch_up(docket: &Deployment<'_>, items: usize) -> anyhow::Result<()> {
    let server = docket.serve().await?;
    docket.ask(r#"mutation { changeContact(input: {personId: "ana", email: "ana@example.com"}) { id } }"#).await?;
    workload::fill(&docket.lab.broker, (0..items).map(|item| workload::message(item * EVERY, 0, None))).await?;
    until(async || Ok(docket.number("SELECT count(*) FROM articles").await? == items)).await?;
    until(async || Ok(docket.number("SELECT count(*) FROM outbox").await? == 0)).await?;
    let (listed, milliseconds) = docket.ask("mutation { catchUpDeliveries(dryRun: true) { about } }").await?;
    ensure!(listed["catchUpDeliveries"].as_array().map(Vec::len) == Some(items), "notices are missing");
    show("catchUpDeliveries(dryRun: true)", "s", &[milliseconds / 1000.0]);
    docket.stop_when_idle(server).await?;
    let sent = docket.run(&["deliveries", "catch-up"]).await?;
    ensure!(sent.text()?.contains(&format!("and {items} notices")), "notices are missing");
    show("deliveries catch-up", "s", &[sent.seconds]);
    Ok(())
}
