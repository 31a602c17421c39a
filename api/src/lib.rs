//! What Docket serves over HTTP: GraphQL, health, metrics and Zendesk's webhook.

pub mod auth;
mod graphql;
mod routes;
mod webhook;

pub use graphql::schema_text;
pub use routes::{Services, router};
