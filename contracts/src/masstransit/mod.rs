//! MassTransit 5 and 8: envelopes, raw JSON, and the message types that travel in them.

mod approvals;
mod catalog;
mod decode;
mod encode;
mod envelope;
mod exceptions;
mod lineage;
mod mapping;
mod scheduler;

pub use catalog::{ENDPOINTS, Endpoint, FLUSH_QUEUE_PREFIX, FLUSH_TYPES, MESSAGE_TYPES, MessageType};
pub use decode::{Decoder, Described, Handling};
pub use encode::{Encoder, Stamp};
pub use envelope::payload_text;
pub use lineage::Lineage;
pub use mapping::{Mapping, MappingError, bindings};

pub use crate::field_mapping::NotANumber;
