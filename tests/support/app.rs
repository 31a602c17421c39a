use std::ops::Deref;

use docket_contracts::masstransit::ENDPOINTS;
use docket_domain::DEFAULT_RULES;
use jiff::Timestamp;
use nix::sys::signal::Signal;

use super::{ALL_SCOPES, Client, Instance, Message, Site, Value, becomes, json};

pub const FIRST_ARTICLE: i64 = 1_000_000_000;

/// A site with one ready instance, and a client that has every scope.
pub struct App {
    pub admin: Client,
    pub instance: Instance,
    pub site: Site,
}

impl Deref for App {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}

impl App {
    pub async fn start() -> Self {
        Self::with_config("").await
    }

    pub async fn with_config(toml: &str) -> Self {
        let site = Site::new().await;
        site.configure(toml);
        Self::on(site).await
    }

    pub async fn on(site: Site) -> Self {
        let instance = site.serve().await;
        Self { admin: instance.client(&site.token("admin", ALL_SCOPES).await), instance, site }
    }

    pub async fn stop(&mut self) {
        assert!(self.instance.end(Signal::SIGTERM).await.success());
    }

    pub async fn start_again(&mut self) {
        self.instance = self.site.serve().await;
        self.admin = self.instance.client(&self.admin.token);
    }

    pub async fn person(&self, id: &str, scopes: &str) -> Client {
        self.instance.client(&self.token(id, scopes).await)
    }

    /// Publishes the default rules with one approval rule for work items above 1500, and fills its roles.
    pub async fn require_approval(&self, steps: &str, members: &[(&str, &str)]) {
        let rule = format!(
            "[[approvals]]\nname = 'large spend'\nobject_type = 1\nwhen = 'article.amount > 1500'\nsteps = [{steps}]"
        );
        self.publish_rules(&format!("{DEFAULT_RULES}\n{rule}")).await;
        for (role, person) in members {
            self.add_member(role, person).await;
        }
    }

    pub async fn add_member(&self, role: &str, person: &str) {
        self.admin
            .ask(&format!(r#"mutation {{ addRoleMember(role: "{role}", personId: "{person}") {{ id }} }}"#))
            .await;
    }

    /// Publishes the message and waits until it has taken effect or is a dead letter.
    pub async fn deliver(&self, message: Message) {
        self.bus.publish(&message).await;
        self.taken_in(&message).await;
    }

    pub async fn taken_in(&self, message: &Message) {
        let body = message.body();
        becomes(true, async || self.kept_bodies().await.contains(&body)).await;
    }

    /// Waits until everything published about work items has been read, and all that was due by now has been done.
    pub async fn caught_up(&self) {
        let now = Timestamp::now();
        let (lane_queues, read) = (
            ENDPOINTS.iter().filter(|queue| !queue.lanes.is_empty()),
            format!("watermarks WHERE read_until >= '{now}'"),
        );
        becomes(lane_queues.count() as i64, || self.count(&read)).await;
        becomes(0, async || {
            self.count(&format!("deadlines WHERE due_at <= '{now}'")).await + self.count("tasks").await
        })
        .await;
    }

    /// Waits until the outbox holds nothing that could still be sent.
    pub async fn delivered(&self) {
        self.caught_up().await;
        let waiting = "(SELECT FROM deadlines WHERE due_at <= now() UNION ALL SELECT FROM outbox) AS waiting";
        becomes(0, || self.count(waiting)).await;
    }

    /// The fields of a work item's exceptions of one type, oldest first.
    pub async fn exceptions(&self, item: &str, kind: &str, fields: &str) -> Value {
        self.admin.nodes(&format!(r#"exceptions(filter: {{workItemId: "{item}", type: "{kind}"}})"#), fields).await
    }

    /// The fields of a work item's articles, oldest first.
    pub async fn articles(&self, item: &str, fields: &str) -> Value {
        self.admin.nodes(&format!(r#"articles(filter: {{reference: "{}"}})"#, reference(item)), fields).await
    }

    pub async fn work_item(&self, id: &str, fields: &str) -> Value {
        self.admin.ask(&format!(r#"{{ workItem(id: "{id}") {{ {fields} }} }}"#)).await
    }

    /// A page's HTML, as the admin gets it.
    pub async fn console(&self, page: &str) -> String {
        let request = super::http().get(format!("{}/{page}", self.instance.url));
        let response = request.header("cookie", format!("docket_session={}", self.admin.token)).send().await;
        response.unwrap().text().await.unwrap()
    }

    pub async fn dead_letter_reasons(&self) -> Vec<String> {
        let letters = self.admin.nodes("deadLetters", "reason").await;
        letters.as_array().unwrap().iter().map(|letter| letter["reason"].as_str().unwrap().into()).collect()
    }
}

pub fn reference(item: &str) -> String {
    format!("TELS~~workitems:authorizationnumber~~{item}")
}

pub fn about(item: &str, kind: &str, mut payload: Value) -> Message {
    payload["authorizationNumber"] = json!(item);
    Message::new(kind, payload)
}

pub fn new_work_item(item: &str, details: Value) -> Message {
    about(item, "INewWorkItemV1", details)
}

pub fn status(item: &str, status: &str) -> Message {
    about(item, "IStatusEventV1", json!({ "status": status }))
}

pub fn eta(item: &str, eta: Timestamp) -> Message {
    about(item, "IStatusEventV1", json!({ "status": "EtaProvided", "eta": eta }))
}
