//! NestJS's RabbitMQ transport: events, requests and their replies.

mod messages;
mod settings;

pub use messages::{Arrival, call_body, decode, encode, pattern_name, pattern_of, refusal, typed_pattern};
pub use settings::{Handler, JobQueue, JobQueues, JobsError, Login};
