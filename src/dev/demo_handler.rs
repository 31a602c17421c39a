//! A stand-in for the vendors' adapters, and the example configuration pointed at it.

use axum::{Json, Router, http::StatusCode, routing::post};
use docket_contracts::nestjs::JobQueues;
use serde_json::{Value, json};

use crate::config::Config;

const EXAMPLE: &str = include_str!("../../docs/jobs.example.toml");

pub async fn start() -> anyhow::Result<JobQueues> {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let config: Config = toml::from_str(&EXAMPLE.replace("127.0.0.1:9000", &listener.local_addr()?.to_string()))?;
    tokio::spawn(axum::serve(listener, Router::new().fallback(post(handle))).into_future());
    Ok(config.jobs)
}

/// Fails if the data has `fail`, with that as its message.
async fn handle(Json(call): Json<Value>) -> (StatusCode, Json<Value>) {
    match &call["data"]["fail"] {
        Value::Null => (StatusCode::OK, Json(json!({ "done": call["pattern"] }))),
        message => (StatusCode::SERVICE_UNAVAILABLE, Json(json!({ "message": message }))),
    }
}
