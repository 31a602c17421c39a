//! HTTP to Zendesk: signing in, rate limits, and what its errors mean.

use std::time::Duration;

use docket_contracts::{Secret, ServiceUrl};
use docket_domain::Text;
use reqwest::{RequestBuilder, Response, StatusCode, header::RETRY_AFTER, redirect::Policy};
use serde_json::{Value, json};
use tokio::{
    sync::{Mutex, watch},
    time::Instant,
};

const TIMEOUT: Duration = Duration::from_secs(30);
const TOKEN_LIFE: Duration = Duration::from_secs(3600);
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);

pub(super) enum Credentials {
    OAuth { client_id: String, client_secret: Secret, scope: String },
    ApiToken { email: String, token: Secret },
}

#[derive(Debug, thiserror::Error)]
pub(super) enum ZendeskError {
    #[error("the ticket is closed")]
    Closed,
    #[error("the ticket has been deleted")]
    Deleted,
    #[error("the ticket lacks what solving requires; see assignee_id and custom_fields under [zendesk]: {0}")]
    Incomplete(String),
    #[error("the ticket was being changed by someone else")]
    Conflict,
    #[error("Zendesk asks for a pause of {0:?}")]
    Busy(Duration),
    #[error("Zendesk refuses the request: {0}")]
    Refused(String),
    /// Trying again may work, if need be after the configuration has been mended.
    #[error("{0}")]
    Passing(String),
}

impl From<reqwest::Error> for ZendeskError {
    fn from(error: reqwest::Error) -> Self {
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
        Self::Passing(causes.map(ToString::to_string).collect::<Vec<_>>().join(": "))
    }
}

pub(super) struct Client {
    pub http: reqwest::Client,
    pub base: ServiceUrl,
    credentials: Credentials,
    token: Mutex<TokenCache>,
    /// The rate limit is the account's, so one answer pauses every request.
    paused_until: watch::Sender<Instant>,
}

struct TokenCache {
    token: Option<(String, Instant)>,
    flushes: watch::Receiver<()>,
}

impl Client {
    pub fn new(base: ServiceUrl, credentials: Credentials, flushes: watch::Receiver<()>) -> reqwest::Result<Self> {
        let http = reqwest::Client::builder().timeout(TIMEOUT).redirect(Policy::none()).user_agent("docket").build()?;
        let token = Mutex::new(TokenCache { token: None, flushes });
        Ok(Self { http, base, credentials, token, paused_until: watch::Sender::new(Instant::now()) })
    }

    pub async fn send(&self, request: impl Fn() -> RequestBuilder) -> Result<Value, ZendeskError> {
        let paused_until = *self.paused_until.borrow();
        tokio::time::sleep_until(paused_until).await;
        let mut response = self.signed(request()).await?.send().await?;
        // A token can be revoked before it expires.
        if response.status() == StatusCode::UNAUTHORIZED && self.token.lock().await.token.take().is_some() {
            response = self.signed(request()).await?.send().await?;
        }
        self.read(response).await
    }

    async fn signed(&self, request: RequestBuilder) -> Result<RequestBuilder, ZendeskError> {
        let (client_id, client_secret, scope) = match &self.credentials {
            Credentials::ApiToken { email, token } => {
                return Ok(request.basic_auth(format!("{email}/token"), Some(token.expose())));
            }
            Credentials::OAuth { client_id, client_secret, scope } => (client_id, client_secret, scope),
        };
        let mut cache = self.token.lock().await;
        let flushed = cache.flushes.borrow_and_update().has_changed();
        if let Some((token, _)) = cache.token.as_ref().filter(|(_, renew_at)| !flushed && Instant::now() < *renew_at) {
            return Ok(request.bearer_auth(token));
        }
        let grant = json!({
            "grant_type": "client_credentials", "client_id": client_id, "client_secret": client_secret.expose(),
            "scope": scope, "expires_in": TOKEN_LIFE.as_secs(),
        });
        let response = self.http.post(self.base.join("oauth/tokens")).json(&grant).send().await?;
        // Only the status is reported, because the body of a refusal may quote the request.
        let no_token = ZendeskError::Passing(format!("Zendesk gave no OAuth token: {}", response.status()));
        let answer = match self.read(response).await {
            Err(busy @ ZendeskError::Busy(_)) => return Err(busy),
            answer => answer.unwrap_or_default(),
        };
        let token = answer["access_token"].as_str().ok_or(no_token)?;
        let life = answer["expires_in"].as_u64().map_or(TOKEN_LIFE, Duration::from_secs).min(TOKEN_LIFE);
        cache.token = Some((token.into(), Instant::now() + life * 9 / 10));
        Ok(request.bearer_auth(token))
    }

    async fn read(&self, response: Response) -> Result<Value, ZendeskError> {
        let status = response.status();
        let retry_after =
            response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.trim().parse().ok());
        let text = response.text().await?;
        let body: Value = serde_json::from_str(&text).unwrap_or_default();
        let said = || match &body["details"] {
            Value::Null => format!("{status}: {}", Text::excerpt(&text)),
            details => format!("{status}: {:.500}", details.to_string()),
        };
        Err(match (status.as_u16(), retry_after.map(Duration::from_secs)) {
            (200..300, _) => return Ok(body),
            (429, pause) | (503, pause @ Some(_)) => {
                let pause = pause.unwrap_or(Duration::from_secs(60)).min(LONGEST_PAUSE);
                self.paused_until.send_modify(|until| *until = (Instant::now() + pause).max(*until));
                ZendeskError::Busy(pause)
            }
            (404, _) if body["error"] == "RecordNotFound" => ZendeskError::Deleted,
            (409, _) => ZendeskError::Conflict,
            (422, _) if body["details"]["status"].to_string().contains("closed prevents") => ZendeskError::Closed,
            (422, _) if !body["details"]["base"].is_null() => ZendeskError::Incomplete(said()),
            // The first request with this key did arrive, so the next search finds its ticket.
            (400, _) if body["error"] == "IdempotentRequestError" => ZendeskError::Passing(said()),
            (400 | 413 | 422, _) => ZendeskError::Refused(said()),
            _ => ZendeskError::Passing(format!("Zendesk answered {}", said())),
        })
    }
}
