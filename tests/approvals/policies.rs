//! A delegation-of-authority policy, through the API and the bus.

use docket_domain::DEFAULT_RULES;

use crate::support::*;

const POLICY: &str = r#"{ role = "manager" },
    { all = [{ role = "finance" }, { role = "operations" }], when = "article.amount > 25000" },
    { role = "board", need = 2, when = "article.amount > 100000" }"#;
const EXTENSIONS: &str = "[[approvals]]\nname = 'large extension'\nobject_type = 3\nopened_by = 'extension'\n\
                          when = 'article.amount > 5000'\nsteps = [{ role = 'finance', need = 2 }]";

fn extension(kind: &str, id: i32, amount: i32) -> Message {
    about("1", &format!("INotToExceedExtension{kind}"), json!({ "extensionId": id, "amount": amount }))
}

#[tokio::test]
async fn the_example_policy_runs_to_its_end_and_announces_each_active_step_once() {
    let app = App::start().await;
    let staff = [
        ("manager", "mo"),
        ("finance", "fay"),
        ("operations", "fay"),
        ("operations", "otto"),
        ("board", "b1"),
        ("board", "b2"),
        ("board", "b3"),
    ];
    app.require_approval(POLICY, &staff).await;
    let mut pending = app.bus.listen("IStepPendingApprovalV1").await;
    app.deliver(new_work_item("1", json!({ "amount": 200_000 }))).await;
    let decide = async |step, person, decision| {
        app.person(person, "approve").await.ask(&finish_step(FIRST_ARTICLE, step, decision)).await["status"].take()
    };
    decide(1, "mo", "AUTHORIZE").await;
    let both = app.person("fay", "approve").await.nodes("myPendingSteps", "stepId stage").await;
    assert_eq!(both, json!([{ "stepId": 2, "stage": 2 }, { "stepId": 3, "stage": 2 }]));
    for (step, person, decision) in
        [(3, "otto", "AUTHORIZE"), (2, "fay", "AUTHORIZE"), (4, "b1", "AUTHORIZE"), (4, "b2", "DENY")]
    {
        assert_eq!(decide(step, person, decision).await, "PENDING");
    }
    assert_eq!(decide(4, "b3", "AUTHORIZE").await, "AUTHORIZED");

    let seen = app.person("b2", "approve").await.nodes("articles", "steps { votes { by decision } }").await;
    assert_eq!(seen[0]["steps"][3]["votes"][1], json!({ "by": "b2", "decision": "DENY" }));
    app.delivered().await;
    assert_eq!(Vec::from_iter(pending.drain().await.iter().map(|one| one["stepId"].clone())), [1, 2, 3, 4]);
    app.run(&["audit", "replay"]).await;
}

#[tokio::test]
async fn a_limit_is_kept_until_it_is_lifted() {
    let app = App::start().await;
    app.require_approval("{ role = 'manager' }", &[]).await;
    let add = async |more: &str| {
        let call = format!(
            r#"mutation {{ addRoleMember(role: "manager", personId: "mo", {more}) {{ memberships {{ limit }} }} }}"#
        );
        app.admin.ask(&call).await["memberships"].take()
    };
    assert_eq!([add("limit: 2500").await, add("").await], [json!([{ "limit": "2500" }]), json!([{ "limit": "2500" }])]);
    app.deliver(new_work_item("1", json!({ "amount": 2501 }))).await;
    let (mo, yes) = (app.person("mo", "approve").await, finish_step(FIRST_ARTICLE, 1, "AUTHORIZE"));
    assert_eq!(mo.refusal(&yes).await, "OVER_LIMIT");
    add("noLimit: true").await;
    assert_eq!(mo.ask(&yes).await["status"], "AUTHORIZED");
}

