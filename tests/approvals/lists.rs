//! Filtering and sorting articles.

use crate::support::*;

/// For 2,000, which ana authorized; 10,000.50, which is pending; 9,000, which bo denied; and a held one with no amount.
async fn four_articles() -> App {
    let app = App::start().await;
    app.require_approval("{ role = 'manager' }", &[("manager", "ana"), ("manager", "bo")]).await;
    for (item, amount) in [("1", json!(2000)), ("2", json!("10000.50")), ("3", json!(9000)), ("4", Value::Null)] {
        app.deliver(new_work_item(item, json!({ "amount": amount }))).await;
    }
    app.person("ana", "approve").await.ask(&finish_step(FIRST_ARTICLE, 1, "AUTHORIZE")).await;
    app.person("bo", "approve").await.ask(&finish_step(FIRST_ARTICLE + 2, 1, "DENY")).await;
    app
}

/// From 0, in the order of their creation.
async fn listed(app: &App, arguments: &str) -> Vec<i64> {
    let found = app.admin.nodes(&format!("articles({arguments})"), "id").await;
    found.as_array().unwrap().iter().map(|one| one["id"].as_i64().unwrap() - FIRST_ARTICLE).collect()
}

#[tokio::test]
async fn each_part_of_the_filter_narrows_the_list() {
    let (app, soon) = (four_articles().await, minutes_ago(-5));
    for (filter, expected) in [
        ("statuses: [HELD, DENIED]", &[2, 3][..]),
        ("statuses: [HELD, DENIED], status: HELD", &[3]),
        ("statuses: []", &[]),
        (r#"amountFrom: 9000, amountTo: "10000.49""#, &[2]),
        (r#"rule: "large spend", objectTypeId: [1, 3]"#, &[0, 1, 2]),
        ("objectTypeId: 3", &[]),
        (r#"decidedBy: ["bo", "cy"]"#, &[2]),
        (&format!(r#"finishedBefore: "{soon}", submittedBefore: "{soon}""#), &[0, 2]),
        (&format!(r#"submittedFrom: "{soon}""#), &[]),
        (&format!(r#"finishedFrom: "{soon}""#), &[]),
    ] {
        assert_eq!(listed(&app, &format!("filter: {{{filter}}}")).await, expected, "{filter}");
    }
}

#[tokio::test]
async fn a_list_by_amount_is_paged_in_that_order() {
    let app = four_articles().await;
    assert_eq!(listed(&app, "orderBy: AMOUNT_LOWEST").await, [3, 0, 2, 1]);
    let first = app.admin.ask("{ articles(orderBy: AMOUNT_HIGHEST, first: 1) { pageInfo { endCursor } } }").await;
    assert_eq!(
        listed(&app, &format!("orderBy: AMOUNT_HIGHEST, after: {}", first["pageInfo"]["endCursor"])).await,
        [2, 0, 3]
    );
}
