use std::sync::Arc;

use async_graphql::{ErrorExtensions, Response, ServerError};
use docket_domain::{Refusal, ValueError, rules::RuleError};
use docket_projections::ProjectionError;
use docket_store::{Rejection, StoreError};

use crate::JobError;

pub(super) const TOO_LARGE: &str = "the answer would be too large; ask for smaller pages or fewer nested lists. A mutation in the request may have been recorded";

/// An error with a stable `extensions.code`. It has no `Display`, so that `?` cannot lose the code.
#[derive(Clone)]
pub(super) struct Failure {
    pub code: &'static str,
    pub message: String,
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
        match &*error {
            StoreError::TooLarge => return Self::new("ANSWER_TOO_LARGE", TOO_LARGE),
            StoreError::Refused(refusal) => return refusal.clone().into(),
            _ => tracing::error!("a query failed: {error}"),
        }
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
            ProjectionError::Busy | ProjectionError::ForeignTable(_) | ProjectionError::Swap(_) => {
                Self::new("FAILED", error)
            }
        }
    }
}

pub(super) fn coded(code: &'static str, message: String) -> ServerError {
    let mut error = ServerError::new(message, None);
    error.extensions.get_or_insert_default().set("code", code);
    error
}

pub(crate) fn refusal(code: &'static str, message: String) -> Response {
    Response::from_errors(vec![coded(code, message)])
}
