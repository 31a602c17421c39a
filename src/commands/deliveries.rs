use anyhow::ensure;
use clap::Subcommand;
use docket_store::{outbox, unrouted};

use super::{operator, print_table};
use crate::database;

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
        #[arg(required = true)]
        ids: Vec<i64>,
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
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        let database = database::open_existing().await?;
        let pool = database.pool();
        match self {
            Self::List { unrouted, limit } => {
                let page = if unrouted { unrouted::list() } else { outbox::list(None) }
                    .page(pool, None, limit as usize)
                    .await?;
                let rows = page.rows.into_iter().map(|(_, one)| {
                    let next = one.next_attempt_at.map_or("never".into(), |time| format!("{time:.0}"));
                    [
                        one.number.to_string(),
                        format!("{:.0}", one.created_at),
                        one.destination.to_string(),
                        one.thread,
                        next,
                        one.last_error.unwrap_or_default(),
                    ]
                });
                print_table(["ID", "CREATED", "DESTINATION", "ABOUT", "NEXT ATTEMPT", "ERROR"], rows)?;
            }
            Self::Retry { ids } => {
                for id in ids {
                    ensure!(outbox::retry(pool, id).await?, "no delivery {id} is waiting");
                }
            }
            Self::Discard { ids } => {
                for id in ids {
                    ensure!(outbox::discard(pool, id, &operator()).await?, "no delivery {id} is parked");
                }
            }
            Self::Resend { ids, all } => {
                let count = unrouted::resend(pool, (!all).then(|| ids.clone())).await?;
                println!("{count} will be sent again");
                ensure!(all || count == ids.len() as u64, "the others are not among the unrouted deliveries");
            }
        }
        Ok(())
    }
}
