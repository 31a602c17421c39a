//! NestJS's RabbitMQ transport: events, requests and their replies.

mod messages;
mod pattern;
mod settings;

pub use messages::{Arrival, call_body, decode, encode, refusal};
pub use pattern::{pattern_name, pattern_of, typed_pattern};
pub use settings::{Handler, JobQueue, JobQueues, JobsError, Login};
