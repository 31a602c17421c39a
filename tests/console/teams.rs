//! The queue for teams, and work on many exceptions at once.

use super::Browser;
use crate::{support::*, teams::*};

#[tokio::test]
async fn the_demos_outage_is_cleared_in_five_clicks() {
    let demo = Demo::start().await;
    let (client, open) = (demo.client(), |more| format!("exceptions(filter: {{status: OPEN, {more}}})"));
    let outage = open(r#"serviceProviderId: "polar-refrigeration""#);
    becomes(40, || client.total(&outage)).await;
    let mut browser = Browser::with_token(demo.url(), &client.token, "/", "").await;
    browser
        .does(json!([
            ["click", "Exceptions"],
            ["click", "Provider"],
            ["click", "polar-refrigeration"],
            ["clickField", "Note or reason"],
            ["type", "Their system was down. They have the ETAs by phone."],
            ["click", "Solve them"],
            ["see", "Exceptions solved: 40."],
        ]))
        .await;
    assert_eq!((client.total(&outage).await, client.total(&open(r#"workItemId: "1005""#)).await), (0, 1));
    demo.stop().await;
}

#[tokio::test]
async fn the_queue_opens_on_my_teams_and_ticked_rows_outlast_an_update() {
    let app = with_teams("", TEAMS).await;
    app.live_through(&[item_of(1, "harbor", 70), item_of(2, "harbor", 70), item_of(3, "hill", 130)]).await;
    let mut wes = Browser::signed_in(&app, "wes", "read,dispatch", "/exceptions", "").await;
    wes.does(json!([
        ["see", "No ETA for 1"],
        ["miss", "No ETA for 3"],
        ["click", "Claim them"],
        ["see", "no exception is chosen"],
        ["tick", "unless some are ticked"],
        ["tick", "Tick No ETA for 2"],
        ["point", "At risk"]
    ]))
    .await;
    app.live_through(&[item_of(4, "harbor", 70)]).await;
    wes.does(json!([
        ["see", "No ETA for 4"],
        ["fill", "Dispatcher's id", "leee"],
        ["click", "Assign them"],
        ["see", "leee is in no team"],
        ["fill", "Dispatcher's id", "lee"],
        ["click", "Assign them"],
        ["see", "Exceptions assigned: 1."],
        ["click", "All teams"],
        ["see", "No ETA for 3"],
    ]))
    .await;
    assert_eq!(
        app.admin.nodes("exceptions(filter: {claimed: true})", "workItemId claimedBy").await,
        json!([{ "workItemId": "2", "claimedBy": "lee" }])
    );
}

#[tokio::test]
async fn a_view_is_saved_for_a_team_and_opens_the_same_list_for_a_colleague() {
    let app =
        with_teams("", &format!("{TEAMS}\n[fields.client]\ntype = 'text'\nfrom.INewWorkItemV1 = 'customerId'")).await;
    app.add_member("west", "wil").await;
    app.live_through(&[item_of(1, "harbor", 70), item_of(3, "hill", 130)]).await;
    let mut wes =
        Browser::signed_in(&app, "wes", "read,dispatch", "/exceptions?myTeams=false&field=client&value=hill", "").await;
    wes.does(json!([
        ["expand", "Save this view…"],
        ["fill", "Its name", "Hill"],
        ["choose", "Share it with", "west"],
        ["click", "Save"],
        ["see", "is saved, and shared with west"]
    ]))
    .await;
    let mut wil = Browser::signed_in(&app, "wil", "read", "/exceptions", "").await;
    wil.does(json!([["click", "Hill"], ["see", "No ETA for 3"], ["miss", "No ETA for 1"]])).await;
}
