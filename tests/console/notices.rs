//! A notice says what really happened, once.

use super::{Browser, MARKUP, one_exception};
use crate::support::*;

#[tokio::test]
async fn whoever_solves_second_is_told_so_and_gets_their_reason_back() {
    let (app, address) = one_exception().await;
    let mut dee = Browser::signed_in(&app, "dee", "read,dispatch", &address, "").await;
    let mut omar = Browser::signed_in(&app, "omar", "read,dispatch", &address, "").await;
    dee.does(json!([["fill", "Reason for solving it", MARKUP]])).await;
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
    ops.does(json!([["see", "Waiting"]])).await;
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
