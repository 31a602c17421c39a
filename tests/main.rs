//! Story tests: the real program, PostgreSQL and RabbitMQ. Run them with `./dev test`.
#![allow(clippy::panic, clippy::unwrap_used)]

mod access;
mod analysis;
mod approvals;
mod audit;
mod command_line;
mod durability;
mod exceptions;
mod ingest;
mod jobs;
mod log;
mod manual;
mod oidc;
mod proposals;
mod spine;
mod support;
