//! The manual's examples, tried as a reader would.

use std::path::{Path, PathBuf};

use clap::Parser;
use docket::commands::Cli;
use docket_domain::RULE_READER;
use tokio::process::Command;

use crate::support::*;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn pages() -> Vec<PathBuf> {
    let docs = std::fs::read_dir(format!("{ROOT}/docs")).unwrap().map(|file| file.unwrap().path());
    docs.filter(|path| path.extension().is_some_and(|kind| kind == "md"))
        .chain([format!("{ROOT}/README.md").into()])
        .collect()
}

fn blocks(page: impl AsRef<Path>, language: &str) -> Vec<String> {
    let (text, opening) = (std::fs::read_to_string(page).unwrap(), format!("```{language}\n"));
    text.split(&opening).skip(1).map(|rest| rest.split_once("```").unwrap().0.into()).collect()
}

fn all_blocks(language: &str) -> Vec<String> {
    pages().iter().flat_map(|page| blocks(page, language)).collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    for page in pages() {
        let text = std::fs::read_to_string(&page).unwrap();
        for link in
            text.split("](").skip(1).map(|rest| rest.split_once(')').unwrap().0).filter(|link| !link.contains("://"))
        {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target =
                std::fs::read(if file.is_empty() { page.clone() } else { page.with_file_name(file) }).expect(link);
            let is_it = |line: &str| {
                line.starts_with('#')
                    && line.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-").replace(['?', ',', '.'], "")
                        == anchor
            };
            assert!(anchor.is_empty() || String::from_utf8_lossy(&target).lines().any(is_it), "{link} in {page:?}");
        }
    }
}

#[tokio::test]
async fn every_command_parses_and_every_toml_example_is_accepted() {
    let commands = all_blocks("sh").concat();
    for line in commands.lines().filter(|line| line.starts_with("docket ") && !line.contains("$(")) {
        let words = line.split(['#', '>']).next().unwrap().replacen("docket", "printf '%s\\n' docket", 1);
        let words = String::from_utf8(Command::new("sh").args(["-c", &words]).output().await.unwrap().stdout).unwrap();
        assert_eq!(Cli::try_parse_from(words.lines()).err().map(|error| error.to_string()), None);
    }
    for example in all_blocks("toml").iter().filter(|example| RULE_READER.parse(example).is_err()) {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, example).unwrap();
        let said = Command::new(DOCKET)
            .arg("serve")
            .env_clear()
            .env("DOCKET_CONFIG", file.path())
            .output()
            .await
            .unwrap()
            .stderr;
        assert!(said.ends_with(b"_URL is not set\n"), "{example}{}", String::from_utf8_lossy(&said));
    }
}

#[tokio::test]
async fn the_tour_and_the_queries_work_on_docket_dev() {
    let demo = Demo::start().await;
    let (client, folder) = (demo.client(), tempfile::tempdir().unwrap());
    let long_ago = format!(r#"events(filter: {{recordedBefore: "{}"}})"#, minutes_ago(80 * 24 * 60));
    for (list, at_least) in [
        ("workItems", 500),
        ("exceptions", 200),
        ("myPendingSteps", 2),
        ("articles(filter: {status: AUTHORIZED})", 30),
        ("allocations", 2),
        ("jobs", 300),
        (&long_ago, 500),
    ] {
        assert!(client.total(list).await >= at_least, "{list}");
    }
    let roles = client.ask("{ report(name: SLOWEST_ROLES) { rows } }").await["rows"].take();
    let escalated = client.total(r#"events(filter: {type: "StepEscalated"})"#).await;
    assert!(
        escalated > 0 && roles.as_array().unwrap().iter().any(|row| row[0] == "director" && row[2] == escalated),
        "{roles}"
    );
    becomes(1, || client.total("jobs(filter: {status: FAILED})")).await;

    let path = format!("{}:{}", Path::new(DOCKET).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let run = async |script: &str| {
        let mut shell = Command::new("bash");
        let output = shell
            .args(["-ec", script])
            .envs(&demo.exported)
            .env("PATH", &path)
            .env("no_proxy", "*")
            .current_dir(&folder)
            .output()
            .await
            .unwrap();
        assert!(output.status.success(), "{script}{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    assert!(run(&blocks(format!("{ROOT}/README.md"), "sh")[1]).await.contains("No ETA for 1005"));
    for (page, words) in [
        ("tour", "The draft changes missing_eta"),
        ("auditing", "events are intact"),
        ("analysis", "rebuilt restated"),
        ("fields", "the field beds has a value for"),
    ] {
        assert!(run(&blocks(format!("{ROOT}/docs/{page}.md"), "sh").concat()).await.contains(words), "{page}");
    }
    for example in all_blocks("graphql") {
        let error = client.send(&example).await["errors"][0].clone();
        let is_fine = match example.split(' ').next().unwrap() {
            "mutation" => error["extensions"]["code"] != "BAD_REQUEST",
            "subscription" => error["message"].as_str().unwrap().contains("not supported on this transport"),
            _ => error.is_null(),
        };
        assert!(is_fine, "{example}{error}");
    }

    demo.stop().await;
}
