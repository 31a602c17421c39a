//! Mirrors each exception as one Zendesk ticket.

mod client;
mod polling;

use std::time::Duration;

use client::{Client, Credentials, ZendeskError};
use docket_contracts::{Secret, ServiceUrl};
use docket_domain::{
    Vocabulary,
    calendar::Allowance,
    exceptions::{
        ReportTicket, Resolution, TicketAction, TicketCreated, TicketException, TicketId, TicketOrder, TicketReport,
        TicketStatus,
    },
    kernel::AnyCommand,
    work_items::Priority,
};
use docket_store::{Lease, Store, history, outbox::Delivery};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    SettingsError,
    sender::{Attempt, OutboxSender},
};

const POLL: Duration = Duration::from_secs(60);
const FIRST_RETRY: Duration = Duration::from_secs(30);
const LONGEST_RETRY: Duration = Duration::from_secs(900);
/// Escaped, even the worst text of this length stays under Zendesk's 64 KB.
const MAX_COMMENT_CHARS: usize = 10_000;
const MAX_SUBJECT_CHARS: usize = 255;

/// The configuration's `[zendesk]`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ZendeskSettings {
    url: ServiceUrl,
    client_id: Option<String>,
    client_secret: Option<Secret>,
    scope: Option<String>,
    email: Option<String>,
    api_token: Option<Secret>,
    pub webhook_secret: Option<Secret>,
    group_id: Option<u64>,
    /// Given to a ticket that Zendesk will not solve without an assignee.
    assignee_id: Option<u64>,
    #[serde(default)]
    tags: Vec<String>,
    #[serde(default)]
    custom_fields: Vec<CustomField>,
    first_retry: Option<Allowance>,
    /// How often changes are looked for that no webhook told of.
    poll: Option<Allowance>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct CustomField {
    id: u64,
    value: Value,
}

pub struct ZendeskSender {
    client: Client,
    settings: ZendeskSettings,
    store: Store,
}

impl ZendeskSender {
    pub fn new(settings: &ZendeskSettings, store: Store) -> Result<Self, SettingsError> {
        let ZendeskSettings { url, client_id, client_secret, scope, email, api_token, .. } = settings.clone();
        let credentials = match (client_id, client_secret, email, api_token) {
            (Some(client_id), Some(client_secret), None, None) => Credentials::OAuth {
                client_id,
                client_secret,
                scope: scope.unwrap_or_else(|| "tickets:read tickets:write".into()),
            },
            (None, None, Some(email), Some(token)) => Credentials::ApiToken { email, token },
            _ => return Err(SettingsError::ZendeskCredentials),
        };
        Ok(Self { client: Client::new(url, credentials, store.flush_signal())?, settings: settings.clone(), store })
    }

    async fn carry_out(&self, order: &TicketOrder, delivery: &Delivery) -> Result<Option<AnyCommand>, ZendeskError> {
        let state = history::state(self.store.pool(), order.exception.subject.clone(), None).await?;
        let exception = state.get::<TicketException>(&order.exception).cloned().unwrap_or_default();
        let create = async |more| {
            let ticket_id = Some(self.create(order, &exception, delivery, more).await?);
            Ok(Some(TicketCreated { id: order.exception.clone(), ticket_id }.into()))
        };
        let ticket = match (&order.action, exception.ticket.id()) {
            (TicketAction::Create { priority }, None) => return create(("priority", json!(urgency(*priority)))).await,
            (TicketAction::Create { .. }, Some(_)) | (_, None) => return Ok(None),
            (_, Some(ticket)) => ticket,
        };
        let report = |status| {
            ReportTicket(ticket.clone(), TicketReport::Status { status, read_for: Some(order.version) }).into()
        };
        if order.action == TicketAction::Verify {
            let status = match self.status_of(ticket).await {
                Err(ZendeskError::Deleted) => return Ok(None),
                status => TicketStatus::from_name(&status?).ok(),
            };
            // A ticket that Docket's solution never reached is open, but nobody has reopened it.
            if let Some(solution) = exception.solution.as_ref().filter(|how| how.resolution != Resolution::InZendesk)
                && !status.is_some_and(TicketStatus::is_solved)
                && !self.has_comment(ticket, &html_escape::encode_text(&solution.ticket_words())).await?
            {
                return Ok(None);
            }
            return Ok(status.map(report));
        }
        match (self.update(ticket, order, delivery).await, &order.action) {
            (Err(ZendeskError::Closed), TicketAction::Reopen) => {
                create(("via_followup_source_id", json!(ticket.parse::<u64>().ok()))).await
            }
            (Err(ZendeskError::Deleted), TicketAction::Reopen) => create(("status", json!("new"))).await,
            // We have missed the news that it was solved.
            (Err(ZendeskError::Closed), TicketAction::Comment) => {
                Ok(Some(ReportTicket(ticket.clone(), TicketReport::Hint { seen: Some(TicketStatus::Closed) }).into()))
            }
            (Ok(()) | Err(ZendeskError::Closed | ZendeskError::Deleted), _) => Ok(None),
            (Err(error), _) => Err(error),
        }
    }

