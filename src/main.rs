use std::process::ExitCode;

use clap::Parser;
use docket::commands::Cli;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() -> ExitCode {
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
