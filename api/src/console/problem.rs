//! Why a page cannot be shown, or an action was not done.

use axum::http::StatusCode;
use serde::Serialize;

#[derive(Debug, Serialize, thiserror::Error)]
#[error("{message}")]
pub(super) struct Problem {
    code: String,
    message: String,
}

impl Problem {
    pub fn new(code: &str, message: impl ToString) -> Self {
        Self { code: code.into(), message: message.to_string() }
    }

    pub fn no_page() -> Self {
        Self::new("PAGE_NOT_FOUND", "there is no such page")
    }

    pub fn forged() -> Self {
        Self::new("FORBIDDEN", "this form did not come from the console; load its page again")
    }

    pub fn status(&self) -> StatusCode {
        match &*self.code {
            "FORBIDDEN" => StatusCode::FORBIDDEN,
            "UNAVAILABLE" => StatusCode::SERVICE_UNAVAILABLE,
            "FAILED" => StatusCode::INTERNAL_SERVER_ERROR,
            code if code.ends_with("_NOT_FOUND") => StatusCode::NOT_FOUND,
            _ => StatusCode::UNPROCESSABLE_ENTITY,
        }
    }
}
