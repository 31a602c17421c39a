//! Sends the outbox on its way: at least once, in order for each ordering key, and each destination by itself.

mod bus;
mod digests;
mod email;
mod jobs;
mod sender;
mod token_cache;
mod zendesk;

pub use bus::BusSender;
pub use email::{EmailSender, SmtpSettings};
pub use jobs::Runner;
pub use sender::{NotConfigured, OutboxSender, deliver};
pub use zendesk::{ZendeskSender, ZendeskSettings};

/// A mistake in a destination's configuration.
#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error("[zendesk] needs either client_id and client_secret, or email and api_token")]
    ZendeskCredentials,
    #[error("cannot set up HTTP: {0}")]
    Http(#[from] reqwest::Error),
    #[error("[smtp] from: {0}")]
    Sender(#[from] lettre::address::AddressError),
    #[error("[smtp] needs username together with either password or [smtp.oauth]")]
    SmtpCredentials,
    #[error("[smtp] ca_file: {0}")]
    CaFile(#[from] std::io::Error),
    #[error("[smtp]: {0}")]
    Smtp(#[from] lettre::transport::smtp::Error),
}
