//! Publishes announcements, SMS and push notifications, and scheduled messages, with confirms.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use docket_contracts::masstransit::{Address, Encoder, Mapping, Publication};
use docket_domain::engine::{Destination, Effect};
use docket_ingest::{Broker, BrokerError, Buses, to_amqp, topology::Declarer};
use docket_store::{now, outbox::Delivery};
use lapin::{Channel, Confirmation, options::BasicPublishOptions, types::ShortString};
use tokio::sync::Mutex;
use uuid::Uuid;

use crate::courier::{Attempt, Courier};

const CONFIRM_TIMEOUT: Duration = Duration::from_secs(30);
/// How long an exchange or queue is trusted to still be there.
const DECLARED_FOR: Duration = Duration::from_secs(1);

pub struct BusCourier {
    destination: Destination,
    encoder: Encoder,
    home: Publisher,
    /// For scheduled messages whose address names another configured virtual host.
    others: Vec<Publisher>,
}

impl BusCourier {
    pub fn new(
        destination: Destination,
        home: &Broker,
        buses: &Buses,
        mapping: Mapping,
        log_id: Uuid,
        machine_name: String,
    ) -> Self {
        Self {
            destination,
            encoder: Encoder { mapping, log_id, machine_name, base: home.address() },
            home: Publisher::new(home),
            others: buses
                .distinct()
                .filter(|bus| bus.virtual_host() != home.virtual_host())
                .map(Publisher::new)
                .collect(),
        }
    }
}

#[async_trait::async_trait]
impl Courier for BusCourier {
    fn capacity(&self) -> (usize, i64) {
        // A returned message can be told from its neighbours only if it has none.
        (if self.destination == Destination::SmsAndPush { 1 } else { 256 }, 256)
    }

    async fn attempt(&self, delivery: &Delivery) -> Attempt {
        let (publication, notification) = match &delivery.effect {
            Effect::Announce(announcement) => {
                (self.encoder.announcement(announcement, delivery.id, delivery.created_at), None)
            }
            Effect::Notify(notification) => {
                (self.encoder.notification(notification, delivery.id, delivery.created_at), Some(notification))
            }
            Effect::Forward(parcel) => match self.encoder.scheduled(parcel, delivery.id, now()) {
                Ok(publication) => (publication, None),
                Err(error) => return Attempt::Park(error.to_string()),
            },
            Effect::Ticket(_) => return Attempt::misrouted(),
        };
        let wanted = publication.to.virtual_host.as_deref();
        let publisher =
            self.others.iter().find(|other| Some(other.broker.virtual_host()) == wanted).unwrap_or(&self.home);
        let retry =
            |error: String| Attempt::back_off(error, delivery, Duration::from_millis(500), Duration::from_secs(5));
        match (publisher.publish(&publication, notification.is_some()).await, notification) {
            (Ok(Confirmation::Ack(None)), Some(notification)) => Attempt::notified(notification, Ok(())),
            (Ok(Confirmation::Ack(Some(_))), Some(notification)) => {
                Attempt::notified(notification, Err(format!("no queue is bound to {}", publication.to.exchange)))
            }
            (Ok(Confirmation::Ack(_)), None) => Attempt::Done(None),
            (Ok(_), _) => retry("the broker did not confirm the message".into()),
            (Err(Failure::Undeclarable(error)), Some(notification)) => {
                Attempt::notified(notification, Err(error.to_string()))
            }
            (Err(Failure::Undeclarable(error)), None) => Attempt::Park(error.to_string()),
            (Err(Failure::Passing(error)), _) => retry(error.to_string()),
        }
    }
}

struct Publisher {
    broker: Broker,
    state: Mutex<Option<(Channel, HashMap<Address, Instant>)>>,
}

enum Failure {
    Undeclarable(BrokerError),
    /// Also a refused publication: it closes the channel, and so fails its innocent neighbours too.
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

    async fn publish(&self, publication: &Publication, mandatory: bool) -> Result<Confirmation, Failure> {
        let publish = async {
            let (channel, exchange) =
                (self.channel_to(&publication.to).await?, ShortString::try_new(&publication.to.exchange)?);
            let (options, properties) =
                (BasicPublishOptions { mandatory, ..Default::default() }, to_amqp(&publication.properties));
            Ok(channel.basic_publish(exchange, "".into(), options, &publication.body, properties).await?.await?)
        };
        tokio::time::timeout(CONFIRM_TIMEOUT, publish)
            .await
            .unwrap_or_else(|_| Err(BrokerError::Timeout(self.broker.address()).into()))
    }

    async fn channel_to(&self, address: &Address) -> Result<Channel, Failure> {
        let mut state = self.state.lock().await;
        let (channel, declared) = match state.take().filter(|(channel, _)| channel.status().connected()) {
            Some(open) => state.insert(open),
            None => {
                let channel = self.broker.channel().await?;
                channel.confirm_select(Default::default()).await?;
                state.insert((channel, HashMap::new()))
            }
        };
        declared.retain(|_, at| at.elapsed() < DECLARED_FOR);
        if !declared.contains_key(address) {
            let declaration = Declarer::new(&self.broker).await?.address(address, false).await;
            declaration
                .map_err(|error| if error.is_refusal() { Failure::Undeclarable(error) } else { error.into() })?;
            declared.insert(address.clone(), Instant::now());
        }
        Ok(channel.clone())
    }
}
