//! Notifications by email.

mod server;

use std::time::Duration;

use docket_domain::approvals::Notification;
use docket_store::{Store, outbox::Delivery};
use lettre::{
    Message,
    message::{Mailbox, header::ContentType},
};
pub use server::SmtpSettings;
use server::{Server, Undelivered};

use crate::{
    SettingsError,
    sender::{Attempt, OutboxSender},
};

const MAX_NAME_CHARS: usize = 100;

pub struct EmailSender {
    server: Server,
    from: Mailbox,
    attempts: u32,
    console: Option<String>,
}

impl EmailSender {
    pub fn new(settings: &SmtpSettings, console: Option<&str>, store: &Store) -> Result<Self, SettingsError> {
        let from = settings.from.parse()?;
        Ok(Self {
            server: Server::new(settings, &from, store.flush_signal())?,
            from,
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
impl OutboxSender for EmailSender {
    fn capacity(&self) -> (usize, i64) {
        (4, 16)
    }

    async fn attempt(&self, delivery: &Delivery) -> Attempt {
        let Some(notification) = &delivery.effect.read::<Notification>() else { return Attempt::misrouted() };
        let message = match self.compose(notification, delivery) {
            Ok(message) => message,
            Err(reason) => return Attempt::notified(notification, Err(reason)),
        };
        match self.server.send(message).await {
            Ok(()) => Attempt::notified(notification, Ok(())),
            Err(Undelivered::Passing(cause) | Undelivered::Deferred(cause))
                if delivery.attempts + 1 < self.attempts =>
            {
                Attempt::back_off(cause, delivery, Duration::from_secs(2), Duration::from_secs(300))
            }
            Err(Undelivered::Settings(cause) | Undelivered::Deferred(cause)) => Attempt::Park(cause),
            Err(Undelivered::Address(cause) | Undelivered::Passing(cause)) => {
                Attempt::notified(notification, Err(cause))
            }
        }
    }
}
