use std::io::Write;

use anyhow::{Context, ensure};
use clap::{Args, Subcommand};
use docket_store::{
    Store,
    dead_letters::{self, DeadLetter, DeadLetterStatus},
    worker,
};

use super::{opening::open_write_path, opening::operator, opening::session, output::print_table, output::printable};

#[derive(Subcommand)]
pub enum Command {
    /// List those that wait, oldest first
    List {
        /// Also those that were retried or discarded
        #[arg(long)]
        all: bool,
    },
    /// Print one's body, byte for byte; its reason and properties go to standard error
    Show { id: i64 },
    /// Handle them again under today's mapping and rules
    Retry(Choice),
    /// Take them off the list; their bytes are kept
    Discard(Choice),
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct Choice {
    ids: Vec<i64>,
    /// All that wait, oldest first
    #[arg(long)]
    all: bool,
}

impl Choice {
    async fn letters(self, store: &Store) -> anyhow::Result<Vec<DeadLetter>> {
        if self.all {
            return Ok(dead_letters::list(Some(DeadLetterStatus::Waiting), None, None)
                .all(&session(store.database()))
                .await?);
        }
        let mut letters = vec![];
        for id in self.ids {
            letters.push(find(store, id).await?);
        }
        Ok(letters)
    }
}

async fn find(store: &Store, id: i64) -> anyhow::Result<DeadLetter> {
    dead_letters::find(&session(store.database()), id).await?.with_context(|| format!("there is no dead letter {id}"))
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        let ((store, intake), mut out, by) = (open_write_path().await?, std::io::stdout(), operator());
        match self {
            Self::List { all } => {
                let letters = dead_letters::list((!all).then_some(DeadLetterStatus::Waiting), None, None)
                    .all(&session(store.database()))
                    .await?;
                let row = |letter: DeadLetter| {
                    [
                        letter.id.to_string(),
                        format!("{:.0}", letter.received_at),
                        letter.status.to_string(),
                        letter.queue,
                        letter.reason,
                    ]
                };
                print_table(["ID", "RECEIVED", "STATUS", "QUEUE", "REASON"], letters.into_iter().map(row))?;
            }
            Self::Show { id } => {
                let letter = find(&store, id).await?;
                for (_, original) in dead_letters::originals(&session(store.database()), &[id]).await? {
                    let facts = [
                        ("queue", &*letter.queue),
                        ("exchange", &original.exchange),
                        ("reason", &letter.reason),
                        ("properties", &original.properties),
                    ];
                    facts.iter().for_each(|(name, value)| eprintln!("{name}: {}", printable(value)));
                    out.write_all(&original.body)?;
                    out.flush()?;
                }
            }
            Self::Retry(choice) => {
                let ids: Vec<_> = choice.letters(&store).await?.iter().map(|letter| letter.id).collect();
                let mut failures = 0;
                for (id, result) in intake.retry(&ids, &by).await? {
                    failures += usize::from(result.is_err());
                    writeln!(
                        out,
                        "{id}: {}",
                        result.map_or_else(|why| printable(&why.to_string()), |()| "handled".into())
                    )?;
                }
                worker::finish_tasks(&store).await?;
                ensure!(failures == 0, "{failures} could still not be handled");
            }
            Self::Discard(choice) => {
                for DeadLetter { id, status, .. } in choice.letters(&store).await? {
                    ensure!(status != DeadLetterStatus::Retried, "dead letter {id} has already been handled");
                    dead_letters::discard(&session(store.database()), id).await?;
                    writeln!(out, "{id}: discarded")?;
                }
            }
        }
        Ok(())
    }
}
