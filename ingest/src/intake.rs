//! Turns a message's bytes into an entry for the store, on arrival or when a dead letter is tried again.

use std::{collections::HashMap, sync::Arc};

use docket_contracts::{
    Properties,
    masstransit::{Decoder, ENDPOINTS, Endpoint, Mapping, Meaning},
};
use docket_store::{Entry, Feeds, Inbound, Original, Rejection, Store, StoreError, dead_letters, now};
use serde::Deserialize;
use uuid::Uuid;

/// Stands for a queue's name where a message came as Zendesk's webhook.
pub const ZENDESK_WEBHOOK: &str = "zendesk-webhook";

/// The configuration's `[queues]`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct QueueSettings {
    /// Put before every queue's name, to run beside the services that own the plain names.
    pub prefix: String,
    /// Whether queues that do not exist yet are declared as quorum queues.
    pub quorum: bool,
}

impl QueueSettings {
    pub fn name_of(&self, endpoint: &Endpoint) -> Arc<str> {
        format!("{}{}", self.prefix, endpoint.queue).into()
    }

    pub fn feeds(&self) -> Feeds {
        Feeds(
            ENDPOINTS
                .iter()
                .flat_map(|endpoint| endpoint.lanes.iter().map(|lane| (*lane, self.name_of(endpoint))))
                .collect(),
        )
    }
}

pub struct Intake {
    pub(crate) store: Store,
    pub(crate) queues: QueueSettings,
    pub(crate) mapping: Mapping,
    decoder: Decoder,
    /// For each queue that takes only one type, that type.
    only_types: HashMap<Arc<str>, &'static str>,
}

impl Intake {
    pub fn new(store: Store, queues: QueueSettings, mapping: Mapping) -> Self {
        let only_type = |endpoint| {
            if let [kind] = Endpoint::types(endpoint)[..] { Some((queues.name_of(endpoint), kind)) } else { None }
        };
        let webhook = (ZENDESK_WEBHOOK.into(), "TicketExceptionExternalStatusChanged");
        let only_types = ENDPOINTS.iter().filter_map(only_type).chain([webhook]).collect();
        let decoder = Decoder::new(mapping.clone(), store.database().log_id());
        Self { store, queues, mapping, decoder, only_types }
    }

    /// `None` for Docket's own announcements. `own_id` gives the id of a message that has no identity.
    pub(crate) fn read(
        &self,
        original: Original,
        properties: &Properties,
        redelivered: bool,
        own_id: impl FnOnce() -> Uuid,
    ) -> Option<Inbound> {
        let only_type = self.only_types.get(&original.queue).copied();
        let decoded = self.decoder.decode(&original.exchange, only_type, properties, &original.body);
        let (content, own_time) = match decoded.meaning {
            Ok(Meaning::Echo) => return None,
            Ok(Meaning::Input { input, occurred_at }) => (Ok(*input), occurred_at),
            Err(error) => (Err(error.to_string().into()), None),
        };
        let arrival = original.received_at;
        Some(Inbound {
            id: decoded.identity.unwrap_or_else(own_id),
            possible_repeat: redelivered && decoded.identity.is_none(),
            occurred_at: own_time.or(decoded.sent_at).map_or(arrival, |time| time.min(arrival)),
            // A sender whose clock is ahead says nothing about how far the queue has been read.
            watermark: decoded.sent_at.filter(|sent| *sent <= arrival),
            original,
            content,
            retry: None,
        })
    }

    /// Takes in a message that did not come through the broker. If it is rejected, it is a dead letter.
    pub async fn receive(&self, queue: &str, properties: &Properties, body: Vec<u8>) -> Result<(), Rejection> {
        let original = Original {
            queue: queue.into(),
            exchange: Default::default(),
            routing_key: Default::default(),
            properties: properties.to_json(),
            body,
            received_at: now(),
        };
        match self.read(original, properties, false, Uuid::new_v4) {
            Some(message) => {
                self.store.urgently(Entry::Message(Inbound { watermark: None, ..message }.into())).await.map(drop)
            }
            None => Ok(()),
        }
    }

    /// Decodes a dead letter again under today's mapping and rules. `None` if there is no such letter.
    pub async fn retry(&self, id: i64, by: &str) -> Result<Option<Result<(), Rejection>>, StoreError> {
        let Some((_, original)) = dead_letters::originals(self.store.pool(), &[id]).await?.pop() else {
            return Ok(None);
        };
        let properties = serde_json::from_str(&original.properties)?;
        // The same on every retry, so that two operators cannot make it take effect twice.
        let own_id = || Uuid::from_u64_pair(0, id.unsigned_abs());
        let Some(message) = self.read(original, &properties, false, own_id) else {
            return dead_letters::discard(self.store.pool(), id, by).await.map(|()| Some(Ok(())));
        };
        let entry = Entry::Message(Inbound { watermark: None, retry: Some((id, by.into())), ..message }.into());
        Ok(Some(self.store.urgently(entry).await.map(drop)))
    }
}
