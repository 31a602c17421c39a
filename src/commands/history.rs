//! The audit commands that read the log.

use std::io::Write;

use anyhow::{Context, ensure};
use clap::{Args, Subcommand};
use docket_domain::{ExceptionType, WorkItemId, exceptions::why_not, kernel::Subject};
use docket_store::{
    audit::{self, EventFilter, LoggedEvent, TimelineEntry},
    now,
};
use futures::TryStreamExt;
use jiff::{Timestamp, civil::DateTime, tz::TimeZone};
use serde_json::{Value, json};

use super::{
    opening::session,
    output::{Format, Table, print_rows, printable},
};
use crate::database;

#[derive(Subcommand)]
pub enum Command {
    /// List events in commit order
    Events {
        #[command(flatten)]
        filter: Box<Filter>,
        #[command(flatten)]
        format: Format,
    },
    /// Tell a work item's story, with the deadlines still to come
    Timeline {
        work_item: WorkItemId,
        #[command(flatten)]
        format: Format,
    },
    /// Follow an event's causes back to a message or a person
    Why { position: i64 },
    /// Say why a rule raised no exception for a work item
    WhyNot {
        work_item: WorkItemId,
        rule: ExceptionType,
        /// By what was recorded by then
        #[arg(long, value_parser = time)]
        as_of: Option<Timestamp>,
    },
}

#[derive(Args)]
pub struct Filter {
    /// Such as workitem:67890, role:director or rules
    #[arg(long)]
    subject: Option<String>,
    /// Such as Article or Step
    #[arg(long)]
    aggregate_type: Option<String>,
    #[arg(long)]
    aggregate_id: Option<String>,
    /// Such as StepDecided
    #[arg(long = "type")]
    event_type: Option<String>,
    #[arg(long)]
    actor: Option<String>,
    /// Recorded at or after this date or time, which is UTC unless it says otherwise
    #[arg(long, value_parser = time)]
    from: Option<Timestamp>,
    /// Recorded before it
    #[arg(long, value_parser = time)]
    before: Option<Timestamp>,
}

fn time(text: &str) -> Result<Timestamp, jiff::Error> {
    text.parse().or_else(|_| TimeZone::UTC.to_timestamp(text.parse::<DateTime>()?))
}

/// A terminal has room for the first five.
const COLUMNS: [&str; 12] = [
    "position",
    "occurred_at",
    "actor",
    "rule_version",
    "sentence",
    "type",
    "subject",
    "aggregate_type",
    "aggregate_id",
    "recorded_at",
    "cause",
    "payload",
];

fn cells(event: &LoggedEvent) -> anyhow::Result<Vec<Value>> {
    let (metadata, payload) = (&event.metadata, serde_json::from_str(event.payload.get())?);
    Ok(vec![
        json!(event.position),
        json!(event.occurred_at),
        json!(metadata.actor),
        json!(metadata.rule_version.parse::<u32>().ok()),
        json!(event.decode()?.sentence()),
        json!(event.event_type),
        json!(event.subject),
        json!(event.aggregate_type),
        json!(event.aggregate_id),
        json!(event.recorded_at),
        json!(metadata.cause),
        payload,
    ])
}

fn width(format: Format) -> usize {
    if format.csv || format.json { COLUMNS.len() } else { 5 }
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        let (database, mut out) = (database::open_existing().await?, std::io::stdout());
        let session = &session(&database);
        match self {
            Self::Events { filter, format } => {
                let events = audit::events(EventFilter {
                    subject: filter.subject.map(Into::into),
                    aggregate_type: filter.aggregate_type.map(Into::into),
                    aggregate_id: filter.aggregate_id.map(Into::into),
                    event_type: filter.event_type.map(Into::into),
                    actor: filter.actor.map(Into::into),
                    recorded_from: filter.from,
                    recorded_before: filter.before,
                    ..EventFilter::default()
                });
                let (mut events, mut table) =
                    (std::pin::pin!(events.stream(session)), Table::new(format, &COLUMNS[..width(format)])?);
                while let Some(event) = events.try_next().await? {
                    table.row(cells(&event)?[..width(format)].into())?;
                }
                table.finish()?;
            }
            Self::Timeline { work_item, format } => {
                anyhow::ensure!(database.is_migrated(), database::NOT_UPGRADED);
                let row = |entry| {
                    let mut cells = match entry {
                        TimelineEntry::Event(event) => cells(&event)?,
                        TimelineEntry::Deadline(due) => {
                            vec![Value::Null, json!(due.due_at), Value::Null, Value::Null, json!(due.sentence())]
                        }
                    };
                    cells.resize(width(format), Value::Null);
                    Ok(cells.into())
                };
                let rows = audit::timeline(work_item.clone())
                    .all(session)
                    .await?
                    .into_iter()
                    .map(row)
                    .collect::<anyhow::Result<Vec<_>>>()?;
                ensure!(!rows.is_empty(), "there is no work item {work_item}");
                print_rows(format, &COLUMNS[..width(format)], rows)?;
            }
            Self::Why { position } => {
                let why = audit::why(session, position)
                    .await?
                    .with_context(|| format!("there is no event at position {position}"))?;
                let rows =
                    why.chain.iter().map(|event| Ok(cells(event)?[..5].into())).collect::<anyhow::Result<Vec<_>>>()?;
                print_rows(Format::default(), &COLUMNS[..5], rows)?;
                if let Some((message, unaltered)) = why.message {
                    writeln!(
                        out,
                        "\nThe last came from this message, which arrived on {} at {}:",
                        message.queue, message.received_at
                    )?;
                    String::from_utf8_lossy(&message.body)
                        .lines()
                        .try_for_each(|line| writeln!(out, "{}", printable(line)))?;
                    ensure!(unaltered, "the message does not have the digest that the log holds for it");
                }
            }
            Self::WhyNot { work_item, rule, as_of } => {
                let state = session.state(Subject::of(&work_item), as_of).await?;
                let at = as_of.map_or(now(), |then| then.min(now()));
                let found = why_not(&work_item, state, &*session.rules(as_of).await?, &rule, at)?;
                writeln!(out, "{}", printable(&found.sentence))?;
                for (name, value) in found.fields {
                    writeln!(out, "  item.{name}: {}", printable(value.as_deref().unwrap_or("none")))?;
                }
            }
        }
        Ok(())
    }
}
