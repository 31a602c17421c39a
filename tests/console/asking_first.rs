//! What cannot be undone is shown before it is done.

use super::Browser;
use crate::support::*;

#[tokio::test]
async fn going_back_shows_what_it_removes_and_asks_again_after_a_colleagues_version() {
    let app = App::start().await;
    app.require_approval("{ role = 'manager' }", &[]).await;
    let mut ann = Browser::signed_in(&app, "ann", "admin", "/rule-version?version=1", "").await;
    ann.does(json!([
        ["click", "Go back to this version…"],
        ["see", "Replace version 2"],
        ["see", "-name = 'large spend'"]
    ]))
    .await;
    app.require_approval("{ role = 'director' }", &[]).await;
    ann.does(json!([
        ["fill", "Reason", "Start over"],
        ["click", "Go back"],
        ["see", "That was not done"],
        ["see", "-steps = [{ role = 'director' }]"],
        ["click", "Go back"],
        ["see", "Version 4 is published"],
    ]))
    .await;
}

#[tokio::test]
async fn removing_the_row_for_every_facility_names_the_articles_and_keeps_the_other_rows() {
    let app = App::start().await;
    app.require_approval("{ role = 'manager' }", &[("manager", "ana")]).await;
    app.admin.ask(r#"mutation { addRoleMember(role: "manager", personId: "ana", facilityId: "north") { id } }"#).await;
    for facility in ["north", "south"] {
        let details =
            json!({ "amount": 2000, "facilityId": facility, "description": format!("Roof in the {facility}") });
        app.deliver(new_work_item(facility, details)).await;
    }
    let mut ops = Browser::signed_in(&app, "ops", "admin", "/roles", "").await;
    ops.does(json!([
        ["click", "Remove…"],
        ["see", "Roof in the south"],
        ["miss", "Roof in the north"],
        ["click", "Remove the member"],
        ["see", "manager no longer has the row of ana at every facility"],
    ]))
    .await;
    let left = app.admin.ask(r#"{ role(id: "manager") { memberships { facilityId } } }"#).await;
    assert_eq!(left["memberships"], json!([{ "facilityId": "north" }]));
}

#[tokio::test]
async fn a_backtest_is_deleted_only_at_the_second_click() {
    let app = App::start().await;
    let mut ann = Browser::signed_in(&app, "ann", "analyse", "/rules", "").await;
    ann.does(json!([
        ["click", "Backtest"],
        ["see", "Edit the draft"],
        ["expand", "Delete…"],
        ["see", "gone for good"]
    ]))
    .await;
    assert_eq!(app.admin.total("backtests").await, 1);
    ann.does(json!([["click", "Yes, delete"], ["see", "The backtest “Draft” is deleted"]])).await;
    assert_eq!(app.admin.total("backtests").await, 0);
}

#[tokio::test]
async fn a_removal_is_asked_about_again_when_a_colleague_changes_what_it_would_do() {
    let (app, _) = super::one_approval().await;
    app.add_member("manager", "ben").await;
    let mut ops = Browser::signed_in(&app, "ops", "admin", "/roles?removing=true&role=manager&person=ana", "").await;
    let mut pia = Browser::signed_in(&app, "pia", "admin", "/roles?removing=true&role=manager&person=ben", "").await;
    ops.does(json!([["see", "1 would be Pending"]])).await;
    pia.does(json!([["click", "Remove the member"]])).await;
    ops.does(json!([
        ["see", "1 would be Held"],
        ["see", "What this would do has changed"],
        ["miss", "Remove the member"]
    ]))
    .await;
}
