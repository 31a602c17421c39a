use std::{str::FromStr, sync::Arc, time::Duration};

use docket_contracts::Bus;
use lapin::{
    Channel, Connection, ConnectionProperties, ErrorKind,
    protocol::{AMQPErrorKind, AMQPSoftError},
    uri::AMQPUri,
};
use strum::VariantArray;
use tokio::sync::Mutex;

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
    #[error("the broker ended the consumer, as it does when a queue is deleted")]
    Cancelled,
}

impl BrokerError {
    pub(crate) fn soft(&self) -> Option<&AMQPSoftError> {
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

/// One virtual host, and a connection to it that is made again when it is next needed.
#[derive(Clone)]
pub struct Broker {
    uri: AMQPUri,
    connection: Arc<Mutex<Option<Connection>>>,
}

impl FromStr for Broker {
    type Err = BrokerError;

    fn from_str(url: &str) -> Result<Self, BrokerError> {
        // The parser's own message may quote the password.
        let mut uri: AMQPUri = url.trim().parse().map_err(|_| BrokerError::Url)?;
        uri.query.heartbeat.get_or_insert(HEARTBEAT_SECONDS);
        if uri.vhost.is_empty() {
            uri.vhost = "/".into();
        }
        Ok(Self { uri, connection: Arc::default() })
    }
}

impl Broker {
    pub fn with_login(mut self, username: Option<String>, password: Option<String>) -> Self {
        let login = &mut self.uri.authority.userinfo;
        login.username = username.unwrap_or(login.username.clone());
        login.password = password.unwrap_or(login.password.clone());
        self
    }

    /// The same broker over a connection of its own. A publisher needs one, because the broker may block it.
    pub fn separate(&self) -> Self {
        Self { uri: self.uri.clone(), connection: Arc::default() }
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
        let mut slot = self.connection.lock().await;
        let open = async {
            let connection = match slot.take().filter(|connection| connection.status().connected()) {
                Some(connection) => connection,
                None => {
                    let properties = ConnectionProperties::default().with_connection_name("docket".into());
                    let connected = crate::frames::connect(self.uri.clone(), properties).await;
                    connected.map_err(|cause| BrokerError::Connect { address: self.address(), cause })?
                }
            };
            Ok(slot.insert(connection).create_channel().await?)
        };
        tokio::time::timeout(CONNECT_TIMEOUT, open).await.unwrap_or_else(|_| Err(BrokerError::Timeout(self.address())))
    }

    pub async fn close(&self) {
        if let Some(connection) = self.connection.lock().await.take() {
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
