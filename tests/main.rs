//! Story tests: the real program, PostgreSQL and RabbitMQ. Run them with `./dev test`.
#![allow(clippy::panic, clippy::unwrap_used)]

mod access;
mod command_line;
mod durability;
mod ingest;
mod log;
mod spine;
mod support;
