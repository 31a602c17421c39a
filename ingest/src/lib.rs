//! RabbitMQ: connections, topology, and the consumers that turn messages into inputs for the store.

mod broker;
mod consumer;
mod flush;
mod intake;
mod properties;
pub mod topology;

pub use broker::{Broker, BrokerError, Buses};
pub use consumer::Consumer;
pub use flush::listen_for_flushes;
pub use intake::{Intake, QueueSettings, ZENDESK_WEBHOOK};
pub use properties::to_amqp;
