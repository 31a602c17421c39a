//! No list ends silently.

use docket_domain::DEFAULT_RULES;

use super::{Browser, queue_of};
use crate::support::*;

#[tokio::test]
async fn the_queue_pages_both_ways_and_a_page_that_a_colleague_empties_is_no_all_clear() {
    let app = queue_of(101).await;
    let mut dee = Browser::signed_in(&app, "dee", "read,dispatch", "/exceptions", "").await;
    let rows = "[...document.querySelectorAll('#queue a.row')].map((link) => link.textContent)";
    dee.does(json!([["see", "50 of 101 exceptions"]])).await;
    let first = dee.ask(rows).await;
    dee.does(json!([["click", "Next page of exceptions"], ["see", "← Previous"]])).await;
    let second = dee.ask(rows).await;
    dee.does(json!([["click", "Next page of exceptions"], ["see", "1 of 101 exceptions"]])).await;
    let last = dee.ask("document.querySelector('#queue a.row').href").await;
    dee.does(json!([["click", "Previous page of exceptions"], ["see", "50 of 101 exceptions"]])).await;
    assert!(dee.ask(rows).await == second && second != first);
    dee.does(json!([["click", "Next page of exceptions"], ["see", "1 of 101 exceptions"]])).await;

    let address = last.as_str().unwrap().strip_prefix(&app.instance.url).unwrap();
    let mut omar = Browser::signed_in(&app, "omar", "read,dispatch", address, "").await;
    dee.does(json!([["point", "At risk"]])).await;
    omar.does(json!([["fill", "Reason for solving it", "Called them"], ["click", "Solve"]])).await;
    dee.does(json!([["see", "50 of 100 exceptions"], ["see", "Nothing is left on the page"]])).await;
    assert_eq!(dee.ask(rows).await, first);
}

#[tokio::test]
async fn a_search_finds_what_a_colleague_snoozed_and_outlasts_a_change_of_tab() {
    let app = queue_of(2).await;
    let id = app.exceptions("w001", "missing_eta", "id").await[0]["id"].take();
    let address = format!("/exception?id={}", id.as_str().unwrap());
    let mut omar = Browser::signed_in(&app, "omar", "read,dispatch", &address, "").await;
    omar.does(json!([["click", "Snooze 1 hour"], ["see", "Snoozed to"]])).await;
    let mut dee = Browser::signed_in(&app, "dee", "read,dispatch", "/exceptions", "").await;
    dee.does(json!([
        ["see", "1 of 1 exceptions"],
        ["miss", "No ETA for w001"],
        ["fill", "Search", "  W001   missing eta NORMAL "],
        ["click", "Filter"],
        ["see", "No ETA for w001"],
        ["click", "Solved"],
        ["see", "No exception matches"],
        ["click", "Unclaimed"],
        ["see", "No ETA for w001"],
        ["miss", "No ETA for w000"],
    ]))
    .await;
}

#[tokio::test]
async fn what_is_at_risk_and_the_rules_versions_have_later_pages() {
    let app = queue_of(12).await;
    for version in 2..=9 {
        app.publish_rules(&format!("# {version}\n{DEFAULT_RULES}")).await;
    }
    let at_risk = app.admin.total("atRisk(withinMinutes: 240)").await;
    let mut ann = Browser::signed_in(&app, "ann", "read,analyse", "/exceptions", "").await;
    ann.does(json!([
        ["see", format!("10 of {at_risk} coming exceptions")],
        ["click", "Next page of coming exceptions"],
        ["see", "← Previous"],
        ["see", "12 of 12 exceptions"],
        ["click", "Rules"],
        ["see", "8 of 9 versions"],
        ["click", "Next page of versions"],
        ["see", "1 of 9 versions"],
        ["click", "Previous page of versions"],
        ["see", "8 of 9 versions"],
    ]))
    .await;
}

#[tokio::test]
async fn a_list_that_shows_only_its_start_says_how_long_it_is() {
    let app = App::start().await;
    let exchange = Message::new("IArticleFinishedV1", Value::Null).exchange;
    app.require_approval("{ role = 'manager' }", &[("manager", "ana")]).await;
    let items = (0..6).map(|item| new_work_item(&item.to_string(), json!({ "amount": 2000 })));
    app.live_through(&Vec::from_iter(items)).await;
    app.bus.channel.exchange_delete(exchange.as_str().into(), Default::default()).await.unwrap();
    app.bus.declare_exchange(&exchange).await;
    let ana = app.person("ana", "approve").await;
    for article in FIRST_ARTICLE..FIRST_ARTICLE + 6 {
        ana.ask(&finish_step(article, 1, "DENY")).await;
    }
    becomes(6, || app.count("unrouted")).await;
    assert!(app.console("operations").await.contains("5 of 6 messages"));
}
