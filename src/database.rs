//! Opens the database. No error here quotes its URL.

use docket_contracts::{masstransit::Decoder, url_per_host};
use docket_projections::{ProjectionError, Projections, rebuild};
use docket_store::{Database, history::Meter, upgrade};
use sqlx::postgres::PgConnectOptions;

use crate::config::{Config, ConfigError, variable};

pub const NOT_UPGRADED: &str = "the log is of an earlier version of Docket; docket serve upgrades it";

/// Connects to `DATABASE_URL`, migrates it, derives whatever read models it lacks, and upgrades an older log.
pub async fn open() -> Result<Database, ConfigError> {
    open_at(&configured_url()?).await
}

pub async fn open_at(url: &str) -> Result<Database, ConfigError> {
    let database = connect(url, true).await?;
    rebuild::bring_up_to_date(&database, &Meter::default()).await?;
    if let Some(judged_until) = upgrade::owed(&database).await.map_err(ProjectionError::from)? {
        let decoder = Decoder::new(Config::load()?.wiring().mapping, database.log_id());
        let outcome_in = |original: &_| docket_ingest::archived_outcome(&decoder, original);
        let upgraded = upgrade::finish(&database, Box::new(Projections::all()), judged_until, outcome_in).await;
        upgraded.map_err(ProjectionError::from)?;
    }
    Ok(database)
}

/// For what needs only an existing log, and must work when that is damaged.
pub async fn open_existing() -> Result<Database, ConfigError> {
    connect(&configured_url()?, false).await
}

fn configured_url() -> Result<String, ConfigError> {
    variable("DATABASE_URL").ok_or(ConfigError::Unset("DATABASE_URL"))
}

async fn connect(url: &str, create: bool) -> Result<Database, ConfigError> {
    let hosts: Option<Vec<_>> = url_per_host(url.trim()).iter().map(|url| options(url)).collect();
    let hosts = hosts.ok_or(ConfigError::DatabaseUrl)?;
    let address =
        Vec::from_iter(hosts.iter().map(|host| format!("{}:{}", host.get_host(), host.get_port()))).join(", ");
    Database::open(hosts, create).await.map_err(|cause| ConfigError::Database { address, cause })
}

fn options(url: &str) -> Option<PgConnectOptions> {
    let options: PgConnectOptions = url.parse().ok()?;
    // An unescaped slash in a password makes the rest of it the database's name.
    let is_misread = options.get_database().is_some_and(|name| name.contains('@'));
    ((url.starts_with("postgres://") || url.starts_with("postgresql://")) && !is_misread).then_some(options)
}
