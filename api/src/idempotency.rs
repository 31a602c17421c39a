//! Runs a mutation at most once for each idempotency key, and gives every repeat the first answer.

use std::time::{Duration, Instant};

use async_graphql::{Request, Response, parser::types::OperationType};
use axum::http::HeaderName;
use docket_domain::Asker;
use docket_store::idempotency::{self, Taking};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::graphql::{Api, Permit, Timeout, refusal};

pub(crate) const HEADER: HeaderName = HeaderName::from_static("idempotency-key");
const MAX_KEY_BYTES: usize = 200;
const MAX_ANSWER_BYTES: usize = 1 << 20;
const WAIT_FOR_FIRST: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(50);
const UNANSWERED: &str = "the first request with this key has no answer yet, and may or may not have been recorded";

/// A query needs no key, and its key is ignored.
pub(crate) async fn execute(
    api: &Api,
    mut request: Request,
    asker: Asker,
    key: Option<&[u8]>,
) -> Result<(Response, Permit), Timeout> {
    let Some(key) = key.filter(|_| is_mutation(&mut request)) else { return api.execute(request, asker).await };
    if !(1..=MAX_KEY_BYTES).contains(&key.len()) {
        return Ok((refusal("BAD_REQUEST", format!("an idempotency key has 1 to {MAX_KEY_BYTES} bytes")), None));
    }
    // In a task, since a second click makes the browser hang up on the first, whose answer must still be kept.
    let running = tokio::spawn(once(api.clone(), request, asker, hex::encode(key)));
    running.await.unwrap_or_else(|_| Ok((refusal("FAILED", "Docket failed; see its log".into()), None)))
}

/// Whether the operation that would be run is one.
pub(crate) fn is_mutation(request: &mut Request) -> bool {
    let chosen = request.operation_name.clone();
    let mut operations = request.parsed_query().into_iter().flat_map(|document| document.operations.iter());
    operations.any(|(name, operation)| {
        let is_chosen = name.zip(chosen.as_deref()).is_none_or(|(name, chosen)| name == chosen);
        is_chosen && operation.node.ty == OperationType::Mutation
    })
}

async fn once(api: Api, request: Request, asker: Asker, key: String) -> Result<(Response, Permit), Timeout> {
    // With the scopes, so that a weaker token cannot read a stronger one's answer.
    let scopes = Vec::from_iter(asker.scopes.iter().map(ToString::to_string));
    let described = json!([request.query, request.operation_name, request.variables, scopes]);
    let (fingerprint, pool, started) =
        (Sha256::digest(described.to_string()), api.services.store.pool(), Instant::now());
    loop {
        let earlier = match idempotency::take(pool, &asker.person, &key, &fingerprint).await {
            Ok(Taking::Taken) => break,
            Ok(Taking::Unanswered) if started.elapsed() < WAIT_FOR_FIRST => {
                tokio::time::sleep(POLL).await;
                continue;
            }
            Ok(Taking::Unanswered) => refusal("UNAVAILABLE", UNANSWERED.into()),
            Ok(Taking::Answered(answer)) => {
                serde_json::from_str(&answer).unwrap_or_else(|_| refusal("UNAVAILABLE", UNANSWERED.into()))
            }
            Ok(Taking::OfAnotherRequest) => {
                refusal("KEY_REUSED", "this idempotency key was used for another request".into())
            }
            Err(error) => {
                tracing::warn!("an idempotency key cannot be taken: {error}");
                refusal("UNAVAILABLE", "the database is unavailable; this request was not run".into())
            }
        };
        return Ok((earlier, None));
    }
    let executed = api.execute(request, asker.clone()).await;
    let answer = match &executed {
        Ok((response, _)) => serde_json::to_string(response),
        Err(timeout) => serde_json::to_string(&refusal("TIMEOUT", timeout.to_string())),
    };
    let answer = answer.ok().filter(|answer| answer.len() <= MAX_ANSWER_BYTES);
    let too_large =
        || json!(refusal("ANSWER_TOO_LARGE", "it was run, but its answer was too large to keep".into())).to_string();
    if let Err(error) = idempotency::answer(pool, &asker.person, &key, &answer.unwrap_or_else(too_large)).await {
        tracing::warn!("the answer for an idempotency key cannot be kept: {error}");
    }
    executed
}
