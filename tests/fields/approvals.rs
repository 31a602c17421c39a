//! Own fields in approval rules.

use super::*;

fn rule(when: &str) -> String {
    format!(
        "{FIELDS}[[approvals]]\nname = 'own'\nobject_type = 1\nwhen = \"{when}\"\nsteps = [{{ role = 'manager' }}]\n"
    )
}

async fn app_with(when: &str) -> App {
    let app = App::with_config(SURVEYS).await;
    app.add_member("manager", "ana").await;
    app.declare(&rule(when)).await;
    app
}

fn moved(item: &str, region: impl Into<Value>) -> Message {
    about(item, "ISiteMoved", json!({ "region": region.into() }))
}

#[tokio::test]
async fn a_field_routes_an_article_and_its_approver_sees_it() {
    let app = app_with("article.region != 'East'").await;
    app.live_through(&[in_region("1", "West"), in_region("2", "East")]).await;
    assert_eq!(
        app.admin.nodes(r#"articles(filter: {fields: {region: "West"}})"#, "status").await,
        json!([{ "status": "PENDING" }])
    );
    assert_eq!(app.articles("2", "status").await, json!([]));

    let ana = app.person("ana", "approve").await;
    assert_eq!(ana.nodes("articles", "fields").await, json!([{ "fields": { "region": "West" } }]));
    assert_eq!(ana.refusal(r#"{ articles(filter: {fields: {score: 1}}) { totalCount } }"#).await, "FORBIDDEN");
    ana.ask(&finish_step(FIRST_ARTICLE, 1, "AUTHORIZE")).await;
    app.live_through(&[moved("2", "West")]).await;
    assert_eq!(app.articles("2", "status").await, json!([{ "status": "PENDING" }]));
}

#[tokio::test]
async fn a_bad_value_holds_the_article_even_behind_has_until_a_good_one_comes() {
    for when in ["article.region == 'West'", "has(article.region) && article.region == 'West'"] {
        let app = app_with(when).await;
        app.live_through(&[in_region("1", json!({ "name": "West" }))]).await;
        let held = app.articles("1", "status hold { detail }").await;
        assert!(held[0]["status"] == "HELD" && held.to_string().contains("it is an object"), "{when}: {held}");
        app.live_through(&[moved("1", "West")]).await;
        assert_eq!(app.work_item("1", "approvalStatus").await["approvalStatus"], "PENDING", "{when}");
    }
}

#[tokio::test]
async fn a_higher_number_in_a_field_is_not_covered_by_an_earlier_approval() {
    let app = app_with("has(article.score) && article.score > 100").await;
    app.live_through(&[in_region("1", "West"), survey("1", 200)].map(|one| one.to(EXCEPTIONS_QUEUE))).await;
    app.person("ana", "approve").await.ask(&finish_step(FIRST_ARTICLE, 1, "AUTHORIZE")).await;
    for (score, status) in [(150, "AUTHORIZED"), (900, "PENDING")] {
        app.live_through(&[survey("1", score)]).await;
        assert_eq!(app.work_item("1", "approvalStatus").await["approvalStatus"], status);
    }
}

#[tokio::test]
async fn declaring_a_field_reopens_no_approval_and_no_submitter_can_supply_it() {
    let app = App::with_config(SURVEYS).await;
    app.require_approval("{ role = 'manager' }", &[("manager", "ana")]).await;
    app.live_through(&[
        new_work_item("1", json!({ "amount": 2000, "site": { "region": "West" } })),
        new_work_item("2", json!({})),
    ])
    .await;
    app.person("ana", "approve").await.ask(&finish_step(FIRST_ARTICLE, 1, "AUTHORIZE")).await;
    let free = "[[approvals]]\nname = 'free'\nobject_type = 1\nwhen = \"has(article.region) && article.region == 'Free'\"\nsteps = []\n";
    app.declare(&format!("{}{free}", rule("has(article.region) && article.region == 'West'"))).await;
    app.live_through(&[status("1", "Assigned")]).await;
    assert_eq!(app.articles("1", "status").await, json!([{ "status": "AUTHORIZED" }]));

    let input = format!(r#"{{objectTypeId: 1, references: ["{}"], attributes: {{region: "Free"}}}}"#, reference("2"));
    let submitted = app.admin.ask(&format!("mutation {{ submitArticle(input: {input}) {{ status fields }} }}")).await;
    assert_eq!(submitted, json!({ "status": "HELD", "fields": {} }));
}

async fn approved_with(book: &str, details: Value) -> App {
    let app = App::with_config(SURVEYS).await;
    app.add_member("manager", "ana").await;
    app.declare(book).await;
    app.live_through(&[new_work_item("1", details)]).await;
    app.person("ana", "approve").await.ask(&finish_step(FIRST_ARTICLE, 1, "AUTHORIZE")).await;
    app
}

fn with_cost(field: &str) -> String {
    format!(
        "[fields.cost]\n{field}\nfrom.ISiteMoved = 'cost'\n{}",
        rule("article.amount > 1500 || article.cost == article.cost")
    )
}

async fn status_after(app: &App, message: Message) -> Value {
    app.live_through(&[message]).await;
    app.work_item("1", "approvalStatus").await["approvalStatus"].take()
}

#[tokio::test]
async fn after_a_field_is_mended_an_approval_covers_its_true_value_and_no_more() {
    let right = with_cost("type = 'number'\nfrom.INewWorkItemV1 = 'cost'");
    for wrong in ["type = 'text'\nfrom.INewWorkItemV1 = 'cost'", "type = 'number'\nfrom.INewWorkItemV1 = 'other'"] {
        let app = approved_with(&with_cost(wrong), json!({ "amount": 2000, "cost": 200, "other": 9000 })).await;
        app.declare(&right).await;
        assert_eq!(status_after(&app, about("1", "ISiteMoved", json!({ "cost": 150 }))).await, "AUTHORIZED", "{wrong}");
        assert_eq!(status_after(&app, about("1", "ISiteMoved", json!({ "cost": 8000 }))).await, "PENDING", "{wrong}");
    }
}

#[tokio::test]
async fn a_garbled_or_higher_number_asks_again_unless_it_is_no_money() {
    for (option, cost, status) in [("", json!("9.000,00"), "PENDING"), ("money = false", json!(9000), "AUTHORIZED")] {
        let book = with_cost(&format!("type = 'number'\nfrom.INewWorkItemV1 = 'cost'\n{option}"));
        let app = approved_with(&book, json!({ "amount": 2000, "cost": 200 })).await;
        assert_eq!(status_after(&app, about("1", "ISiteMoved", json!({ "cost": cost }))).await, status);
    }
}

#[tokio::test]
async fn a_second_creation_cannot_take_a_work_item_off_its_route() {
    let app = app_with("article.region == 'West'").await;
    app.live_through(&[in_region("1", "West")]).await;
    assert_eq!(status_after(&app, in_region("1", "East")).await, "PENDING");
}
