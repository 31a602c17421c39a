//! What every way in to the API shares.

use std::sync::Arc;

use docket_broker::Buses;
use docket_contracts::Secret;
use docket_domain::{Asker, wiring::Sending};
use docket_ingest::Intake;
use docket_store::{Readiness, Store};
use serde::Deserialize;
use url::Url;

use crate::{
    JobService,
    auth::{self, AuthError, Oidc},
};

/// The configuration's `[http]`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HttpSettings {
    /// Where people reach the console.
    pub public_url: Option<Url>,
    /// Of the web apps that may call `/graphql`.
    pub(crate) allowed_origins: Vec<Origin>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Origin(pub String);

impl TryFrom<String> for Origin {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, &'static str> {
        let origin = Url::parse(&text)
            .ok()
            .filter(|url| url.path() == "/")
            .map(|url| url.origin())
            .filter(url::Origin::is_tuple);
        origin
            .map(|origin| origin.ascii_serialization())
            .or((text == "*").then_some(text))
            .map(Self)
            .ok_or("an origin is like https://app.example.com, or *")
    }
}

pub struct Services {
    pub store: Store,
    pub intake: Arc<Intake>,
    pub buses: Buses,
    pub job_service: JobService,
    pub readiness: Readiness,
    pub oidc: Option<Oidc>,
    pub webhook_secret: Option<Secret>,
    pub http: HttpSettings,
    pub sending: Sending,
}

impl Services {
    pub(crate) async fn authenticate(&self, token: Option<&str>) -> Result<Asker, AuthError> {
        auth::authenticate(token.ok_or(AuthError::Missing)?, &self.store, self.oidc.as_ref()).await
    }
}
