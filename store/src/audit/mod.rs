//! The log for auditors: reading it, following causes, and proving that it is whole.

mod checkpoint;
mod events;
mod export;
mod replay;
mod restore;
mod stock_reading;
mod stored;
mod verify;
mod why;

pub use checkpoint::{Checkpoint, checkpoint};
pub use events::{EventFilter, LoggedEvent, TimelineEntry, events, events_for, timeline};
pub use export::export;
pub use replay::{Replay, replay};
pub use restore::restore;
pub use verify::{verify_database, verify_export};
pub use why::{Why, why};

use crate::StoreError;

const SNAPSHOT: &str = "SET timezone = 'UTC'; BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";

#[derive(Debug, thiserror::Error)]
pub enum AuditError {
    #[error("position {position}: {what}")]
    Breach { position: i64, what: String },
    #[error("line {line}: {cause}")]
    Export { line: u64, cause: String },
    #[error("restoring needs an empty database, but this one has {0}")]
    NotEmpty(&'static str),
    #[error("postgres-es cannot read {aggregate}: {cause}")]
    Replay { aggregate: String, cause: String },
    #[error("{0}")]
    Io(#[from] std::io::Error),
    #[error("{0}")]
    Store(#[from] StoreError),
}

impl From<sqlx::Error> for AuditError {
    fn from(error: sqlx::Error) -> Self {
        Self::Store(error.into())
    }
}
