//! Signing in. The cookie holds the token itself, so a session ends when its token does, on every instance.

use std::sync::Arc;

use axum::{
    Form,
    extract::{FromRequestParts, Query, State},
    http::{
        HeaderMap, HeaderName, StatusCode,
        header::{COOKIE, HOST, ORIGIN, SET_COOKIE},
        request::Parts,
    },
    response::{IntoResponse, Redirect, Response},
};
use cookie::{Cookie, CookieBuilder, SameSite};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{
    form::Fields,
    problem::Problem,
    rendering::{Console, Session},
    templates::link,
};
use crate::{
    auth::{AuthError, bearer},
    http::header,
};

const NAME: &str = "docket_session";
/// Browsers drop a longer cookie without a word.
const MAX_TOKEN_BYTES: usize = 4000;

impl FromRequestParts<Arc<Console>> for Session {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, console: &Arc<Console>) -> Result<Self, Response> {
        let cookie = sent_cookie(&parts.headers, NAME);
        let token = cookie.as_ref().map(Cookie::value);
        match console.api.services.authenticate(token).await {
            Ok(asker) => {
                Ok(Self { asker, form_key: hex::encode(Sha256::digest(format!("form {}", token.unwrap_or_default()))) })
            }
            Err(error @ AuthError::Unavailable) => Err(console.problem(None, Problem::new("UNAVAILABLE", error))),
            Err(_) => {
                let wanted = parts.uri.path_and_query().filter(|wanted| !["/", "/sign-out"].contains(&wanted.path()));
                Err(Redirect::to(&link("sign-in", wanted.map(|wanted| ("next".into(), wanted.to_string()))))
                    .into_response())
            }
        }
    }
}

impl Session {
    pub fn has_sent(&self, headers: &HeaderMap, form: &Fields) -> bool {
        is_from_here(headers) && form.get("form_key").map(Sha256::digest) == Some(Sha256::digest(&self.form_key))
    }
}

/// As the browser tells it.
fn is_from_here(headers: &HeaderMap) -> bool {
    match (header(headers, HeaderName::from_static("sec-fetch-site")), header(headers, ORIGIN)) {
        ("", "") => true,
        ("", origin) => origin.split_once("://").is_some_and(|(_, host)| host == header(headers, HOST)),
        (site, _) => site == "same-origin",
    }
}

pub(super) fn is_local(target: &str) -> bool {
    target.starts_with('/')
        && !target.starts_with("//")
        && target.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\')
}

pub(super) fn sent_cookie<'h>(headers: &'h HeaderMap, name: &str) -> Option<Cookie<'h>> {
    Cookie::split_parse(header(headers, COOKIE)).flatten().find(|cookie| cookie.name() == name)
}

/// Lax, so that a link in an email finds the approver signed in.
pub(super) fn cookie(headers: &HeaderMap, name: String, value: String) -> CookieBuilder<'static> {
    Cookie::build((name, value))
        .path("/")
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(header(headers, ORIGIN).starts_with("https://"))
}

pub(super) async fn form(State(console): State<Arc<Console>>, Query(given): Query<Fields>) -> Response {
    console.render(StatusCode::OK, "sign-in", None, json!({ "given": given }))
}

pub(super) async fn sign_in(
    State(console): State<Arc<Console>>,
    headers: HeaderMap,
    Form(form): Form<Fields>,
) -> Response {
    if !is_from_here(&headers) {
        return console.problem(None, Problem::forged());
    }
    let typed = form.get("token").map_or("", |token| token.trim());
    let token = bearer(typed).unwrap_or(typed);
    let refusal = match console.api.services.authenticate(Some(token)).await {
        Ok(_) if token.len() > MAX_TOKEN_BYTES => {
            format!("a token for the console can have at most {MAX_TOKEN_BYTES} bytes")
        }
        Ok(_) => {
            let next = form.get("next").filter(|next| is_local(next)).map_or("/", |next| next);
            return ([(SET_COOKIE, cookie(&headers, NAME.into(), token.into()).to_string())], Redirect::to(next))
                .into_response();
        }
        Err(error) => error.to_string(),
    };
    console.render(
        StatusCode::UNAUTHORIZED,
        "sign-in",
        None,
        json!({ "given": { "next": form.get("next") }, "refusal": refusal }),
    )
}

pub(super) async fn sign_out(
    State(console): State<Arc<Console>>,
    session: Session,
    headers: HeaderMap,
    Form(form): Form<Fields>,
) -> Response {
    match session.has_sent(&headers, &form) {
        true => (
            [(SET_COOKIE, cookie(&headers, NAME.into(), String::new()).removal().to_string())],
            Redirect::to("/sign-in"),
        )
            .into_response(),
        false => console.problem(Some(&session), Problem::forged()),
    }
}
