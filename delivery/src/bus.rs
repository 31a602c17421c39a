//! Publishes to RabbitMQ, with confirms.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use docket_broker::{Broker, BrokerError, Buses, to_amqp};
use docket_contracts::{
    Bus, Declaration, Publication, Wiring,
    masstransit::{Encoder, Lineage, Stamp},
    nestjs,
};
use docket_domain::{
    ANNOUNCEMENTS, approvals::Notification, directory::SMS_AND_PUSH, jobs::JobMessage, kernel::Destination,
};
use docket_store::{Store, StoreError, causes, now, outbox::Delivery};
use lapin::{Channel, Confirmation, options::BasicPublishOptions, types::ShortString};
use tokio::sync::{Mutex, watch};
use uuid::Uuid;

use crate::sender::{Attempt, OutboxSender};

const CONFIRM_TIMEOUT: Duration = Duration::from_secs(30);
const ALARM_CHECK: Duration = Duration::from_millis(200);
/// Every other queue on the route gets a copy of each attempt that one queue rejects, so those are far apart.
const REJECTED_PAUSES: [Duration; 2] = [Duration::from_secs(30), Duration::from_secs(900)];
/// How long an exchange or queue is trusted to still be there.
const DECLARED_FOR: Duration = Duration::from_secs(1);

pub struct BusSender {
    destination: Destination,
    encoder: Encoder,
    wiring: Wiring,
    home: Publisher,
    /// For scheduled messages whose address names another configured virtual host.
    others: Vec<Publisher>,
    /// For the present round, by the positions of the events that called for its deliveries.
    lineages: watch::Sender<HashMap<i64, Lineage>>,
}

impl BusSender {
    pub fn new(
        destination: Destination,
        home: &Broker,
        buses: &Buses,
        wiring: Wiring,
        log_id: Uuid,
        machine_name: String,
    ) -> Self {
        Self {
            destination,
            encoder: Encoder { mapping: wiring.mapping.clone(), log_id, machine_name, base: home.address() },
            wiring,
            lineages: watch::Sender::default(),
            home: Publisher::new(home),
            others: buses
                .distinct(&Bus::MASSTRANSIT)
                .into_iter()
                .filter(|bus| bus.virtual_host() != home.virtual_host())
                .map(Publisher::new)
                .collect(),
        }
    }

    /// If there is nothing to publish, the error is how the attempt ends.
    fn encode(&self, delivery: &Delivery, stamp: &Stamp) -> Result<Publication, Attempt> {
        let (effect, encoder, park) =
            (&delivery.effect, &self.encoder, |error: &dyn ToString| Attempt::Park(error.to_string()));
        if let Some(announcement) = effect.read() {
            encoder.announcement(&announcement, stamp).map_err(|error| park(&error))
        } else if let Some(announcement) = effect.read() {
            encoder.role_announcement(&announcement, stamp).map_err(|error| park(&error))
        } else if let Some(announcement) = effect.read() {
            encoder.operator_announcement(&announcement, stamp).map_err(|error| park(&error))
        } else if let Some(notification) = effect.read() {
            encoder.notification(&notification, stamp).map_err(|error| park(&error))
        } else if let Some(notice) = effect.read() {
            encoder.notice(&notice, stamp).map_err(|error| park(&error))
        } else if let Some(scheduled) = effect.read() {
            encoder.scheduled(&scheduled, delivery.id, now()).map_err(|error| park(&error))
        } else if let Some(message) = effect.read() {
            self.wiring.user_office.encode(&message, encoder.log_id, delivery.created_at).ok_or(Attempt::Done(None))
        } else if let Some(message) = effect.read() {
            nestjs::encode(&message, &self.wiring.jobs, delivery.id, encoder.log_id)
                .ok_or_else(|| park(&"the job's queue has no delay_queue"))
        } else {
            Err(Attempt::misrouted())
        }
    }
}

#[async_trait::async_trait]
impl OutboxSender for BusSender {
    fn capacity(&self) -> (usize, i64) {
        // A returned message can be told from its neighbours only if it has none.
        (if self.destination == SMS_AND_PUSH { 1 } else { 256 }, 256)
    }

    async fn prepare(&self, store: &Store, round: &[Delivery]) -> Result<(), StoreError> {
        let enveloped = round.iter().filter(|_| [ANNOUNCEMENTS, SMS_AND_PUSH].contains(&self.destination));
        let positions = Vec::from_iter(enveloped.filter_map(|one| one.follows));
        if !positions.is_empty() {
            let read = |properties: &str, body: &[u8]| {
                Lineage::after(&serde_json::from_str(properties).unwrap_or_default(), body)
            };
            self.lineages.send_replace(causes::of_events(store.database(), &positions, read).await?);
        }
        Ok(())
    }

