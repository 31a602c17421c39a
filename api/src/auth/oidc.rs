//! Bearer JWTs from an OpenID Connect issuer, checked against the keys that it publishes.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, PoisonError},
    time::Duration,
};

use docket_contracts::ServiceUrl;
use docket_domain::{Asker, Scope};
use jsonwebtoken::{
    AlgorithmFamily, DecodingKey, Header, Validation,
    errors::ErrorKind,
    jwk::{Jwk, PublicKeyUse},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use tokio::{
    sync::{Mutex, watch},
    time::Instant,
};

use super::AuthError;

const LEEWAY_SECONDS: u64 = 30;
/// A key that the issuer has withdrawn works for at most this long, while the issuer can be reached.
const REFRESH_AFTER: Duration = Duration::from_secs(300);
const TRUST_AT_MOST: Duration = Duration::from_secs(3600);
/// Tokens with made-up key ids cannot make Docket ask the issuer more often than this.
const FETCH_PAUSE: Duration = Duration::from_secs(1);

const LOG_PAUSE: Duration = Duration::from_secs(10);

/// The configuration's `[oidc]`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OidcSettings {
    issuer: ServiceUrl,
    audience: String,
    /// Found through the issuer's discovery document unless given.
    jwks_url: Option<ServiceUrl>,
    person_claim: Option<String>,
    scopes_claim: Option<String>,
    /// What each value of the scopes claim grants. Without it, the values must be Docket's scopes.
    scopes: Option<BTreeMap<String, Vec<Scope>>>,
}

pub struct Oidc {
    settings: OidcSettings,
    http: reqwest::Client,
    keys: watch::Sender<Option<Arc<Keys>>>,
    /// Held while fetching; the time of the last attempt.
    fetching: Mutex<Option<Instant>>,
    /// When each cause of a refusal was last logged.
    logged: std::sync::Mutex<BTreeMap<String, Instant>>,
}

struct Keys {
    by_id: Vec<(Option<String>, DecodingKey)>,
    fetched_at: Instant,
    flushes: watch::Receiver<()>,
}

#[derive(Deserialize)]
struct Discovery {
    jwks_uri: ServiceUrl,
}

#[derive(Deserialize)]
struct KeySet {
    keys: Vec<Value>,
}

impl Keys {
    fn matching<'a>(&'a self, header: &'a Header) -> impl Iterator<Item = &'a DecodingKey> {
        self.by_id.iter().filter(|(id, _)| header.kid.is_none() || *id == header.kid).map(|(_, key)| key)
    }

    fn is_fresh(&self) -> bool {
        self.fetched_at.elapsed() < REFRESH_AFTER && !self.flushes.has_changed().unwrap_or(false)
    }
}

impl Oidc {
    pub fn new(settings: OidcSettings) -> reqwest::Result<Self> {
        let http = reqwest::Client::builder()
            .timeout(Duration::from_secs(5))
            .redirect(reqwest::redirect::Policy::none())
            .build()?;
        Ok(Self {
            settings,
            http,
            keys: watch::Sender::new(None),
            fetching: Mutex::default(),
            logged: Default::default(),
        })
    }

    pub(super) async fn verify(&self, token: &str, flushes: watch::Receiver<()>) -> Result<Asker, AuthError> {
        self.check(token, flushes).await.inspect_err(|error| self.log(format!("an OIDC token was refused: {error}")))
    }

    /// The words are Docket's own and so few, since a stranger must not be able to fill the log.
    fn log(&self, words: String) {
        let mut logged = self.logged.lock().unwrap_or_else(PoisonError::into_inner);
        if logged.get(&words).is_none_or(|at| at.elapsed() > LOG_PAUSE) {
            tracing::warn!("{words}");
            logged.insert(words, Instant::now());
        }
    }

    async fn check(&self, token: &str, flushes: watch::Receiver<()>) -> Result<Asker, AuthError> {
        let header = jsonwebtoken::decode_header(token).map_err(|_| AuthError::Unknown)?;
        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&[self.settings.issuer.as_str()]);
        validation.set_audience(&[&self.settings.audience]);
        validation.set_required_spec_claims(&["exp", "iss", "aud"]);
        (validation.leeway, validation.validate_nbf) = (LEEWAY_SECONDS, true);

