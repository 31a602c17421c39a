//! The load, and what must be true after it. Nothing here uses Docket's own logic.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Debug,
    time::Duration,
};

use docket_broker::Broker;
use docket_contracts::Declaration;
use lapin::{
    Confirmation,
    options::{BasicGetOptions, BasicPublishOptions},
};
use rand::{Rng, rngs::StdRng};

use crate::support::{zendesk::Zendesk, *};

pub const APPROVAL_RULE: &str =
    "[[approvals]]\nname = 'large'\nobject_type = 1\nwhen = 'article.amount > 1500'\nsteps = [{ role = 'manager' }]";
const LISTENER: &str = "chaos.listener";
const ANNOUNCEMENTS: [&str; 2] = ["IArticleCreatedV1", "IArticleFinishedV1"];
const MESSAGES_PER_ITEM: usize = 4;
const MUTATIONS_PER_ROUND: usize = 12;

#[derive(Default)]
pub struct Model {
    items: usize,
    /// Work items that never get an ETA, and that need approval.
    late: BTreeSet<String>,
    costly: BTreeSet<String>,
    /// What was acknowledged.
    members: BTreeSet<String>,
    authorized: BTreeSet<i64>,
    attempts: usize,
}

/// Sends until the broker has confirmed that each is in a queue, as a careful sender would.
pub async fn publish(broker: &Broker, messages: &[Message]) {
    for chunk in messages.chunks(50) {
        eventually(async || {
            let attempt = async {
                let (channel, mut confirms) = (broker.channel().await?, vec![]);
                channel.confirm_select(Default::default()).await?;
                for message in chunk {
                    let (options, properties) =
                        (BasicPublishOptions { mandatory: true, ..Default::default() }, message.properties.clone());
                    confirms.push(
                        channel
                            .basic_publish(EXCEPTIONS_QUEUE.into(), "".into(), options, &message.body(), properties)
                            .await?,
                    );
                }
                let confirmations = futures::future::try_join_all(confirms).await?;
                channel.close(200, "done".into()).await.ok();
                anyhow::ensure!(confirmations.iter().all(|one| *one == Confirmation::Ack(None)), "not confirmed");
                Ok(())
            };
            tokio::time::timeout(Duration::from_secs(5), attempt)
                .await
                .unwrap_or_else(|silence| Err(silence.into()))
                .map_err(|error| error.to_string())
        })
        .await;
    }
}

/// `None` unless it was acknowledged.
async fn attempt((url, token): &(String, String), query: &str) -> Option<Value> {
    let request = http().post(format!("{url}/graphql")).bearer_auth(token).timeout(Duration::from_millis(700));
    let mut answer: Value = request.json(&json!({ "query": query })).send().await.ok()?.json().await.ok()?;
    answer["errors"].is_null().then(|| answer["data"].take())
}

