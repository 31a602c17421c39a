//! Who is calling, and what they may do.

mod oidc;

use docket_domain::Asker;
use docket_store::{Store, tokens};
pub use oidc::{Oidc, OidcSettings};

#[derive(Debug, thiserror::Error)]
pub enum AuthError {
    #[error("send a token in the header Authorization: Bearer TOKEN")]
    Missing,
    #[error("the token is unknown, expired or revoked")]
    Unknown,
    #[error("the token is not accepted: {0}")]
    Jwt(String),
    #[error("tokens cannot be checked right now")]
    Unavailable,
}

/// The token in the value of an `Authorization` header.
pub(crate) fn bearer(header: &str) -> Option<&str> {
    header.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim())
}

pub(crate) async fn authenticate(token: &str, store: &Store, oidc: Option<&Oidc>) -> Result<Asker, AuthError> {
    match oidc {
        Some(oidc) if !token.starts_with(tokens::PREFIX) => oidc.verify(token, store.flush_signal()).await,
        _ => {
            let found = tokens::bearer_of(store.pool(), token).await;
            let found = found.inspect_err(|error| tracing::warn!("cannot check a token: {error}"));
            found.map_err(|_| AuthError::Unavailable)?.ok_or(AuthError::Unknown)
        }
    }
}
