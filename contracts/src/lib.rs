//! Bytes to typed messages and back. No I/O.

mod error;
pub mod masstransit;
mod properties;
mod secret;

pub use error::DecodeError;
pub use properties::Properties;
pub use secret::{Secret, ServiceUrl};