impl Model {
    pub async fn new(broker: &Broker, admin: &Client, quorum: bool) -> Self {
        admin.ask(r#"mutation { addRoleMember(role: "manager", personId: "ana") { id } }"#).await;
        for exchange in ANNOUNCEMENTS.map(|kind| Message::new(kind, Value::Null).exchange) {
            let topology = [
                Declaration::durable_queue(LISTENER, quorum.then(|| ("x-queue-type", "quorum".into()))),
                Declaration::fanout(&exchange),
                Declaration::binding(LISTENER, &exchange),
            ];
            broker.declare(&topology).await.unwrap();
        }
        Self::default()
    }

    /// Some are sent twice on purpose.
    pub fn next_messages(&mut self, count: usize, random: &mut StdRng) -> Vec<Message> {
        let mut stages = [const { vec![] }; MESSAGES_PER_ITEM];
        for _ in 0..count.div_ceil(MESSAGES_PER_ITEM) {
            self.items += 1;
            let (item, is_late, is_costly) =
                (self.items.to_string(), random.random_bool(0.02), random.random_bool(0.03));
            let details = json!({ "serviceProviderId": 1, "amount": if is_costly { 2000 } else { 20 }, "occurredAt": is_late.then(|| minutes_ago(125)) });
            stages[0].push(new_work_item(&item, details));
            stages[1].push(status(&item, "Assigned"));
            stages[2].push(if is_late { status(&item, "Assigned") } else { eta(&item, minutes_ago(-6000)) });
            stages[3].push(about(&item, "PriorityChange", json!({ "priority": "Normal" })));
            self.late.extend(is_late.then(|| item.clone()));
            self.costly.extend(is_costly.then_some(item));
        }
        let mut messages = stages.concat();
        messages.extend(messages.clone().into_iter().filter(|_| random.random_bool(0.02)));
        messages
    }

    pub async fn mutate(&mut self, clients: &[(String, String); 2]) {
        for client in clients.iter().cycle().take(MUTATIONS_PER_ROUND) {
            self.attempts += 1;
            let person = format!("person-{}", self.attempts);
            if attempt(
                client,
                &format!(r#"mutation {{ addRoleMember(role: "chaos", personId: "{person}") {{ id }} }}"#),
            )
            .await
            .is_some()
            {
                self.members.insert(person);
            }
            let pending =
                attempt(client, "{ myPendingSteps(first: 1) { nodes { articleId } } }").await.unwrap_or_default();
            if let Some(article) = pending["myPendingSteps"]["nodes"][0]["articleId"].as_i64() {
                self.authorized.extend(attempt(client, &finish_step(article, 1, "AUTHORIZE")).await.map(|_| article));
            }
        }
    }

    pub fn summary(&self) -> String {
        let (messages, mutations) = (self.items * MESSAGES_PER_ITEM, self.members.len() + self.authorized.len());
        format!(
            "{messages} messages, {mutations} acknowledged mutations, {} exceptions, {} articles",
            self.late.len(),
            self.costly.len()
        )
    }

    /// The promises that were broken, each with some of the evidence.
    pub async fn check(
        &self,
        site: &Site,
        (url, token): &(String, String),
        broker: &Broker,
        zendesk: &Zendesk,
    ) -> Vec<String> {
        let unfinished = "(SELECT FROM deadlines WHERE due_at <= now() UNION ALL SELECT FROM outbox) AS work";
        becomes(0, || site.count(unfinished)).await;
        let mut broken = Broken::default();
        let texts = async |query| sqlx::query_scalar::<_, String>(query).fetch_all(&site.pool).await.unwrap();
        let ids = async |query| texts(query).await.iter().map(|id| id.parse().unwrap()).collect::<BTreeSet<i64>>();

        let facts = texts("SELECT aggregate_id || ' ' || count(*) FROM events WHERE aggregate_type = 'WorkItem' AND aggregate_id NOT LIKE 'probe-%'
            AND event_type <> 'WorkItemApprovalFinished' GROUP BY aggregate_id").await;
        broken.unless_same(
            "each confirmed message takes effect once",
            (1..=self.items).map(|item| format!("{item} {MESSAGES_PER_ITEM}")),
            facts,
        );
        broken.unless_same("no message is a dead letter", [], texts("SELECT reason FROM dead_letters").await);
        broken.unless_same(
            "each costly item has one article",
            self.costly.clone(),
            texts("SELECT work_item_id FROM articles").await,
        );
        let exceptions = texts("SELECT work_item_id FROM exceptions WHERE type <> 'approver_not_notified'").await;
        broken.unless_same("each late item, and no other, has one exception", self.late.clone(), exceptions);

        let members = Client::new(url, token).ask(r#"{ role(id: "chaos") { members } }"#).await;
        let members: BTreeSet<String> = serde_json::from_value(members["members"].clone()).unwrap_or_default();
        let authorized = ids("SELECT id::text FROM articles WHERE status = 'Authorized'").await;
        broken.unless_same("each acknowledged member is there", [], self.members.difference(&members));
        broken.unless_same("each acknowledged decision is there", [], self.authorized.difference(&authorized));

        let linked = texts("SELECT coalesce(document ->> 'ticket_id', id) FROM exceptions WHERE open OR document ->> 'ticket_id' IS NOT NULL").await;
        broken.unless_same(
            "each exception has one ticket",
            linked,
            zendesk.account().tickets.iter().map(|ticket| ticket["id"].to_string()),
        );
        let [created, finished] = announced(broker).await;
        broken.unless_same("each creation is announced", ids("SELECT id::text FROM articles").await, created);
        broken.unless_same("each outcome is announced", authorized, finished);

        broken.unless_same(
            "no position is missing",
            [site.count("events").await.to_string()],
            texts("SELECT position::text FROM log_head").await,
        );
        let live = site.read_models().await.concat();
        for command in [&["audit", "verify"][..], &["rebuild"]] {
            let output = site.command(command).output().await.unwrap();
            broken.unless_same(
                &command.join(" "),
                [],
                (!output.status.success()).then(|| String::from_utf8(output.stderr).unwrap()),
            );
        }
        broken.unless_same("the read models equal a rebuild", site.read_models().await.concat(), live);
        broken.0
    }
}

/// The articles in each kind of announcement. One that came twice must have kept its id.
async fn announced(broker: &Broker) -> [Vec<i64>; 2] {
    let (channel, mut by_id) = (broker.channel().await.unwrap(), [BTreeMap::new(), BTreeMap::new()]);
    while let Some(message) = channel.basic_get(LISTENER.into(), BasicGetOptions { no_ack: true }).await.unwrap() {
        let envelope: Value = serde_json::from_slice(&message.data).unwrap();
        let kind = usize::from(message.exchange.as_str().ends_with(ANNOUNCEMENTS[1]));
        by_id[kind].insert(envelope["messageId"].to_string(), envelope["message"]["articleId"].as_i64().unwrap());
    }
    by_id.map(|messages| messages.into_values().collect())
}

#[derive(Default)]
struct Broken(Vec<String>);

impl Broken {
    fn unless_same<T: Ord + Debug>(
        &mut self,
        promise: &str,
        expected: impl IntoIterator<Item = T>,
        found: impl IntoIterator<Item = T>,
    ) {
        let mut surplus = BTreeMap::<T, i64>::new();
        for (one, change) in found.into_iter().map(|one| (one, 1)).chain(expected.into_iter().map(|one| (one, -1))) {
            *surplus.entry(one).or_default() += change;
        }
        let wrong: Vec<_> = surplus.iter().filter(|(_, surplus)| **surplus != 0).take(5).collect();
        self.0.extend((!wrong.is_empty()).then(|| format!("{promise}: too many or too few of {wrong:?}")));
    }
}
