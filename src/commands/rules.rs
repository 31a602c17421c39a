use std::{
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{anyhow, bail};
use clap::{Args, Subcommand};
use docket_domain::{
    RULE_READER, Text,
    approvals::ApprovalRules,
    exceptions::ExceptionRules,
    rules::{Publish, Rules},
    work_items::OwnFields,
};
use docket_projections::{backtest, fields, rule_diff, rule_versions};
use docket_store::{Store, chain::digest_of};
use serde_json::json;

use super::{
    opening::{open_write_path, operator, session},
    output::{Format, print_rows, print_table, printable, with_progress},
};
use crate::{config::Config, database};

/// The first line of what `show` prints. It is not part of the book.
const BASE: (&str, &str) = ("# Based on version ", ". Keep this line: it guards against overwriting a later one.");

#[derive(Subcommand)]
pub enum Command {
    /// Print the TOML in force, which `publish` takes back
    Show {
        /// An earlier version instead
        #[arg(long)]
        version: Option<u32>,
    },
    /// List the versions
    List,
    /// Show how a version or a file differs from another; by default, from the rules in force
    Diff {
        /// A version's number, or a file
        from_or_to: String,
        /// The same
        to: Option<String>,
    },
    /// Find a file's mistakes, without a database
    Check { file: PathBuf },
    /// Print the days of an iCalendar file as a calendar's holidays
    Holidays(super::holidays::Command),
    /// List the company's own fields, how far each is filled, and the values that cannot be read
    Fields {
        #[command(flatten)]
        format: Format,
    },
    /// Show what a file would change, and replace the whole rule book with it
    Publish {
        file: PathBuf,
        /// The version that you mean to replace, if the file is not based on it
        #[arg(long)]
        replaces: Option<u32>,
        #[command(flatten)]
        options: Options,
    },
    /// Publish an earlier version again
    Revert {
        version: u32,
        #[command(flatten)]
        options: Options,
    },
}

#[derive(Args)]
pub struct Options {
    /// Kept in the history
    #[arg(long)]
    reason: Option<String>,
    /// Open tickets also for breaches that exist only because a changed rule reaches into the past
    #[arg(long)]
    backfill: bool,
    /// Only show what would change
    #[arg(long)]
    dry_run: bool,
}

pub(super) struct Draft {
    pub source: Text,
    pub rules: Rules,
    base: Option<u32>,
}

impl Draft {
    pub fn read(file: &Path) -> anyhow::Result<Self> {
        let bytes = std::fs::read(file).map_err(|error| anyhow!("cannot read {}: {error}", file.display()))?;
        let text = String::from_utf8(bytes).map_err(|error| {
            let line = error.as_bytes()[..error.utf8_error().valid_up_to()].split(|byte| *byte == b'\n').count();
            anyhow!("{}, line {line}: this is not UTF-8; save the file as that", file.display())
        })?;
        let rules = RULE_READER.parse_draft(&text).map_err(|error| anyhow!("{}, {error}", file.display()))?;
        let mapping = Config::load()?.wiring().mapping;
        for field in &rules.section::<OwnFields>().0 {
            for (name, _) in field.from.iter().filter(|(name, _)| !mapping.feeds_fields(name)) {
                eprintln!(
                    "warning: the field {} is read from {name}, which is neither a built-in fact nor under [messages.own]",
                    field.name
                );
            }
        }
        let (mut base, mut source) = (None, String::new());
        for line in text.trim_start_matches('\u{FEFF}').split_inclusive('\n') {
            match line.trim().strip_prefix(BASE.0).and_then(|rest| rest.strip_suffix(BASE.1)?.parse().ok()) {
                Some(version) => base = base.or(Some(version)),
                None => source += line,
            }
        }
        Ok(Self { source: source.into(), rules, base })
    }
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        let mut out = std::io::stdout();
        match self {
            Self::Show { version } => {
                let database = database::open().await?;
                let (version, source) = match version {
                    Some(version) => (version, rule_versions::find(&session(&database), version).await?.source),
                    None => session(&database).rule_book().await.map(|book| (book.version, book.source))?,
                };
                write!(out, "{}{version}{}\n{source}", BASE.0, BASE.1)?;
            }
            Self::List => {
                let versions = rule_versions::after(0).all(&session(&database::open().await?)).await?.into_iter();
                let rows = versions.map(|one| {
                    [
                        one.version.to_string(),
                        format!("{:.0}", one.at),
                        one.by,
                        one.reason.unwrap_or_default().to_string(),
                    ]
                });
                print_table(["VERSION", "PUBLISHED", "BY", "REASON"], rows)?;
            }
            Self::Diff { from_or_to, to } => {
                let database = database::open().await?;
                let named = async |name: Option<String>| match name.as_deref().map(|name| (name, name.parse())) {
                    None => session(&database)
                        .rule_book()
                        .await
                        .map(|book| (format!("version {}", book.version), book.source))
                        .map_err(Into::into),
                    Some((_, Ok(version))) => Ok((
                        format!("version {version}"),
                        rule_versions::find(&session(&database), version).await?.source,
                    )),
                    Some((file, Err(_))) => Draft::read(file.as_ref()).map(|draft| (file.into(), draft.source)),
                };
                let (from, to) = if to.is_some() { (Some(from_or_to), to) } else { (None, Some(from_or_to)) };
                let (old, new) = (named(from).await?, named(to).await?);
                for change in RULE_READER.parse(&new.1)?.changes_from(&RULE_READER.parse(&old.1)?) {
                    writeln!(out, "# It {}.", printable(&change))?;
                }
                write!(out, "{}", rule_diff::diff((&old.0, &old.1), (&new.0, &new.1)))?;
            }
            Self::Check { file } => {
                let rules = Draft::read(&file)?.rules;
                let active = rules.section::<ExceptionRules>().all.iter().filter(|rule| rule.active).count();
                writeln!(
                    out,
                    "valid: {active} active exception rules, {} approval rules",
                    rules.section::<ApprovalRules>().all.len()
                )?;
            }
            Self::Holidays(command) => command.run()?,
            Self::Fields { format } => {
                let rows = fields::status(&session(&database::open().await?)).await?.into_iter().map(|one| {
                    let (field, (item, cause)) = (one.field, one.example.unzip());
                    let (from, filled) = (
                        Vec::from_iter(field.sources()).join(", "),
                        one.progress.map_or(100, |share| (share * 99.0) as u8),
                    );
                    json!([
                        field.name,
                        field.kind.to_string().to_lowercase(),
                        from,
                        filled,
                        one.unreadable,
                        item,
                        cause
                    ])
                });
                print_rows(
                    format,
                    &["name", "type", "from", "percent_filled", "unreadable", "such_as", "cause"],
                    rows,
                )?;
            }
            Self::Publish { file, replaces, options } => {
                let (draft, (store, _)) = (Draft::read(&file)?, open_write_path().await?);
                let (place, machine) =
                    (file.canonicalize().ok().filter(|place| place.is_file()), nix::unistd::gethostname()?);
                let working_copy = place.map(|place| {
                    Text::from(digest_of(format!("{} {machine:?} {place:?}", operator().person).as_bytes()))
                });
                let replaces = Some(match replaces {
                    Some(version) => version,
                    None => known_version(&store, &draft, &working_copy).await?,
                });
                options
                    .publish(&store, Publish { source: draft.source, replaces, working_copy, ..Publish::default() })
                    .await?;
            }
            Self::Revert { version, mut options } => {
                let (store, _) = open_write_path().await?;
                let source = rule_versions::find(&session(store.database()), version).await?.source;
                options.reason.get_or_insert(format!("Back to version {version}"));
                options.publish(&store, Publish { source, ..Publish::default() }).await?;
            }
        }
        Ok(())
    }
}

