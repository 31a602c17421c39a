//! Words and numbers for people.

use super::{Browser, MARKUP, one_exception};
use crate::support::*;

#[tokio::test]
async fn a_dispatcher_is_shown_and_found_by_name() {
    let (app, address) = one_exception().await;
    let name = json!(format!("Dee Öztürk {MARKUP}"));
    app.admin.ask(&format!(r#"mutation {{ changeContact(input: {{personId: "u17", name: {name}}}) {{ id }} }}"#)).await;
    let mut dee = Browser::signed_in(&app, "u17", "read,dispatch", &address, "").await;
    dee.does(json!([["click", "Claim"], ["see", name]])).await;
    let mut omar = Browser::signed_in(&app, "omar", "read", "/exceptions?search=%C3%96ZT%C3%9CRK+eta", "").await;
    omar.does(json!([["see", "1 of 1 exceptions"], ["see", name], ["miss", "u17"]])).await;
    assert_eq!(app.admin.total(r#"exceptions(filter: {search: "öztürk roof"})"#).await, 0);
}

#[tokio::test]
async fn times_in_sentences_are_in_the_readers_zone_and_money_has_one_format() {
    let app = App::start().await;
    let (created, expected) = ("2026-01-12T08:00:00Z".parse().unwrap(), "2026-01-12T16:00:00Z".parse().unwrap());
    for (item, zone) in [("1", json!("America/Chicago")), ("2", json!(null))] {
        let details = json!({ "amount": 1234.5, "description": "amount 7", "serviceProviderId": 1, "timeZone": zone });
        app.deliver(new_work_item(item, details).sent_at(created)).await;
        app.deliver(eta(item, expected).sent_at(plus_minutes(created, 5))).await;
    }
    app.caught_up().await;
    let mut aud = Browser::signed_in(&app, "aud", "read,audit", "/work-item?id=1", "").await;
    aud.does(json!([["see", "for 1,234.50: amount 7."], ["see", "gave an ETA of 13 Jan 2026, 01:00"]])).await;
    for item in ["1", "2"] {
        aud.does(json!([
            ["open", format!("/work-item?id={item}")],
            ["click", "Missed check in"],
            ["see", "The provider was expected at 13 Jan 2026, 01:00."],
        ]))
        .await;
    }
}

#[tokio::test]
async fn a_requesters_attributes_cannot_pose_as_dockets_rows() {
    let app = App::start().await;
    app.require_approval("{ role = 'manager' }", &[("manager", "ana")]).await;
    let input = r#"{objectTypeId: 1, attributes: {amount: 2000, Amount: 20, Asked_by: "The director"}}"#;
    app.person("sam", "submit").await.ask(&format!("mutation {{ submitArticle(input: {input}) {{ id }} }}")).await;
    let mut ana = Browser::signed_in(&app, "ana", "approve", &format!("/approval?article={FIRST_ARTICLE}"), "").await;
    ana.does(json!([["see", "which Docket has not checked"], ["see", "The director"]])).await;
    let rows = ana.ask("[...document.querySelectorAll('#request dt')].map((row) => row.textContent)").await;
    assert_eq!(rows, json!(["Asked by", "Asked", "Rule"]));
}
