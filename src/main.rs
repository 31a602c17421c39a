use std::{io::IsTerminal, process::ExitCode};

use clap::Parser;
use docket::commands::Cli;
use tracing_subscriber::EnvFilter;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The AMQP crates log every closed channel as an error; Docket reports those that matter.
const DEFAULT_LOG: &str = "info,lapin=off,amq_protocol=off,amq_protocol_tcp=off,sqlx=error";

#[tokio::main]
async fn main() -> ExitCode {
    let filter = EnvFilter::try_from_env("DOCKET_LOG").unwrap_or_else(|_| DEFAULT_LOG.into());
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_target(false);
    log.with_writer(std::io::stderr).with_ansi(std::io::stderr().is_terminal()).init();
    Cli::parse().run().await.unwrap_or_else(|error| {
        // Every error names its own cause, so the chain behind it would only repeat that.
        let closed_pipe =
            error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe);
        if !closed_pipe {
            eprintln!("docket: {}", error.to_string().replace('\n', " "));
        }
        ExitCode::FAILURE
    })
}
