//! Shows a page to someone who is signed in, or a problem to anyone.

use std::collections::BTreeMap;

use axum::{
    http::StatusCode,
    response::{Html, IntoResponse, Response},
};
use docket_domain::Asker;
use serde_json::{Value, json};

use super::{
    operation::{Fields, Operation, Problem},
    paging,
    templates::Templates,
};
use crate::graphql::Api;

pub(super) struct Console {
    pub api: Api,
    pub templates: Templates,
    pub actions: BTreeMap<&'static str, Operation>,
}

pub(super) struct Session {
    pub asker: Asker,
    /// In every form. Only someone who has the token can know it.
    pub form_key: String,
}

impl Console {
    /// `outcome` is the notice or the refusal of an action.
    pub async fn page(
        &self,
        session: &Session,
        page: &str,
        mut given: Fields,
        typed: Fields,
        outcome: Option<Result<String, Problem>>,
    ) -> Response {
        let Some(query) = self.templates.query_of(page) else { return self.problem(Some(session), Problem::no_page()) };
        let mut variables: Fields = typed.clone().into_iter().chain(given.clone()).collect();
        let mut answer = query.run(&self.api, &session.asker, &variables).await;
        let was_emptied = answer.as_ref().is_ok_and(paging::has_emptied_page);
        if was_emptied {
            for cursor in Vec::from_iter(given.keys().filter(|name| paging::is_cursor(name)).cloned()) {
                // The answer does not say whose list is empty, so each cursor is tried alone.
                let mut alone = variables.clone();
                alone.retain(|name, _| *name == cursor || !paging::is_cursor(name));
                if query.run(&self.api, &session.asker, &alone).await.as_ref().is_ok_and(paging::has_emptied_page) {
                    given.remove(&cursor);
                    variables.remove(&cursor);
                }
            }
            answer = query.run(&self.api, &session.asker, &variables).await;
        }
        match answer {
            Ok(mut context) => {
                context["was_emptied"] = json!(was_emptied);
                context["notice"] = json!(outcome.as_ref().and_then(|outcome| outcome.as_ref().ok()));
                let refusal = outcome.and_then(Result::err);
                let status = refusal.as_ref().map_or(StatusCode::OK, Problem::status);
                (context["given"], context["typed"], context["refusal"]) = (json!(given), json!(typed), json!(refusal));
                self.render(status, page, Some(session), context)
            }
            Err(problem) => self.problem(Some(session), problem),
        }
    }

    pub fn problem(&self, session: Option<&Session>, problem: Problem) -> Response {
        self.render(problem.status(), "problem", session, json!({ "problem": problem, "given": {} }))
    }

    pub fn render(&self, status: StatusCode, page: &str, session: Option<&Session>, mut context: Value) -> Response {
        context["page"] = json!(page);
        if let Some(Session { asker, form_key }) = session {
            (context["user"], context["form_key"]) = (json!(asker.person), json!(form_key));
            // While the first try may still succeed, a second must not run beside it.
            let is_open = context["refusal"]["code"] == "UNAVAILABLE";
            context["once"] = if is_open { context["typed"]["once"].clone() } else { json!(uuid::Uuid::new_v4()) };
            context["can"] = asker.scopes.iter().map(|scope| (scope.to_string(), true)).collect();
        }
        match self.templates.render(page, &context) {
            Ok(html) => (status, Html(html)).into_response(),
            Err(error) => {
                tracing::error!("the page {page} cannot be shown: {error}");
                (StatusCode::INTERNAL_SERVER_ERROR, "This page cannot be shown; see Docket's log.").into_response()
            }
        }
    }
}
