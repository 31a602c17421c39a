//! The command line. Results go to standard output, everything else to standard error.

mod dead_letters;
mod jobs;
mod rules;
mod token;

use std::{ffi::OsString, io::Write, process::ExitCode, sync::Arc};

use clap::{Parser, Subcommand};
use docket_ingest::Intake;
use docket_store::Store;

use crate::{
    config::{self, Config},
    dev,
    service::{Service, stop_signal, write_path},
};

const ENVIRONMENT: &str = "\
Environment:
  DATABASE_URL   postgres://user:password@host:5432/database
  AMQP_URL       amqp://user:password@host:5672/vhost
  DOCKET_LISTEN  Address to serve on [default: 127.0.0.1:8080]
  DOCKET_CONFIG  Optional TOML file for buses, mappings, Zendesk, SMTP, OIDC and jobs
  DOCKET_LOG     Log filter, such as warn or debug";

#[derive(Parser)]
#[command(version, about, after_help = ENVIRONMENT)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Migrate the database, consume the queues and serve GraphQL
    Serve,
    /// Serve demo data on a private PostgreSQL and RabbitMQ, which are deleted on exit
    Dev,
    /// Create, list and revoke bearer tokens
    #[command(subcommand)]
    Token(token::Command),
    /// Show, check and publish the rule book
    #[command(subcommand)]
    Rules(rules::Command),
    /// List, show, retry and discard messages that could not be handled
    #[command(subcommand)]
    DeadLetters(dead_letters::Command),
    /// Enqueue, list, show, replay and discard jobs
    #[command(subcommand)]
    Jobs(jobs::Command),
    /// Run a command with private servers, as `./dev test` does
    #[command(hide = true)]
    WithTestServers {
        #[arg(required = true, trailing_var_arg = true)]
        command: Vec<OsString>,
    },
}

impl Cli {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        match self.command {
            Command::Serve => serve().await?,
            Command::Dev => dev::run().await?,
            Command::Token(command) => command.run().await?,
            Command::Rules(command) => command.run().await?,
            Command::DeadLetters(command) => command.run().await?,
            Command::Jobs(command) => command.run().await?,
            Command::WithTestServers { command } => return dev::with_test_servers(&command).await,
        }
        Ok(ExitCode::SUCCESS)
    }
}

async fn serve() -> anyhow::Result<()> {
    let (config, listen) = (Config::load()?, config::listen_address()?);
    let buses = config.buses()?;
    let (database, stop) = (config::database().await?, stop_signal()?);
    Service::start(config, database, buses, listen).await?.run_until(stop).await
}

/// A writer of this command's own. It takes turns with running instances through the head lock.
async fn open_write_path() -> anyhow::Result<(Store, Arc<Intake>)> {
    let config = Config::load()?;
    let (store, intake, writer) = write_path(config::database().await?, &config);
    tokio::spawn(writer);
    Ok((store, intake))
}

/// Who the log names for what a command does.
fn operator() -> String {
    let uid = nix::unistd::getuid();
    format!("cli:{}", nix::unistd::User::from_uid(uid).ok().flatten().map_or_else(|| uid.to_string(), |user| user.name))
}

/// Aligns the columns. Control characters are shown escaped, because cells hold what senders wrote.
fn print_table<const N: usize>(heading: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> std::io::Result<()> {
    let mut table = tabwriter::TabWriter::new(std::io::stdout());
    writeln!(table, "{}", heading.join("\t"))?;
    for row in rows {
        writeln!(table, "{}", row.map(|cell| printable(&cell)).join("\t"))?;
    }
    table.flush()
}

fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.into() }).collect()
}
