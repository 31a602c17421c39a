mod failures;
mod nestjs;

use std::sync::{Arc, Mutex};

use axum::{
    Router,
    extract::State,
    http::{HeaderMap, StatusCode, Uri},
};
use tokio::sync::watch;

use crate::support::*;

#[derive(Clone)]
struct Call {
    path: String,
    headers: HeaderMap,
    body: String,
}

/// A vendor's adapter. Until it is mended, a job's data can make it `hang`, or answer with a `status` and `answer`.
#[derive(Clone)]
struct Vendor {
    url: String,
    calls: Arc<Mutex<Vec<Call>>>,
    mended: watch::Sender<bool>,
}

impl Vendor {
    async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let vendor = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            calls: Arc::default(),
            mended: watch::Sender::new(false),
        };
        tokio::spawn(
            axum::serve(listener, Router::new().fallback(Self::answer).with_state(vendor.clone())).into_future(),
        );
        vendor
    }

    async fn answer(State(vendor): State<Self>, uri: Uri, headers: HeaderMap, body: String) -> (StatusCode, String) {
        let data = serde_json::from_str::<Value>(&body).unwrap()["data"].take();
        vendor.calls.lock().unwrap().push(Call { path: uri.path().into(), headers, body });
        if data["hang"] == true {
            vendor.mended.subscribe().wait_for(|mended| *mended).await.unwrap();
        }
        let status = data["status"].as_u64().filter(|_| !*vendor.mended.borrow()).unwrap_or(200);
        (StatusCode::from_u16(status as u16).unwrap(), data.get("answer").map(Value::to_string).unwrap_or_default())
    }

    /// `URL` stands for the vendor's.
    async fn app(&self, config: &str) -> App {
        App::with_config(&config.replace("URL", &self.url)).await
    }

    fn calls(&self) -> Vec<Call> {
        self.calls.lock().unwrap().clone()
    }
}

fn event(queue: &str, pattern: &str, data: Value) -> Message {
    Message::bytes("", json!({ "pattern": pattern, "data": data }).to_string()).straight_to(queue)
}

/// Waits until the oldest job with the pattern has the status.
async fn job_when(app: &App, pattern: &str, status: &str, fields: &str) -> Value {
    let list = format!("jobs(filter: {{pattern: {}}})", json!(pattern));
    becomes(json!(status), async || app.admin.nodes(&list, "status").await[0]["status"].clone()).await;
    app.admin.nodes(&list, fields).await[0].take()
}
