//! Sending back, deciding several at once, and importing people.

use super::{Browser, MARKUP};
use crate::support::*;

#[tokio::test]
async fn a_question_goes_to_the_requester_and_the_answer_comes_back_to_the_vote() {
    let app = App::start().await;
    app.require_approval("{ role = 'board', need = 2 }", &[("board", "ana"), ("board", "bo")]).await;
    app.deliver(new_work_item("1", json!({ "amount": 2000, "requestedBy": "rita", "description": "Roof" }))).await;
    let page = format!("/approval?article={FIRST_ARTICLE}");
    let mut ana = Browser::signed_in(&app, "ana", "approve", &page, "phone").await;
    let back = "Send it back";
    ana.does(json!([
        ["click", back],
        ["see", "needs a comment"],
        ["fill", "Comment (optional)", MARKUP],
        ["click", back],
        ["see", "You sent article"]
    ]))
    .await;

    let mut rita = Browser::signed_in(&app, "rita", "submit", "/", "phone").await;
    rita.does(json!([["expand", "Articles sent back to you"], ["click", "Roof"], ["see", MARKUP]])).await;
    assert_eq!(rita.0.call(json!(["faults"])).await, json!([]));
    rita.does(json!([["fill", "Your answer", "It leaks"], ["click", "Resubmit"], ["see", "which is now pending"]]))
        .await;
    ana.does(json!([
        ["open", page],
        ["see", "It leaks"],
        ["click", "Authorize"],
        ["see", "You voted for"],
        ["open", page],
        ["see", "1 of the 2 that it needs"]
    ]))
    .await;
}

#[tokio::test]
async fn ticked_steps_are_decided_at_once_unless_their_amount_has_changed() {
    let app = App::start().await;
    app.require_approval("{ role = 'manager' }", &[("manager", "ana")]).await;
    for item in ["Roof", "Door", "Lift"] {
        app.deliver(new_work_item(item, json!({ "amount": 2000, "description": item }))).await;
    }
    let mut ana = Browser::signed_in(&app, "ana", "approve", "/approvals", "").await;
    ana.does(json!([["tick", "Tick Roof"], ["tick", "Tick Door"], ["freeze"]])).await;
    app.deliver(about("Door", "IStatusEventV1", json!({ "status": "Assigned", "amount": 1900 }))).await;
    ana.does(json!([
        ["click", "Authorize the ticked"],
        ["see", "Steps that you authorized: 1. Refused: 1"],
        ["see", "the amount is now 1900"]
    ]))
    .await;
    assert_eq!(
        app.admin.nodes("articles", "status").await,
        json!([{ "status": "AUTHORIZED" }, { "status": "PENDING" }, { "status": "PENDING" }])
    );
}

#[tokio::test]
async fn a_file_of_people_is_previewed_and_then_imported() {
    let app = App::start().await;
    let file = app.file("people.csv", "id;name;role;limit\nana;Ana Ruiz;manager;2.500\n");
    let mut admin = Browser::signed_in(&app, "ops", "admin", "/roles", "phone").await;
    admin
        .does(json!([
            ["click", "Import from a spreadsheet"],
            ["loaded"],
            ["upload", "A CSV file", file],
            ["click", "Show what would change"],
            ["see", "with the limit 2500"]
        ]))
        .await;
    assert_eq!((admin.0.call(json!(["faults"])).await, app.admin.total("roles").await), (json!([]), 0));
    admin
        .does(json!([
            ["click", "Make these changes"],
            ["see", "Changes made to people and roles: 2."],
            ["see", "up to 2,500.00"]
        ]))
        .await;
}
