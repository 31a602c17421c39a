//! Connections to RabbitMQ, and what is declared on them.

mod backpressure;
mod broker;
mod frames;
mod properties;
mod topology;

pub use backpressure::Share;
pub use broker::{Broker, BrokerError, Buses};
pub use properties::{from_amqp, to_amqp};
pub use topology::inspect;