    async fn attempt(&self, delivery: &Delivery) -> Attempt {
        let lineage = delivery.follows.and_then(|position| self.lineages.borrow().get(&position).cloned());
        let stamp = Stamp { id: delivery.id, sent_at: delivery.created_at, lineage: &lineage.unwrap_or_default() };
        let notification = &delivery.effect.read::<Notification>();
        let publication = match self.encode(delivery, &stamp) {
            Ok(publication) => publication,
            Err(attempt) => return attempt,
        };
        let wanted = publication.to.virtual_host.as_deref();
        let publisher =
            self.others.iter().find(|other| Some(other.broker.virtual_host()) == wanted).unwrap_or(&self.home);
        let retry =
            |error: String| Attempt::back_off(error, delivery, Duration::from_millis(500), Duration::from_secs(5));
        // A reply is of use only to a caller that still waits, and the broker returns even those that reach one.
        let mandatory = !matches!(delivery.effect.read(), Some(JobMessage::Reply(..)));
        let route = |exchange: &str, key: &str| if exchange.is_empty() { key } else { exchange }.to_owned();
        match (publisher.publish(&publication, mandatory, delivery.attempts > 0).await, notification) {
            (Ok(Confirmation::Ack(None)), Some(notification)) => Attempt::notified(notification, Ok(())),
            (Ok(Confirmation::Ack(Some(_))), Some(notification)) => {
                Attempt::notified(notification, Err(format!("no queue is bound to {}", publication.to.exchange)))
            }
            (Ok(Confirmation::Ack(returned)), None) => Attempt::Published {
                route: route(&publication.to.exchange, &publication.to.routing_key),
                returned: returned.map(|message| route(message.exchange.as_str(), message.routing_key.as_str())),
            },
            (Ok(_), _) => {
                let route = route(&publication.to.exchange, &publication.to.routing_key);
                let cause =
                    format!("a queue for {route} rejected the message: it is full (reject-publish) or unavailable");
                // By its age, since earlier attempts may have failed for other reasons.
                let age = now().duration_since(delivery.created_at).unsigned_abs();
                let waited = if delivery.last_error.as_ref() == Some(&cause) { age } else { Duration::ZERO };
                Attempt::Retry { error: cause, after: waited.clamp(REJECTED_PAUSES[0], REJECTED_PAUSES[1]) }
            }
            (Err(Failure::Refused(error)), Some(notification)) => {
                Attempt::notified(notification, Err(error.to_string()))
            }
            (Err(Failure::Refused(error)), None) => Attempt::Park(error.to_string()),
            (Err(Failure::Passing(error)), _) => retry(error.to_string()),
        }
    }
}

struct Publisher {
    broker: Broker,
    state: Mutex<Option<(Channel, DeclaredAt)>>,
}

type DeclaredAt = HashMap<Vec<Declaration>, Instant>;

enum Failure {
    Refused(BrokerError),
    /// Also a refusal on the shared channel: that closes it, and so fails its innocent neighbours too.
    Passing(BrokerError),
}

impl<E: Into<BrokerError>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Passing(error.into())
    }
}

impl Publisher {
    fn new(broker: &Broker) -> Self {
        Self { broker: broker.separate(), state: Mutex::default() }
    }

    /// `alone` gives it a channel of its own, where it neither suffers from another's refusal nor harms others.
    async fn publish(&self, publication: &Publication, mandatory: bool, alone: bool) -> Result<Confirmation, Failure> {
        let publish = async {
            let (to, shared) = (&publication.to, self.channel_with(&publication.to.needs).await?);
            let channel = if alone { self.confirming_channel().await? } else { shared };
            let (exchange, key) = (ShortString::try_new(&to.exchange)?, ShortString::try_new(&to.routing_key)?);
            let (options, properties) =
                (BasicPublishOptions { mandatory, ..Default::default() }, to_amqp(&publication.properties));
            let confirmed =
                async { channel.basic_publish(exchange, key, options, &publication.body, properties).await?.await };
            confirmed.await.map_err(BrokerError::from).map_err(|error| match alone && error.is_refusal() {
                true => Failure::Refused(error),
                false => Failure::Passing(error),
            })
        };
        // Whatever is written during an alarm arrives when it ends, so nothing more is written.
        let alarm = async {
            while !self.broker.is_blocked() {
                tokio::time::sleep(ALARM_CHECK).await;
            }
        };
        tokio::select! {
            biased;
            () = alarm => Err(BrokerError::Alarm.into()),
            confirmed = tokio::time::timeout(CONFIRM_TIMEOUT, publish) => {
                confirmed.unwrap_or_else(|_| Err(BrokerError::Timeout(self.broker.address()).into()))
            }
        }
    }

    async fn confirming_channel(&self) -> Result<Channel, BrokerError> {
        let channel = self.broker.channel().await?;
        channel.confirm_select(Default::default()).await?;
        Ok(channel)
    }

    async fn channel_with(&self, needs: &[Declaration]) -> Result<Channel, Failure> {
        let mut state = self.state.lock().await;
        let (channel, declared) = match state.take().filter(|(channel, _)| channel.status().connected()) {
            Some(open) => state.insert(open),
            None => state.insert((self.confirming_channel().await?, HashMap::new())),
        };
        declared.retain(|_, at| at.elapsed() < DECLARED_FOR);
        if !needs.is_empty() && !declared.contains_key(needs) {
            let declaration = self.broker.declare(needs).await;
            declaration.map_err(|error| if error.is_refusal() { Failure::Refused(error) } else { error.into() })?;
            declared.insert(needs.to_vec(), Instant::now());
        }
        Ok(channel.clone())
    }
}
