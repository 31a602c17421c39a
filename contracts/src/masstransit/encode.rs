//! What Docket publishes, in envelopes that MassTransit 5 and 8 both accept.

use docket_domain::{
    Channel,
    approvals::{Announcement, Notification},
    diagnostics::OperatorAnnouncement,
    directory::{Notice, RoleAnnouncement},
    path,
    scheduler::ScheduledDelivery,
};
use jiff::Timestamp;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{
    Lineage, Mapping, MessageType, NotANumber, approvals::NO_CHANNEL, envelope::ENVELOPE_CONTENT_TYPE,
    mapping::exchange_for, scheduler,
};
use crate::{OWN_HEADER, Properties, Publication, Route};

const LINES_IN_A_TEXT: usize = 3;

pub struct Encoder {
    pub mapping: Mapping,
    pub log_id: Uuid,
    pub machine_name: String,
    /// The bus's address: `rabbitmq://host[:port][/vhost]`.
    pub base: String,
}

/// What an envelope says besides its message.
pub struct Stamp<'a> {
    pub id: Uuid,
    pub sent_at: Timestamp,
    pub lineage: &'a Lineage,
}

impl Encoder {
    pub fn announcement(&self, announcement: &Announcement, stamp: &Stamp) -> Result<Publication, NotANumber> {
        let (name, payload) = match announcement {
            Announcement::ArticleCreated(article) => {
                let parts = article
                    .references
                    .iter()
                    .map(|r| json!({ "domain": r.domain, "type": r.kind, "identifier": r.identifier }));
                let references: Vec<_> = parts.collect();
                (
                    "IArticleCreatedV1",
                    json!({ "articleId": article.id, "objectTypeId": article.object_type, "references": references }),
                )
            }
            Announcement::StepPending { article, step, minutes_to_approve } => (
                "IStepPendingApprovalV1",
                json!({
                    "articleId": article.id, "stepId": step, "externalReferences": article.references,
                    "objectType": article.object_type, "minutesToApprove": minutes_to_approve,
                }),
            ),
            Announcement::StepTimeout { article, step, due_at } => (
                "IStepTimeoutV1",
                json!({ "articleId": article.id, "stepId": step, "objectType": article.object_type, "automaticApprovalTime": due_at }),
            ),
            Announcement::EvaluateStep { article, step } => (
                "IEvaluateStepV1",
                json!({
                    "objectTypeId": article.object_type, "articleId": article.id, "stepId": step,
                    "externalReferences": article.references,
                }),
            ),
            Announcement::ArticleFinished { article, status } => (
                "IArticleFinishedV1",
                json!({
                    "articleId": article.id, "externalReferences": article.references,
                    "objectType": article.object_type, "articleStatus": status,
                }),
            ),
            Announcement::NotificationOutcome { references, outcome } => (
                "IArticleNotificationOutcome",
                json!({
                    "articleId": outcome.article_id, "stepId": outcome.step.unwrap_or(0), "externalReferences": references,
                    "personId": outcome.person, "channel": outcome.channel.map_or(NO_CHANNEL, Into::into),
                    "delivered": outcome.delivered, "reason": outcome.reason,
                }),
            ),
        };
        self.publication(name, payload, stamp)
    }

    pub fn role_announcement(&self, announcement: &RoleAnnouncement, stamp: &Stamp) -> Result<Publication, NotANumber> {
        let RoleAnnouncement::RoleUserRemoved { role, person } = announcement;
        self.publication("IRoleUserRemovedV1", json!({ "roleId": role, "personId": person }), stamp)
    }

    pub fn operator_announcement(
        &self,
        announcement: &OperatorAnnouncement,
        stamp: &Stamp,
    ) -> Result<Publication, NotANumber> {
        let (name, payload) = match announcement {
            OperatorAnnouncement::Diagnostic { id, message } => {
                ("IDiagnosticMessageV1", json!({ "message": message, "diagnosticId": id }))
            }
            OperatorAnnouncement::FlushCaches => ("IFlushCacheRequestV1", json!({})),
        };
        self.publication(name, payload, stamp)
    }

