//! A company's own fields and messages.

mod approvals;
mod filling;
mod messages;
mod reading;
mod spreadsheets;

use docket_domain::DEFAULT_RULES;

use crate::support::*;

pub const SURVEYS: &str = "[messages.own.ISurveyReceived]\n[messages.own.ISiteMoved]\n";
pub const FIELDS: &str = r#"
[fields.region]
type = "text"
from = { INewWorkItemV1 = "site.region", ISiteMoved = "region" }

[fields.score]
type = "number"
from = { ISurveyReceived = "answers[0].score" }

[fields.surveyedAt]
type = "time"
from = { ISurveyReceived = "@time" }
"#;
pub const UNHAPPY: &str = r#"
[exceptions.unhappy]
while = "item.region == 'West' && item.score < 3"
since = "item.surveyedAt"
after = "1m"
subject = "{{ item.id }} in the {{ item.region }} scored {{ item.score }}"
comment = "Call them."
"#;

pub fn in_region(item: &str, region: impl Into<Value>) -> Message {
    new_work_item(item, json!({ "site": { "region": region.into() } }))
}

pub fn survey(item: &str, score: impl Into<Value>) -> Message {
    about(item, "ISurveyReceived", json!({ "answers": [{ "score": score.into() }] }))
}

/// Item n is in the West if n divides by 3, and has the score 1 + n mod 5. No field is declared yet.
pub async fn thirty_surveyed_items() -> App {
    let app = App::with_config(SURVEYS).await;
    let messages = (0..30).flat_map(|n| {
        let item = n.to_string();
        [
            in_region(&item, if n % 3 == 0 { "West" } else { "East" }).sent_at(minutes_ago(20)),
            survey(&item, 1 + n % 5).sent_at(minutes_ago(10)),
        ]
    });
    app.live_through(&Vec::from_iter(messages.map(|message| message.to(EXCEPTIONS_QUEUE)))).await;
    app
}

impl App {
    /// Publishes the default rules with this added, and waits until its fields are filled.
    pub async fn declare(&self, addition: &str) {
        self.publish_rules(&format!("{DEFAULT_RULES}{addition}")).await;
        self.filled().await;
    }

    pub async fn filled(&self) {
        let is_filled = |all: Value| all.as_array().unwrap().iter().all(|one| one["progress"].is_null());
        becomes(true, async || is_filled(self.admin.ask("{ fieldStatus { progress } }").await)).await;
        self.caught_up().await;
    }

    pub async fn fields_of(&self, item: &str) -> Value {
        self.work_item(item, "fields").await["fields"].take()
    }
}
