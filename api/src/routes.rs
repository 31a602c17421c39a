use std::sync::Arc;

use axum::{
    Router,
    extract::{FromRef, Request, State},
    http::{
        HeaderValue, Method, StatusCode,
        header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE},
    },
    response::{IntoResponse, Response},
    routing::{get, post},
};
use docket_domain::Asker;
use tower_http::{
    cors::{AllowOrigin, CorsLayer},
    request_id::{MakeRequestUuid, PropagateRequestIdLayer, SetRequestIdLayer},
    trace::TraceLayer,
};

use crate::{
    console,
    graphql::Api,
    http, idempotency,
    services::{Origin, Services},
    webhook,
};

impl FromRef<Api> for Arc<Services> {
    fn from_ref(api: &Api) -> Self {
        api.services.clone()
    }
}

pub fn router(services: Services) -> Result<Router, minijinja::Error> {
    let origins = services.http.allowed_origins.clone();
    let is_allowed =
        move |asking: &HeaderValue, _: &_| origins.iter().any(|Origin(allowed)| allowed == "*" || asking == allowed);
    let cors = CorsLayer::new()
        .allow_origin(AllowOrigin::predicate(is_allowed))
        .allow_methods([Method::GET, Method::POST])
        .allow_headers([ACCEPT, AUTHORIZATION, CONTENT_TYPE, idempotency::HEADER]);
    // Without the URL, which holds what people asked for.
    let span = |request: &Request| {
        tracing::info_span!("http", request_id = request.headers().get("x-request-id").and_then(|id| id.to_str().ok()))
    };
    let api = Api::new(services.into());
    let router = Router::new()
        .route("/graphql", get(http::get).post(http::post).layer(cors))
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(metrics))
        .route("/zendesk/webhook", post(webhook::receive))
        .with_state(api.clone())
        .merge(console::router(api)?)
        .layer(TraceLayer::new_for_http().make_span_with(span).on_failure(()))
        .layer(PropagateRequestIdLayer::x_request_id())
        .layer(SetRequestIdLayer::x_request_id(MakeRequestUuid));
    Ok(router)
}

async fn readiness(State(services): State<Arc<Services>>) -> (StatusCode, String) {
    match &services.readiness.problems()[..] {
        [] => (StatusCode::OK, "ready\n".into()),
        problems => (StatusCode::SERVICE_UNAVAILABLE, problems.join("\n") + "\n"),
    }
}

async fn metrics(State(services): State<Arc<Services>>) -> Response {
    let status = docket_projections::rule_failures::status(&services.store.session(Asker::docket())).await;
    let registry = services.store.metrics().registry(status.as_ref().ok(), &services.readiness);
    let mut text = String::new();
    match prometheus_client::encoding::text::encode(&mut text, &registry) {
        Ok(()) => {
            ([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text).into_response()
        }
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}
