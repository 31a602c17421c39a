//! Own and ignored types, and finding out what messages hold.

use super::*;

const CONFIG: &str = r#"
[messages]
ignore = ["IHeartbeat"]

[messages.own.ISurveyReceived]
namespaces = ["Acme.Surveys"]
item = "order.number"
"#;

#[tokio::test]
async fn an_own_type_is_bound_and_on_the_timeline_and_an_ignored_one_is_only_counted() {
    let app = App::with_config(CONFIG).await;
    app.declare(FIELDS).await;
    let heartbeat = || Message::new("Acme:IHeartbeat", json!({})).to(EXCEPTIONS_QUEUE);
    app.bus.publish_all(&[heartbeat(), heartbeat()]).await;
    let payload = json!({ "order": { "number": 7 }, "answers": [{ "score": 4 }] });
    let also_ignored = |envelope: &mut Value| {
        envelope["messageType"] = json!(["urn:message:Acme:IHeartbeat", "urn:message:Acme.Surveys:ISurveyReceived"])
    };
    app.deliver(Message::new("Acme.Surveys:ISurveyReceived", payload).edited(also_ignored)).await;
    app.deliver(Message::new("Acme.Surveys:ISurveyReceived", json!({ "order": {} }))).await;

    let also_own = |envelope: &mut Value| {
        envelope["messageType"] = json!(["urn:message:A:ISurveyReceived", "urn:message:A:INewWorkItemV1"])
    };
    app.deliver(new_work_item("7", json!({ "amount": 5 })).edited(also_own)).await;

    assert_eq!(app.work_item("7", "amount").await["amount"], "5");
    assert!(app.run(&["audit", "timeline", "7"]).await.contains("ISurveyReceived was received (score: 4"));
    assert_eq!(app.instance.metric(r#"docket_ignored_total{type="IHeartbeat"}"#).await, 2);
    let reasons = app.dead_letter_reasons().await;
    assert!(reasons.len() == 1 && reasons[0].contains("order.number"), "{reasons:?}");
}

#[tokio::test]
async fn a_type_that_clashes_or_has_a_bad_path_is_refused_at_the_start() {
    let site = Site::new().await;
    for (config, cause) in [
        ("[messages.own.inewworkitemv1]", "two types"),
        ("[messages]\nignore = ['A']\n[messages.own.A]", "two types"),
        ("[messages.own.A]\nitem = 'a..b'", "is not a path"),
        ("[messages]\nignore = ['Acme:A']", "leave out its namespace"),
    ] {
        site.configure(config);
        assert!(site.fail(&["serve"]).await.contains(cause), "{config}");
    }
}

#[tokio::test]
async fn inspection_lists_traffic_and_dead_letters_and_shows_examples_only_to_auditors() {
    let mut app = App::start().await;
    let unknown =
        survey("1", 2).edited(|envelope| envelope["messageType"] = json!(["urn:message:Acme:ISurveyReceived"]));
    app.live_through(&[in_region("1", "West"), new_work_item("2", json!({ "amount": 5 }))]).await;
    app.deliver(unknown.to(EXCEPTIONS_QUEUE)).await;

    let table = app.run(&["messages", "inspect", "--csv"]).await;
    for row in [
        "INewWorkItemV1,built-in,amount,number,1,2,amount,5",
        "INewWorkItemV1,built-in,site.region,text,1,2,unused,West",
        "ISurveyReceived,unknown,answers[0].score,number,1,1,unused,2",
    ] {
        assert!(table.contains(row), "{row} in {table}");
    }
    assert!(app.fail(&["messages", "inspect", "INothing"]).await.contains("none of them is of the type INothing"));
    let query = r#"{ inspectMessages(type: "INewWorkItemV1") { paths { path example } } }"#;
    let seen = app.person("ann", "analyse").await.ask(query).await.to_string();
    assert!(seen.contains("site.region") && !seen.contains("West"), "{seen}");

    app.stop().await;
    app.configure(SURVEYS);
    app.start_again().await;
    app.run(&["dead-letters", "retry", "--all"]).await;
    app.declare(FIELDS).await;
    assert_eq!(app.fields_of("1").await["score"], 2);
    assert!(
        app.run(&["messages", "inspect", "ISurveyReceived", "--csv"])
            .await
            .contains("own,answers[0].score,number,1,1,score,2")
    );
}
