//! Configuration values that must not leak.

use std::fmt;

use serde::Deserialize;
use url::{Host, Url};

/// A password or key. It cannot be printed, and a mistake in it is reported without its value.
#[derive(Clone, Deserialize)]
#[serde(untagged, expecting = "expected text in quotes")]
pub enum Secret {
    Text(String),
}

impl Secret {
    pub fn expose(&self) -> &str {
        let Self::Text(text) = self;
        text
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("(secret)")
    }
}

/// The URL of a service that is given secrets or trusted for keys: HTTPS, unless it is on this machine.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct ServiceUrl(String);

impl ServiceUrl {
    /// As it was written.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn join(&self, path: &str) -> String {
        format!("{}/{path}", self.0.trim_end_matches('/'))
    }
}

impl TryFrom<String> for ServiceUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, &'static str> {
        let url = Url::parse(&text).map_err(|_| "expected a URL like https://example.com")?;
        let is_local = match url.host() {
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        };
        match url.scheme() {
            _ if url.password().is_some() => Err("the URL must not contain a password"),
            "https" => Ok(Self(text.trim().into())),
            "http" if is_local => Ok(Self(text.trim().into())),
            _ => Err("the URL must begin with https://, unless it is on this machine"),
        }
    }
}
