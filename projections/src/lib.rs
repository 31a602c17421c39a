//! Read models and their queries, rebuilds and backtests. Each row is a function of a subject's state, and so of the log.

pub mod approvals;
pub mod backtest;
pub mod catch_up;
pub mod exceptions;
pub mod jobs;
pub mod proposals;
pub mod rebuild;
pub mod reports;
mod restated;
pub mod rule_failures;
pub mod rule_versions;
pub mod runs;
mod shadow;
pub mod work_items;

use docket_domain::Refusal;
use docket_store::{Progress, Projection, Rows, StoreError};

type Project = fn(&Progress<'_>) -> Result<Vec<Rows>, StoreError>;

pub struct ReadModel {
    pub name: &'static str,
    /// Raise it when the rows change in any way, also through a type in their documents. The next start rebuilds them.
    version: u32,
    tables: &'static [&'static str],
    /// Each table's name stands in braces, also at the start of its indexes' names.
    definition: &'static str,
    /// Unset for the restated view, which is made only by a rebuild.
    project: Option<Project>,
}

macro_rules! read_model {
    ($name:literal, version $version:literal, $tables:expr, $project:expr) => {
        ReadModel {
            name: $name,
            version: $version,
            tables: &$tables,
            definition: include_str!(concat!("sql/", $name, ".sql")),
            project: $project,
        }
    };
}

pub static READ_MODELS: [ReadModel; 8] = [
    read_model!("work_items", version 2, ["work_items"], Some(work_items::rows)),
    read_model!("exceptions", version 2, ["exceptions"], Some(exceptions::rows)),
    read_model!("rule_failures", version 1, ["rule_failures"], Some(rule_failures::rows)),
    read_model!("articles", version 3, ["articles"], Some(approvals::article_rows)),
    read_model!("directory", version 2, ["roles", "people"], Some(approvals::directory_rows)),
    read_model!("proposals", version 3, ["calls", "proposals"], Some(proposals::rows)),
    read_model!("jobs", version 2, ["jobs"], Some(jobs::rows)),
    read_model!("restated", version 2, [restated::TABLE], None),
];

/// Some read models, as the store sees them.
#[derive(Clone)]
pub struct Projections(Vec<Project>);

impl Projections {
    pub fn all() -> Self {
        Self::of(&READ_MODELS)
    }

    fn of<'m>(models: impl IntoIterator<Item = &'m ReadModel>) -> Self {
        Self(models.into_iter().filter_map(|model| model.project).collect())
    }
}

impl Projection for Projections {
    fn rows(&self, progress: &Progress<'_>) -> Result<Vec<Rows>, StoreError> {
        let each: Result<Vec<_>, _> = self.0.iter().map(|project| project(progress)).collect();
        Ok(each?.into_iter().flatten().collect())
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ProjectionError {
    #[error("{0}")]
    Refused(#[from] Refusal),
    #[error("another rebuild is running")]
    Busy,
    #[error("the tables cannot be swapped, and the old ones stay: {}", shadow::explain(.0))]
    Swap(sqlx::Error),
    #[error("{0}")]
    Store(#[from] StoreError),
}

impl From<sqlx::Error> for ProjectionError {
    fn from(error: sqlx::Error) -> Self {
        Self::Store(error.into())
    }
}
