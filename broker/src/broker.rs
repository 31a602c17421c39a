use std::{str::FromStr, sync::Arc, time::Duration};

use docket_contracts::{Bus, url_per_host};
use lapin::{
    Channel, Connection, ConnectionProperties, ErrorKind,
    protocol::{AMQPErrorKind, AMQPSoftError},
    uri::AMQPUri,
};
use strum::VariantArray;
use tokio::sync::Mutex;

use crate::backpressure::{Backpressure, Share};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// The broker drops a frozen instance's consumers after two of these.
const HEARTBEAT_SECONDS: u16 = 6;

#[derive(Debug, thiserror::Error)]
pub enum BrokerError {
    #[error("it is not a URL like amqp://user:password@host:5672/vhost")]
    Url,
    #[error("cannot connect to RabbitMQ at {address}: {cause}")]
    Connect { address: String, cause: lapin::Error },
    #[error("RabbitMQ at {0} did not answer in time")]
    Timeout(String),
    #[error("{0}")]
    Amqp(#[from] lapin::Error),
    #[error("an exchange or queue name can have at most 255 bytes")]
    Name(#[from] lapin::types::ShortStringError),
    #[error("another program is consuming this queue; Docket waits until it stops")]
    Contested,
    #[error("the queue shows no consumer, as a quorum queue does while it has no leader")]
    Unresponsive,
    #[error("the broker blocks publishers, because it is short of memory or disk")]
    Alarm,
    #[error("the broker ended the consumer, as it does when a queue is deleted")]
    Cancelled,
}

impl BrokerError {
    pub fn soft(&self) -> Option<&AMQPSoftError> {
        let (Self::Amqp(error) | Self::Connect { cause: error, .. }) = self else { return None };
        let ErrorKind::ProtocolError(error) = error.kind() else { return None };
        if let AMQPErrorKind::Soft(soft) = error.kind() { Some(soft) } else { None }
    }

    /// The broker understood the request and will refuse it again.
    pub fn is_refusal(&self) -> bool {
        match self {
            Self::Amqp(_) => {
                matches!(self.soft(), Some(AMQPSoftError::ACCESSREFUSED | AMQPSoftError::PRECONDITIONFAILED))
            }
            // A wrong password or virtual host.
            Self::Connect { cause, .. } => cause.is_amqp_soft_error() || cause.to_string().contains("NOT_ALLOWED"),
            other => matches!(other, Self::Name(_)),
        }
    }
}

/// One virtual host, and a connection to one of its nodes that is made again when it is next needed.
#[derive(Clone)]
pub struct Broker {
    /// Of the first node, which gives the broker its address.
    uri: AMQPUri,
    other_nodes: Vec<AMQPUri>,
    link: Arc<Mutex<Link>>,
}

#[derive(Default)]
struct Link {
    /// The one that was tried last.
    node: usize,
    open: Option<(Connection, Backpressure)>,
}

impl FromStr for Broker {
    type Err = BrokerError;

    fn from_str(url: &str) -> Result<Self, BrokerError> {
        let node = |url: &String| {
            // The parser's own message may quote the password.
            let mut uri: AMQPUri = url.parse().map_err(|_| BrokerError::Url)?;
            uri.query.heartbeat.get_or_insert(HEARTBEAT_SECONDS);
            if uri.vhost.is_empty() {
                uri.vhost = "/".into();
            }
            Ok(uri)
        };
        let mut nodes = url_per_host(url.trim()).iter().map(node).collect::<Result<Vec<_>, BrokerError>>()?;
        Ok(Self { uri: nodes.remove(0), other_nodes: nodes, link: Arc::default() })
    }
}

impl Broker {
    pub fn with_login(mut self, username: Option<String>, password: Option<String>) -> Self {
        for login in self.other_nodes.iter_mut().chain([&mut self.uri]).map(|uri| &mut uri.authority.userinfo) {
            login.username = username.clone().unwrap_or(login.username.clone());
            login.password = password.clone().unwrap_or(login.password.clone());
        }
        self
    }

    /// The same broker over a connection of its own. A publisher needs one, because the broker may block it.
    pub fn separate(&self) -> Self {
        Self { link: Arc::default(), ..self.clone() }
    }

    pub fn virtual_host(&self) -> &str {
        &self.uri.vhost
    }

    /// As MassTransit writes it, with no credentials.
    pub fn address(&self) -> String {
        let port = Some(self.uri.authority.port).filter(|port| *port != 5672).map(|port| format!(":{port}"));
        let encoded = |name| format!("/{}", url::form_urlencoded::byte_serialize(name).collect::<String>());
        let virtual_host = (self.uri.vhost != "/").then(|| encoded(self.uri.vhost.as_bytes()));
        format!(
            "rabbitmq://{}{}{}",
            self.uri.authority.host,
            port.unwrap_or_default(),
            virtual_host.unwrap_or_default()
        )
    }

    pub async fn channel(&self) -> Result<Channel, BrokerError> {
        let mut link = self.link.lock().await;
        let open = match link.open.take().filter(|(connection, _)| connection.status().connected()) {
            Some(open) => open,
            None => self.connect(&mut link.node).await?,
        };
        let channel = link.open.insert(open).0.create_channel();
        Ok(tokio::time::timeout(CONNECT_TIMEOUT, channel).await.map_err(|_| BrokerError::Timeout(self.address()))??)
    }

    /// Tries each node once, beginning with `node`, and leaves that at the one that answered.
    async fn connect(&self, node: &mut usize) -> Result<(Connection, Backpressure), BrokerError> {
        let nodes = Vec::from_iter([&self.uri].into_iter().chain(&self.other_nodes));
        let mut failure = BrokerError::Timeout(self.address());
        for _ in &nodes {
            let (properties, backpressure) =
                (ConnectionProperties::default().with_connection_name("docket".into()), Backpressure::default());
            let attempt = crate::frames::connect(nodes[*node].clone(), properties, backpressure.clone());
            match tokio::time::timeout(CONNECT_TIMEOUT / nodes.len().min(3) as u32, attempt).await {
                Ok(Ok(connection)) => return Ok((connection, backpressure)),
                Ok(Err(cause)) if !failure.is_refusal() => {
                    failure = BrokerError::Connect { address: self.address(), cause }
                }
                _ => {}
            }
            *node = (*node + 1) % nodes.len();
        }
        Err(failure)
    }

    /// Limits how much is read ahead on a channel of this broker's.
    pub async fn limit(&self, channel: &Channel) -> Option<Share> {
        let link = self.link.lock().await;
        link.open
            .as_ref()
            .filter(|_| channel.status().connected())
            .map(|(_, backpressure)| backpressure.share(channel.id()))
    }

    /// Whether the broker has stopped reading what this connection publishes.
    pub fn is_blocked(&self) -> bool {
        let is_blocked =
            |(connection, _): &(Connection, _)| connection.status().connected() && connection.status().blocked();
        self.link.try_lock().is_ok_and(|link| link.open.as_ref().is_some_and(is_blocked))
    }

    pub async fn close(&self) {
        if let Some((connection, _)) = self.link.lock().await.open.take() {
            connection.close(200, "shutting down".into()).await.ok();
        }
    }
}

/// The broker of each bus. Buses at the same URL share a connection.
#[derive(Clone)]
pub struct Buses(Vec<Broker>);

impl Buses {
    pub fn new<E>(broker_of: impl Fn(Bus) -> Result<Broker, E>) -> Result<Self, E> {
        let given = Bus::VARIANTS.iter().map(|bus| broker_of(*bus)).collect::<Result<Vec<_>, _>>()?;
        Ok(Self(
            given.iter().map(|bus| given.iter().find(|first| first.uri == bus.uri).unwrap_or(bus).clone()).collect(),
        ))
    }

    pub fn get(&self, bus: Bus) -> &Broker {
        &self.0[bus as usize]
    }

    /// The brokers of some buses, each once.
    pub fn distinct(&self, buses: &[Bus]) -> Vec<&Broker> {
        let mut brokers: Vec<&Broker> = vec![];
        for broker in buses.iter().map(|bus| self.get(*bus)) {
            brokers.extend(Some(broker).filter(|_| brokers.iter().all(|earlier| earlier.uri != broker.uri)));
        }
        brokers
    }
}
