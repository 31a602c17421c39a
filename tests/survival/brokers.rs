//! RabbitMQ as companies run it: with priorities, limits, narrow users, alarms and other programs.

use docket::dev::{Options, RabbitMq};
use docket_broker::Broker;
use docket_contracts::{Declaration, masstransit::FLUSH_QUEUE_PREFIX};
use jiff::{SignedDuration, Timestamp};
use lapin::{
    ExchangeKind,
    options::{ExchangeDeclareOptions, QueueDeclareOptions},
};
use uuid::Uuid;

use crate::support::*;

const ITEMS: usize = 1500;

async fn declare(site: &Site, declarations: &[Declaration]) {
    site.bus.url.parse::<Broker>().unwrap().declare(declarations).await.unwrap();
}

/// Each work item got its ETA in time, hours ago. `arrange` makes the backlog of the creations and the ETAs.
async fn false_exceptions_after(site: Site, arrange: impl Fn(Vec<Message>, Vec<Message>) -> Vec<Message>) -> i64 {
    let mut app = App::on(site).await;
    app.stop().await;
    app.sql("UPDATE watermarks SET read_until = now() - interval '6 hours'").await;
    let each = |message: fn(&str) -> Message| Vec::from_iter((0..ITEMS).map(|item| message(&item.to_string())));
    let created = each(|item| new_work_item(item, json!({ "serviceProviderId": 1 })).sent_at(minutes_ago(300)));
    let backlog = arrange(created, each(|item| eta(item, minutes_ago(-600)).sent_at(minutes_ago(290))));
    app.bus.publish_all(&backlog).await;
    app.start_again().await;
    becomes(backlog.len() as i64, || app.count("inbox")).await;
    app.caught_up().await;
    app.count("exceptions").await
}

fn recent(number: usize) -> Message {
    about(&format!("other-{number}"), "PriorityChange", json!({ "priority": "Low" }))
}

#[tokio::test]
async fn a_backlog_in_a_priority_queue_raises_no_false_exception() {
    let site = Site::new().await;
    declare(&site, &[Declaration::durable_queue(EXCEPTIONS_QUEUE, [("x-max-priority", 5.into())])]).await;
    let urgent = |mut message: Message| {
        message.properties = message.properties.with_priority(5);
        message
    };
    let arrange = |created: Vec<_>, etas: Vec<_>| {
        created.into_iter().chain((0..ITEMS).map(recent)).map(urgent).chain(etas).collect()
    };
    assert_eq!(false_exceptions_after(site, arrange).await, 0);
}

#[tokio::test]
async fn a_second_sender_that_is_hours_ahead_in_a_backlog_raises_no_false_exception() {
    let arrange = |created, etas| [created, (0..ITEMS).map(recent).collect(), etas].concat();
    assert_eq!(false_exceptions_after(Site::new().await, arrange).await, 0);
}

#[tokio::test]
async fn a_quorum_queue_without_a_leader_moves_no_watermark_and_an_alarm_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let broker = RabbitMq::start(folder.path(), &Options::default()).await.unwrap();
    let site = Site::on(&server("DOCKET_TEST_POSTGRES"), Bus::at(broker.url.clone()).await).await;
    site.configure("[queues]\nquorum = true");
    let (app, node) = (App::on(site).await, &broker.nodes[0]);
    app.caught_up().await;
    let leader =
        async |action| node.control(&["eval", &format!("sys:{action}('%2F_{EXCEPTIONS_QUEUE}').")]).await.unwrap();
    leader("suspend").await;
    let since = Timestamp::now() + SignedDuration::from_secs(1);
    app.instance.unready_because("while it has no leader").await;
    assert_eq!(
        app.count(&format!("watermarks WHERE queue = '{EXCEPTIONS_QUEUE}' AND read_until > '{since}'")).await,
        0
    );
    leader("resume").await;
    app.instance.ready().await;
    app.caught_up().await;

    let mut listener = app.bus.listen("IDiagnosticMessageV1").await;
    node.control(&["set_disk_free_limit", "1000000GB"]).await.unwrap();
    app.admin.ask(r#"mutation { sendDiagnostic(message: "ping") { id } }"#).await;
    becomes(1, || app.count("outbox WHERE attempts > 3 AND last_error LIKE '%short of memory or disk'")).await;
    node.control(&["set_disk_free_limit", "1MB"]).await.unwrap();
    app.delivered().await;
    assert!((1..=2).contains(&listener.drain().await.len()));
}

