//! The inbox keeps each message's exact bytes, compressed by itself.

use crate::support::*;

const SECRETS: [&str; 4] = ["Zebulon Quackenbush", "zebulon@example.com", "5550123987", "Ünïcode Straße"];

fn message(item: usize) -> Message {
    let details = json!({
        "description": format!("Ask for \"{}\" at {}", SECRETS[0], SECRETS[3]),
        "requestedBy": SECRETS[1],
        "phone": SECRETS[2].parse::<i64>().unwrap(),
        "contacts": { SECRETS[1]: true },
        "attachment": format!("application/pdf; name={}", SECRETS[0]),
        "broker": format!("rabbitmq://{}", SECRETS[1]),
        "signatures": if item.is_multiple_of(25) { json!({ "Quackenbush": true }) } else { json!({}) },
        "machineName": [SECRETS[0], SECRETS[0]],
    });
    new_work_item(&item.to_string(), details).edited(|envelope| envelope["host"] = json!({ "machineName": SECRETS[0] }))
}

/// With the messages that it has taken in, the last of them alone and with a dictionary.
async fn app_with_a_dictionary() -> (App, Vec<Message>) {
    let (app, mut messages) = (App::start().await, Vec::from_iter((0..200).map(message)));
    app.live_through(&messages).await;
    while app.count("inbox WHERE dictionary IS NOT NULL").await == 0 {
        assert!(messages.len() < 1000, "no dictionary is trained");
        messages.push(message(messages.len()));
        app.live_through(&messages[messages.len() - 1..]).await;
    }
    (app, messages)
}

#[tokio::test]
async fn a_dictionary_makes_a_lone_message_small_and_holds_nobodys_data() {
    let (app, messages) = app_with_a_dictionary().await;
    let sizes = "SELECT min(length(frame)) FILTER (WHERE dictionary IS NULL), max(length(frame)) FILTER (WHERE dictionary IS NOT NULL) FROM inbox";
    let (without, with): (i32, i32) = sqlx::query_as(sizes).fetch_one(&app.pool).await.unwrap();
    assert!(with * 5 < without * 4, "{with} bytes with a dictionary, {without} without");

    let holding =
        async |text: &str| app.count(&format!("dictionaries WHERE position('{text}'::bytea IN content) > 0")).await;
    assert_eq!(holding("requestedBy").await, 1);
    for secret in SECRETS.iter().flat_map(|secret| secret.split([' ', '@'])) {
        assert_eq!(holding(secret).await, 0, "{secret}");
    }
    let (mut kept, mut sent) = (app.kept_bodies().await, Vec::from_iter(messages.iter().map(Message::body)));
    kept.sort();
    sent.sort();
    assert!(kept == sent);
}

#[tokio::test]
async fn messages_with_and_without_a_dictionary_are_explained_exported_and_restored() {
    let (mut app, messages) = app_with_a_dictionary().await;
    let created = app.admin.nodes(r#"events(filter: {type: "WorkItemCreated"}, newestFirst: true)"#, "position").await;
    let why = app
        .admin
        .ask(&format!("{{ why(position: {}) {{ message {{ bodyBase64 unaltered }} }} }}", created[0]["position"]))
        .await;
    assert_eq!(why["message"], json!({ "bodyBase64": messages.last().unwrap().base64(), "unaltered": true }));

    app.stop().await;
    app.run(&["audit", "verify"]).await;
    let (copy, export) = (Site::new().await, app.file("export.ndjson", app.run(&["audit", "export"]).await));
    copy.run(&["audit", "restore", &export]).await;
    assert!(copy.inbox().await == app.inbox().await);

    app.sql("ALTER TABLE dictionaries DISABLE TRIGGER ALL; DELETE FROM dictionaries").await;
    assert!(app.fail(&["audit", "verify"]).await.contains("the message that it came from was changed or removed"));
}
