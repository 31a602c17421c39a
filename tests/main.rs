//! Story tests: the real program, PostgreSQL and RabbitMQ. Run them with `./dev test`.
#![allow(clippy::panic, clippy::unwrap_used)]

mod access;
mod analysis;
mod approvals;
mod architecture;
mod audit;
mod client_apps;
mod command_line;
mod console;
mod counting;
mod exceptions;
mod fields;
mod ingest;
mod jobs;
mod log;
mod manual;
mod oidc;
mod proposals;
mod released;
mod spine;
mod support;
mod survival;
mod takeover;
mod teams;
