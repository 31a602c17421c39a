//! Wire formats, topology and dead letters.

use lapin::{
    options::QueueDeclareOptions,
    types::{AMQPValue, FieldTable},
};

use crate::support::*;

#[tokio::test]
async fn captured_envelopes_and_raw_json_are_understood() {
    let app = App::start().await;
    app.require_approval("{ role = 'manager' }", &[("manager", "ana")]).await;
    app.deliver(Message::sample("masstransit8-raw-json")).await;
    assert_eq!(app.articles("67890", "id status").await, json!([{ "id": 12345, "status": "HELD" }]));

    app.deliver(Message::sample("masstransit5-article-created")).await;
    app.deliver(Message::sample("masstransit8-article-created")).await;
    // Its publisher would have bound the class's exchange to the interface's.
    app.deliver(
        Message::sample("masstransit8-article-created-class").to("TELS.Compliance.Contracts:IArticleCreatedV1"),
    )
    .await;
    app.deliver(Message::sample("masstransit8-scheduled-delivery")).await;
    app.deliver(new_work_item("67890", json!({ "amount": 2000 }))).await;

    assert_eq!(app.dead_letter_reasons().await, [""; 0]);
    assert_eq!(
        app.articles("67890", "id status aliases").await,
        json!([{ "id": 12345, "status": "PENDING", "aliases": [12346] }])
    );
}

#[tokio::test]
async fn queues_are_declared_and_bound_as_masstransit_does() {
    let app = App::start().await;
    let named = |list: &[Value], name: &str| list.iter().find(|entry| entry["name"] == name).unwrap().clone();
    let (exchanges, queues, bindings) =
        (app.bus.list("exchanges").await, app.bus.list("queues").await, app.bus.list("bindings").await);
    let is_bound = |source: &str, destination: &str, kind: &str| {
        let wanted = json!([source, destination, kind, ""]);
        bindings
            .iter()
            .any(|b| json!([b["source"], b["destination"], b["destination_type"], b["routing_key"]]) == wanted)
    };
    for (queue, kind) in [
        (EXCEPTIONS_QUEUE, "TELS.Contracts:INewWorkItemV1"),
        (EXCEPTIONS_QUEUE, "TELS.Compliance.Contracts:IArticleFinishedV1"),
        ("TELS.Compliance.MQServices.workitems", "TELS.Contracts:INewWorkItemV1"),
        ("ticket-exceptions-message-scheduler", "MassTransit.Scheduling:ScheduleMessage"),
    ] {
        for entity in [named(&exchanges, kind), named(&exchanges, queue), named(&queues, queue)] {
            assert_eq!(
                json!([entity["durable"], entity["auto_delete"], entity["arguments"]]),
                json!([true, false, {}]),
                "{entity}"
            );
        }
        assert_eq!(
            json!([named(&exchanges, kind)["type"], named(&exchanges, queue)["type"]]),
            json!(["fanout", "fanout"])
        );
        assert!(is_bound(kind, queue, "exchange") && is_bound(queue, queue, "queue"), "{kind} to {queue}");
    }
}

#[tokio::test]
async fn an_existing_queue_is_used_as_it_is_and_never_fought_over() {
    let site = Site::new().await;
    let mut arguments = FieldTable::default();
    arguments.insert("x-queue-type".into(), AMQPValue::LongString("quorum".into()));
    site.bus.channel.queue_declare(EXCEPTIONS_QUEUE.into(), QueueDeclareOptions::durable(), arguments).await.unwrap();
    let old_service = site.bus.consume(EXCEPTIONS_QUEUE).await;

    let instance = site.spawn().await;
    instance.unready_because("another program is consuming").await;
    assert_eq!(site.bus.inspect(EXCEPTIONS_QUEUE).await.consumer_count(), 1);
    old_service.close().await;
    instance.ready().await;

    let app = App { admin: instance.client(&site.token("admin", ALL_SCOPES).await), instance, site };
    app.deliver(new_work_item("1", json!({})).to(EXCEPTIONS_QUEUE).sent_at(minutes_ago(130))).await;
    app.caught_up().await;
    assert_eq!(app.exceptions("1", "missing_eta", "status").await, json!([{ "status": "OPEN" }]));
}

#[tokio::test]
async fn a_deleted_queue_is_declared_again() {
    let app = App::start().await;
    app.bus.channel.queue_delete(EXCEPTIONS_QUEUE.into(), Default::default()).await.unwrap();
    app.caught_up().await;
    app.deliver(about("1", "PriorityChange", json!({ "priority": "Low" }))).await;
    assert_eq!(app.work_item("1", "priority").await, json!({ "priority": "LOW" }));
}

#[tokio::test]
async fn a_malformed_message_is_a_dead_letter_and_the_next_is_handled() {
    let app = App::start().await;
    let bad = [
        (Message::bytes(EXCEPTIONS_QUEUE, "{\"messageType\": ["), "not a JSON object"),
        (Message::bytes(EXCEPTIONS_QUEUE, ""), "not a JSON object"),
        (Message::bytes(EXCEPTIONS_QUEUE, b"\xff\x00\xfe".to_vec()), "not UTF-8"),
        (Message::bytes(EXCEPTIONS_QUEUE, vec![b' '; 5 << 20]), "the limit is"),
        (Message::new("Other:IUnheardOf", json!({})), "Other:IUnheardOf"),
        (Message::new("INewWorkItemV1", json!({})), "authorizationNumber: it is missing"),
        (new_work_item("1", json!({ "amount": "1,500" })), "amount: \"1,500\" is not an exact decimal"),
        (new_work_item("a\u{0}b", json!({})), "control characters"),
        (about("1", "Other:CheckSomethingElse", json!({})), "no rule has check"),
    ]
    .map(|(message, cause)| (message.to(EXCEPTIONS_QUEUE), cause));
    for (message, _) in &bad {
        app.bus.publish(message).await;
    }
    let mut good = new_work_item("2", json!({ "description": "a\u{0}b" })).to(EXCEPTIONS_QUEUE);
    let mut headers = FieldTable::default();
    headers.insert("x-dotnet-pub-seq-no".into(), AMQPValue::LongString(vec![0, 0, 0, 0, 0, 0, 0, 200].into()));
    good.properties = good.properties.with_headers(headers);
    app.deliver(good).await;

    assert_eq!(app.work_item("2", "description").await, json!({ "description": "a\u{FFFD}b" }));
    let letters = app.admin.nodes("deadLetters", "queue reason bodyBase64").await;
    assert_eq!(letters.as_array().unwrap().len(), bad.len());
    for (letter, (message, cause)) in std::iter::zip(letters.as_array().unwrap(), &bad) {
        assert!(letter["reason"].as_str().unwrap().contains(cause), "{} lacks {cause}", letter["reason"]);
        assert!(letter["bodyBase64"] == message.base64() && letter["queue"] == EXCEPTIONS_QUEUE, "{cause}");
    }

    app.bus.publish(&bad[5].0).await;
    app.caught_up().await;
    assert_eq!(app.admin.total("deadLetters").await, bad.len() as i64);
    assert_eq!(app.run(&["dead-letters", "show", "1"]).await, "{\"messageType\": [");
    app.run(&["dead-letters", "discard", "1", "2"]).await;
    assert_eq!(app.run(&["dead-letters", "list"]).await.lines().count(), 1 + bad.len() - 2);
    assert_eq!(app.admin.total("deadLetters(status: DISCARDED)").await, 2);
}