#[tokio::test]
async fn it_finds_a_live_node_among_several() {
    let mut site = Site::new().await;
    let (first, second) = (Proxy::to(&site.bus.url).await, Proxy::to(&site.bus.url).await);
    site.environment.push(("AMQP_URL", with_all_hosts([&first.url, &second.url])));
    first.cut();
    let app = App::on(site).await;
    app.deliver(new_work_item("1", json!({}))).await;
    first.mend();
    second.cut();
    app.deliver(new_work_item("2", json!({}))).await;
    assert_eq!(app.count("work_items").await, 2);
}

#[tokio::test]
async fn the_old_service_can_declare_its_flush_queue_while_docket_runs() {
    let app = App::start().await;
    let name = format!("{FLUSH_QUEUE_PREFIX}{}", nix::unistd::gethostname().unwrap().to_string_lossy());
    let own = QueueDeclareOptions { exclusive: true, auto_delete: true, ..Default::default() };
    let queue = app.bus.channel.queue_declare(name.into(), own, Default::default()).await.unwrap();
    assert_eq!(queue.consumer_count(), 0);
}

#[tokio::test]
async fn a_user_who_may_only_consume_attaches_to_the_queues_that_exist() {
    let mut app = App::start().await;
    app.stop().await;
    let (management, name) = (server("DOCKET_TEST_RABBITMQ_MANAGEMENT"), app.bus.name.clone());
    for (path, body) in [
        (format!("users/{name}"), json!({ "password": "secret", "tags": "" })),
        (format!("permissions/{name}/{name}"), json!({ "configure": "", "write": "", "read": ".*" })),
    ] {
        http().put(format!("{management}/api/{path}")).json(&body).send().await.unwrap().error_for_status().unwrap();
    }
    let mut url = url::Url::parse(&app.bus.url).unwrap();
    url.set_username(&name).and(url.set_password(Some("secret"))).unwrap();
    app.site.environment.push(("AMQP_URL", url.into()));
    app.start_again().await;
    app.deliver(new_work_item("1", json!({}))).await;
    app.caught_up().await;
    assert!(app.instance.log().contains("gets only what is already bound to it"));

    app.bus.channel.queue_delete(EXCEPTIONS_QUEUE.into(), Default::default()).await.unwrap();
    app.instance.unready_because("ACCESS_REFUSED").await;
}

#[tokio::test]
async fn a_full_queue_is_named_and_its_neighbour_is_not_flooded() {
    let app = App::start().await;
    let mut neighbour = app.bus.listen("IDiagnosticMessageV1").await;
    let full = [("x-max-length", 0.into()), ("x-overflow", "reject-publish".into())];
    let exchange = Message::new("IDiagnosticMessageV1", Value::Null).exchange;
    declare(&app, &[Declaration::durable_queue("full", full), Declaration::binding("full", &exchange)]).await;
    for _ in 0..5 {
        app.admin.ask(r#"mutation { sendDiagnostic(message: "ping") { id } }"#).await;
    }
    let postpone = "outbox WHERE attempts = 1 AND next_attempt_at >= created_at + interval '30s' AND last_error LIKE '%it is full%'";
    becomes(5, || app.count(postpone)).await;
    assert_eq!(neighbour.drain().await.len(), 5);
}

#[tokio::test]
async fn a_scheduled_message_creates_no_temporary_queue() {
    let app = App::start().await;
    let command = Message::sample("masstransit8-schedule-send")
        .edited(|envelope| envelope["message"]["destination"] = json!("queue:gone?temporary=true"));
    app.deliver(command).await;
    becomes(1, || app.count("unrouted WHERE last_error = 'no queue is bound to gone'")).await;
    assert!(app.bus.list("queues").await.iter().all(|queue| queue["name"] != "gone"));
}

#[tokio::test]
async fn a_publication_that_the_broker_refuses_is_parked_and_holds_back_no_other() {
    let mut app = App::start().await;
    app.stop().await;
    let internal = ExchangeDeclareOptions { internal: true, ..Default::default() };
    app.bus
        .channel
        .exchange_declare("closed".into(), ExchangeKind::Fanout, internal, Default::default())
        .await
        .unwrap();
    let mut listener = app.bus.listen("is-open").await;
    for exchange in ["is-open", "closed", "is-open", "is-open"] {
        let command = Message::sample("masstransit8-schedule-send").edited(|envelope| {
            (envelope["messageId"], envelope["message"]["correlationId"]) =
                (json!(Uuid::new_v4()), json!(Uuid::new_v4()));
            envelope["message"]["destination"] = json!(format!("exchange:{exchange}"));
        });
        app.bus.publish(&command).await;
    }
    app.start_again().await;
    becomes(1, || app.count("outbox WHERE next_attempt_at IS NULL AND last_error LIKE '%ACCESS_REFUSED%'")).await;
    for _ in 0..3 {
        listener.delivery().await;
    }
    becomes(1, || app.count("outbox")).await;
}
