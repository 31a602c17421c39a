use std::{sync::Arc, time::Duration};

use docket_domain::rules::Rules;
use sqlx::{
    Connection, Executor, PgConnection, PgPool,
    postgres::{PgConnectOptions, PgPoolOptions},
};
use uuid::Uuid;

use crate::{
    StoreError,
    hosts::{Found, Hosts, INSTANCES},
    timeout::within,
};

const SETTINGS_TIMEOUT: Duration = Duration::from_secs(10);
const READERS: u32 = 10;
const READER_SETTINGS: &str = "SET statement_timeout = '10s'; SET plan_cache_mode = force_custom_plan";

/// The rules that were last read, with the hash of their last event. Compiling a large book takes too long for each query.
type CompiledRules = std::sync::Mutex<Option<(Option<Vec<u8>>, Arc<Rules>)>>;

/// A migrated Docket database.
#[derive(Clone)]
pub struct Database {
    hosts: Arc<Hosts>,
    pool: PgPool,
    log_id: Uuid,
    /// How many migrations it has had, unless it has had all.
    behind_at: Option<usize>,
    pub(crate) compiled_rules: Arc<CompiledRules>,
}

/// The migrations that change what an audit reads, by their numbers.
#[derive(Clone, Copy)]
pub(crate) enum Migration {
    Tasks = 5,
    CompressedInbox = 7,
    EventCounts = 9,
}

impl Database {
    /// `hosts` are a primary and its standbys, in any order. Only with `create` is a new log begun, or an older one migrated.
    pub async fn open(hosts: Vec<PgConnectOptions>, create: bool) -> Result<Self, StoreError> {
        let hosts = Arc::new(Hosts::new(hosts));
        let Found { mut connection, host, .. } = hosts.find().await?;
        hosts.switch_to(host);
        let encoding: String = sqlx::query_scalar("SHOW server_encoding").fetch_one(&mut connection).await?;
        if encoding != "UTF8" {
            return Err(StoreError::Encoding(encoding));
        }
        // Asked first, so that an auditor's role that may only read can open it too.
        let (migrator, applied) =
            (sqlx::migrate!("../migrations"), "SELECT checksum FROM _sqlx_migrations WHERE success ORDER BY version");
        let applied: Vec<Vec<u8>> = sqlx::query_scalar(applied).fetch_all(&mut connection).await.unwrap_or_default();
        if applied.is_empty() && !create {
            return Err(StoreError::NoLog);
        }
        let known: Vec<_> = migrator.iter().map(|migration| migration.checksum.to_vec()).collect();
        if !known.starts_with(&applied) {
            return Err(StoreError::LaterVersion);
        }
        if create && applied.len() < known.len() {
            // It could not read the events that this version is about to write.
            let serving = format!(
                "SELECT EXISTS (SELECT FROM {INSTANCES} OR datname = current_database() AND application_name = 'docket serve')"
            );
            if !applied.is_empty() && sqlx::query_scalar(&serving).fetch_one(&mut connection).await? {
                return Err(StoreError::EarlierVersionRuns);
            }
            migrator.run(&mut connection).await?;
        }
        let log_id = sqlx::query_scalar("SELECT log_id FROM log_head").fetch_one(&mut connection).await?;
        connection.close().await?;
        let pool = hosts.pool_options(READER_SETTINGS.into()).max_connections(READERS);
        let pool = pool.acquire_timeout(Duration::from_secs(5)).connect_lazy_with(hosts.current());
        let behind_at = Some(applied.len()).filter(|applied| !create && *applied < known.len());
        Ok(Self { hosts, pool, log_id, behind_at, compiled_rules: Arc::default() })
    }

    /// For queries. The writer has a connection of its own, so no query can starve it.
    pub fn pool(&self) -> &PgPool {
        &self.pool
    }

    pub fn log_id(&self) -> Uuid {
        self.log_id
    }

    /// False for an older log that was opened as it is.
    pub fn is_migrated(&self) -> bool {
        self.behind_at.is_none()
    }

    pub(crate) fn has(&self, migration: Migration) -> bool {
        self.behind_at.is_none_or(|applied| applied >= migration as usize)
    }

    /// Whether any instance has ever read a queue into this log.
    pub async fn has_consumed(&self) -> Result<bool, StoreError> {
        Ok(sqlx::query_scalar("SELECT EXISTS (SELECT FROM watermarks)").fetch_one(&self.pool).await?)
    }

    /// Another pool, whose connections each begin with `settings`.
    pub(crate) fn own_pool(&self, settings: String, adjust: impl FnOnce(PgPoolOptions) -> PgPoolOptions) -> PgPool {
        adjust(self.hosts.pool_options(settings)).connect_lazy_with(self.hosts.current())
    }

    /// For work that takes longer than a query may. If it finds a new primary, queries follow it there.
    pub async fn own_connection(&self, settings: &str) -> Result<PgConnection, StoreError> {
        let Found { mut connection, host, is_primary } = self.hosts.find().await?;
        if is_primary && self.hosts.switch_to(host) {
            let primary = self.hosts.current();
            tracing::warn!("the primary is now {}:{}", primary.get_host(), primary.get_port());
            self.pool.set_connect_options(primary);
        }
        within(SETTINGS_TIMEOUT, async { Ok(connection.execute(settings).await?) }).await?;
        Ok(connection)
    }
}
