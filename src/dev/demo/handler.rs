//! A stand-in for the vendors' adapters.

use axum::{Json, Router, http::StatusCode, routing::post};
use serde_json::{Value, json};

const EXAMPLE: &str = include_str!("../../../docs/jobs.example.toml");

/// Returns the example configuration, pointed at it.
pub async fn start() -> std::io::Result<String> {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let config = EXAMPLE.replace("127.0.0.1:9000", &listener.local_addr()?.to_string());
    tokio::spawn(axum::serve(listener, Router::new().fallback(post(handle))).into_future());
    Ok(config)
}

/// Fails if the data has `fail`, with that as its message.
async fn handle(Json(call): Json<Value>) -> (StatusCode, Json<Value>) {
    match &call["data"]["fail"] {
        Value::Null => (StatusCode::OK, Json(json!({ "done": call["pattern"] }))),
        message => (StatusCode::SERVICE_UNAVAILABLE, Json(json!({ "message": message }))),
    }
}
