//! The first screen.

use super::{Browser, one_approval, overdue};
use crate::support::*;

const TILES: &str = "Object.fromEntries([...document.querySelectorAll('.tiles > *')].map((tile) => [...tile.children].map((part) => part.textContent)))";

#[tokio::test]
async fn each_person_is_shown_what_needs_them() {
    let (app, _) = one_approval().await;
    app.live_through(&[overdue("2", "Normal"), overdue("3", "Normal")]).await;
    let mut ana = Browser::signed_in(&app, "ana", "approve", "/", "").await;
    ana.does(json!([["see", "Roof"]])).await;
    assert_eq!(ana.ask(TILES).await, json!({ "Steps for you to decide": "1" }));

    let open = app.admin.total("exceptions(filter: {status: OPEN})").await;
    let mut dee = Browser::signed_in(&app, "dee", "read,dispatch", "/", "").await;
    dee.does(json!([["click", "Claim"], ["see", "is yours now"], ["miss", "Waiting for your decision"]])).await;
    let tiles = dee.ask(TILES).await;
    assert_eq!(
        [&tiles["Your exceptions"], &tiles["Unclaimed exceptions"]],
        [&json!("1"), &json!((open - 1).to_string())]
    );
}

#[tokio::test]
async fn a_trend_counts_each_of_the_last_fourteen_days() {
    let app = App::start().await;
    for (item, days) in [("1", 20), ("2", 13), ("3", 2), ("4", 2)] {
        app.deliver(overdue(item, "Normal").sent_at(minutes_ago(days * 24 * 60 + 200))).await;
        app.deliver(eta(item, minutes_ago(-600)).sent_at(minutes_ago(days * 24 * 60 - 10))).await;
    }
    app.caught_up().await;
    assert_eq!(app.admin.ask("{ exceptionTrend(of: DUE) }").await, json!([1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2, 0, 0]));
    assert_eq!(
        app.admin.ask("{ exceptionTrend(of: SOLVED) }").await,
        json!([0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2, 0])
    );
}
