use std::sync::Arc;

use async_graphql::ErrorExtensions;
use docket_domain::{Refusal, ValueError, rules::RuleError};
use docket_projections::ProjectionError;
use docket_store::{Rejection, StoreError};

use crate::JobError;

/// An error with a stable `extensions.code`. It has no `Display`, so that `?` cannot lose the code.
#[derive(Clone)]
pub(super) struct Failure {
    code: &'static str,
    message: String,
}

pub(super) type Answered<T> = Result<T, Failure>;

impl Failure {
    pub fn new(code: &'static str, message: impl ToString) -> Self {
        Self { code, message: message.to_string() }
    }

    pub fn invalid(message: &str) -> Self {
        Refusal::invalid(message).into()
    }
}

impl From<Failure> for async_graphql::Error {
    fn from(failure: Failure) -> Self {
        Self::new(failure.message).extend_with(|_, extensions| extensions.set("code", failure.code))
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Self::new(refusal.code(), refusal)
    }
}

macro_rules! from_reasons {
    ($($reason:ty),*) => {$(
        impl From<$reason> for Failure {
            fn from(reason: $reason) -> Self {
                Refusal::from(reason).into()
            }
        }
    )*};
}
from_reasons!(ValueError, RuleError);

impl From<Rejection> for Failure {
    fn from(rejection: Rejection) -> Self {
        match rejection {
            Rejection::Refused(refusal) => refusal.into(),
            Rejection::Failed(_) => Self::new("FAILED", rejection),
            Rejection::Unavailable => Self::new("UNAVAILABLE", rejection),
        }
    }
}

impl From<Arc<StoreError>> for Failure {
    fn from(error: Arc<StoreError>) -> Self {
        if matches!(*error, StoreError::TooLarge) {
            return Self::new("ANSWER_TOO_LARGE", super::budget::TOO_LARGE);
        }
        tracing::error!("a query failed: {error}");
        match *error {
            StoreError::Database(_) | StoreError::Timeout => Self::new("UNAVAILABLE", "the database did not answer"),
            _ => Self::new("FAILED", "stored data cannot be read; see Docket's log"),
        }
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Arc::new(error).into()
    }
}

impl From<JobError> for Failure {
    fn from(error: JobError) -> Self {
        match error {
            JobError::Rejected(rejection) => rejection.into(),
            JobError::Store(error) => error.into(),
            JobError::Broker(error) => Self::new("UNAVAILABLE", error),
        }
    }
}

impl From<ProjectionError> for Failure {
    fn from(error: ProjectionError) -> Self {
        match error {
            ProjectionError::Refused(refusal) => refusal.into(),
            ProjectionError::Store(error) => error.into(),
            ProjectionError::Busy | ProjectionError::Swap(_) => Self::new("FAILED", error),
        }
    }
}

/// For the row that a mutation has just committed. It is missing only if someone has damaged the read model.
pub(super) fn written<T>(row: Option<T>) -> Answered<T> {
    row.ok_or_else(|| Failure::new("FAILED", "the change is recorded, but its read model lacks it; rebuild that"))
}
