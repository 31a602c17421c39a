//! The `docket` program: its command line, configuration and wiring.

pub mod commands;
mod config;
mod database;
pub mod dev;
mod logging;
mod service;
