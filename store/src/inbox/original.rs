use std::sync::Arc;

use docket_domain::Text;
use jiff::Timestamp;

/// What the broker delivered.
#[derive(Clone, Debug)]
pub struct Original {
    pub queue: Arc<str>,
    pub exchange: Text,
    pub routing_key: Text,
    /// The AMQP properties, as JSON.
    pub properties: String,
    pub body: Vec<u8>,
    pub received_at: Timestamp,
}
