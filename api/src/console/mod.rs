//! The web console. A page is a template that begins with its GraphQL query, and a form names a mutation of
//! `actions.graphql`, so the console can do exactly what its user's token can.

mod notices;
mod operation;
mod paging;
mod rendering;
mod session;
mod templates;

use std::sync::Arc;

use axum::{
    Form, Router,
    extract::{DefaultBodyLimit, Path, Query, State},
    http::{HeaderMap, HeaderName, HeaderValue, header::*},
    middleware::map_response,
    response::{IntoResponse, Redirect, Response},
    routing::{get, post},
};
use docket_domain::Scope;
use operation::{Fields, Operation, Problem};
use rendering::{Console, Session};
use serde_json::json;
use templates::Templates;

use crate::graphql::{Api, MAX_REQUEST_BYTES};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
/// The first that fits someone's scopes is their home.
const HOMES: [(Scope, &str); 7] = [
    (Scope::Dispatch, "/exceptions"),
    (Scope::Approve, "/approvals"),
    (Scope::Analyse, "/rules"),
    (Scope::Audit, "/audit"),
    (Scope::Admin, "/operations"),
    (Scope::Read, "/exceptions"),
    (Scope::Submit, "/proposals"),
];

pub(crate) fn router(api: Api) -> Result<Router, minijinja::Error> {
    let asset = |content_type, text| get(([(CONTENT_TYPE, content_type)], text));
    let console =
        Console { api, templates: Templates::new()?, actions: Operation::all_named(include_str!("actions.graphql")) };
    let router = Router::new()
        .route("/", get(home))
        .route("/sign-in", get(session::form).post(session::sign_in))
        .route("/sign-out", post(session::sign_out))
        .route("/console.css", asset("text/css", include_str!("assets/console.css")))
        .route("/console.js", asset("text/javascript", include_str!("assets/console.js")))
        .route("/drafts.js", asset("text/javascript", include_str!("assets/drafts.js")))
        .route("/icon.svg", asset("image/svg+xml", include_str!("assets/icon.svg")))
        .route("/{page}", get(show).post(submit));
    Ok(router
        .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES))
        .layer(map_response(guarded))
        .with_state(Arc::new(console)))
}

async fn guarded(mut response: Response) -> Response {
    let opener_policy = HeaderName::from_static("cross-origin-opener-policy");
    let headers = [
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (REFERRER_POLICY, "same-origin"),
        (CACHE_CONTROL, "no-store"),
        (opener_policy, "same-origin"),
    ];
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

async fn home(session: Session) -> Redirect {
    Redirect::to(
        HOMES.iter().find(|(scope, _)| session.asker.scopes.contains(scope)).map_or("/exceptions", |(_, page)| page),
    )
}

async fn show(
    State(console): State<Arc<Console>>,
    session: Session,
    Path(page): Path<String>,
    Query(given): Query<Fields>,
    headers: HeaderMap,
) -> Response {
    let (notice, removal) = given.get("done").and_then(|id| notices::take(&headers, id)).unzip();
    let shown = console.page(&session, &page, given, Fields::new(), notice.map(Ok)).await;
    (removal.map(|removal| [(SET_COOKIE, removal)]), shown).into_response()
}

/// A form that names no action is shown again with what was typed, as for checking a draft.
async fn submit(
    State(console): State<Arc<Console>>,
    session: Session,
    Path(page): Path<String>,
    Query(given): Query<Fields>,
    headers: HeaderMap,
    Form(mut form): Form<Fields>,
) -> Response {
    if !session.has_sent(&headers, &form) {
        return console.problem(Some(&session), Problem::forged());
    }
    // Browsers send every line end as CRLF.
    form.values_mut().for_each(|text| *text = text.replace("\r\n", "\n"));
    let Some(action) = form.get("do").and_then(|name| console.actions.get(&**name)) else {
        return console.page(&session, &page, given, form, None).await;
    };
    let outcome = action.answer(&console.api, &session.asker, &form).await.and_then(|answer| {
        let result = answer["data"].as_object().and_then(|fields| fields.values().next()).cloned().unwrap_or_default();
        let unchanged = &answer["extensions"]["unchanged"];
        let context = json!({ "result": result, "unchanged": unchanged, "form": form, "user": session.asker.person });
        Ok((console.templates.notice(&context)?, result))
    });
    match outcome {
        Ok((notice, result)) => {
            let made = result["id"].as_str().unwrap_or_default();
            let next = form.get("next").filter(|next| session::is_local(next)).map(|next| next.replace("{id}", made));
            let (next, (id, cookie)) =
                (next.unwrap_or_else(|| templates::link(&page, given)), notices::keep(&headers, &notice));
            let next = format!("{next}{}done={id}", if next.contains('?') { '&' } else { '?' });
            ([(SET_COOKIE, cookie)], Redirect::to(&next)).into_response()
        }
        Err(problem) => console.page(&session, &page, given, form, Some(Err(problem))).await,
    }
}
