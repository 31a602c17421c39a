use std::{
    io::{BufWriter, Write},
    path::PathBuf,
};

use anyhow::ensure;
use clap::Subcommand;
use docket_projections::{Projections, rebuild};
use docket_store::audit::{self, Checkpoint};

use super::{history, opening::open_input, output::printable, output::with_progress};
use crate::database;

#[derive(Subcommand)]
pub enum Command {
    #[command(flatten)]
    Read(history::Command),
    /// Check the hash chain, and name the first event that was changed, removed, inserted or moved
    Verify {
        /// One that was kept elsewhere; it also shows a cut tail or a rewritten chain
        #[arg(long)]
        checkpoint: Vec<Checkpoint>,
        /// An export, instead of the database; - for standard input
        #[arg(long)]
        file: Option<PathBuf>,
    },
    /// Print the log's last position and hash, to keep elsewhere
    Checkpoint,
    /// Fold every aggregate through postgres-es, and say where the read models disagree
    Replay,
    /// Write the log, its messages and the dead letters to standard output
    Export,
    /// Fill an empty database from an export; nothing is sent again
    Restore {
        /// - for standard input
        file: PathBuf,
    },
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        let mut out = std::io::stdout();
        match self {
            Self::Read(command) => command.run().await?,
            Self::Verify { checkpoint, file } => {
                let head = with_progress("verifying", async |meter| match file {
                    Some(file) => anyhow::Ok(audit::verify_export(open_input(&file)?, &checkpoint, meter)?),
                    None => Ok(audit::verify_database(&database::open_existing().await?, &checkpoint, meter).await?),
                });
                let head = head.await?;
                writeln!(out, "{} events are intact, up to checkpoint {head}", head.position)?;
            }
            Self::Checkpoint => writeln!(out, "{}", audit::checkpoint(database::open_existing().await?.pool()).await?)?,
            Self::Replay => {
                let database = database::open().await?;
                let replay = with_progress("replaying", async |meter| {
                    audit::replay(&database, std::sync::Arc::new(Projections::all()), meter).await
                })
                .await?;
                replay.examples.iter().try_for_each(|example| writeln!(out, "{}", printable(example)))?;
                let (events, aggregates, wrong) = (replay.events, replay.aggregates, replay.disagreements);
                ensure!(
                    wrong == 0,
                    "{wrong} rows disagree with the log's {events} events; docket rebuild mends read models, and docket rebuild indexes the rest"
                );
                writeln!(out, "the read models agree with {events} events of {aggregates} aggregates")?;
            }
            Self::Export => {
                let (database, buffered) = (database::open_existing().await?, BufWriter::with_capacity(1 << 16, out));
                with_progress("exporting", async |meter| audit::export(&database, buffered, meter).await).await?;
            }
            Self::Restore { file } => {
                let (export, database) = (open_input(&file)?, database::open().await?);
                let head =
                    with_progress("restoring", async |meter| audit::restore(&database, export, meter).await).await?;
                with_progress("deriving", async |meter| rebuild::bring_up_to_date(&database, meter).await).await?;
                writeln!(out, "restored {} events, up to checkpoint {head}", head.position)?;
            }
        }
        Ok(())
    }
}
