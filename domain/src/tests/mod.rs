//! The decision loop as a whole, on a clock that the tests turn.

mod aggregates;
mod approval_properties;
mod approvals;
mod arithmetic;
mod bench;
mod calendar_properties;
mod charges;
mod contracts;
mod coverage_properties;
mod default_rules;
mod exception_properties;
mod exceptions;
mod facts;
mod given;
mod importing;
mod life_cycle;
mod long_items;
mod policies;
mod policy_properties;
mod rematching;
mod rule_book;
mod teams;
