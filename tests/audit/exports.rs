//! Exports, and stored history opening for ever.

use std::collections::BTreeSet;

use docket_domain::FEATURES;

use crate::support::*;

const FORMAT_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored/format-1.ndjson");

#[tokio::test]
async fn a_restored_database_is_the_same_and_sends_nothing_again() {
    let mut app = App::start().await;
    app.require_approval("{ role = 'manager', timeout = '24h' }", &[("manager", "ana")]).await;
    let history = random_history(1, 15);
    app.live_through(&history).await;
    app.deliver(new_work_item("fresh", json!({ "amount": 1600 }))).await;
    app.deliver(Message::bytes(EXCEPTIONS_QUEUE, b"\xff not JSON")).await;
    app.delivered().await;
    app.stop().await;
    let text = app.run(&["audit", "export"]).await;
    let (copy, file) = (Site::new().await, app.file("export.ndjson", &text));

    let cut = copy.file("cut.ndjson", text.lines().take(30).collect::<Vec<_>>().join("\n"));
    assert!(copy.fail(&["audit", "restore", &cut]).await.contains("breaks off"));
    copy.run(&["audit", "restore", &file]).await;
    assert!(copy.fail(&["audit", "restore", &file]).await.contains("needs an empty database"));
    assert_eq!(copy.read_models().await, app.read_models().await);
    for table in ["log_head", "events", "inbox", "dead_letters", "deadlines", "lookups"] {
        let query = format!("TABLE {table}");
        assert!(!app.rows(&query).await.is_empty(), "{table} is empty");
        assert_eq!(copy.rows(&query).await, app.rows(&query).await, "{table}");
    }

    let (mut announced, events) = (copy.bus.listen("IArticleNotificationOutcome").await, copy.count("events").await);
    let copy = App::on(copy).await;
    copy.bus.publish_all(&history).await;
    becomes(json!(history.len()), || copy.instance.metric("docket_duplicates_total")).await;
    copy.delivered().await;
    assert_eq!((copy.count("events").await, announced.drain().await), (events, vec![]));
}

#[tokio::test]
async fn the_export_of_format_1_restores_and_replays() {
    let site = Site::new().await;
    site.run(&["audit", "restore", FORMAT_1]).await;
    let header: Value =
        serde_json::from_str(std::fs::read_to_string(FORMAT_1).unwrap().lines().next().unwrap()).unwrap();
    let head = &header["docket"]["head"];
    assert_eq!(
        site.run(&["audit", "checkpoint"]).await.trim(),
        format!("{}:{}", head["position"], head["hash"].as_str().unwrap())
    );
    site.run(&["audit", "replay"]).await;
    let app = App::on(site).await;
    assert_eq!(
        app.articles("1", "status steps { decidedBy }").await,
        json!([{ "status": "AUTHORIZED", "steps": [{ "decidedBy": "ana" }] }])
    );
    assert_eq!(app.admin.total("deadLetters").await, 1);
}

/// Lines are only ever added to that file. If this fails after a change of shape, the change needs an upcaster.
#[test]
fn every_event_type_has_an_example_that_still_decodes() {
    let mut current = BTreeSet::new();
    for line in include_str!("../stored/events.ndjson").lines() {
        let example: Value = serde_json::from_str(line).unwrap();
        let text = |field: &str| example[field].as_str().unwrap();
        let event = FEATURES
            .catalog
            .decode(text("aggregateType"), text("aggregateId"), text("eventVersion"), &example["payload"].to_string())
            .expect(line);
        if event.event_version() == text("eventVersion") {
            assert_eq!(serde_json::from_str::<Value>(&event.payload().unwrap()).unwrap(), example["payload"]);
            assert_eq!(event.event_type(), text("eventType"));
            current.insert(event.event_type());
        }
    }
    let missing: Vec<_> =
        FEATURES.catalog.event_types().filter(|kind| !current.iter().any(|known| known == kind)).collect();
    assert!(missing.is_empty(), "tests/stored/events.ndjson has no example of {missing:?}");
}
