//! Bytes to typed messages and back. No I/O.

mod decoded;
mod error;
mod field_mapping;
mod hosts;
pub mod masstransit;
pub mod nestjs;
mod payload;
mod properties;
mod secret;
mod topology;
pub mod useroffice;
mod wiring;

pub use decoded::{Decoded, Meaning};
pub use error::DecodeError;
pub use hosts::url_per_host;
pub use payload::MAX_BODY_BYTES;
pub use properties::Properties;
pub use secret::{Secret, ServiceUrl};
pub use topology::{Bus, Declaration, Publication, Route};
pub use wiring::{QueueSettings, Wiring};

/// On what Docket publishes; it holds the id of the log.
const OWN_HEADER: &str = "Docket-Log";
