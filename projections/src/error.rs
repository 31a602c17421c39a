use docket_domain::Refusal;
use docket_store::StoreError;
use sqlx::postgres::PgDatabaseError;

#[derive(Debug, thiserror::Error)]
pub enum ProjectionError {
    #[error("{0}")]
    Refused(#[from] Refusal),
    #[error("another rebuild is running")]
    Busy,
    #[error("Docket did not make the table {0}, and needs that name; rename it, or give Docket a schema of its own")]
    ForeignTable(String),
    #[error("the tables cannot be swapped, and the old ones stay: {}", explain(.0))]
    Swap(sqlx::Error),
    #[error("{0}")]
    Store(#[from] StoreError),
}

impl From<sqlx::Error> for ProjectionError {
    fn from(error: sqlx::Error) -> Self {
        Self::Store(error.into())
    }
}

const DEPENDENT_OBJECTS: &str = "2BP01";
/// Put before the name of a table while it is being replaced.
pub(crate) const RETIRED: &str = "docket_retired_";
/// PostgreSQL names the objects that are in the way only in an error's detail.
fn explain(error: &sqlx::Error) -> String {
    let known = error.as_database_error().and_then(|error| error.try_downcast_ref::<PgDatabaseError>());
    match known.filter(|error| error.code() == DEPENDENT_OBJECTS).and_then(PgDatabaseError::detail) {
        Some(objects) => format!("{}; drop that first, or build it on Docket's views", objects.replace(RETIRED, "")),
        None => error.to_string(),
    }
}
