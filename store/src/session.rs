//! The database as one asker may use it. Whatever is read or changed for a person takes a session, and names the scopes
//! that it needs to get at the connections, so no caller can forget the check.

use docket_domain::{Asker, Scope};
use sqlx::PgPool;

use crate::{Database, StoreError};

#[derive(Clone)]
pub struct Session {
    database: Database,
    asker: Asker,
}

impl Session {
    pub fn new(database: &Database, asker: &Asker) -> Self {
        Self { database: database.clone(), asker: asker.clone() }
    }

    pub fn asker(&self) -> &Asker {
        &self.asker
    }

    /// For an asker with any one of the scopes.
    pub fn database_for(&self, scopes: &[Scope]) -> Result<&Database, StoreError> {
        self.asker.require_any(scopes)?;
        Ok(&self.database)
    }

    pub fn pool_for(&self, scopes: &[Scope]) -> Result<&PgPool, StoreError> {
        self.database_for(scopes).map(Database::pool)
    }
}
