use docket_store::{Progress, Rows, StoreError};

pub(crate) type Project = fn(&Progress<'_>) -> Result<Vec<Rows>, StoreError>;

pub struct ReadModel {
    pub name: &'static str,
    /// Raise it when the rows change in any way, also through a type in their documents. The next start rebuilds them.
    pub(crate) version: u32,
    pub tables: &'static [&'static str],
    /// Each table's name stands in braces, also at the start of its indexes' names.
    pub(crate) definition: &'static str,
    /// Those that a rebuild makes only once the tables are filled, because that is much quicker.
    pub(crate) indexes: &'static str,
    /// Unset for the restated view, which is made only by a rebuild.
    pub(crate) project: Option<Project>,
}
