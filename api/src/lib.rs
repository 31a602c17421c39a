//! What Docket serves over HTTP: GraphQL, the console, health, metrics and Zendesk's webhook.

pub mod auth;
mod console;
mod graphql;
mod http;
mod idempotency;
mod job_service;
pub mod people_import;
mod routes;
mod server;
mod services;
pub mod spreadsheet;
mod webhook;
mod websocket;

pub use graphql::schema_text;
pub use job_service::{JobError, JobService, QueueSummary, Selection};
pub use routes::router;
pub use server::serve;
pub use services::{HttpSettings, Services};
