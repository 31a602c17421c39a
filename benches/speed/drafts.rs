//! Adds to the rules in force, to try that or to publish it.

use std::time::Instant;

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use crate::{
    deployment::{Deployment, until},
    show,
};

async fn draft(docket: &Deployment<'_>, addition: &str) -> anyhow::Result<tempfile::NamedTempFile> {
    let (in_force, file) = (docket.run(&["rules", "show"]).await?.text()?, tempfile::NamedTempFile::new()?);
    std::fs::write(&file, format!("{in_force}\n{addition}\n"))?;
    Ok(file)
}

/// Facts a second.
pub async fn backtest(docket: &Deployment<'_>, name: &str, addition: &str) -> anyhow::Result<f64> {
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

/// The seconds from the publication until all is judged again, and the server's peak memory.
pub async fn declare(docket: &Deployment<'_>, addition: &str) -> anyhow::Result<(f64, f64)> {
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