        let mut refusal = "it is signed with a key that the issuer does not publish";
        for key in self.keys_for(&header, flushes).await?.matching(&header) {
            refusal = match jsonwebtoken::decode::<Value>(token, key, &validation).map_err(|error| error.into_kind()) {
                Ok(verified) => return self.asker(&verified.claims),
                Err(ErrorKind::ExpiredSignature) => "it has expired",
                Err(ErrorKind::ImmatureSignature) => "it is not valid yet",
                Err(ErrorKind::InvalidIssuer) => "it is from another issuer",
                Err(ErrorKind::InvalidAudience) => "it is for another audience",
                Err(ErrorKind::MissingRequiredClaim(_)) => "it needs the claims exp, iss and aud",
                Err(_) => "its signature does not match",
            };
        }
        Err(AuthError::Jwt(refusal.into()))
    }

    fn asker(&self, claims: &Value) -> Result<Asker, AuthError> {
        let claim =
            |name: &str| claims.get(name).unwrap_or_else(|| name.split('.').fold(claims, |inner, part| &inner[part]));
        let person_claim = self.settings.person_claim.as_deref().unwrap_or("sub");
        let person = match claim(person_claim) {
            Value::String(text) => text.parse().ok(),
            Value::Number(number) => number.to_string().parse().ok(),
            _ => None,
        };
        // Entra ID and Okta have the second.
        let usual = if claims.get("scope").is_none() && claims.get("scp").is_some() { "scp" } else { "scope" };
        let scopes_claim = self.settings.scopes_claim.as_deref().unwrap_or(usual);
        let values: Vec<&str> = match claim(scopes_claim) {
            Value::Array(list) => list.iter().filter_map(Value::as_str).collect(),
            other => other.as_str().unwrap_or_default().split_whitespace().collect(),
        };
        let scopes: BTreeSet<_> = match &self.settings.scopes {
            Some(grants) => values.iter().filter_map(|value| grants.get(*value)).flatten().copied().collect(),
            None => values.iter().filter_map(|value| value.parse().ok()).collect(),
        };
        if scopes.is_empty() {
            self.log(format!(
                "an OIDC token grants nothing: its claim {scopes_claim} holds no scope that Docket knows"
            ));
        }
        Ok(Asker {
            person: person.ok_or_else(|| AuthError::Jwt(format!("its claim {person_claim} names no person")))?,
            scopes,
        })
    }

    /// An unknown key id is how a rotation shows itself.
    async fn keys_for(&self, header: &Header, flushes: watch::Receiver<()>) -> Result<Arc<Keys>, AuthError> {
        let current = || self.keys.borrow().clone().filter(|keys| keys.fetched_at.elapsed() < TRUST_AT_MOST);
        if let Some(keys) = current().filter(|keys| keys.is_fresh() && keys.matching(header).next().is_some()) {
            return Ok(keys);
        }
        let asked_at = Instant::now();
        let mut last_attempt = self.fetching.lock().await;
        if last_attempt.is_none_or(|attempt| attempt < asked_at) {
            tokio::time::sleep_until(last_attempt.map_or(asked_at, |attempt| attempt + FETCH_PAUSE)).await;
            *last_attempt = Some(Instant::now());
            match self.fetch().await {
                Ok(by_id) => {
                    drop(self.keys.send_replace(Some(Arc::new(Keys { by_id, fetched_at: Instant::now(), flushes }))))
                }
                Err(error) => tracing::warn!("cannot fetch the OIDC issuer's keys: {error}"),
            }
        }
        current().ok_or(AuthError::Unavailable)
    }

    async fn fetch(&self) -> reqwest::Result<Vec<(Option<String>, DecodingKey)>> {
        let url = match &self.settings.jwks_url {
            Some(url) => url.clone(),
            None => {
                self.get::<Discovery>(&self.settings.issuer.join(".well-known/openid-configuration")).await?.jwks_uri
            }
        };
        // One key of an unknown kind must not spoil the others.
        let keys = self
            .get::<KeySet>(url.as_str())
            .await?
            .keys
            .into_iter()
            .filter_map(|key| serde_json::from_value::<Jwk>(key).ok());
        let signing = keys.filter(|key| key.common.public_key_use != Some(PublicKeyUse::Encryption));
        let usable = signing.filter_map(|key| Some((key.common.key_id.clone(), DecodingKey::from_jwk(&key).ok()?)));
        // Anyone can read a published key, so a symmetric one would let anyone sign.
        Ok(usable.filter(|(_, key)| key.family() != AlgorithmFamily::Hmac).collect())
    }

    async fn get<T: DeserializeOwned>(&self, url: &str) -> reqwest::Result<T> {
        self.http.get(url).send().await?.error_for_status()?.json().await
    }
}
