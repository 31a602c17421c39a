//! MassTransit 5 and 8: envelopes, raw JSON, and the message types that travel in them.

mod approvals;
mod catalog;
mod decode;
mod encode;
mod envelope;
mod exceptions;
mod mapping;
mod payload;
mod scheduler;

pub use catalog::{Bus, ENDPOINTS, Endpoint, FLUSH_QUEUE_PREFIX, FLUSH_TYPES, MESSAGE_TYPES, MessageType};
pub use decode::{Decoded, Decoder, Meaning};
pub use encode::{Encoder, Publication};
pub use mapping::{Mapping, MappingError};
pub use scheduler::Address;
