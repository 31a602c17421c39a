//! The rule editor.

use super::Browser;
use crate::support::*;

#[tokio::test]
async fn the_editor_highlights_completes_a_field_and_names_the_rule_in_the_diff() {
    let app = App::start().await;
    let mut ann = Browser::signed_in(&app, "ann", "analyse", "/rules", "").await;
    let begun = "[exceptions.slow] # <b>\nafter = '1h'\nsubject = 's'\ncomment = 'c'\nwhile = 'item.open'\nsince = '";
    ann.does(json!([
        ["loaded"],
        ["fill", "Draft", begun],
        ["type", "item.checked"],
        ["see", "The latest check-in"],
        ["press", "ArrowDown"],
        ["press", "Enter"],
        ["miss", "The latest check-in"],
        ["type", "'"],
    ]))
    .await;
    assert_eq!(ann.typed("source").await, format!("{begun}item.checkedOutAt'"));
    let kinds =
        "['table', 'comment', 'field'].map((kind) => document.querySelector(`.highlighted .${kind}`).textContent)";
    assert_eq!(ann.ask(kinds).await, json!(["[exceptions.slow]", "# <b>", "item.open"]));
    ann.does(json!([["click", "Check"], ["see", "It adds slow"]])).await;
    assert!(ann.ask("document.querySelector('.diff strong').textContent").await.as_str().unwrap().contains("slow"));
}

#[tokio::test]
async fn an_administrator_who_cannot_backtest_publishes_what_was_checked() {
    let app = App::start().await;
    app.deliver(new_work_item("1", json!({}))).await;
    let draft = docket_domain::DEFAULT_RULES.replacen(r#""2h""#, r#""90m""#, 1);
    let mut ops = Browser::signed_in(&app, "ops", "admin", "/rules", "").await;
    ops.does(json!([
        ["fill", "Draft", draft],
        ["click", "Check"],
        ["fill", "Reason", "Quicker"],
        ["click", "Publish this without a backtest"],
        ["see", "Version 2 is published"],
    ]))
    .await;
    assert_eq!(app.admin.ask("{ rules { source } }").await["source"], draft);
}
