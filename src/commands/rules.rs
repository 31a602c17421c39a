use std::{
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::anyhow;
use clap::Subcommand;
use docket_domain::{
    engine::Input,
    rules::{Publish, Rules},
};
use docket_store::log::rules_in_force;

use super::{open_write_path, operator};
use crate::config;

#[derive(Subcommand)]
pub enum Command {
    /// Print the TOML in force, which `publish` takes back
    Show,
    /// Find a file's mistakes, without a database
    Check { file: PathBuf },
    /// Replace the whole rule book with a file
    Publish {
        file: PathBuf,
        /// Kept in the history
        #[arg(long)]
        reason: Option<String>,
        /// Open tickets also for breaches that exist only because a changed rule reaches into the past
        #[arg(long)]
        backfill: bool,
    },
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        let mut out = std::io::stdout();
        match self {
            Self::Show => write!(out, "{}", rules_in_force(config::database().await?.pool()).await?.source)?,
            Self::Check { file } => {
                let (_, rules) = read(&file)?;
                let active = rules.exceptions.iter().filter(|rule| rule.active).count();
                writeln!(out, "valid: {active} active exception rules, {} approval rules", rules.approvals.len())?;
            }
            Self::Publish { file, reason, backfill } => {
                let ((source, rules), (store, _)) = (read(&file)?, open_write_path().await?);
                let old = rules_in_force(store.pool()).await?;
                let publish = Publish {
                    source: source.into(),
                    reason: reason.map(Into::into),
                    replaces: Some(old.version),
                    backfill,
                };
                if publish.source == old.source {
                    return Ok(writeln!(out, "version {} is already this file", old.version)?);
                }
                store.request(Input::PublishRules(publish), &operator()).await?;
                writeln!(out, "published version {}", old.version + 1)?;
                for change in changes(&Rules::parse(&old.source)?, &rules) {
                    writeln!(out, "  {change}")?;
                }
            }
        }
        Ok(())
    }
}

fn read(file: &Path) -> anyhow::Result<(String, Rules)> {
    let source = std::fs::read_to_string(file).map_err(|error| anyhow!("cannot read {}: {error}", file.display()))?;
    let rules = Rules::parse_draft(&source).map_err(|error| anyhow!("{}, {error}", file.display()))?;
    Ok((source, rules))
}

fn changes(old: &Rules, new: &Rules) -> Vec<String> {
    let changed = new.changed_since(old).into_iter().map(|name| match (old.exception(&name), new.exception(&name)) {
        (_, Some(rule)) if !rule.active => format!("switched off {name}"),
        (None, _) => format!("added {name}"),
        _ => format!("changed {name}"),
    });
    let removed = old
        .exceptions
        .iter()
        .filter(|rule| new.exception(&rule.name).is_none())
        .map(|rule| format!("removed {}", rule.name));
    changed.chain(removed).chain([format!("{} approval rules", new.approvals.len())]).collect()
}
