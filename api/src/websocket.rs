//! GraphQL over a WebSocket, by the protocol `graphql-transport-ws`.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use async_graphql::{
    Data, Executor, Request,
    http::{WebSocket as Protocol, WebSocketProtocols, WsMessage},
};
use axum::{
    body::Bytes,
    extract::{
        WebSocketUpgrade,
        ws::{CloseFrame, Message, WebSocket},
    },
    response::Response,
};
use docket_domain::Asker;
use futures::{
    SinkExt, StreamExt,
    future::ready,
    stream::{self, BoxStream},
};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use crate::{
    auth::{AuthError, bearer},
    graphql::{Api, MAX_REQUEST_BYTES, refusal},
    server::Received,
};

const MAX_OPERATIONS: usize = 50;
const SIGN_IN_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_BYTES_BEFORE_SIGN_IN: usize = 32 << 10;
const READ_BUFFER_BYTES: usize = 4 << 10;
const TOKEN_CHECK: Duration = Duration::from_secs(2);
/// Nothing is queued for a reader; one that takes nothing for this long is dropped, and can resume.
const READER_TIMEOUT: Duration = Duration::from_secs(60);
// The protocol's close codes.
const FORBIDDEN: u16 = 4403;
const NO_SIGN_IN: u16 = 4408;
const TRY_AGAIN_LATER: u16 = 1013;

#[derive(Clone)]
struct Session {
    api: Api,
    /// With the token.
    signed_in: Arc<OnceLock<Result<(String, Asker), AuthError>>>,
    operations: Arc<Semaphore>,
}

/// `token` is for clients that can send a header. Browsers give it as `connectionParams`.
pub(crate) fn accept(upgrade: WebSocketUpgrade, api: Api, received: Received, token: Option<String>) -> Response {
    let session = Session { api, signed_in: Arc::default(), operations: Semaphore::new(MAX_OPERATIONS).into() };
    upgrade
        .protocols(["graphql-transport-ws"])
        .max_message_size(MAX_REQUEST_BYTES)
        .read_buffer_size(READ_BUFFER_BYTES)
        .on_upgrade(async move |socket| {
            tokio::select! {
                biased;
                () = session.stranger_sends_too_much(received) => {}
                () = session.clone().serve(socket, token) => {}
            }
        })
}

impl Session {
    async fn serve(self, socket: WebSocket, token: Option<String>) {
        let (mut sink, incoming) = socket.split();
        let incoming = incoming.take_while(|message| ready(message.is_ok())).filter_map(|message| {
            ready(if let Ok(Message::Text(text)) = message { Some(Bytes::from(text)) } else { None })
        });
        let session = self.clone();
        let protocol = Protocol::new(self.clone(), incoming, WebSocketProtocols::GraphQLWS);
        let mut outgoing =
            std::pin::pin!(protocol.on_connection_init(async move |given| session.sign_in(&given, token).await));
        let forward = async {
            loop {
                match (outgoing.next().await?, self.signed_in.get()) {
                    (WsMessage::Close(..), Some(Err(error))) => return Some(closing_for(error)),
                    (WsMessage::Close(code, reason), _) => return Some((code, reason)),
                    (WsMessage::Text(text), _) => {
                        tokio::time::timeout(READER_TIMEOUT, sink.send(as_error_if_refused(text).into()))
                            .await
                            .ok()?
                            .ok()?
                    }
                }
            }
        };
        let closing = tokio::select! { closing = forward => closing, closing = self.token_ends() => Some(closing) };
        if let Some((code, reason)) = closing {
            // A close frame has room for 123 bytes.
            let reason: String = reason.chars().filter(char::is_ascii).take(120).collect();
            tokio::time::timeout(
                READER_TIMEOUT,
                sink.send(Message::Close(Some(CloseFrame { code, reason: reason.into() }))),
            )
            .await
            .ok();
        }
    }

    async fn sign_in(&self, given: &Value, token: Option<String>) -> async_graphql::Result<Data> {
        let header =
            given.as_object().into_iter().flatten().find(|(name, _)| name.eq_ignore_ascii_case("authorization"));
        let token = header.and_then(|(_, value)| bearer(value.as_str()?)).map(Into::into).or(token);
        let asker = self.api.services.authenticate(token.as_deref()).await;
        let signed_in = self.signed_in.get_or_init(|| asker.map(|asker| (token.unwrap_or_default(), asker)));
        signed_in.as_ref().map(|_| Data::default()).map_err(|error| error.to_string().into())
    }

    async fn stranger_sends_too_much(&self, Received(mut received): Received) {
        let limit = *received.borrow() + MAX_BYTES_BEFORE_SIGN_IN;
        if received.wait_for(|bytes| *bytes > limit).await.is_err() || self.signed_in.get().is_some() {
            std::future::pending().await
        }
    }

    async fn token_ends(&self) -> (u16, String) {
        let opened = tokio::time::Instant::now();
        loop {
            tokio::time::sleep(TOKEN_CHECK).await;
            match self.signed_in.get() {
                Some(Ok((token, _))) => {
                    if let Err(error) = self.api.services.authenticate(Some(token)).await {
                        return closing_for(&error);
                    }
                }
                _ if opened.elapsed() > SIGN_IN_TIMEOUT => return (NO_SIGN_IN, "no connection_init came".into()),
                _ => {}
            }
        }
    }
}

/// async-graphql sends a request that could not be started as a result. The protocol has `error` for that.
fn as_error_if_refused(text: String) -> String {
    let message = text.contains(r#""data":null"#).then(|| text.parse::<Value>().ok()).flatten().unwrap_or_default();
    match &message["payload"]["errors"] {
        Value::Array(errors) if errors.iter().all(|error| error["path"].is_null()) => {
            json!({ "type": "error", "id": message["id"], "payload": errors }).to_string()
        }
        _ => text,
    }
}

fn closing_for(error: &AuthError) -> (u16, String) {
    (if matches!(error, AuthError::Unavailable) { TRY_AGAIN_LATER } else { FORBIDDEN }, error.to_string())
}

impl Executor for Session {
    async fn execute(&self, request: Request) -> async_graphql::Response {
        self.execute_stream(request, None).next().await.unwrap_or_default()
    }

    fn execute_stream(&self, request: Request, _: Option<Arc<Data>>) -> BoxStream<'static, async_graphql::Response> {
        match (self.signed_in.get(), self.operations.clone().try_acquire_owned()) {
            (Some(Ok((_, asker))), Ok(permit)) => self
                .api
                .subscribe(request, asker.clone())
                .inspect(move |_| {
                    let _held = &permit;
                })
                .boxed(),
            _ => stream::iter([refusal(
                "TOO_MANY_OPERATIONS",
                format!("a connection can run at most {MAX_OPERATIONS} operations at once"),
            )])
            .boxed(),
        }
    }
}
