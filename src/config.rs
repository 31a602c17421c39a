//! The environment and the optional file `DOCKET_CONFIG`. No error here quotes a URL or a secret.

use std::{env, net::SocketAddr, path::PathBuf};

use docket_api::{HttpSettings, auth::OidcSettings};
use docket_broker::{Broker, BrokerError, Buses};
use docket_contracts::{
    Bus, QueueSettings, Secret, Wiring,
    masstransit::{Mapping, MappingError},
    nestjs::JobQueues,
    useroffice::UserOffice,
};
use docket_delivery::{SmtpSettings, ZendeskSettings};
use docket_domain::{calendar::Allowance, rules::RuleError, wiring::Sending};
use docket_projections::ProjectionError;
use docket_store::StoreError;
use serde::Deserialize;

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("{0} is not set")]
    Unset(&'static str),
    #[error("DATABASE_URL is not a URL like postgres://user:password@host:5432/database")]
    DatabaseUrl,
    #[error("cannot use PostgreSQL at {address} (DATABASE_URL): {cause}")]
    Database { address: String, cause: StoreError },
    #[error("cannot bring the read models up to date: {0}")]
    ReadModels(#[from] ProjectionError),
    #[error("{0}: {1}")]
    BrokerUrl(&'static str, BrokerError),
    #[error("DOCKET_LISTEN is not an address like 127.0.0.1:8080")]
    Listen,
    #[error("DOCKET_LOG is not a filter like warn or debug")]
    LogFilter,
    #[error("DOCKET_LOG_FORMAT is neither text nor json")]
    LogFormat,
    #[error("cannot read {0} (DOCKET_CONFIG): {1}")]
    Unreadable(PathBuf, std::io::Error),
    #[error("{0}, {1}")]
    File(PathBuf, RuleError),
    #[error("{0}: {1}")]
    Mapping(PathBuf, MappingError),
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    buses: BusUrls,
    queues: QueueSettings,
    messages: Mapping,
    user_office: UserOffice,
    pub jobs: JobQueues,
    pub delivery: DeliverySettings,
    pub zendesk: Option<ZendeskSettings>,
    pub smtp: Option<SmtpSettings>,
    pub oidc: Option<OidcSettings>,
    pub http: HttpSettings,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct BusUrls {
    tels: Option<Secret>,
    compliance: Option<Secret>,
    work_order: Option<Secret>,
    user_office: Option<Secret>,
    jobs: Option<Secret>,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DeliverySettings {
    pub enabled: bool,
    /// Where the notification service listens for SMS and push.
    pub notification_bus: Bus,
    /// The least time between two notices to a dispatcher on one channel.
    pub digest: Allowance,
}

impl Default for DeliverySettings {
    fn default() -> Self {
        Self {
            enabled: true,
            notification_bus: Bus::Compliance,
            digest: Allowance { length: jiff::SignedDuration::from_mins(3), business: false },
        }
    }
}

pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.trim().is_empty())
}

impl Config {
    pub fn load() -> Result<Self, ConfigError> {
        Self::path().map_or(Ok(Self::default()), Self::read)
    }

    pub fn path() -> Option<PathBuf> {
        variable("DOCKET_CONFIG").map(PathBuf::from)
    }

    pub fn read(path: PathBuf) -> Result<Self, ConfigError> {
        let text = std::fs::read_to_string(&path).map_err(|error| ConfigError::Unreadable(path.clone(), error))?;
        // The parser's full report would show the line, which may hold a password.
        let config: Self = toml::from_str(&text).map_err(|error| {
            // A value of the wrong type would be quoted.
            let cause = match error.message().rsplit_once(", expected ") {
                Some((found, wanted)) if found.starts_with("invalid ") => format!("expected {wanted}"),
                _ => error.message().into(),
            };
            ConfigError::File(path.clone(), RuleError::at(&text, error.span().map_or(0, |span| span.start), cause))
        })?;
        config.messages.check().map_err(|error| ConfigError::Mapping(path, error))?;
        Ok(config)
    }

    /// Each bus is at its own URL under `[buses]`, else for TELS at `RMQTELS__Host`, else at `AMQP_URL`.
    pub fn buses(&self) -> Result<Buses, ConfigError> {
        let parse = |source, url: &str| url.parse::<Broker>().map_err(|error| ConfigError::BrokerUrl(source, error));
        let old_style = variable("RMQTELS__Host").map(|host| {
            let url = format!("amqp://{}", host.trim().trim_start_matches("rabbitmq://"));
            Ok::<_, ConfigError>(
                parse("RMQTELS__Host", &url)?.with_login(variable("RMQTELS__Username"), variable("RMQTELS__Password")),
            )
        });
        let old_style = old_style.transpose()?;
        let common = variable("AMQP_URL").map(|url| parse("AMQP_URL", &url)).transpose()?.or(old_style.clone());
        let bus = |source, own: &Option<Secret>, otherwise: Option<Broker>| match own {
            Some(url) => parse(source, url.expose()),
            None => otherwise.ok_or(ConfigError::Unset("AMQP_URL")),
        };
        let compliance = || bus("[buses] compliance", &self.buses.compliance, common.clone());
        let any = || common.clone().or_else(|| compliance().ok());
        Buses::new(|wanted| match wanted {
            Bus::Tels => bus("[buses] tels", &self.buses.tels, old_style.clone().or(common.clone())),
            Bus::Compliance => compliance(),
            Bus::WorkOrder => bus("[buses] work_order", &self.buses.work_order, common.clone()),
            Bus::UserOffice => bus("[buses] user_office", &self.buses.user_office, any()),
            Bus::Jobs => bus("[buses] jobs", &self.buses.jobs, any()),
        })
    }

    pub fn sending(&self) -> Sending {
        Sending { notices: self.delivery.enabled, tickets: self.delivery.enabled && self.zendesk.is_some() }
    }

    pub fn wiring(&self) -> Wiring {
        let (queues, mapping) = (self.queues.clone(), self.messages.clone());
        // Job queues have no prefix, so a Docket that only watches would take work from the real workers.
        let jobs = if self.delivery.enabled { self.jobs.clone() } else { JobQueues::default() };
        Wiring { queues, mapping, user_office: self.user_office.clone(), jobs }
    }
}

pub fn listen_address() -> Result<SocketAddr, ConfigError> {
    let address = variable("DOCKET_LISTEN").unwrap_or_else(|| "127.0.0.1:8080".into());
    std::net::ToSocketAddrs::to_socket_addrs(address.trim())
        .ok()
        .and_then(|mut found| found.next())
        .ok_or(ConfigError::Listen)
}
