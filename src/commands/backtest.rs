use std::{io::Write, path::PathBuf};

use anyhow::anyhow;
use clap::Args;
use docket_domain::{
    ExceptionType, Vocabulary,
    backtest::{Counts, Dimension},
};
use docket_projections::{
    backtest::{self, Findings},
    fields,
};
use serde_json::{Value, json};

use super::{
    output::{Format, print_rows, with_progress},
    rules::{Draft, field_lines},
};
use crate::database;

#[derive(Args)]
pub struct Command {
    /// A whole rule book, as `rules show` prints it
    file: PathBuf,
    /// Count by week, priority, facility, provider, customer, contract, team or one of the draft's own fields
    #[arg(long, group = "table")]
    by: Option<String>,
    /// List each exception that is added, removed or moved
    #[arg(long, group = "table")]
    items: bool,
    /// List what would have taken another route to approval
    #[arg(long, group = "table")]
    routes: bool,
    /// Count each role's steps
    #[arg(long, group = "table")]
    roles: bool,
    /// Count exceptions, warnings and escalations by team, contract or customer
    #[arg(long, group = "table", value_parser = ["team", "contract", "customer"], num_args = 0..=1, default_missing_value = "team")]
    load: Option<String>,
    #[command(flatten)]
    format: Format,
}

const COUNTS: [&str; 5] = ["baseline", "scenario", "added", "removed", "moved"];

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        let (draft, database) = (Draft::read(&self.file)?, database::open().await?);
        if let Some(name) = self.by.as_ref().filter(|name| Dimension::from_name(name).is_err()) {
            fields::named(&draft.rules.section(), name).map_err(|cause| {
                anyhow!("--by takes week, priority, facility, provider, customer, contract, team or an own field, but {cause}")
            })?;
        }
        let findings =
            with_progress("simulating", async |meter| backtest::run(&database, &draft.source, meter).await).await?;
        Ok(self.print(&findings)?)
    }

    fn print(&self, findings: &Findings) -> std::io::Result<()> {
        let (report, format, mut out) = (&findings.report, self.format, std::io::stdout());
        if let Some(by) = &self.by {
            let dimension = Dimension::from_name(by).ok().filter(|_| report.fields.keys().all(|field| **field != **by));
            // Rules that the draft leaves alone would drown the others.
            let shown = report
                .exceptions
                .iter()
                .filter(|(_, one)| one.counts.differ() || format.csv || format.json || report.differences.is_empty());
            let groups = shown.flat_map(|(kind, one)| {
                dimension
                    .map_or_else(|| one.by_field.get(&by.parse().ok()?), |dimension| one.by.get(&dimension))
                    .into_iter()
                    .flatten()
                    .map(move |(group, counts)| counted(vec![json!(kind), json!(group)], counts))
            });
            return print_rows(
                format,
                &[
                    &["type", &dimension.map_or(by.clone(), |dimension| dimension.to_string().to_lowercase())],
                    &COUNTS[..],
                ]
                .concat(),
                groups,
            );
        }
        if self.items {
            let rows = report.differences.iter().map(|one| {
                let case = &one.case;
                json!([
                    case.work_item_id,
                    case.kind,
                    one.effect,
                    case.baseline_due_at,
                    case.scenario_due_at,
                    case.priority,
                    case.facility_id,
                    case.service_provider_id
                ])
            });
            return print_rows(
                format,
                &["work_item", "type", "effect", "baseline_due", "scenario_due", "priority", "facility", "provider"],
                rows,
            );
        }
        if self.routes {
            let rows = report.approvals.rerouted.iter().map(|one| json!([one.subject, one.baseline, one.scenario]));
            return print_rows(format, &["subject", "baseline", "scenario"], rows);
        }
        if self.roles {
            return print_roles(format, findings);
        }
        if let Some(by) = &self.load {
            return print_load(format, findings, by);
        }
        if format.json {
            let mut buffered = std::io::BufWriter::new(out);
            serde_json::to_writer_pretty(&mut buffered, findings)?;
            return writeln!(buffered).and_then(|()| buffered.flush());
        }
        let types = |wanted: fn(&Counts) -> bool| {
            let shown = report.exceptions.iter().filter(move |(_, one)| wanted(&one.counts));
            shown.map(|(kind, one): (&ExceptionType, _)| counted(vec![json!(kind)], &one.counts))
        };
        let columns = [&["type"], &COUNTS[..]].concat();
        if format.csv {
            return print_rows(format, &columns, types(|_| true));
        }
        let Findings { rule_version, position, changes, .. } = findings;
        let changes = if changes.is_empty() { "judges as they do".into() } else { changes.join(", ") };
        writeln!(out, "{} facts of {} work items, up to position {position}.", report.facts, report.work_items)?;
        writeln!(out, "The baseline is version {rule_version} of the rules. The draft {changes}.\n")?;
        print_rows(
            format,
            &columns,
            types(Counts::differ).chain(types(|counts| !counts.differ() && counts.baseline > 0)),
        )?;
        if !report.approvals.roles.is_empty() {
            writeln!(
                out,
                "\n{} would have taken another route to approval. Steps for each role:\n",
                report.approvals.rerouted.len()
            )?;
            print_roles(format, findings)?;
        }
        if !report.load.is_empty() {
            writeln!(out, "\nFor each team, under the baseline and the draft:\n")?;
            print_load(format, findings, "team")?;
        }
        for (kind, one) in report.exceptions.iter().filter(|(_, one)| one.failures > 0) {
            writeln!(out, "The draft's {kind} could not be evaluated for {} work items.", one.failures)?;
        }
        field_lines(findings).try_for_each(|line| writeln!(out, "The field {line}."))?;
        findings.empty_roles.iter().try_for_each(|role| writeln!(out, "The role {role} has no members."))?;
        Ok(())
    }
}

fn counted(mut cells: Vec<Value>, counts: &Counts) -> Value {
    cells.extend([counts.baseline, counts.scenario, counts.added, counts.removed, counts.moved].map(Value::from));
    cells.into()
}

fn print_roles(format: Format, findings: &Findings) -> std::io::Result<()> {
    let rows = findings.report.approvals.roles.iter().map(|(role, load)| json!([role, load.baseline, load.scenario]));
    print_rows(format, &["role", "baseline", "scenario"], rows)
}

fn print_load(format: Format, findings: &Findings, by: &str) -> std::io::Result<()> {
    let groups = Dimension::from_name(by).ok().and_then(|dimension| findings.report.load.get(&dimension));
    let rows = groups.into_iter().flatten().map(|(group, load)| {
        let counts = [load.exceptions, load.warnings, load.escalations, load.unclaimable];
        std::iter::once(json!(group))
            .chain(counts.iter().flat_map(|one| [json!(one.baseline), json!(one.scenario)]))
            .collect()
    });
    let names = ["exceptions", "warnings", "escalations", "unclaimable"]
        .map(|name| [name.into(), format!("draft_{name}")])
        .concat();
    print_rows(format, &Vec::from_iter([by].into_iter().chain(names.iter().map(|name: &String| &**name))), rows)?;
    eprintln!(
        "Escalations go by the claims that really happened. Unclaimable ones are of exceptions that were never raised."
    );
    Ok(())
}
