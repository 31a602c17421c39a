//! Rules that pass the check, and fail on a work item's values.

use docket_domain::DEFAULT_RULES;

use crate::support::*;

fn with_rule(condition: &str) -> String {
    format!("{DEFAULT_RULES}[exceptions.own]\nwhile = '{condition}'\nsince = 'item.createdAt'\nafter = '1m'")
}

#[tokio::test]
async fn a_rule_that_fails_is_counted_and_explained_until_it_is_mended() {
    let (app, failing) = (App::start().await, with_rule("item.amount / item.notToExceed > 2"));
    app.publish_rules(&failing).await;
    for (item, cap) in [("1", json!(0)), ("2", json!(0)), ("fine", json!(900)), ("no cap", Value::Null)] {
        app.deliver(new_work_item(item, json!({ "amount": 900, "notToExceed": cap }))).await;
    }
    app.deliver(about("1", "IStatusEventV1", json!({ "status": "Assigned", "amount": 950 }))).await;

    let in_status =
        async || app.admin.ask("{ status { failingRules { name workItems cause } } }").await["failingRules"].take();
    assert_eq!(in_status().await, json!([{ "name": "own", "workItems": 2, "cause": "it divides by zero" }]));
    assert!(app.run(&["status"]).await.contains("it divides by zero"));
    assert_eq!(app.instance.metric(r#"docket_rule_failures{rule="own"}"#).await, 2);
    let why_not = async |item| {
        app.admin.ask(&format!(r#"{{ whyNot(workItem: "{item}", rule: "own") {{ reason sentence }} }}"#)).await
    };
    let explained = why_not("1").await;
    assert_eq!(explained["reason"], "RULE_FAILED");
    assert!(explained["sentence"].as_str().unwrap().ends_with("it divides by zero."), "{explained}");
    assert_eq!(why_not("no cap").await["reason"], "CONDITION_NEVER_HELD");

    app.publish_rules(&with_rule("item.amount > 2 * item.notToExceed")).await;
    app.caught_up().await;
    assert_eq!(in_status().await, json!([]));
    let said = app.run(&["backtest", &app.file("draft.toml", failing)]).await;
    assert!(said.contains("The draft's own could not be evaluated for 2 work items."), "{said}");
}

#[tokio::test]
async fn a_rule_reads_the_hour_in_the_work_items_zone() {
    let app = App::start().await;
    app.publish_rules(&with_rule("item.createdAt.getHours(item.timeZone) >= 17")).await;
    for zone in ["Asia/Tokyo", "Central Standard Time"] {
        app.deliver(new_work_item(zone, json!({ "timeZone": zone, "occurredAt": "2026-03-02T10:00:00Z" }))).await;
    }
    app.caught_up().await;
    assert_eq!(
        app.admin.nodes(r#"exceptions(filter: {type: "own"})"#, "workItemId").await,
        json!([{ "workItemId": "Asia/Tokyo" }])
    );
}
