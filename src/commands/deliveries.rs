use anyhow::ensure;
use clap::Subcommand;
use docket_projections::catch_up::{self, Missed};
use docket_store::{outbox, unrouted};

use super::{opening::open_write_path, opening::operator, opening::session, output::print_table};
use crate::{config::Config, database};

#[derive(Subcommand)]
pub enum Command {
    /// List those that wait or are parked, oldest first
    List {
        /// Instead, those for which the broker had no queue
        #[arg(long)]
        unrouted: bool,
        #[arg(long, default_value_t = 100)]
        limit: u32,
    },
    /// Try parked or failing ones again now
    Retry {
        #[arg(required_unless_present = "all", conflicts_with = "all")]
        ids: Vec<i64>,
        #[arg(long)]
        all: bool,
    },
    /// Give up on parked ones, so that those behind them can go
    Discard {
        #[arg(required = true)]
        ids: Vec<i64>,
    },
    /// Send unrouted ones again, with the message ids that they had
    Resend {
        #[arg(required_unless_present = "all", conflicts_with = "all")]
        ids: Vec<i64>,
        #[arg(long)]
        all: bool,
    },
    /// Send the tickets and notices that open work missed while delivery was off
    CatchUp {
        /// Only list them
        #[arg(long)]
        dry_run: bool,
    },
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        let database = database::open_existing().await?;
        let session = &session(&database);
        match self {
            Self::List { unrouted, limit } => {
                let page = if unrouted { unrouted::list() } else { outbox::list(None) }
                    .page(session, None, limit as usize)
                    .await?;
                let rows = page.rows.into_iter().map(|(_, one)| {
                    let next = one.next_attempt_at.map_or("never".into(), |time| format!("{time:.0}"));
                    [
                        one.number.to_string(),
                        format!("{:.0}", one.created_at),
                        one.destination.to_string(),
                        one.ordering_key,
                        next,
                        one.last_error.unwrap_or_default(),
                    ]
                });
                print_table(["ID", "CREATED", "DESTINATION", "ABOUT", "NEXT ATTEMPT", "ERROR"], rows)?;
            }
            Self::Retry { all: true, .. } => println!("{} will be tried again", outbox::retry_all(session).await?),
            Self::Retry { ids, .. } => {
                for id in ids {
                    ensure!(outbox::retry(session, id).await?, "no delivery {id} is waiting");
                }
            }
            Self::Discard { ids } => {
                for id in ids {
                    ensure!(outbox::discard(session, id).await?, "no delivery {id} is parked");
                }
            }
            Self::CatchUp { dry_run } => catch_up(dry_run).await?,
            Self::Resend { ids, all } => {
                let count = unrouted::resend(session, (!all).then(|| ids.clone())).await?;
                println!("{count} will be sent again");
                ensure!(all || count == ids.len() as u64, "the others are not among the unrouted deliveries");
            }
        }
        Ok(())
    }
}

async fn catch_up(dry_run: bool) -> anyhow::Result<()> {
    let sending = Config::load()?.sending();
    ensure!(sending.notices, "delivery is switched off in DOCKET_CONFIG; switch it on and restart Docket first");
    let missed = catch_up::catch_up(&open_write_path().await?.0, sending, dry_run, &operator()).await??;
    let tickets = missed.iter().filter(|one| one.person.is_none()).count();
    let summary = format!("{tickets} tickets and {} notices", missed.len() - tickets);
    let row =
        |one: Missed| [one.kind.into(), one.about, one.person.unwrap_or_default().to_string(), one.text.to_string()];
    print_table(["KIND", "ABOUT", "TO", "TEXT"], missed.into_iter().map(row))?;
    println!("{summary} {}", if dry_run { "would be sent" } else { "are on their way" });
    if !sending.tickets {
        eprintln!("DOCKET_CONFIG has no [zendesk], so no ticket is opened.");
    }
    Ok(())
}
