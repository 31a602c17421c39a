//! Turns a message's bytes into an entry for the store, on arrival or when a dead letter is tried again.

use std::{borrow::Cow, collections::HashMap, sync::Arc};

use docket_broker::from_amqp;
use docket_contracts::{Meaning, Properties, Wiring, masstransit::Decoder, nestjs};
use docket_domain::{
    jobs::{JOB_MESSAGES, Origin},
    kernel::{AnyEffect, Outgoing, Routing},
};
use docket_store::{Cause, Entry, Inbound, Original, Rejection, Store, chain::digest_of, now};
use jiff::{SignedDuration, Timestamp};
use lapin::message::Delivery;
use uuid::Uuid;

use crate::sources::Dialect;

/// Stands for a queue's name where a message came as Zendesk's webhook.
pub const ZENDESK_WEBHOOK: &str = "zendesk-webhook";

/// The same for an imported message.
pub(crate) const ARCHIVE: &str = "archive";

/// The same for a message that Docket made from a row of a spreadsheet. No mapping applies to it.
pub(crate) const SPREADSHEET: &str = "spreadsheet";

const CLOCK_SKEW: SignedDuration = SignedDuration::from_hours(1);

/// Why a message is acknowledged without a trace in the log.
pub(crate) enum PassedOver {
    /// It is Docket's own announcement.
    Echo,
    Ignored(String),
}

pub struct Intake {
    pub(crate) store: Store,
    pub wiring: Wiring,
    pub(crate) decoder: Decoder,
    pub(crate) unmapped: Decoder,
    dialects: HashMap<Arc<str>, Dialect>,
}

impl Intake {
    pub fn new(store: Store, wiring: Wiring) -> Self {
        let mut dialects: HashMap<_, _> =
            crate::sources(&wiring).into_iter().map(|source| (source.queue, source.dialect)).collect();
        dialects.insert(ZENDESK_WEBHOOK.into(), Dialect::ZendeskWebhook);
        dialects.insert(SPREADSHEET.into(), Dialect::Spreadsheet);
        for queue in wiring.jobs.iter() {
            let dialect = Dialect::NestJs(queue.name.clone(), Origin::DeadLetterQueue);
            dialects.extend(queue.dead_letter_queue.as_deref().map(|name| (name.into(), dialect)));
        }
        let decoder = Decoder::new(wiring.mapping.clone(), store.database().log_id());
        let unmapped = Decoder::new(wiring.mapping.unmapped(), store.database().log_id());
        Self { store, wiring, decoder, unmapped, dialects }
    }

    pub(crate) fn entry(&self, queue: &Arc<str>, delivery: Delivery, received_at: Timestamp) -> Option<Entry> {
        let properties = from_amqp(&delivery.properties);
        let original = Original {
            queue: queue.clone(),
            exchange: delivery.exchange.as_str().into(),
            routing_key: delivery.routing_key.as_str().into(),
            properties: properties.to_json(),
            body: delivery.data,
            received_at,
        };
        let message = self.read(original, &properties, delivery.redelivered, Uuid::new_v4());
        if let Err(PassedOver::Ignored(kind)) = &message {
            self.store.metrics().ignored.get_or_create(&[("type", kind.clone())]).inc();
        }
        message.ok().map(|message| Entry::Message(message.into()))
    }

