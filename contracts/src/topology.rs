//! Where messages go, and what must exist on the broker for that.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::Properties;

/// Each may be a virtual host, or a broker, of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, strum::Display, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
pub enum Bus {
    Tels,
    #[default]
    Compliance,
    WorkOrder,
    UserOffice,
    Jobs,
}

impl Bus {
    pub const MASSTRANSIT: [Self; 3] = [Self::Tels, Self::Compliance, Self::WorkOrder];
}

/// An exchange or queue that already exists is used as it is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Declaration {
    Exchange { name: String, kind: String, durable: bool, auto_delete: bool },
    Queue { name: String, durable: bool, auto_delete: bool, arguments: Map<String, Value> },
    QueueBinding { queue: String, exchange: String },
    ExchangeBinding { destination: String, source: String },
}

impl Declaration {
    pub fn fanout(name: &str) -> Self {
        Self::Exchange { name: name.into(), kind: "fanout".into(), durable: true, auto_delete: false }
    }

    pub fn durable_queue<'a>(name: &str, arguments: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        let arguments = arguments.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        Self::Queue { name: name.into(), durable: true, auto_delete: false, arguments }
    }

    pub fn binding(queue: &str, exchange: &str) -> Self {
        Self::QueueBinding { queue: queue.into(), exchange: exchange.into() }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Route {
    /// Chooses among the configured buses; it never names a server.
    pub virtual_host: Option<String>,
    pub exchange: String,
    pub routing_key: String,
    pub needs: Vec<Declaration>,
}

impl Route {
    pub fn to_fanout(exchange: &str) -> Self {
        Self { exchange: exchange.into(), needs: vec![Declaration::fanout(exchange)], ..Self::default() }
    }

    pub fn to_queue(queue: &str, needs: Vec<Declaration>) -> Self {
        Self { routing_key: queue.into(), needs, ..Self::default() }
    }
}

#[derive(Clone, Debug)]
pub struct Publication {
    pub to: Route,
    pub properties: Properties,
    pub body: Vec<u8>,
}
