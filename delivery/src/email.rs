use std::{path::PathBuf, time::Duration};

use docket_contracts::Secret;
use docket_domain::{approvals::Notification, engine::Effect};
use docket_store::outbox::Delivery;
use lettre::{
    AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor,
    message::{Mailbox, header::ContentType},
    transport::smtp::{
        authentication::Credentials,
        client::{Certificate, Tls, TlsParameters},
    },
};
use serde::Deserialize;

use crate::{
    SettingsError,
    courier::{Attempt, Courier},
};

const SEND_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_NAME_CHARS: usize = 100;

/// The configuration's `[smtp]`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SmtpSettings {
    host: String,
    port: Option<u16>,
    #[serde(default)]
    tls: Security,
    /// A certificate to trust besides the system's.
    ca_file: Option<PathBuf>,
    username: Option<String>,
    password: Option<Secret>,
    from: String,
    attempts: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Security {
    #[default]
    Starttls,
    Implicit,
    None,
}

pub struct EmailCourier {
    transport: AsyncSmtpTransport<Tokio1Executor>,
    from: Mailbox,
    attempts: u32,
    console: Option<String>,
}

impl EmailCourier {
    pub fn new(settings: &SmtpSettings, console: Option<&str>) -> Result<Self, SettingsError> {
        let mut trust = TlsParameters::builder(settings.host.clone());
        if let Some(path) = &settings.ca_file {
            trust = trust.add_root_certificate(Certificate::from_pem(&std::fs::read(path)?)?);
        }
        let (tls, usual_port) = match settings.tls {
            Security::Starttls => (Tls::Required(trust.build()?), 587),
            Security::Implicit => (Tls::Wrapper(trust.build()?), 465),
            Security::None => (Tls::None, 25),
        };
        let server = AsyncSmtpTransport::<Tokio1Executor>::builder_dangerous(&settings.host)
            .tls(tls)
            .port(settings.port.unwrap_or(usual_port));
        let server = match (&settings.username, &settings.password) {
            (Some(name), Some(password)) => {
                server.credentials(Credentials::new(name.clone(), password.expose().into()))
            }
            (None, None) => server,
            _ => return Err(SettingsError::SmtpCredentials),
        };
        Ok(Self {
            transport: server.build(),
            from: settings.from.parse()?,
            attempts: settings.attempts.unwrap_or(10),
            console: console.map(|url| url.trim_end_matches('/').into()),
        })
    }

    /// Plain text only, so that nothing in it can be taken for markup.
    fn compose(&self, notification: &Notification, delivery: &Delivery) -> Result<Message, String> {
        let address = notification.address.trim().parse().map_err(|_| "the email address is not valid")?;
        let one_line =
            |name: &str| name.chars().map(|c| if c.is_control() { ' ' } else { c }).take(MAX_NAME_CHARS).collect();
        let console = self.console.as_ref().filter(|_| notification.step.is_some());
        let link = console
            .map(|url| format!("\n\nAuthorize or deny it at {url}/approval?article={}\n", notification.article.id));
        Message::builder()
            .message_id(Some(format!("<{}@{}>", delivery.id, self.from.email.domain())))
            .from(self.from.clone())
            .to(Mailbox::new(notification.name.as_deref().map(one_line), address))
            .subject(&*notification.title)
            .header(ContentType::TEXT_PLAIN)
            .body(format!("{}{}", notification.body, link.unwrap_or_default()))
            .map_err(|error| error.to_string())
    }
}

#[async_trait::async_trait]
impl Courier for EmailCourier {
    fn capacity(&self) -> (usize, i64) {
        (4, 16)
    }

    async fn attempt(&self, delivery: &Delivery) -> Attempt {
        let Effect::Notify(notification) = &delivery.effect else { return Attempt::misrouted() };
        let message = match self.compose(notification, delivery) {
            Ok(message) => message,
            Err(reason) => return Attempt::notified(notification, Err(reason)),
        };
        let (error, is_final) = match tokio::time::timeout(SEND_TIMEOUT, self.transport.send(message)).await {
            Ok(Ok(_)) => return Attempt::notified(notification, Ok(())),
            Ok(Err(error)) => (format!("SMTP: {error}"), error.is_permanent()),
            Err(_) => ("the SMTP server did not answer in time".into(), false),
        };
        match is_final || delivery.attempts + 1 >= self.attempts {
            true => Attempt::notified(notification, Err(error)),
            false => Attempt::back_off(error, delivery, Duration::from_secs(2), Duration::from_secs(300)),
        }
    }
}
