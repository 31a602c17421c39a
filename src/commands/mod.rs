//! The command line. Results go to standard output, everything else to standard error.

mod audit;
mod backtest;
mod dead_letters;
mod deliveries;
mod history;
mod holidays;
mod import;
mod jobs;
mod messages;
mod opening;
mod output;
mod people;
mod read_models;
mod rules;
mod status;
mod token;

use std::{self, ffi::OsString, process::ExitCode};

use clap::{CommandFactory, Parser, Subcommand};

use crate::{
    config::{self, Config},
    database, dev,
    service::{Service, stop_signal},
};

const ENVIRONMENT: &str = "\
Environment:
  DATABASE_URL       postgres://user:password@host:5432/database
  AMQP_URL           amqp://user:password@host:5672/vhost
  DOCKET_LISTEN      Address to serve on [default: 127.0.0.1:8080]
  DOCKET_CONFIG      Optional TOML file for buses, mappings, Zendesk, SMTP, OIDC and jobs
  DOCKET_LOG         Log filter, such as warn or debug
  DOCKET_LOG_FORMAT  text or json [default: text]";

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
    /// Show how far the queues have been read, and what waits for an operator
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Create, list and revoke bearer tokens
    #[command(subcommand)]
    Token(token::Command),
    /// Show, check, compare and publish the rule book
    #[command(subcommand)]
    Rules(rules::Command),
    /// Load people, their roles and their limits from a spreadsheet
    #[command(subcommand)]
    People(people::Command),
    /// See what real messages hold
    #[command(subcommand)]
    Messages(messages::Command),
    /// Try a draft of the rules on all of history; nothing is changed or sent
    Backtest(backtest::Command),
    /// Build read models again from the log, while the old ones serve
    Rebuild(read_models::Rebuild),
    /// Print a report
    Report(read_models::Report),
    /// Take in archived messages, or work items from a spreadsheet; nothing is sent about that work
    Import(import::Command),
    /// Read, verify, export and restore the log
    #[command(subcommand)]
    Audit(audit::Command),
    /// List, show, retry and discard messages that could not be handled
    #[command(subcommand)]
    DeadLetters(dead_letters::Command),
    /// List, retry and resend what Docket has to send, and catch up after a takeover
    #[command(subcommand)]
    Deliveries(deliveries::Command),
    /// Enqueue, list, show, replay and discard jobs
    #[command(subcommand)]
    Jobs(jobs::Command),
    /// Print a shell's completions
    Completions { shell: clap_complete::Shell },
    /// Run a command with private servers, as `./dev test` does
    #[command(hide = true)]
    WithTestServers {
        #[arg(required = true, trailing_var_arg = true)]
        command: Vec<OsString>,
    },
}

impl Cli {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        crate::logging::start(matches!(self.command, Command::Serve))?;
        match self.command {
            Command::Serve => serve().await?,
            Command::Dev => dev::run().await?,
            Command::Token(command) => command.run().await?,
            Command::Rules(command) => command.run().await?,
            Command::People(command) => command.run().await?,
            Command::Messages(command) => command.run().await?,
            Command::Backtest(command) => command.run().await?,
            Command::Rebuild(command) => command.run().await?,
            Command::Report(command) => command.run().await?,
            Command::Import(command) => command.run().await?,
            Command::Audit(command) => command.run().await?,
            Command::DeadLetters(command) => command.run().await?,
            Command::Jobs(command) => command.run().await?,
            Command::Status { json } => status::run(json).await?,
            Command::Deliveries(command) => command.run().await?,
            Command::Completions { shell } => {
                clap_complete::generate(shell, &mut Self::command(), "docket", &mut std::io::stdout())
            }
            Command::WithTestServers { command } => return dev::with_test_servers(&command).await,
        }
        Ok(ExitCode::SUCCESS)
    }
}

async fn serve() -> anyhow::Result<()> {
    let (config, listen) = (Config::load()?, config::listen_address()?);
    let buses = config.buses()?;
    let (database, stop) = (database::open().await?, stop_signal()?);
    Service::start(config, database, buses, listen).await?.run_until(stop).await
}
