//! Read models and their queries, rebuilds and backtests. Each row is a function of a subject's state, and so of the log.

pub mod backtest;
pub mod catch_up;
mod error;
pub mod fields;
mod read_model;
pub mod rebuild;
pub mod reports;
pub mod rule_diff;
pub mod rule_versions;
pub mod runs;
mod shadow;
mod words;

use docket_store::{Progress, Projection, Rows, StoreError};
pub use error::ProjectionError;
pub use read_model::ReadModel;

/// Declares each module, and lists its `READ_MODEL`.
macro_rules! read_models {
    ($(pub mod $module:ident;)*) => {
        $(pub mod $module;)*
        pub static READ_MODELS: &[ReadModel] = &[$($module::READ_MODEL),*];
    };
}

read_models! {
    pub mod work_items;
    pub mod exceptions;
    pub mod rule_failures;
    pub mod approvals;
    pub mod directory;
    pub mod proposals;
    pub mod jobs;
    pub mod saved_views;
    pub mod restated;
}

/// Some read models, as the store sees them.
#[derive(Clone)]
pub struct Projections(Vec<read_model::Project>);

impl Projections {
    pub fn all() -> Self {
        Self::of(READ_MODELS)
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
