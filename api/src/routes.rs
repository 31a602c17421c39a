use std::{sync::Arc, time::Duration};

use async_graphql::http::GraphiQLSource;
use axum::{
    Json, Router,
    body::Body,
    extract::State,
    http::{
        HeaderMap, StatusCode,
        header::{AUTHORIZATION, CONTENT_TYPE, WWW_AUTHENTICATE},
    },
    response::{Html, IntoResponse, Response},
    routing::{get, post},
};
use docket_contracts::Secret;
use docket_ingest::Intake;
use docket_store::{Readiness, Store};
use serde_json::json;

use crate::{
    JobDesk,
    auth::{AuthError, Oidc, authenticate},
    graphql::{self, DocketSchema},
    webhook,
};

const MAX_BODY_BYTES: usize = 1024 * 1024;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Services {
    pub store: Store,
    pub intake: Arc<Intake>,
    pub job_desk: JobDesk,
    pub readiness: Readiness,
    pub oidc: Option<Oidc>,
    pub webhook_secret: Option<Secret>,
}

pub fn router(services: Services) -> Router {
    let services = Arc::new(services);
    let schema = graphql::schema(&services);
    // The page holds no data; its queries need a token like any other.
    let graphiql = Html(GraphiQLSource::build().endpoint("/graphql").title("Docket").finish());
    Router::new()
        .route("/graphql", get(graphiql).post(execute).with_state((services.clone(), schema)))
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(metrics))
        .route("/zendesk/webhook", post(webhook::receive))
        .with_state(services)
}

fn failure(status: StatusCode, code: &str, message: impl ToString) -> Response {
    (status, Json(json!({ "errors": [{ "message": message.to_string(), "extensions": { "code": code } }] })))
        .into_response()
}

async fn execute(
    State((services, schema)): State<(Arc<Services>, DocketSchema)>,
    headers: HeaderMap,
    body: Body,
) -> Response {
    let authorization = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok());
    let caller = match authenticate(authorization, &services.store, services.oidc.as_ref()).await {
        Ok(caller) => caller,
        Err(error @ AuthError::Unavailable) => return failure(StatusCode::SERVICE_UNAVAILABLE, "UNAVAILABLE", error),
        Err(error) => {
            return ([(WWW_AUTHENTICATE, "Bearer")], failure(StatusCode::UNAUTHORIZED, "UNAUTHENTICATED", error))
                .into_response();
        }
    };
    let Ok(body) = axum::body::to_bytes(body, MAX_BODY_BYTES).await else {
        return failure(
            StatusCode::PAYLOAD_TOO_LARGE,
            "TOO_LARGE",
            format!("a request can have at most {MAX_BODY_BYTES} bytes"),
        );
    };
    let request: async_graphql::Request = match serde_json::from_slice(&body) {
        Ok(request) => request,
        Err(error) => {
            return failure(
                StatusCode::BAD_REQUEST,
                "BAD_REQUEST",
                format!("expected JSON like {{\"query\": \"...\"}}: {error}"),
            );
        }
    };
    match tokio::time::timeout(REQUEST_TIMEOUT, graphql::execute(&schema, request, caller)).await {
        Ok(response) => Json(response).into_response(),
        Err(_) => failure(
            StatusCode::SERVICE_UNAVAILABLE,
            "TIMEOUT",
            format!("the request took more than {REQUEST_TIMEOUT:?}"),
        ),
    }
}

async fn readiness(State(services): State<Arc<Services>>) -> (StatusCode, String) {
    match &services.readiness.problems()[..] {
        [] => (StatusCode::OK, "ready\n".into()),
        problems => (StatusCode::SERVICE_UNAVAILABLE, problems.join("\n") + "\n"),
    }
}

async fn metrics(State(services): State<Arc<Services>>) -> Response {
    let registry = services.store.metrics().registry(services.store.pool(), &services.readiness).await;
    let mut text = String::new();
    match prometheus_client::encoding::text::encode(&mut text, &registry) {
        Ok(()) => {
            ([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text).into_response()
        }
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}
