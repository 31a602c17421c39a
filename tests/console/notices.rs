//! A notice says what really happened, once.

use super::{Browser, MARKUP, one_exception};
use crate::support::*;

#[tokio::test]
async fn whoever_solves_second_is_told_so_and_gets_their_reason_back() {
    let (app, address) = one_exception().await;
    let mut dee = Browser::signed_in(&app, "dee", "read,dispatch", &address, "").await;
    let mut omar = Browser::signed_in(&app, "omar", "read,dispatch", &address, "").await;
    dee.does(json!([["fill", "Reason for solving it", MARKUP], ["freeze"]])).await;
    omar.does(json!([
        ["fill", "Reason for solving it", " Mine "],
        ["click", "Solve"],
        ["see", "You solved “No ETA for 1”"]
    ]))
    .await;
    dee.does(json!([
        ["click", "Solve"],
        ["see", "That was not done: “No ETA for 1” was already solved (omar)"],
        ["see", format!("You wrote: “{MARKUP}”")],
    ]))
    .await;
}

#[tokio::test]
async fn a_notice_outlives_neither_a_reload_nor_going_back() {
    let (app, address) = one_exception().await;
    let mut dee = Browser::signed_in(&app, "dee", "read,dispatch", &address, "").await;
    dee.does(json!([
        ["click", "Claim"],
        ["see", "is yours now"],
        ["click", "Work items"],
        ["see", "Authorization number"],
        ["back"],
        ["see", "What to do"],
        ["miss", "is yours now"],
        ["click", "Release"],
        ["see", "Nobody has claimed"],
        ["reload"],
        ["see", "What to do"],
        ["miss", "Nobody has claimed"],
    ]))
    .await;
}

#[tokio::test]
async fn a_letter_that_a_colleague_has_retried_is_not_called_discarded() {
    let mut app = App::with_config("[messages.all]\nfields.authorizationNumber = 'elsewhere'").await;
    app.deliver(new_work_item("1", json!({}))).await;
    app.stop().await;
    app.configure("");
    app.start_again().await;
    let mut ops = Browser::signed_in(&app, "ops", "audit,admin", "/dead-letter?id=1", "").await;
    let mut pia = Browser::signed_in(&app, "pia", "audit,admin", "/dead-letter?id=1", "").await;
    ops.does(json!([["see", "Waiting"], ["freeze"]])).await;
    pia.does(json!([["click", "Retry"], ["see", "Dead letter 1 is handled"]])).await;
    ops.does(json!([["click", "Discard"], ["see", "dead letter 1 was already retried by pia"]])).await;
}

#[tokio::test]
async fn an_unchanged_draft_is_not_called_published() {
    let app = App::start().await;
    app.deliver(new_work_item("1", json!({}))).await;
    let mut ann = Browser::signed_in(&app, "ann", "read,analyse,admin", "/rules", "").await;
    ann.does(json!([
        ["click", "Backtest"],
        ["fill", "Reason", "None"],
        ["click", "Publish"],
        ["see", "no version was made"]
    ]))
    .await;
}

#[tokio::test]
async fn whoever_goes_back_second_to_the_same_version_is_told_that_they_made_none() {
    let app = App::start().await;
    app.require_approval("{ role = 'manager' }", &[]).await;
    let mut browsers = vec![];
    for person in ["pia", "ann"] {
        let mut browser = Browser::signed_in(&app, person, "admin", "/rule-version?version=1", "").await;
        browser.does(json!([["click", "Go back to this version…"], ["fill", "Reason", "Start over"]])).await;
        browsers.push(browser);
    }
    for (browser, notice) in browsers.iter_mut().zip(["Version 3 is published", "version 3 already says the same"]) {
        browser.does(json!([["click", "Go back"], ["see", notice]])).await;
    }
}

#[tokio::test]
async fn a_jobs_page_stays_live_beside_a_typed_reason_and_a_second_discard_is_not_claimed() {
    let handler = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let app = App::with_config(&format!("[jobs.q]\nhandler = 'http://{}'", handler.local_addr().unwrap())).await;
    tokio::spawn(axum::serve(handler, axum::Router::new()).into_future());
    let id =
        app.admin.ask(r#"mutation { enqueueJob(input: {queue: "q", pattern: "sync", data: {}}) { id } }"#).await["id"]
            .take();
    becomes(1, || app.admin.total("jobs(filter: {status: FAILED})")).await;
    let address = format!("/job?id={}", id.as_str().unwrap());
    let mut ops = Browser::signed_in(&app, "ops", "read,admin", &address, "").await;
    let mut pia = Browser::signed_in(&app, "pia", "read,admin", &address, "").await;
    let mut ivo = Browser::signed_in(&app, "ivo", "read,admin", &address, "").await;
    ops.does(json!([["fill", "Reason", "Bad data"], ["freeze"]])).await;
    ivo.does(json!([["fill", "Reason", "Try again"], ["press", "Tab"]])).await;
    pia.does(json!([["fill", "Reason", "Obsolete"], ["click", "Discard"], ["see", "The job sync is discarded"]])).await;
    ops.does(json!([["click", "Discard"], ["see", "was already discarded by pia"], ["see", "You wrote: “Bad data”"]]))
        .await;
    ivo.does(json!([["see", "Discarded by pia"]])).await;
    assert_eq!(ivo.typed("reason").await, "Try again");
}

#[tokio::test]
async fn a_refusal_shows_once_and_its_page_can_be_gone_back_to() {
    let (app, address) = one_exception().await;
    let mut dee = Browser::signed_in(&app, "dee", "read,dispatch", &address, "").await;
    for way_back in [json!([["reload"]]), json!([["click", "Home"], ["see", "What needs you"], ["back"]])] {
        dee.does(json!([
            ["fill", "Reason for solving it", " "],
            ["click", "Solve"],
            ["see", "That was not done"],
            ["loaded"]
        ]))
        .await;
        dee.does(way_back).await;
        dee.does(json!([["see", "What to do"], ["miss", "That was not done"]])).await;
    }
}