    /// An SMS or push notification for the notification service.
    pub fn notification(&self, notification: &Notification, stamp: &Stamp) -> Result<Publication, NotANumber> {
        let Notification { article, step, person, address, title, body, .. } = notification;
        let payload = json!({ "personId": person, "text": body, "articleId": article.id, "stepId": step.unwrap_or(0) });
        self.text_message(notification.channel, (address, title), payload, stamp)
    }

    /// The same for one that is about no article.
    pub fn notice(&self, notice: &Notice, stamp: &Stamp) -> Result<Publication, NotANumber> {
        let text = notice.body(LINES_IN_A_TEXT, |_| String::new());
        let payload = json!({ "personId": notice.person, "text": text, "articleId": 0, "stepId": 0 });
        self.text_message(notice.channel, (&notice.address, &notice.title()), payload, stamp)
    }

    fn text_message(
        &self,
        channel: Channel,
        (address, title): (&str, &str),
        mut payload: Value,
        stamp: &Stamp,
    ) -> Result<Publication, NotANumber> {
        if channel == Channel::Push {
            (payload["pushToken"], payload["title"]) = (json!(address), json!(title));
            return self.publication("MobilePushNotification", payload, stamp);
        }
        payload["phone"] = json!(address);
        self.publication("OutboundSMS", payload, stamp)
    }

    pub fn scheduled(
        &self,
        scheduled: &ScheduledDelivery,
        fallback_id: Uuid,
        now: Timestamp,
    ) -> Result<Publication, serde_json::Error> {
        scheduler::fire(scheduled, &self.base, fallback_id, now)
    }

    fn publication(&self, name: &str, payload: Value, stamp: &Stamp) -> Result<Publication, NotANumber> {
        let (kind, Stamp { id, sent_at, lineage }) = (MessageType::named(name), stamp);
        let mut headers = lineage.headers.clone();
        headers.insert(OWN_HEADER.into(), json!(self.log_id));
        let full_names = kind.map(|kind| self.mapping.full_names(kind)).unwrap_or_default();
        let exchange = exchange_for(full_names.first().map_or(name, String::as_str));
        let mut envelope = json!({
            "messageId": id,
            "conversationId": lineage.conversation_id.unwrap_or(*id),
            "sourceAddress": format!("{}/docket", self.base),
            "destinationAddress": format!("{}/{exchange}", self.base),
            "messageType": full_names.iter().map(|name| format!("urn:message:{name}")).collect::<Vec<_>>(),
            "message": kind.map(|kind| self.mapped(kind, payload)).transpose()?,
            "sentTime": sent_at,
            "headers": headers,
            "host": {
                "machineName": self.machine_name, "processName": "docket", "assembly": "docket",
                "assemblyVersion": env!("CARGO_PKG_VERSION"),
            },
        });
        for (name, id) in [("correlationId", lineage.correlation_id), ("initiatorId", lineage.initiator_id)] {
            id.into_iter().for_each(|id| envelope[name] = json!(id));
        }
        let properties = Properties {
            content_type: Some(ENVELOPE_CONTENT_TYPE.into()),
            message_id: Some(id.to_string()),
            correlation_id: lineage.correlation_id.map(|id| id.to_string()),
            headers,
            ..Properties::default()
        };
        Ok(Publication { to: Route::to_fanout(&exchange), properties, body: envelope.to_string().into_bytes() })
    }

    fn mapped(&self, kind: &MessageType, payload: Value) -> Result<Value, NotANumber> {
        let (rules, mut mapped) = (self.mapping.rules(kind), json!({}));
        for (field, value) in payload.as_object().into_iter().flatten() {
            let place = path::place(&mut mapped, rules.path(field));
            *place = rules.outgoing(field, value.clone())?;
        }
        Ok(mapped)
    }
}
