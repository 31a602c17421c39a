//! One call of a handler, and what its answer says about the job.

use docket_contracts::{
    MAX_BODY_BYTES,
    nestjs::{Handler, Login, call_body},
};
use docket_domain::{
    Text,
    jobs::{Order, Outcome},
};
use reqwest::{Client, StatusCode, header::CONTENT_TYPE};
use serde_json::{Value, json, value::RawValue};

const MAX_ERROR_CHARS: usize = 1000;

pub(super) async fn call(http: &Client, handler: &Handler, order: &Order) -> Outcome {
    let request = http.post(handler.url.clone()).timeout(handler.timeout).body(call_body(order));
    let request = request.header(CONTENT_TYPE, "application/json").header("Idempotency-Key", &*order.id);
    let request = match &handler.login {
        Some(Login::Bearer(token)) => request.bearer_auth(token.expose()),
        Some(Login::Basic(name, password)) => request.basic_auth(name, Some(password.expose())),
        None => request,
    };
    let exchange = async {
        let (mut response, mut body) = (request.send().await?, vec![]);
        while body.len() <= MAX_BODY_BYTES
            && let Some(chunk) = response.chunk().await?
        {
            body.extend(chunk);
        }
        Ok::<_, reqwest::Error>(judge(response.status(), &body))
    };
    exchange.await.unwrap_or_else(|error| {
        // The URL may hold a key, so only the innermost cause is told.
        let error = error.without_url();
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
        let cause = causes.last().map(ToString::to_string).unwrap_or_default();
        match error {
            _ if error.is_connect() || error.is_builder() => {
                Outcome::Failed(format!("cannot reach the handler: {cause}").into())
            }
            _ if error.is_timeout() => {
                Outcome::Unknown(format!("the handler did not answer within {:?}", handler.timeout).into())
            }
            _ => Outcome::Unknown(format!("the call broke off: {cause}").into()),
        }
    })
}

fn judge(status: StatusCode, body: &[u8]) -> Outcome {
    if body.len() > MAX_BODY_BYTES {
        return Outcome::Rejected(
            format!("the handler answered {status} with more than {MAX_BODY_BYTES} bytes").into(),
        );
    }
    let text = String::from_utf8_lossy(body);
    let text = text.trim();
    let error = || {
        let json: Value = serde_json::from_str(text).unwrap_or_default();
        // NestJS's validation gives a list of messages.
        let said = ["message", "error"].map(|field| match &json[field] {
            Value::Array(list) => list.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("; "),
            other => other.as_str().unwrap_or_default().to_owned(),
        });
        let whole = said
            .into_iter()
            .find(|said| !said.trim().is_empty())
            .unwrap_or_else(|| format!("the handler answered {status} {text}"));
        Text::from(whole.trim().chars().take(MAX_ERROR_CHARS).collect::<String>())
    };
    match status.as_u16() {
        200..300 if text.is_empty() => Outcome::Succeeded(None),
        200..300 if serde_json::from_str::<&RawValue>(text).is_ok() => Outcome::Succeeded(Some(text.into())),
        200..300 => Outcome::Succeeded(Some(json!(text).to_string().into())),
        // A gateway's timeout is a timeout.
        504 => Outcome::Unknown(error()),
        408 | 429 | 500.. => Outcome::Failed(error()),
        _ => Outcome::Rejected(error()),
    }
}
