use std::io::Write;

use anyhow::Context;
use clap::{Args, Subcommand};
use docket_api::{JobService, Selection};
use docket_contracts::{
    Bus,
    nestjs::{pattern_name, typed_pattern},
};
use docket_domain::{
    Id, JobId, Vocabulary,
    jobs::{Action, JobStatus, Outcome},
};
use docket_projections::jobs::{self, JobFilter};
use serde_json::value::RawValue;

use super::{opening::open_write_path, opening::operator, output::print_table, output::printable};
use crate::config::Config;

#[derive(Subcommand)]
pub enum Command {
    /// Show each queue's owner, depth, failures and patterns
    Queues,
    /// List the newest jobs
    List {
        /// Only those of this queue
        #[arg(long)]
        queue: Option<Id>,
        /// Only those with this pattern
        #[arg(long, value_parser = pattern_name)]
        pattern: Option<Id>,
        /// delayed, queued, running, succeeded, failed or discarded
        #[arg(long, value_parser = JobStatus::from_name)]
        status: Option<JobStatus>,
        /// At most so many
        #[arg(long, default_value_t = 100)]
        limit: u32,
    },
    /// Show one job with its history
    Show { id: JobId },
    /// Make a job, and print its id
    Enqueue {
        queue: String,
        /// A string, or a JSON object
        pattern: String,
        /// JSON for the handler
        #[arg(default_value = "null")]
        data: String,
        /// Whether it first waits in the delay queue [default: if it is among delayed_patterns]
        #[arg(long)]
        delayed: Option<bool>,
    },
    /// Run failed jobs again
    Replay(Choice),
    /// Give up on jobs
    Discard(Choice),
    /// Empty a queue's dead-letter queue, and make a failed job of each message that is new to Docket
    TakeIn { queue: String },
}

#[derive(Args)]
pub struct Choice {
    #[arg(required_unless_present = "queue", conflicts_with = "queue")]
    ids: Vec<JobId>,
    /// All failed jobs of this queue
    #[arg(long)]
    queue: Option<Id>,
    /// Only those with this pattern
    #[arg(long, requires = "queue", value_parser = pattern_name)]
    pattern: Option<Id>,
    /// Kept in each job's history
    #[arg(long)]
    reason: String,
}

impl Choice {
    async fn apply(self, service: &JobService, action: Action) -> anyhow::Result<()> {
        let Self { ids, queue, pattern, reason } = self;
        let count = match (queue, &ids[..]) {
            (None, [only]) => service.intervene(only.clone(), action, &operator(), &reason).await.map(|()| 1)?,
            (queue, _) => {
                let selection = queue.map_or(Selection::Ids(ids), |queue| Selection::Failed { queue, pattern });
                service.intervene_in_all(selection, action, &operator(), &reason).await?
            }
        };
        Ok(writeln!(std::io::stdout(), "{count} {}", action.to_string().to_lowercase())?)
    }
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        let ((store, intake), mut out) = (open_write_path().await?, std::io::stdout());
        let broker =
            matches!(self, Self::Queues | Self::TakeIn { .. }).then(|| Config::load()?.buses()).and_then(Result::ok);
        let service = JobService { store, intake, broker: broker.map(|buses| buses.get(Bus::Jobs).clone()) };
        match self {
            Self::Queues => print_queues(&service).await?,
            Self::List { queue, pattern, status, limit } => {
                let newest = jobs::list(JobFilter { queue, pattern, status }).reversed();
                let rows =
                    newest.page(&service.store.session(&operator()), None, limit as usize).await?.rows.into_iter().map(
                        |(_, job)| {
                            [
                                &*job.id,
                                &job.queue,
                                &job.pattern,
                                job.status.into(),
                                job.error.as_deref().unwrap_or_default(),
                            ]
                            .map(String::from)
                        },
                    );
                print_table(["ID", "QUEUE", "PATTERN", "STATUS", "ERROR"], rows)?;
            }
            Self::Show { id } => print_job(&service.find(&id, &operator()).await?)?,
            Self::Enqueue { queue, pattern, data, delayed } => {
                let pattern = typed_pattern(&pattern);
                let data: &RawValue = serde_json::from_str(&data).ok().context("the data is not JSON")?;
                writeln!(out, "{}", service.enqueue(&queue, pattern, data.get().into(), delayed, &operator()).await?)?;
            }
            Self::Replay(choice) => choice.apply(&service, Action::Replayed).await?,
            Self::Discard(choice) => choice.apply(&service, Action::Discarded).await?,
            Self::TakeIn { queue } => writeln!(out, "{} taken in", service.take_in(&queue, &operator()).await?)?,
        }
        Ok(())
    }
}

async fn print_queues(service: &JobService) -> anyhow::Result<()> {
    let mut rows = vec![];
    for queue in service.queues(&operator()).await? {
        let patterns: Vec<_> =
            queue.patterns.iter().map(|tally| format!("{} ({})", tally.pattern, tally.total)).collect();
        rows.push([
            queue.name.to_string(),
            queue.owner.clone().unwrap_or_default(),
            queue.sum(|tally| tally.waiting).to_string(),
            queue.sum(|tally| tally.failed).to_string(),
            service.dead_letter_depth(&queue).await.map(|depth| depth.to_string()).unwrap_or_default(),
            patterns.join(", "),
        ]);
    }
    Ok(print_table(["QUEUE", "OWNER", "DEPTH", "FAILURES", "DEAD LETTERS", "PATTERNS"], rows)?)
}

fn print_job(job: &jobs::JobView) -> std::io::Result<()> {
    for (name, value) in
        [("queue", &*job.queue), ("pattern", &job.pattern), ("status", job.status.into()), ("data", &job.data)]
    {
        writeln!(std::io::stdout(), "{name}: {}", printable(value))?;
    }
    if job.possible_repeat {
        writeln!(std::io::stdout(), "possible repeat: an earlier job may be the same message")?;
    }
    let attempts = job.attempts.iter().map(|attempt| {
        let how = match attempt.ended.as_ref().map(|(_, outcome)| outcome) {
            None => "running".into(),
            Some(Outcome::Succeeded(answer)) => format!("succeeded {}", answer.as_deref().unwrap_or_default()),
            Some(Outcome::Unknown(error)) => format!("outcome unknown: {error}"),
            Some(failure) => format!("failed: {}", failure.error().unwrap_or_default()),
        };
        (attempt.started_at, how)
    });
    let by_people = job
        .interventions
        .iter()
        .map(|one| (one.at, format!("{} by {}: {}", one.action.to_string().to_lowercase(), one.by, one.reason)));
    let arrival = if job.from_dead_letters { "taken in from the dead-letter queue" } else { "received" };
    let ends = [(job.received_at, arrival), (job.next_attempt_at, "next attempt")]
        .map(|(at, what)| Some((at?, what.to_owned())));
    let mut history: Vec<_> = ends.into_iter().flatten().chain(by_people).chain(attempts).collect();
    history.sort_by_key(|(at, _)| *at);
    print_table(["TIME", "HISTORY"], history.into_iter().map(|(at, what)| [format!("{at:.3}"), what]))
}
