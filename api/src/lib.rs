//! What Docket serves over HTTP: GraphQL, health, metrics and Zendesk's webhook.

pub mod auth;
mod graphql;
mod job_desk;
mod routes;
mod webhook;

pub use graphql::schema_text;
pub use job_desk::{DeskError, JobDesk, QueueSummary, Selection, pattern_name, typed_pattern};
pub use routes::{Services, router};
