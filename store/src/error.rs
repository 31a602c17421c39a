use docket_domain::{Refusal, Text, ValueError, kernel::UnreadableEvent, rules::RuleError};

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("{0}{advice}", advice = advice(.0))]
    Database(#[from] sqlx::Error),
    #[error("cannot migrate the database: {0}{advice}", advice = advice(.0))]
    Migration(#[from] sqlx::migrate::MigrateError),
    #[error("PostgreSQL did not answer in time")]
    Timeout,
    #[error("it is read-only")]
    ReadOnly,
    #[error("it is a standby, and no primary answers")]
    Standby,
    #[error("the database's encoding is {0}, but Docket needs UTF8")]
    Encoding(String),
    #[error("it has no Docket log")]
    NoLog,
    #[error("its log is of a later version of Docket; use that one")]
    LaterVersion,
    #[error("an earlier version of Docket is still serving it; stop that first")]
    EarlierVersionRuns,
    #[error("the upgrade failed at {part}: {cause}")]
    Upgrade { part: String, cause: Rejection },
    #[error("the event at position {position} cannot be read: {cause}")]
    Event { position: i64, cause: UnreadableEvent },
    #[error("{read} events were read, but the log's head is at {head}; run docket audit verify")]
    Incomplete { read: i64, head: i64 },
    #[error("too much would have to be read at once")]
    TooLarge,
    #[error("a task failed: {0}")]
    Task(#[from] tokio::task::JoinError),
    #[error("a stored subject cannot be read: {0}")]
    Subject(#[from] ValueError),
    #[error("the stored rules cannot be read: {0}")]
    Rules(Refusal),
    #[error("{0}")]
    Refused(#[from] Refusal),
    #[error("a message cannot be compressed: {0}")]
    Compression(std::io::Error),
    #[error("a stored document cannot be read or written: {0}")]
    Json(#[from] serde_json::Error),
}

impl From<RuleError> for StoreError {
    fn from(error: RuleError) -> Self {
        Self::Rules(error.into())
    }
}

impl StoreError {
    pub(crate) fn is_lack_of_space(&self) -> bool {
        matches!(self, Self::Database(sqlx::Error::Database(error)) if error.code().is_some_and(|code| code == "53100"))
    }

    /// Whether the same entry would fail again. Anything else is an outage, and is waited out.
    pub(crate) fn is_about_the_data(&self) -> bool {
        // Data exception, integrity violation, program limit exceeded.
        const CLASSES: [&str; 3] = ["22", "23", "54"];
        match self {
            Self::Database(sqlx::Error::Database(error)) => {
                error.code().is_some_and(|code| CLASSES.iter().any(|class| code.starts_with(class)))
            }
            Self::Database(_)
            | Self::Migration(_)
            | Self::Timeout
            | Self::ReadOnly
            | Self::Standby
            | Self::Encoding(_)
            | Self::NoLog
            | Self::LaterVersion
            | Self::EarlierVersionRuns
            | Self::Upgrade { .. }
            | Self::Compression(_)
            | Self::Rules(_) => false,
            Self::Event { .. }
            | Self::Incomplete { .. }
            | Self::TooLarge
            | Self::Task(_)
            | Self::Subject(_)
            | Self::Refused(_)
            | Self::Json(_) => true,
        }
    }
}

/// For mistakes in setting up, whose symptoms do not point to them.
fn advice(error: &impl ToString) -> &'static str {
    match error.to_string() {
        text if text.contains("prepared statement \"sqlx_") => "; a connection pooler must be in session mode",
        text if text.contains("permission denied for schema") || text.contains("no schema has been selected") => {
            "; give the role a schema with CREATE SCHEMA AUTHORIZATION, or if it may only read, have the owner start docket serve first"
        }
        text if text.contains("permission denied for table") => {
            "; if an upgrade has added that table, grant it to this role, as the changelog says"
        }
        _ => "",
    }
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Rejection {
    #[error("{0}")]
    Refused(Refusal),
    #[error("{0}")]
    Failed(Text),
    #[error("the database is unavailable; the request may or may not have been recorded")]
    Unavailable,
}
