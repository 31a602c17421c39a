//! Shows a page to someone who is signed in, or a problem to anyone.

use std::collections::BTreeMap;

use axum::{
    http::StatusCode,
    response::{Html, IntoResponse, Response},
};
use docket_domain::Asker;
use serde_json::{Value, json};

use super::{form::Fields, names, operation::Operation, paging, problem::Problem, templates::Templates};
use crate::graphql::Api;

pub(super) struct Console {
    pub api: Api,
    pub templates: Templates,
    pub actions: BTreeMap<String, Operation>,
}

pub(super) struct Session {
    pub asker: Asker,
    /// In every form. Only someone who has the token can know it.
    pub form_key: String,
}

impl Console {
    /// `outcome` is the notice or the refusal of an action. The page is shown unless its first query fails.
    pub async fn page(
        &self,
        session: &Session,
        page: &str,
        mut given: Fields,
        typed: Fields,
        outcome: Option<Result<String, Problem>>,
    ) -> Response {
        let Some(queries) = self.templates.queries_of(page) else {
            return self.problem(Some(session), Problem::no_page());
        };
        let (mut context, count_given) = (serde_json::Map::new(), given.len());
        for (place, query) in queries.iter().enumerate() {
            match self.read(query, &session.asker, &mut given, &typed).await {
                Ok(Value::Object(answer)) => context.extend(answer),
                Ok(_) => {}
                Err(problem) if place == 0 => return self.problem(Some(session), problem),
                Err(problem) => drop(context.insert("failure".into(), json!(problem))),
            }
        }
        let mut context = Value::Object(context);
        context["was_emptied"] = json!(given.len() < count_given);
        context["notice"] = json!(outcome.as_ref().and_then(|outcome| outcome.as_ref().ok()));
        let refusal = outcome.and_then(Result::err);
        let status = refusal.as_ref().map_or(StatusCode::OK, Problem::status);
        (context["given"], context["typed"], context["refusal"]) = (json!(given), json!(typed), json!(refusal));
        let context = framed(page, Some(session), context);
        let html = names::render(&self.api, |people| self.templates.render(page, &context, people)).await;
        respond(status, page, html)
    }

    /// Takes the cursor of each list whose page has been emptied out of `given`.
    async fn read(
        &self,
        query: &Operation,
        asker: &Asker,
        given: &mut Fields,
        typed: &Fields,
    ) -> Result<Value, Problem> {
        let run = async |given: Fields| {
            let variables = typed.clone().into_iter().chain(given).collect();
            Ok(query.run(&self.api, asker, &variables).await?["data"].take())
        };
        let answer = run(given.clone()).await;
        if !answer.as_ref().is_ok_and(paging::has_emptied_page) {
            return answer;
        }
        for cursor in Vec::from_iter(given.keys().filter(|name| paging::is_cursor(name)).cloned()) {
            // The answer does not say whose list is empty, so each cursor is tried alone.
            let mut alone = given.clone();
            alone.retain(|name, _| *name == cursor || !paging::is_cursor(name));
            if run(alone).await.as_ref().is_ok_and(paging::has_emptied_page) {
                given.remove(&cursor);
            }
        }
        run(given.clone()).await
    }

    pub fn problem(&self, session: Option<&Session>, problem: Problem) -> Response {
        self.render(problem.status(), "problem", session, json!({ "problem": problem, "given": {} }))
    }

    /// Without the database.
    pub fn render(&self, status: StatusCode, page: &str, session: Option<&Session>, context: Value) -> Response {
        respond(status, page, self.templates.render(page, &framed(page, session, context), names::unknown()))
    }
}

/// Adds what the layout and the forms need.
fn framed(page: &str, session: Option<&Session>, mut context: Value) -> Value {
    context["page"] = json!(page);
    if let Some(Session { asker, form_key }) = session {
        (context["user"], context["form_key"]) = (json!(asker.person), json!(form_key));
        // While the first try may still succeed, a second must not run beside it.
        let is_open = context["refusal"]["code"] == "UNAVAILABLE";
        context["once"] = if is_open { context["typed"]["once"].clone() } else { json!(uuid::Uuid::new_v4()) };
        context["can"] = asker.scopes.iter().map(|scope| (scope.to_string(), true)).collect();
    }
    context
}

fn respond(status: StatusCode, page: &str, html: Result<String, minijinja::Error>) -> Response {
    match html {
        Ok(html) => (status, Html(html)).into_response(),
        Err(error) => {
            tracing::error!("the page {page} cannot be shown: {error}");
            (StatusCode::INTERNAL_SERVER_ERROR, "This page cannot be shown; see Docket's log.").into_response()
        }
    }
}
