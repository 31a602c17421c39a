//! Connections to PostgreSQL: which of its hosts is the primary, and what each session is set to.

use std::time::{Duration, Instant};

use sqlx::{
    ConnectOptions, Executor, PgConnection,
    postgres::{PgConnectOptions, PgPoolOptions},
};
use tokio::sync::watch;

use crate::{StoreError, clock, now, timeout::within};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const SESSION: &str = include_str!("sql/session.sql");
/// A row for each instance that serves this log. The table's oid tells it from logs in other schemas.
pub(crate) const INSTANCES: &str = "pg_stat_activity WHERE datname = current_database() AND application_name = 'docket serve ' || 'log_head'::regclass::oid";

pub(crate) struct Hosts {
    all: Vec<PgConnectOptions>,
    /// Which one is in use, and since when.
    current: watch::Sender<(usize, Instant)>,
}

pub(crate) struct Found {
    pub connection: PgConnection,
    pub host: usize,
    pub is_primary: bool,
}

impl Hosts {
    pub fn new(all: Vec<PgConnectOptions>) -> Self {
        // PgBouncer refuses extra_float_digits as a startup parameter.
        let ours =
            |one: PgConnectOptions| one.application_name("docket").extra_float_digits(None).disable_statement_logging();
        Self { all: all.into_iter().map(ours).collect(), current: watch::Sender::new((0, Instant::now())) }
    }

    pub fn current(&self) -> PgConnectOptions {
        self.all[self.current.borrow().0].clone()
    }

    /// Returns whether that is a change.
    pub fn switch_to(&self, host: usize) -> bool {
        self.current.send_if_modified(|current| {
            let is_other = current.0 != host;
            if is_other {
                *current = (host, Instant::now());
            }
            is_other
        })
    }

    /// The first host that takes writes, beginning with the one in use; else the first that answers.
    pub async fn find(&self) -> Result<Found, StoreError> {
        let (first, count) = (self.current.borrow().0, self.all.len());
        let mut best: Option<Result<Found, StoreError>> = None;
        for host in (first..count).chain(0..first) {
            match (within(CONNECT_TIMEOUT / count.min(3) as u32, self.connect(host)).await, &best) {
                (Ok(found), _) if found.is_primary => return Ok(found),
                (found @ Ok(_), None | Some(Err(_))) | (found, None) => best = Some(found),
                _ => {}
            }
        }
        best.unwrap_or(Err(StoreError::Timeout))
    }

    async fn connect(&self, host: usize) -> Result<Found, StoreError> {
        let mut connection = self.all[host].connect().await?;
        connection.execute(SESSION).await?;
        let is_primary = match check_primary(&mut connection).await {
            Err(StoreError::ReadOnly | StoreError::Standby) => false,
            checked => checked.map(|()| true)?,
        };
        Ok(Found { connection, host, is_primary })
    }

    /// For a pool whose connections get `settings`, and are dropped when another host comes into use.
    pub fn pool_options(&self, settings: String) -> PgPoolOptions {
        let current = self.current.subscribe();
        PgPoolOptions::new()
            .after_connect(move |connection, _| {
                let settings = settings.clone();
                Box::pin(async move {
                    connection.execute(SESSION).await?;
                    connection.execute(&*settings).await.map(drop)
                })
            })
            .before_acquire(move |_, about| Box::pin(std::future::ready(Ok(about.age <= current.borrow().1.elapsed()))))
    }
}

/// Fails unless the session could write. It also sets the clock.
pub(crate) async fn check_primary(connection: &mut PgConnection) -> Result<(), StoreError> {
    let query = "SELECT pg_is_in_recovery(), current_setting('transaction_read_only')::boolean, clock_timestamp()";
    let asked_at = now();
    let (is_standby, is_read_only, time): (bool, bool, jiff_sqlx::Timestamp) =
        sqlx::query_as(query).fetch_one(connection).await?;
    clock::follow(time.to_jiff(), asked_at);
    match (is_standby, is_read_only) {
        (true, _) => Err(StoreError::Standby),
        (_, true) => Err(StoreError::ReadOnly),
        _ => Ok(()),
    }
}
