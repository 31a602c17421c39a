//! Docket's business. Nothing here does I/O or reads a clock; time and stored state arrive as arguments.
//!
//! A module imports only those in the groups above it, and a feature imports no other feature.

// Values, and the kernel.
pub mod kernel;
mod values;

// The language of the rule book.
pub mod calendar;
pub mod rules;

// Shared facts.
pub mod directory;
pub mod service_contracts;
mod shared;
pub mod work_items;

// Features.
pub mod approvals;
pub mod diagnostics;
pub mod exceptions;
pub mod jobs;
pub mod proposals;
pub mod scheduler;

// The whole, and what runs on it.
pub mod backtest;
pub mod upgrade;
pub mod wiring;

#[cfg(test)]
mod tests;

pub use kernel::{Asker, Refusal, Scope};
pub use shared::*;
pub use values::{
    AsId, FIRST_OWN_ID, Id, IdOrigin, Latest, Money, PersonId, Text, ValueError, Vocabulary, json, parse_time, path,
    to_stored_time,
};
pub use wiring::{DEFAULT_RULES, FEATURES, RULE_READER};
