//! Docket's business: aggregates, rules, calendars and the loop that joins them.
//! Nothing here does I/O or reads a clock; time and stored state arrive as arguments.

pub mod aggregate;
pub mod approvals;
pub mod calendar;
pub mod engine;
pub mod exceptions;
pub mod operations;
mod refusal;
pub mod rules;
#[cfg(test)]
mod tests;
mod values;
pub mod work_items;

pub use refusal::Refusal;
pub use values::{Id, Money, Text, ValueError, Vocabulary, to_stored_time};