#[tokio::test]
async fn a_returned_article_is_not_announced_as_finished_and_only_its_requester_answers() {
    let app = App::start().await;
    app.require_approval("{ role = 'manager' }", &[("manager", "mo")]).await;
    let mut finished = app.bus.listen("IArticleFinishedV1").await;
    app.deliver(new_work_item("1", json!({ "amount": 2000, "requestedBy": "rita" }))).await;
    let (mo, rita) = (app.person("mo", "approve").await, app.person("rita", "submit").await);
    let back = finish_step(FIRST_ARTICLE, 1, "RETURN");
    assert_eq!((mo.refusal(&back).await, rita.total("articles").await), ("INVALID_INPUT".into(), 0));
    assert_eq!(mo.ask(&back.replace("RETURN", r#"RETURN, comment: "Why?""#)).await["status"], "RETURNED");
    assert_eq!((mo.total("myPendingSteps").await, rita.total("articles").await), (0, 1));

    let answer = format!(
        r#"mutation {{ resubmitArticle(id: {FIRST_ARTICLE}, comment: "Rust") {{ status conversation {{ by comment }} }} }}"#
    );
    assert_eq!(app.person("sue", "submit").await.refusal(&answer).await, "NOT_THE_SUBMITTER");
    let conversation = json!([{ "by": "mo", "comment": "Why?" }, { "by": "rita", "comment": "Rust" }]);
    for _ in 0..2 {
        assert_eq!(rita.ask(&answer).await, json!({ "status": "PENDING", "conversation": conversation }));
    }
    app.delivered().await;
    assert_eq!(finished.drain().await, [Value::Null; 0]);
}

#[tokio::test]
async fn several_steps_are_decided_at_once_each_on_the_amount_that_was_shown() {
    let app = App::start().await;
    app.require_approval("{ role = 'manager' }", &[("manager", "mo")]).await;
    for item in ["1", "2"] {
        app.deliver(new_work_item(item, json!({ "amount": 2000 }))).await;
    }
    let input =
        |article, amount| format!(r#"{{articleId: {article}, stepId: 1, decision: AUTHORIZE, amount: "{amount}"}}"#);
    let inputs = [input(FIRST_ARTICLE, 2000), input(FIRST_ARTICLE + 1, 1999)].join(", ");
    let result = app
        .person("mo", "approve")
        .await
        .ask(&format!("mutation {{ finishSteps(inputs: [{inputs}]) {{ done refused {{ id code }} }} }}"))
        .await;
    assert_eq!(
        result,
        json!({ "done": ["1000000000/1"], "refused": [{ "id": "1000000001/1", "code": "AMOUNT_CHANGED" }] })
    );
}

#[tokio::test]
async fn extensions_are_backtested_and_then_open_articles_and_an_early_approval_is_an_exception() {
    let app = App::start().await;
    app.live_through(&[
        new_work_item("1", json!({ "amount": 100 })),
        extension("Created", 1, 6000),
        extension("Created", 2, 10),
    ])
    .await;
    let draft = format!("{DEFAULT_RULES}{EXTENSIONS}");
    let report = app.run(&["backtest", "--json", &app.file("draft.toml", &draft)]).await;
    assert!(report.contains("extension 1: 2 of finance") && !report.contains("extension 2"), "{report}");

    app.publish_rules(&draft).await;
    app.live_through(&[extension("Created", 3, 7000), extension("Approved", 3, 7000)]).await;
    let expected = json!([{ "amount": "7000", "references": [reference("1"), "TELS~~extensions:id~~3"] }]);
    assert_eq!(app.articles("1", "amount references").await, expected);
    assert_eq!(app.exceptions("1", "approved_without_authorization", "status").await, json!([{ "status": "OPEN" }]));
}

#[tokio::test]
async fn an_approver_sees_what_the_same_customers_similar_work_has_cost() {
    let app = App::start().await;
    app.require_approval("{ role = 'manager' }", &[("manager", "mo")]).await;
    let roof = |item: i32, customer, facility| {
        let details = json!({ "amount": item, "category": "Roof", "customerId": customer, "facilityId": facility });
        new_work_item(&item.to_string(), details)
    };
    let done = [
        (100, "c", "north"),
        (200, "c", "north"),
        (300, "c", "south"),
        (400, "c", "south"),
        (500, "c", "south"),
        (900, "other", "north"),
    ];
    let done =
        done.map(|(item, customer, facility)| [roof(item, customer, facility), status(&item.to_string(), "Completed")]);
    app.live_through(done.as_flattened()).await;
    app.deliver(roof(2000, "c", "north")).await;
    let seen =
        app.person("mo", "approve").await.nodes("articles", "similarWork { atFacility count low median high }").await;
    assert_eq!(
        seen[0]["similarWork"],
        json!([{ "atFacility": false, "count": 5, "low": "200", "median": "300", "high": "400" }])
    );
}