pub(super) fn field_lines(findings: &backtest::Findings) -> impl Iterator<Item = String> {
    findings.report.fields.iter().map(|(name, one)| {
        let bad = one
            .example
            .as_ref()
            .map(|(item, cause)| format!(", and cannot be read for {}, such as {item}: {cause}", one.unreadable));
        printable(&format!(
            "{name} has a value for {} of {} work items{}",
            one.with_value,
            findings.report.work_items,
            bad.unwrap_or_default()
        ))
    })
}

/// The version in force, unless the draft's author may not have seen it.
async fn known_version(store: &Store, draft: &Draft, working_copy: &Option<Text>) -> anyhow::Result<u32> {
    let in_force = session(store.database()).rule_book().await?;
    if let Some(base) = draft.base.filter(|base| *base > in_force.version) {
        bail!(
            "this file is based on version {base} of another log; see docket rules diff FILE, and to publish it here add --replaces {}",
            in_force.version
        );
    }
    let later =
        rule_versions::after(draft.base.unwrap_or(in_force.version - 1)).all(&session(store.database())).await?;
    let is_known = |one: &&rule_versions::RuleVersion| match draft.base {
        Some(_) => working_copy.is_some() && one.working_copy == *working_copy,
        None => [&*operator().person, "docket"].contains(&&*one.by),
    };
    // Whoever has published this file since then has answered for the versions before that.
    match later.last().filter(|last| !is_known(last) && last.source != draft.source) {
        Some(last) => bail!(
            "{} published version {} at {:.0}, and this file is not based on it; see docket rules diff FILE, and to replace it all the same add --replaces {1}",
            last.by,
            last.version,
            last.at
        ),
        None => Ok(in_force.version),
    }
}

impl Options {
    async fn publish(self, store: &Store, publish: Publish) -> anyhow::Result<()> {
        let (old, mut out) = (session(store.database()).rule_book().await?, std::io::stdout());
        if publish.source == old.source {
            return Ok(writeln!(out, "version {} is already this", old.version)?);
        }
        let findings =
            with_progress("previewing", async |meter| backtest::run(store.database(), &publish.source, meter).await)
                .await?;
        for change in &findings.changes {
            writeln!(out, "{change}")?;
        }
        for (kind, one) in findings.report.exceptions.iter().filter(|(_, one)| one.counts.differ()) {
            let counts = one.counts;
            let (open, ever) = ((counts.scenario_open, counts.baseline_open), (counts.scenario, counts.baseline));
            writeln!(
                out,
                "{kind}: {} open now instead of {}; {} in all of history instead of {}",
                open.0, open.1, ever.0, ever.1
            )?;
        }
        if let count @ 1.. = findings.report.approvals.rerouted.len() {
            writeln!(out, "{count} would have taken another route to approval; articles under way keep theirs")?;
        }
        field_lines(&findings).try_for_each(|line| writeln!(out, "the field {line}"))?;
        for role in &findings.empty_roles {
            writeln!(out, "the role {role} has no members")?;
        }
        if self.dry_run {
            return Ok(writeln!(out, "nothing was published")?);
        }
        let replaces = publish.replaces.or(Some(old.version));
        let publish = Publish { reason: self.reason.map(Into::into), backfill: self.backfill, replaces, ..publish };
        store.request(publish, &operator()).await?;
        writeln!(out, "published version {}", old.version + 1)?;
        if !session(store.database()).rules(None).await?.book.unfilled.is_empty() {
            writeln!(out, "docket serve now fills the fields from earlier messages; see docket rules fields")?;
        }
        Ok(())
    }
}
