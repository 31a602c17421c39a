//! The web console. A page is a template that begins with its GraphQL query, and a form names a mutation of
//! `actions.graphql`, so the console can do exactly what its user's token can.

mod download;
mod filters;
mod form;
mod names;
mod notices;
mod operation;
mod paging;
mod problem;
mod queue;
mod rendering;
mod session;
mod templates;

use std::sync::Arc;

use axum::{
    Form, Router,
    extract::{DefaultBodyLimit, Path, Query, State, rejection::FormRejection},
    http::{HeaderMap, HeaderName, HeaderValue, header::*},
    middleware::map_response,
    response::{IntoResponse, Redirect, Response},
    routing::{get, post},
};
use form::Fields;
use operation::Operation;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use problem::Problem;
use rendering::{Console, Session};
use serde_json::{Value, json};
use templates::Templates;

use crate::graphql::{Api, MAX_REQUEST_BYTES};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

pub(crate) fn router(api: Api) -> Result<Router, minijinja::Error> {
    let asset = |content_type, text| get(([(CONTENT_TYPE, content_type)], text));
    let actions = Operation::all(include_str!("actions.graphql")).into_iter().map(|one| (one.name().into(), one));
    let console = Console { api, templates: Templates::new()?, actions: actions.collect() };
    let router = Router::new()
        .route("/", get(show).post(submit))
        .route("/sign-in", get(session::form).post(session::sign_in))
        .route("/sign-out", post(session::sign_out))
        .route("/console.css", asset("text/css", include_str!("assets/console.css")))
        .route("/console.js", asset("text/javascript", include_str!("assets/console.js")))
        .route("/drafts.js", asset("text/javascript", include_str!("assets/drafts.js")))
        .route("/editor.js", asset("text/javascript", include_str!("assets/editor.js")))
        .route("/live.js", asset("text/javascript", include_str!("assets/live.js")))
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

fn name_of(page: Option<Path<String>>) -> String {
    page.map_or("home".into(), |page| page.0)
}

async fn show(
    State(console): State<Arc<Console>>,
    session: Session,
    page: Option<Path<String>>,
    Query(given): Query<Fields>,
    headers: HeaderMap,
) -> Response {
    let page = name_of(page);
    if let Some((list, queries)) = given.get("csv").zip(console.templates.queries_of(&page)) {
        let file = download::csv(&console.api, session.asker.clone(), queries, &given, list).await;
        return file.unwrap_or_else(|problem| console.problem(Some(&session), problem));
    }
    let (notice, removal) = given.get("done").and_then(|id| notices::take(&headers, id)).unzip();
    let shown = console.page(&session, &page, given, Fields::new(), notice.map(Ok)).await;
    (removal.map(|removal| [(SET_COOKIE, removal)]), shown).into_response()
}

/// A form that names no action is shown again with what was typed, as for checking a draft.
async fn submit(
    State(console): State<Arc<Console>>,
    session: Session,
    page: Option<Path<String>>,
    Query(given): Query<Fields>,
    headers: HeaderMap,
    form: Result<Form<Fields>, FormRejection>,
) -> Response {
    let page = name_of(page);
    let Ok(Form(mut form)) = form else {
        let cause = format!(
            "the form cannot be read, or has more than {} bytes",
            filters::grouped(&MAX_REQUEST_BYTES.to_string())
        );
        return console.problem(Some(&session), Problem::new("BAD_REQUEST", cause));
    };
    if !session.has_sent(&headers, &form) {
        return console.problem(Some(&session), Problem::forged());
    }
    // Browsers send every line end as CRLF.
    form.values_mut().for_each(|text| *text = text.replace("\r\n", "\n"));
    let Some(action) = form.get("do").and_then(|name| console.actions.get(name)) else {
        return console.page(&session, &page, given, form, None).await;
    };
    match act(&console, &session, action, &form).await {
        Ok((notice, result)) => {
            let made = utf8_percent_encode(&crate::spreadsheet::text(&result["id"]), NON_ALPHANUMERIC).to_string();
            let next = form.get("next").filter(|next| session::is_local(next)).map(|next| next.replace("{id}", &made));
            let (next, (id, cookie)) =
                (next.unwrap_or_else(|| templates::link(&page, given)), notices::keep(&headers, &notice));
            let next = format!("{next}{}done={id}", if next.contains('?') { '&' } else { '?' });
            ([(SET_COOKIE, cookie)], Redirect::to(&next)).into_response()
        }
        Err(problem) => console.page(&session, &page, given, form, Some(Err(problem))).await,
    }
}

/// The action's notice and its result.
async fn act(
    console: &Console,
    session: &Session,
    action: &Operation,
    form: &Fields,
) -> Result<(String, Value), Problem> {
    let answer = action.run(&console.api, &session.asker, form).await?;
    let result = answer["data"].as_object().and_then(|fields| fields.values().next()).cloned().unwrap_or_default();
    let unchanged = &answer["extensions"]["unchanged"];
    let context = json!({ "result": result, "unchanged": unchanged, "form": form, "user": session.asker.person });
    let notice = names::render(&console.api, |people| console.templates.notice(&context, people)).await;
    let notice = notice.map_err(|error| Problem::new("FAILED", format!("its result cannot be shown: {error}")))?;
    match notice.strip_prefix('!') {
        Some(cause) => Err(Problem::new("UNCHANGED", cause)),
        None => Ok((notice, result)),
    }
}