    /// An earlier attempt may have made the ticket. The idempotency key covers that for two hours, and the search for good.
    async fn create(
        &self,
        order: &TicketOrder,
        exception: &TicketException,
        delivery: &Delivery,
        (name, value): (&str, Value),
    ) -> Result<TicketId, ZendeskError> {
        let (url, external_id) = (self.client.base.join("api/v2/tickets"), format!("docket-{}", delivery.id));
        let found = self.client.send(|| self.client.http.get(&url).query(&[("external_id", &external_id)])).await?;
        let ours = found["tickets"]
            .as_array()
            .ok_or(ZendeskError::Unreadable)?
            .iter()
            .filter(|ticket| ticket["external_id"] == *external_id);
        let id = match ours.filter_map(|ticket| ticket["id"].as_u64()).min() {
            Some(id) => id,
            None => {
                let kind = exception.raised.kind.replace(|c: char| !c.is_alphanumeric(), "_");
                let subject = exception.raised.subject.replace(char::is_control, " ").replace("{{", "{ {");
                let mut ticket = json!({
                    "subject": subject.chars().take(MAX_SUBJECT_CHARS).collect::<String>(),
                    "comment": private_comment(&order.comment, ""),
                    "external_id": external_id,
                    "tags": ([&["docket".into(), kind], &self.settings.tags[..]].concat()),
                    "custom_fields": self.settings.custom_fields,
                    name: value,
                });
                if let Some(group) = self.settings.group_id {
                    ticket["group_id"] = json!(group);
                }
                let post = || {
                    self.client
                        .http
                        .post(&url)
                        .header("Idempotency-Key", delivery.id.to_string())
                        .json(&json!({ "ticket": ticket }))
                };
                self.client.send(post).await?["ticket"]["id"].as_u64().ok_or(ZendeskError::Unreadable)?
            }
        };
        id.to_string().parse().map_err(|_| ZendeskError::Unreadable)
    }

    async fn status_of(&self, ticket: &TicketId) -> Result<String, ZendeskError> {
        let url = self.client.base.join(&format!("api/v2/tickets/{ticket}"));
        let current = self.client.send(|| self.client.http.get(&url)).await?;
        Ok(current["ticket"]["status"].as_str().unwrap_or_default().into())
    }

    /// Among the latest 100.
    async fn has_comment(&self, ticket: &TicketId, words: &str) -> Result<bool, ZendeskError> {
        let url = self.client.base.join(&format!("api/v2/tickets/{ticket}/comments"));
        let query = [("sort", "-created_at"), ("page[size]", "100")];
        let found = self.client.send(|| self.client.http.get(&url).query(&query)).await?;
        let comments = found["comments"].as_array().ok_or(ZendeskError::Unreadable)?;
        Ok(comments.iter().any(|comment| comment["html_body"].as_str().is_some_and(|html| html.contains(words))))
    }

    async fn update(&self, ticket: &TicketId, order: &TicketOrder, delivery: &Delivery) -> Result<(), ZendeskError> {
        let url = self.client.base.join(&format!("api/v2/tickets/{ticket}"));
        // Updates have no idempotency key, so each is signed. An earlier attempt may have lost its answer, or been killed.
        let signature = format!("Docket {:.12}", delivery.id.simple().to_string());
        if self.has_comment(ticket, &signature).await? {
            return Ok(());
        }
        let mut change = json!({ "comment": private_comment(&order.comment, &format!("<br><br>{signature}")) });
        match order.action {
            TicketAction::Solve => change["status"] = json!("solved"),
            TicketAction::Reopen => change["status"] = json!("open"),
            TicketAction::Comment | TicketAction::Create { .. } | TicketAction::Verify => {}
        }
        let put = async |change: &Value| {
            self.client.send(|| self.client.http.put(&url).json(&json!({ "ticket": change }))).await.map(drop)
        };
        match put(&change).await {
            // Only when it is needed, so that an agent's own assignment is not overwritten.
            Err(ZendeskError::Incomplete(_)) if self.settings.assignee_id.is_some() => {
                change["assignee_id"] = json!(self.settings.assignee_id);
                put(&change).await
            }
            result => result,
        }
    }
}

#[async_trait::async_trait]
impl OutboxSender for ZendeskSender {
    fn capacity(&self) -> (usize, i64) {
        (4, 8)
    }

    async fn watch(&self, mut lease: Lease) {
        let pause = self.settings.poll.map_or(POLL, |pause| pause.length.unsigned_abs());
        loop {
            lease.acquired().await;
            if let Err(error) = polling::poll(&self.client, &self.store).await {
                tracing::warn!("Zendesk's changes cannot be looked through now: {error}");
            }
            tokio::time::sleep(pause).await;
        }
    }

    async fn attempt(&self, delivery: &Delivery) -> Attempt {
        let Some(order) = &delivery.effect.read() else { return Attempt::misrouted() };
        let first = self.settings.first_retry.map_or(FIRST_RETRY, |wait| wait.length.unsigned_abs());
        match self.carry_out(order, delivery).await {
            Ok(result) => Attempt::Done(result),
            Err(error @ ZendeskError::Busy(after)) => Attempt::Retry { error: error.to_string(), after },
            Err(error @ ZendeskError::Conflict) => {
                Attempt::back_off(error, delivery, Duration::from_secs(1), LONGEST_RETRY)
            }
            Err(error @ (ZendeskError::Passing(_) | ZendeskError::Unreadable | ZendeskError::Store(_))) => {
                Attempt::back_off(error, delivery, first, LONGEST_RETRY)
            }
            Err(error) => Attempt::Park(error.to_string()),
        }
    }
}

/// As HTML, because Zendesk may render a plain `body` as Markdown. Braces would start its placeholders.
fn private_comment(text: &str, closing_html: &str) -> Value {
    let shortened: String = text.chars().take(MAX_COMMENT_CHARS).collect();
    let html = html_escape::encode_text(&shortened).replace('{', "&#123;").replace('\n', "<br>") + closing_html;
    json!({ "html_body": html, "public": false })
}

fn urgency(priority: Priority) -> &'static str {
    match priority {
        Priority::Critical => "urgent",
        Priority::High => "high",
        Priority::Normal => "normal",
        Priority::Low => "low",
    }
}
