//! Elects one instance for each job that must not run twice, with PostgreSQL's advisory locks.

use std::time::Duration;

use sqlx::PgConnection;
use tokio::sync::watch;

use crate::{Database, Readiness, StoreError, hosts::check_primary, timeout::within};

const ROUND: Duration = Duration::from_secs(1);
/// Shorter than the server's timeout, so that a holder gives up before another can take over.
const TIMEOUT: Duration = Duration::from_secs(10);
/// A frozen holder stops asking, and so loses its session and its locks.
const SETTINGS: &str = "SET idle_session_timeout = '15s';
                        SELECT set_config('application_name', 'docket serve ' || 'log_head'::regclass::oid, false)";
/// The arguments of the advisory lock that is called `name` in this log.
pub const LOCK_KEY: &str = "'log_head'::regclass::oid::integer, hashtext(name)";
/// The server's own timeout misses a writer that froze in the middle of a statement or of reading its result.
const END_FROZEN_WRITERS: &str = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = current_user AND application_name = 'docket' AND state = 'active'
      AND backend_xid IS NOT NULL AND wait_event_type = 'Client' AND state_change < now() - interval '15s'";

#[derive(Default)]
pub struct Leases(Vec<(String, watch::Sender<bool>)>);

#[derive(Clone)]
pub struct Lease(watch::Receiver<bool>);

impl Lease {
    pub fn is_held(&self) -> bool {
        *self.0.borrow()
    }

    pub async fn acquired(&mut self) {
        if self.0.wait_for(|held| *held).await.is_err() {
            std::future::pending().await
        }
    }

    pub async fn lost(&mut self) {
        self.0.wait_for(|held| !held).await.ok();
    }
}

impl Leases {
    pub fn want(&mut self, name: impl Into<String>) -> Lease {
        let (sender, receiver) = watch::channel(false);
        self.0.push((name.into(), sender));
        Lease(receiver)
    }

    /// Keeps asking for the leases. Its connection is also how the instance knows that the database is there.
    pub async fn run(self, database: Database, readiness: Readiness) {
        loop {
            let Err(error) = self.hold(&database, &readiness).await;
            readiness.report("PostgreSQL", Err(error.to_string()));
            self.0.iter().for_each(|(_, held)| held.send_modify(|held| *held = false));
            tokio::time::sleep(ROUND).await;
        }
    }

    async fn hold(&self, database: &Database, readiness: &Readiness) -> Result<std::convert::Infallible, StoreError> {
        let mut connection = database.own_connection(SETTINGS).await?;
        loop {
            within(TIMEOUT, self.ask(&mut connection)).await?;
            readiness.report("PostgreSQL", Ok(()));
            tokio::time::sleep(ROUND).await;
        }
    }

    async fn ask(&self, connection: &mut PgConnection) -> Result<(), StoreError> {
        let wanted: Vec<_> = self.0.iter().filter(|(_, held)| !*held.borrow()).map(|(name, _)| name.as_str()).collect();
        // A standby's locks exclude nobody, and nothing that a holder did there could be recorded.
        check_primary(connection).await?;
        sqlx::query(END_FROZEN_WRITERS).execute(&mut *connection).await?;
        let query = format!("SELECT name FROM unnest($1::text[]) AS name WHERE pg_try_advisory_lock({LOCK_KEY})");
        let won: Vec<String> = sqlx::query_scalar(&query).bind(wanted).fetch_all(connection).await?;
        self.0
            .iter()
            .filter(|(name, _)| won.contains(name))
            .for_each(|(_, held)| held.send_modify(|held| *held = true));
        Ok(())
    }
}
