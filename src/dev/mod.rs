//! `docket dev`, and the private servers that it shares with the tests and the benchmark.

mod demo;
mod options;
mod postgres;
mod process;
mod rabbitmq;

use std::{ffi::OsString, fs::Permissions, io::Write, os::unix::fs::PermissionsExt, process::ExitCode, time::Duration};

use anyhow::{Context, anyhow};
use docket_broker::{Broker, Buses};
use docket_domain::{Asker, Scope};
use docket_store::tokens;
pub use options::{Options, Tls};
pub use postgres::Postgres;
pub use process::{Tethered, free_ports};
pub use rabbitmq::RabbitMq;
use strum::VariantArray;
use tempfile::TempDir;

use crate::{
    config::{self, Config},
    database,
    service::{Service, stop_signal},
};

const EXAMPLE: &str = "docket-demo-";

/// A PostgreSQL and a RabbitMQ on free loopback ports. Dropping them stops both and deletes their data.
pub struct Servers {
    pub postgres: Postgres,
    pub rabbitmq: RabbitMq,
    /// Last, so that it is deleted after the servers have stopped.
    pub folder: TempDir,
}

impl Servers {
    pub async fn start(options: &Options) -> anyhow::Result<Self> {
        Self::start_with(options, async |_| Ok(())).await
    }

    /// `prepare` gets the database's URL while the broker is still starting.
    async fn start_with(
        options: &Options,
        prepare: impl AsyncFnOnce(&str) -> anyhow::Result<()>,
    ) -> anyhow::Result<Self> {
        // Others may pass through, because under root PostgreSQL runs as another user.
        let folder = tempfile::Builder::new().prefix("docket-").permissions(Permissions::from_mode(0o711)).tempdir()?;
        std::fs::set_permissions(&folder, Permissions::from_mode(0o711))?;
        let postgres = async {
            let postgres = Postgres::start(folder.path(), options).await?;
            prepare(&postgres.url).await.map(|()| postgres)
        };
        let (postgres, rabbitmq) = tokio::try_join!(postgres, RabbitMq::start(folder.path(), options))?;
        Ok(Self { postgres, rabbitmq, folder })
    }
}

pub(crate) async fn run() -> anyhow::Result<()> {
    let listen = config::listen_address()?;
    // Found out now, rather than after the wait for the servers.
    std::net::TcpListener::bind(listen)
        .map_err(|error| anyhow!("cannot listen on {listen} (DOCKET_LISTEN): {error}"))?;
    let mut example = tempfile::Builder::new().prefix(EXAMPLE).suffix(".toml").tempfile()?;
    example.write_all(format!("{}\n{}", demo::MESSAGES, demo::handler::start().await?).as_bytes())?;
    // The terminal may still have an earlier run's exports.
    let own =
        Config::path().filter(|path| !path.file_name().unwrap_or_default().to_string_lossy().starts_with(EXAMPLE));
    // Demo history must never reach the user's own handlers, ticket system or mail server.
    let (has_demo_jobs, config_path) = (own.is_none(), own.unwrap_or(example.path().into()));
    let mut config = Config::read(config_path.clone())?;
    if config.zendesk.take().is_some() | config.smtp.take().is_some() {
        eprintln!("[zendesk] and [smtp] are not used, so that the demo opens no real ticket and sends no mail.");
    }
    let mut stop = std::pin::pin!(stop_signal()?);
    eprintln!("Starting a private PostgreSQL and RabbitMQ, and writing 90 days of history...");
    let seed = async |url: &str| demo::seed(database::open_at(url).await?, has_demo_jobs).await;
    let options = Options::default();
    let servers = tokio::select! {
        servers = Servers::start_with(&options, seed) => servers?,
        () = &mut stop => return Ok(()),
    };
    let (database_url, amqp_url) = (&servers.postgres.url, &servers.rabbitmq.url);
    let broker: Broker = amqp_url.parse()?;
    let buses = Buses::new(|_| anyhow::Ok(broker.clone()))?;
    let service = Service::start(config, database::open_at(database_url).await?, buses, listen).await?;
    let ready = async {
        while !service.readiness.problems().is_empty() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), ready)
        .await
        .map_err(|_| anyhow!(service.readiness.problems().join("; ")))?;

    let token =
        tokens::create(&service.store.session(Asker::docket()), &demo::VISITOR.parse()?, Scope::VARIANTS, None).await?;
    let (url, config_path) = (format!("http://{}", service.address), config_path.display());
    println!(
        r#"
Docket is running with demo data. Ctrl-C stops it and deletes the data.

  export DOCKET_URL={url}/graphql
  export DOCKET_TOKEN={token}
  export DATABASE_URL={database_url}
  export AMQP_URL={amqp_url}
  export DOCKET_CONFIG={config_path}

Paste those lines into another terminal, and ask for the open exceptions:

  curl $DOCKET_URL -H "Authorization: Bearer $DOCKET_TOKEN" \
    -d '{{"query": "{{ exceptions(filter: {{status: OPEN}}) {{ nodes {{ workItemId type subject }} }} }}"}}'

Or open the console in a browser: {url}/sign-in#{token}
"#
    );
    service.run_until(stop).await
}

/// Runs `command` with the servers' addresses in its environment.
pub(crate) async fn with_test_servers(command: &[OsString]) -> anyhow::Result<ExitCode> {
    let (program, arguments) = command.split_first().context("no command was given")?;
    let run = async {
        let servers = Servers::start(&Options { management: true, ..Options::default() }).await?;
        let mut command = tokio::process::Command::new(program);
        command.args(arguments).kill_on_drop(true);
        command.env("DOCKET_TEST_POSTGRES", &servers.postgres.url).env("DOCKET_TEST_RABBITMQ", &servers.rabbitmq.url);
        command
            .envs(servers.rabbitmq.nodes[0].management_url.iter().map(|url| ("DOCKET_TEST_RABBITMQ_MANAGEMENT", url)));
        Ok(if command.status().await?.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    };
    tokio::select! {
        code = run => code,
        () = stop_signal()? => Ok(ExitCode::FAILURE),
    }
}
