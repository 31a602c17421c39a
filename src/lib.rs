//! The `docket` program: its command line, configuration and wiring.

pub mod commands;
mod config;
pub mod dev;
mod logging;
mod service;
