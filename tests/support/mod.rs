mod app;
mod bus;
mod client;
mod demo;
mod history;
mod inbox;
mod mail;
mod node;
mod proxy;
mod site;
pub mod zendesk;

use std::time::{Duration, Instant};

pub use app::*;
pub use bus::*;
pub use client::*;
pub use demo::Demo;
pub use history::*;
use jiff::{SignedDuration, Timestamp};
pub use mail::MailServer;
pub use node::Node;
pub use proxy::*;
pub use serde_json::{Value, json};
pub use site::*;

pub const DOCKET: &str = env!("CARGO_BIN_EXE_docket");
pub const TIMEOUT: Duration = Duration::from_secs(60);

/// Looks again and again until `look` finds what it wants. Its last complaint is the test's failure.
pub async fn eventually<T, F: Future<Output = Result<T, String>>>(look: impl Fn() -> F) -> T {
    let started = Instant::now();
    loop {
        match look().await {
            Ok(found) => return found,
            Err(complaint) if started.elapsed() > TIMEOUT => panic!("gave up waiting: {complaint}"),
            Err(_) => tokio::time::sleep(Duration::from_millis(25)).await,
        }
    }
}

pub async fn becomes<T: PartialEq + std::fmt::Debug, F: Future<Output = T>>(expected: T, look: impl Fn() -> F) {
    let is_expected = |found| if found == expected { Ok(()) } else { Err(format!("{found:?} is not {expected:?}")) };
    eventually(|| async { is_expected(look().await) }).await
}

/// Negative for the future. In whole seconds, so that it reads back as it was written.
pub fn minutes_ago(minutes: i64) -> Timestamp {
    Timestamp::from_second(Timestamp::now().as_second()).unwrap() - SignedDuration::from_mins(minutes)
}

pub fn plus_minutes(time: Timestamp, minutes: i64) -> Timestamp {
    time + SignedDuration::from_mins(minutes)
}

/// The kind of each field, which is what a consumer depends on.
pub fn shape(value: &Value) -> Value {
    match value {
        Value::Object(fields) => fields.iter().map(|(name, value)| (name.clone(), shape(value))).collect(),
        Value::Array(list) => list.iter().take(1).map(shape).collect(),
        Value::String(_) => json!("text"),
        Value::Number(number) => json!(if number.is_i64() { "integer" } else { "fraction" }),
        Value::Bool(_) => json!("flag"),
        Value::Null => Value::Null,
    }
}
