//! Notifications by email.

mod server;

use std::time::Duration;

use docket_domain::{
    approvals::Notification,
    directory::{Notice, NoticeLine},
};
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
    fn compose(
        &self,
        (address, name): (&str, Option<&str>),
        (title, body): (&str, String),
        delivery: &Delivery,
    ) -> Result<Message, String> {
        let address = address.trim().parse().map_err(|_| "the email address is not valid")?;
        let one_line =
            |name: &str| name.chars().map(|c| if c.is_control() { ' ' } else { c }).take(MAX_NAME_CHARS).collect();
        Message::builder()
            .message_id(Some(format!("<{}@{}>", delivery.id, self.from.email.domain())))
            .from(self.from.clone())
            .to(Mailbox::new(name.map(one_line), address))
            .subject(title)
            .header(ContentType::TEXT_PLAIN)
            .body(body)
            .map_err(|error| error.to_string())
    }

    fn about_article(&self, notification: &Notification, delivery: &Delivery) -> Result<Message, String> {
        let Notification { article, step, is_question, name, address, title, body, .. } = notification;
        let console = self.console.as_ref().filter(|_| step.is_some() || *is_question);
        let verb = if *is_question { "Answer" } else { "Authorize or deny" };
        let link = console.map(|url| format!("\n\n{verb} it at {url}/approval?article={}\n", article.id));
        self.compose((address, name.as_deref()), (title, format!("{body}{}", link.unwrap_or_default())), delivery)
    }

    fn notice(&self, notice: &Notice, delivery: &Delivery) -> Result<Message, String> {
        let link = |line: &NoticeLine| {
            let id = String::from_iter(url::form_urlencoded::byte_serialize(line.id.as_bytes()));
            self.console.as_ref().map(|url| format!("\n{url}/{}?id={id}\n", line.page)).unwrap_or_default()
        };
        self.compose(
            (&notice.address, notice.name.as_deref()),
            (&notice.title(), notice.body(usize::MAX, link)),
            delivery,
        )
    }
}

#[async_trait::async_trait]
impl OutboxSender for EmailSender {
    fn capacity(&self) -> (usize, i64) {
        (4, 16)
    }

    async fn attempt(&self, delivery: &Delivery) -> Attempt {
        let notification = delivery.effect.read::<Notification>();
        let message = match (&notification, delivery.effect.read()) {
            (Some(notification), _) => self.about_article(notification, delivery),
            (_, Some(notice)) => self.notice(&notice, delivery),
            _ => return Attempt::misrouted(),
        };
        // A notice has no step that could record its failure, so an operator gets to see that.
        let ended = |result: Result<(), String>| match &notification {
            Some(notification) => Attempt::notified(notification, result),
            None => result.map_or_else(Attempt::Park, |()| Attempt::Done(None)),
        };
        let message = match message {
            Ok(message) => message,
            Err(reason) => return ended(Err(reason)),
        };
        let back_off = |cause| Attempt::back_off(cause, delivery, Duration::from_secs(2), Duration::from_secs(300));
        match self.server.send(message).await {
            Ok(()) => ended(Ok(())),
            Err(Undelivered::Passing(cause) | Undelivered::Deferred(cause))
                if delivery.attempts + 1 < self.attempts =>
            {
                back_off(cause)
            }
            // Parking it would hold up the person's later notices after the server is back.
            Err(Undelivered::Passing(cause)) if notification.is_none() => back_off(cause),
            Err(Undelivered::Settings(cause) | Undelivered::Deferred(cause)) => Attempt::Park(cause),
            Err(Undelivered::Address(cause) | Undelivered::Passing(cause)) => ended(Err(cause)),
        }
    }
}
