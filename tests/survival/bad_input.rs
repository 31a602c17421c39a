//! Whatever is in a message, it takes effect or is a dead letter, and everything still works afterwards.

use uuid::Uuid;

use super::fuzzing::one_of_each_type;
use crate::support::*;

/// As JSON text.
fn awkward_values() -> Vec<Vec<u8>> {
    let texts = [
        r#""a\u0000b""#.into(),
        r#""\ud800""#.into(),
        format!("\"{}\"", (0..300).map(|_| Uuid::new_v4().to_string()).collect::<String>()),
        "1e999".into(),
        "79228162514264337593543950335".into(),
        "-2147483648".into(),
        r#""0001-01-02T00:00:00Z""#.into(),
        r#""9999-12-31T23:59:59.9999999Z""#.into(),
        r#""2999-12-31T00:00:00Z""#.into(),
        "[".repeat(5000) + &"]".repeat(5000),
    ];
    texts.map(String::into_bytes).into_iter().chain([b"\"\xff\"".to_vec()]).collect()
}

/// The message once for each awkward value in each of its fields under `pointer`.
fn spoiled(original: &Message, pointer: &str) -> Vec<Message> {
    let mut messages = vec![];
    for field in original.envelope.pointer(pointer).unwrap().as_object().unwrap().keys() {
        for value in awkward_values() {
            let marked = original.clone().edited(|body| {
                body.get_mut("messageId").into_iter().for_each(|id| *id = json!(Uuid::new_v4()));
                body.pointer_mut(pointer).unwrap()[field] = json!("HERE");
            });
            let text = marked.envelope.to_string();
            let (before, after) = text.split_once("\"HERE\"").unwrap();
            let mut message =
                Message::bytes(&original.exchange, [before.as_bytes(), &value, after.as_bytes()].concat());
            (message.routing_key, message.properties) = (original.routing_key.clone(), original.properties.clone());
            messages.push(message);
        }
    }
    messages
}

#[tokio::test]
async fn no_value_in_any_field_of_any_message_harms_anything() {
    let [closed] = docket::dev::free_ports().unwrap();
    let mut app = App::with_config(&format!("[jobs.q]\nhandler = 'http://127.0.0.1:{closed}'\nattempts = 1")).await;
    app.require_approval("{ role = 'manager', timeout = '1h' }", &[("manager", "ana")]).await;
    let typed = one_of_each_type();
    let mut messages: Vec<_> = typed.iter().flat_map(|message| spoiled(message, "/message")).collect();
    messages.extend(spoiled(&typed[0], ""));
    for name in ["useroffice2022-proposal-submitted", "useroffice2022-call-created", "useroffice2026-slot-added"] {
        messages.extend(spoiled(&Message::sample(name).straight_to("docket.useroffice"), ""));
    }
    messages.extend(spoiled(&Message::sample("useroffice2022-topic-answered").straight_to("docket.useroffice"), "/0"));
    messages.extend(spoiled(&Message::sample("nestjs-emit").straight_to("q"), ""));
    app.bus.publish_all(&messages).await;
    let missing = async || {
        let kept = std::collections::HashSet::<_>::from_iter(app.kept_bodies().await);
        messages.iter().filter(|message| !kept.contains(&message.body())).count()
    };
    becomes(0, missing).await;
    let accidents =
        "SELECT DISTINCT reason FROM dead_letters WHERE reason ~ 'Docket failed|error returned from database|a stored'";
    assert_eq!(app.rows(accidents).await, [""; 0]);
    assert!(app.count("inbox").await > 300 && app.count("dead_letters").await > 300);

    app.deliver(new_work_item("next", json!({ "priority": "Low" }))).await;
    assert_eq!(app.work_item("next", "priority").await["priority"], "LOW");
    for (list, fields) in [
        ("workItems", "amount notToExceed eta"),
        ("exceptions", "subject"),
        ("articles", "attributes"),
        ("proposals", "answers { answer }"),
        ("jobs", "data"),
        ("allocations", "bookedSeconds"),
        ("events", "sentence payload"),
        ("deliveries", "thread"),
    ] {
        app.admin.nodes(&format!("{list}(first: 1000)"), fields).await;
    }
    app.stop().await;
    assert!(!app.instance.log().contains("panicked"));
    for command in [&["rebuild"][..], &["audit", "replay"], &["audit", "verify"], &["report", "provider_scorecard"]] {
        app.run(command).await;
    }
    let copy = Site::new().await;
    copy.run(&["audit", "restore", &copy.file("export.ndjson", app.run(&["audit", "export"]).await)]).await;
    assert_eq!(copy.read_models().await, app.read_models().await);
}

/// Through amqplib, because lapin refuses to write these.
#[tokio::test]
async fn no_property_header_or_routing_key_stops_the_queue() {
    let app = App::start().await;
    let mut node = Node::start("raw", &app.bus.url, "");
    let kinds = ["nul", "binary", "latin1Property", "latin1Header", "latin1Key", "deep"];
    for kind in kinds {
        for body in [new_work_item(kind, json!({})).envelope.to_string(), String::new()] {
            node.call(json!(["publish", EXCEPTIONS_QUEUE, kind, body])).await;
        }
    }
    becomes(kinds.len() as i64, || app.admin.total("workItems")).await;
    becomes(kinds.len() as i64, || app.admin.total("deadLetters")).await;
    let inbox = app.inbox().await;
    let with = |text| inbox.iter().filter(|kept| kept.header["properties"].to_string().contains(text)).count();
    assert_eq!((with("Docket-Unreadable-Properties"), with("kept")), (3, kinds.len()));
    assert!(app.fail(&["dead-letters", "retry", "--all"]).await.contains("6 could still not be handled"));
    let copy = Site::new().await;
    copy.run(&["audit", "restore", &copy.file("export.ndjson", app.run(&["audit", "export"]).await)]).await;
}
