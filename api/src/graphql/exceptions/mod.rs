mod mutations;
mod queries;
mod types;

pub(super) use mutations::ExceptionMutations;
pub(super) use queries::ExceptionQueries;
pub(super) use types::Exception;
