//! GraphQL over HTTP, as its specification has it.

use std::convert::Infallible;

use async_graphql::Variables;
use axum::{
    Extension, Json,
    body::{Body, Bytes},
    extract::{Query, State, WebSocketUpgrade, rejection::QueryRejection, ws::rejection::WebSocketUpgradeRejection},
    http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header::*, uri::Authority},
    response::{Html, IntoResponse, Response},
};
use docket_domain::Asker;
use futures::{SinkExt, channel::mpsc};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{
    auth::{AuthError, bearer},
    graphql::{Api, HEAVY_SENDING, MAX_REQUEST_BYTES, Permit},
    idempotency,
    server::Received,
    websocket,
};

const CHUNK_BYTES: usize = 64 << 10;
const GRAPHQL_RESPONSE: &str = "application/graphql-response+json";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Parameters {
    query: String,
    operation_name: Option<String>,
    variables: Option<Map<String, Value>>,
    #[serde(rename = "extensions")]
    _extensions: Option<Map<String, Value>>,
}

struct Refused(StatusCode, &'static str, String);

/// Keeps the permit until the client has taken the answer, and cuts off one that is too slow.
fn heavy_body(json: Vec<u8>, permit: Permit) -> Response {
    let (length, (mut sender, chunks)) = (json.len(), mpsc::channel::<Result<Bytes, Infallible>>(0));
    tokio::spawn(tokio::time::timeout(HEAVY_SENDING, async move {
        let _held = permit;
        for chunk in json.chunks(CHUNK_BYTES) {
            sender.send(Ok(Bytes::copy_from_slice(chunk))).await.ok()?;
        }
        Some(())
    }));
    ([(CONTENT_LENGTH, length)], Body::from_stream(chunks)).into_response()
}

fn bad_request(cause: impl std::fmt::Display) -> Refused {
    Refused(StatusCode::BAD_REQUEST, "BAD_REQUEST", format!("expected a request like {{\"query\": \"...\"}}: {cause}"))
}

pub(crate) fn header(headers: &HeaderMap, name: HeaderName) -> &str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

pub(crate) async fn get(
    State(api): State<Api>,
    Extension(received): Extension<Received>,
    headers: HeaderMap,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
    given: Result<Query<Vec<(String, String)>>, QueryRejection>,
) -> Response {
    let given = given.map(|given| given.0).unwrap_or_default();
    match upgrade {
        Ok(upgrade) => {
            websocket::accept(upgrade, api, received, bearer(header(&headers, AUTHORIZATION)).map(Into::into))
        }
        Err(_) if given.is_empty() && !header(&headers, ACCEPT).contains("json") => graphiql(&headers),
        Err(_) => {
            let parameter = |(name, text): (String, String)| match &*name {
                "variables" | "extensions" => Ok((name, text.parse().map_err(bad_request)?)),
                _ => Ok((name, Value::String(text))),
            };
            let read = async {
                serde_json::from_value(given.into_iter().map(parameter).collect::<Result<_, _>>()?).map_err(bad_request)
            };
            answer(&api, Method::GET, &headers, read).await
        }
    }
}

pub(crate) async fn post(State(api): State<Api>, headers: HeaderMap, body: Body) -> Response {
    let read = async {
        // The second is what `curl -d` calls its JSON. No cookie counts here, so a form can do no harm.
        let content_type = header(&headers, CONTENT_TYPE).to_ascii_lowercase();
        if !["application/json", "application/x-www-form-urlencoded"]
            .iter()
            .any(|known| content_type.starts_with(known))
        {
            return Err(Refused(
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                "BAD_REQUEST",
                "send Content-Type: application/json".into(),
            ));
        }
        let too_large = |_| {
            Refused(
                StatusCode::PAYLOAD_TOO_LARGE,
                "TOO_LARGE",
                format!("a request can have at most {MAX_REQUEST_BYTES} bytes"),
            )
        };
        serde_json::from_slice(&axum::body::to_bytes(body, MAX_REQUEST_BYTES).await.map_err(too_large)?)
            .map_err(bad_request)
    };
    answer(&api, Method::POST, &headers, read).await
}

async fn answer(
    api: &Api,
    method: Method,
    headers: &HeaderMap,
    read: impl Future<Output = Result<Parameters, Refused>>,
) -> Response {
    let weight = |kind: &str| {
        let range = header(headers, ACCEPT).split(',').find(|range| range.trim().starts_with(kind));
        range.map_or(0.0, |range| {
            range.split_once("q=").and_then(|(_, weight)| weight.trim().parse().ok()).unwrap_or(1.0)
        })
    };
    let is_strict = weight(GRAPHQL_RESPONSE) > 0.0 && weight(GRAPHQL_RESPONSE) >= weight("application/json");
    let outcome = async {
        let asker =
            api.services.authenticate(bearer(header(headers, AUTHORIZATION))).await.map_err(|error| match error {
                AuthError::Unavailable => Refused(StatusCode::SERVICE_UNAVAILABLE, "UNAVAILABLE", error.to_string()),
                _ => Refused(StatusCode::UNAUTHORIZED, "UNAUTHENTICATED", error.to_string()),
            })?;
        execute(api, &method, read.await?, asker, headers.get(idempotency::HEADER)).await
    };
    let mut response = match outcome.await {
        Ok((executed, _))
            if executed.errors.iter().any(|error| error.path.is_empty())
                && executed.data == async_graphql::Value::Null =>
        {
            (
                if is_strict { StatusCode::BAD_REQUEST } else { StatusCode::OK },
                Json(json!({ "errors": executed.errors })),
            )
                .into_response()
        }
        Ok((executed, permit)) => match serde_json::to_vec(&executed) {
            Ok(json) if permit.is_some() => heavy_body(json, permit),
            Ok(json) => json.into_response(),
            Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
        },
        Err(Refused(status, code, message)) => {
            let advice = match status {
                StatusCode::UNAUTHORIZED => Some([(WWW_AUTHENTICATE, "Bearer")]),
                StatusCode::METHOD_NOT_ALLOWED => Some([(ALLOW, "POST")]),
                _ => None,
            };
            (status, advice, Json(json!({ "errors": [{ "message": message, "extensions": { "code": code } }] })))
                .into_response()
        }
    };
    let content_type =
        if is_strict { "application/graphql-response+json; charset=utf-8" } else { "application/json; charset=utf-8" };
    for (name, value) in [(CONTENT_TYPE, content_type), (CACHE_CONTROL, "no-store")] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

async fn execute(
    api: &Api,
    method: &Method,
    given: Parameters,
    asker: Asker,
    key: Option<&HeaderValue>,
) -> Result<(async_graphql::Response, Permit), Refused> {
    let mut request = async_graphql::Request::new(given.query)
        .variables(Variables::from_json(given.variables.unwrap_or_default().into()));
    request.operation_name = given.operation_name;
    if method == Method::GET && idempotency::is_mutation(&mut request) {
        return Err(Refused(StatusCode::METHOD_NOT_ALLOWED, "BAD_REQUEST", "a mutation needs POST".into()));
    }
    idempotency::execute(api, request, asker, key.map(HeaderValue::as_bytes))
        .await
        .map_err(|timeout| Refused(StatusCode::SERVICE_UNAVAILABLE, "TIMEOUT", timeout.to_string()))
}

/// The page holds no data; its queries need a token like any other. Its scripts are not Docket's, so it is kept from
/// reaching the console, with which it shares the origin.
fn graphiql(headers: &HeaderMap) -> Response {
    let host =
        header(headers, HOST).parse::<Authority>().map(|host| host.to_string().replace(';', "")).unwrap_or_default();
    let policy = format!(
        "connect-src {host}/graphql ws://{host}/graphql; frame-src 'none'; object-src 'none'; form-action 'none'"
    );
    ([(CONTENT_SECURITY_POLICY, policy)], Html(include_str!("graphiql.html"))).into_response()
}