    /// `own_id` is for a message that has no identity.
    pub(crate) fn read(
        &self,
        original: Original,
        properties: &Properties,
        redelivered: bool,
        own_id: Uuid,
    ) -> Result<Inbound, PassedOver> {
        let (body, log_id) = (&original.body, self.store.database().log_id());
        let dialect = &*self.dialect(&original, properties);
        let decoded = match dialect {
            Dialect::MassTransit(only_type) => self.decoder.decode(&original.exchange, *only_type, properties, body),
            Dialect::Spreadsheet => self.unmapped.decode("", None, properties, body),
            Dialect::ZendeskWebhook => self.decoder.decode_webhook(properties, body),
            Dialect::UserOffice => self.wiring.user_office.decode(log_id, properties, body),
            Dialect::NestJs(queue, origin) => nestjs::decode(
                &nestjs::Arrival { queue, origin: *origin, own_id, redelivered, log_id },
                properties,
                body,
            ),
        };
        let (content, own_time) = match decoded.meaning {
            Ok(Meaning::Echo) => return Err(PassedOver::Echo),
            Ok(Meaning::Ignored(kind)) => return Err(PassedOver::Ignored(kind)),
            Ok(Meaning::Command { command, occurred_at }) => (Ok(command), occurred_at),
            Err(error) => (Err(error.to_string().into()), None),
        };
        let refusal = match (&content, dialect) {
            (Err(cause), Dialect::NestJs(_, Origin::Queue)) => nestjs::refusal(properties, cause),
            _ => None,
        };
        let (arrival, imported) = (original.received_at, [ARCHIVE, SPREADSHEET].contains(&&*original.queue));
        let time = own_time.or(decoded.sent_at).or(properties.sent_at().filter(|_| imported));
        // A live message arrives about when it happens. An archived one does not.
        let content = content.and_then(|command| match time {
            None if imported => Err("it has no time; give it occurredAt, sentTime or properties.timestamp".into()),
            Some(time) if imported && time > arrival + CLOCK_SKEW => {
                Err(format!("its time, {time}, is in the future").into())
            }
            _ => Ok(command),
        });
        let id = decoded.identity.unwrap_or(own_id);
        let refusal = refusal.and_then(|reply| AnyEffect::new(&reply).ok()).map(|effect| Outgoing::Send {
            effect,
            routing: Routing::new(JOB_MESSAGES, Cause::Message(id)),
            follows: None,
        });
        Ok(Inbound {
            id,
            possible_repeat: redelivered && decoded.identity.is_none(),
            occurred_at: time.map_or(arrival, |time| time.min(arrival)),
            watermark: decoded.sent_at,
            digest: digest_of(&original.body),
            imported,
            original,
            content,
            refusal,
            retry: None,
        })
    }

    pub(crate) fn dialect(&self, original: &Original, properties: &Properties) -> Cow<'_, Dialect> {
        self.dialects
            .get(&original.queue)
            .map_or_else(|| Cow::Owned(self.guess_dialect(original, properties)), Cow::Borrowed)
    }

    /// For a message that came from no queue of Docket's.
    fn guess_dialect(&self, original: &Original, properties: &Properties) -> Dialect {
        let sent_to =
            [&original.routing_key, &original.exchange].into_iter().find_map(|name| self.dialects.get(&**name));
        match (sent_to, original.routing_key.parse()) {
            (Some(dialect), _) => dialect.clone(),
            _ if properties.r#type.is_some() => Dialect::UserOffice,
            (None, Ok(queue)) if original.exchange.is_empty() && properties.content_type.is_none() => {
                Dialect::NestJs(queue, Origin::Queue)
            }
            _ => Dialect::MassTransit(None),
        }
    }

    /// For a message that did not come through the broker.
    pub fn entry_for(
        &self,
        queue: &str,
        properties: &Properties,
        body: Vec<u8>,
        received_at: Timestamp,
    ) -> Option<Entry> {
        let (exchange, routing_key) = Default::default();
        let original = Original {
            queue: queue.into(),
            exchange,
            routing_key,
            properties: properties.to_json(),
            body,
            received_at,
        };
        self.read(original, properties, false, Uuid::new_v4())
            .ok()
            .map(|message| Entry::Message(Inbound { watermark: None, ..message }.into()))
    }

    /// Takes in such a message now. If it is rejected, it is a dead letter.
    pub async fn receive(&self, queue: &str, properties: &Properties, body: Vec<u8>) -> Result<(), Rejection> {
        match self.entry_for(queue, properties, body, now()) {
            Some(entry) => self.store.enqueue_first(entry).await.map(drop),
            None => Ok(()),
        }
    }
}
