use std::sync::LazyLock;

use super::{Value, json};

/// Shared, because making one loads the system's certificates. It keeps no connections, as tests have their own runtimes.
pub fn http() -> &'static reqwest::Client {
    static HTTP: LazyLock<reqwest::Client> =
        LazyLock::new(|| reqwest::Client::builder().no_proxy().pool_max_idle_per_host(0).build().unwrap());
    &HTTP
}

/// A GraphQL client with one person's token.
#[derive(Clone)]
pub struct Client {
    url: String,
    pub token: String,
}

impl Client {
    pub fn new(base: &str, token: &str) -> Self {
        Self { url: format!("{base}/graphql"), token: token.into() }
    }

    /// The whole response.
    pub async fn send(&self, query: &str) -> Value {
        let request = http().post(&self.url).bearer_auth(&self.token).json(&json!({ "query": query }));
        request.send().await.unwrap().json().await.unwrap()
    }

    pub async fn send_with_key(&self, key: &str, query: &str) -> Value {
        let request = http().post(&self.url).bearer_auth(&self.token).header("Idempotency-Key", key);
        request.json(&json!({ "query": query })).send().await.unwrap().json().await.unwrap()
    }

    /// The value of the query's one root field.
    pub async fn ask(&self, query: &str) -> Value {
        let response = self.send(query).await;
        assert!(response["errors"].is_null(), "{query}\n{response}");
        response["data"].as_object().unwrap().values().next().unwrap().clone()
    }

    pub async fn nodes(&self, list: &str, fields: &str) -> Value {
        self.ask(&format!("{{ {list} {{ nodes {{ {fields} }} }} }}")).await["nodes"].take()
    }

    pub async fn total(&self, list: &str) -> i64 {
        self.ask(&format!("{{ {list} {{ totalCount }} }}")).await["totalCount"].as_i64().unwrap()
    }

    /// The code of the error that the query must get.
    pub async fn refusal(&self, query: &str) -> String {
        let response = self.send(query).await;
        response["errors"][0]["extensions"]["code"].as_str().unwrap_or_else(|| panic!("{query}\n{response}")).into()
    }
}

pub fn finish_step(article: impl std::fmt::Display, step: i32, decision: &str) -> String {
    let input = format!("{{articleId: {article}, stepId: {step}, decision: {decision}}}");
    format!("mutation {{ finishStep(input: {input}) {{ status steps {{ status decidedBy }} }} }}")
}
