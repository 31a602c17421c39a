//! Submitting and deciding, with repeats and races.

use futures::StreamExt;

use crate::support::*;

#[tokio::test]
async fn one_message_on_both_queues_makes_one_article_and_only_above_the_limit() {
    let app = App::start().await;
    app.require_approval("{ role = 'manager', timeout = '24h' }", &[("manager", "ana")]).await;
    for (item, amount) in [("text", r#""1500.00""#), ("number", "1500.00"), ("above", r#""1500.01""#)] {
        let message = new_work_item(item, json!({ "amount": "AMOUNT", "serviceProviderId": 7 }));
        let body = String::from_utf8(message.body()).unwrap().replace(r#""AMOUNT""#, amount);
        app.deliver(Message::bytes(&message.exchange, body)).await;
    }
    becomes(json!(3), || app.instance.metric("docket_duplicates_total")).await;
    assert_eq!(app.admin.nodes("articles", "references").await, json!([{ "references": [reference("above")] }]));
    assert_eq!(
        app.work_item("above", "deadlines { type }").await["deadlines"],
        json!([{ "type": "missing_eta" }, { "type": "notify_customer_of_missing_eta" }, { "type": "1000000000/1" }])
    );
}

#[tokio::test]
async fn a_decision_stands_whatever_is_repeated_removed_or_claimed_from_outside() {
    let app = App::start().await;
    let steps = "{ role = 'manager', timeout = '1h' }, { role = 'manager', timeout = '1h', on_timeout = 'approve' }";
    app.require_approval(steps, &[("manager", "ana"), ("manager", "ben")]).await;
    app.deliver(new_work_item("1", json!({ "amount": 2000 }))).await;
    let ana = app.person("ana", "approve").await;
    let first = ana.ask(&finish_step(FIRST_ARTICLE, 1, "AUTHORIZE")).await;
    assert_eq!(ana.ask(&finish_step(FIRST_ARTICLE, 1, "AUTHORIZE")).await, first);
    assert_eq!(first["steps"][1], json!({ "status": "PENDING", "decidedBy": null }));
    assert_eq!(ana.refusal(&finish_step(FIRST_ARTICLE, 1, "DENY")).await, "STEP_ALREADY_DECIDED");
    assert_eq!(ana.refusal(&finish_step(FIRST_ARTICLE, 2, "AUTHORIZE")).await, "DECIDED_EARLIER_STEP");

    let shown = async || app.articles("1", "status steps { status decidedBy decidedAt ruleVersion }").await[0].take();
    let before = shown().await;
    assert_eq!(json!([before["steps"][0]["decidedBy"], before["steps"][0]["ruleVersion"]]), json!(["ana", 2]));
    assert!(before["steps"][0]["decidedAt"].is_string());
    app.deliver(Message::new("IRoleUserRemovedV1", json!({ "roleId": "manager", "personId": "ana" }))).await;
    for step in [1, 2] {
        let timeout = json!({ "articleId": FIRST_ARTICLE, "stepId": step, "automaticApprovalTime": minutes_ago(5) });
        app.deliver(Message::new("IStepTimeoutV1", timeout)).await;
    }
    let finished =
        json!({ "articleId": FIRST_ARTICLE, "externalReferences": [reference("1")], "articleStatus": "Authorized" });
    app.deliver(Message::new("IArticleFinishedV1", finished)).await;
    assert_eq!(shown().await, before);
    assert_eq!(app.work_item("1", "approvalStatus").await["approvalStatus"], "PENDING");
    assert_eq!(app.dead_letter_reasons().await, [""; 0]);
}

#[tokio::test]
async fn articles_are_submitted_reassigned_delegated_and_cancelled() {
    let app = App::start().await;
    app.publish_rules(
        "[[approvals]]\nname = 'travel'\nobject_type = 7\nwhen = 'article.nights > 2'\nsteps = [{ role = 'hr' }]",
    )
    .await;
    app.add_member("hr", "ana").await;
    let (sue, ana) = (app.person("sue", "submit,approve").await, app.person("ana", "approve,submit").await);
    let submit = |key: &str, trip: u32, nights: u32| {
        let input = format!(
            r#"objectTypeId: 7, references: ["hr~~trip~~{trip}"], attributes: {{nights: {nights}}}, idempotencyKey: "{key}""#
        );
        format!("mutation {{ submitArticle(input: {{{input}}}) {{ id status hold {{ cause }} }} }}")
    };
    let submitted = sue.ask(&submit("k1", 1, 3)).await;
    assert_eq!(submitted, json!({ "id": FIRST_ARTICLE, "status": "PENDING", "hold": null }));
    assert_eq!(sue.ask(&submit("k1", 1, 3)).await, submitted);
    assert_eq!(sue.refusal(&submit("k1", 1, 4)).await, "IDEMPOTENCY_KEY_REUSED");
    assert_eq!(sue.refusal(&submit("k2", 1, 3)).await, "DUPLICATE_ARTICLE");
    assert_eq!(sue.ask(&submit("k3", 2, 1)).await["hold"]["cause"], "NO_RULE_MATCHES");
    assert_eq!(sue.refusal(&finish_step(FIRST_ARTICLE, 1, "AUTHORIZE")).await, "OWN_ARTICLE");
    assert_eq!(ana.refusal(&finish_step(5, 1, "AUTHORIZE")).await, "ARTICLE_NOT_FOUND");

    let reassign = |to: &str| {
        format!(
            "mutation {{ reassignStep(input: {{articleId: {FIRST_ARTICLE}, stepId: 1, to: [{to}]}}) {{ steps {{ assignees }} }} }}"
        )
    };
    assert_eq!(app.admin.refusal(&reassign(r#""sue""#)).await, "OWN_ARTICLE");
    assert_eq!(app.admin.ask(&reassign(r#""cy""#)).await["steps"][0]["assignees"], json!(["cy"]));
    assert_eq!(ana.total("myPendingSteps").await, 0);
    app.admin.ask(&reassign("")).await;
    let delegate = |whose: &str| {
        format!(r#"mutation {{ delegate(input: {{{whose} to: "dee", until: "{}"}}) {{ id }} }}"#, minutes_ago(-60))
    };
    assert_eq!(sue.refusal(&delegate(r#"personId: "ana""#)).await, "FORBIDDEN");
    ana.ask(&delegate("")).await;
    let dee = app.person("dee", "approve").await;
    assert_eq!(dee.total("myPendingSteps").await, 1);
    ana.ask("mutation { endDelegation(id: 1) { id } }").await;
    assert_eq!(dee.refusal(&finish_step(FIRST_ARTICLE, 1, "AUTHORIZE")).await, "NOT_AN_ASSIGNEE");

    let cancel = format!("mutation {{ cancelArticle(id: {FIRST_ARTICLE}) {{ status }} }}");
    assert_eq!(ana.refusal(&cancel).await, "NOT_THE_SUBMITTER");
    assert_eq!(sue.ask(&cancel).await["status"], "CANCELLED");
    assert_eq!(ana.refusal(&finish_step(FIRST_ARTICLE, 1, "AUTHORIZE")).await, "ARTICLE_FINISHED");
}

const RACES: i64 = 200;

async fn assert_one_outcome_each(app: &App) {
    let outcomes = "events WHERE event_type IN ('StepDecided', 'StepTimedOut')";
    assert_eq!(app.count(outcomes).await, RACES);
    assert_eq!(app.count(&format!("(SELECT DISTINCT aggregate_id FROM {outcomes}) AS steps")).await, RACES);
}

fn outcome(response: &Value) -> &str {
    let status = response["data"]["finishStep"]["status"].as_str();
    status.or(response["errors"][0]["extensions"]["code"].as_str()).unwrap()
}

#[tokio::test]
async fn of_two_assignees_on_two_instances_one_wins_and_the_other_is_told_why() {
    let app = App::start().await;
    app.require_approval("{ role = 'manager' }", &[("manager", "ana"), ("manager", "ben")]).await;
    let second = app.serve().await;
    let (ana, ben) = (app.person("ana", "approve").await, second.client(&app.token("ben", "approve").await));
    let items: Vec<_> = (0..RACES).map(|item| new_work_item(&item.to_string(), json!({ "amount": 2000 }))).collect();
    app.bus.publish_all(&items).await;
    app.caught_up().await;
    for article in FIRST_ARTICLE..FIRST_ARTICLE + RACES {
        let (yes, no) = (finish_step(article, 1, "AUTHORIZE"), finish_step(article, 1, "DENY"));
        let (yes, no) = tokio::join!(ana.send(&yes), ben.send(&no));
        let both = (outcome(&yes), outcome(&no));
        assert!(
            matches!(both, ("AUTHORIZED", "STEP_ALREADY_DECIDED") | ("STEP_ALREADY_DECIDED", "DENIED")),
            "{both:?}"
        );
    }
    assert_one_outcome_each(&app).await;
}

#[tokio::test]
async fn of_a_decision_and_its_timeout_one_wins_and_the_loser_is_told_why() {
    let app = App::start().await;
    app.publish_rules(
        "[[approvals]]\nname = 'quick'\nobject_type = 7\nwhen = 'true'\nsteps = [{ role = 'hr', timeout = '1s' }]",
    )
    .await;
    app.add_member("hr", "ana").await;
    let ana = app.person("ana", "approve").await;
    let race = async |index: i64| {
        let article =
            app.admin.ask("mutation { submitArticle(input: {objectTypeId: 7}) { id steps { dueAt } } }").await;
        // Spread over the time in which the timeout is being handled, with the last one certain to lose.
        let due: jiff::Timestamp = article["steps"][0]["dueAt"].as_str().unwrap().parse().unwrap();
        let moment = due + jiff::SignedDuration::from_millis(index % 20 * 50 - 400);
        becomes(true, async || jiff::Timestamp::now() >= moment).await;
        let shown = async || {
            app.admin.ask(&format!("{{ article(id: {}) {{ status }} }}", article["id"])).await["status"].take()
        };
        if index == RACES - 1 {
            becomes(json!("EXPIRED"), shown).await;
        }
        let told = outcome(&ana.send(&finish_step(&article["id"], 1, "AUTHORIZE")).await).to_owned();
        assert_eq!(shown().await, if told == "STEP_TIMED_OUT" { "EXPIRED" } else { &told });
        told
    };
    let told: std::collections::BTreeSet<_> =
        futures::stream::iter(0..RACES).map(race).buffer_unordered(25).collect().await;
    assert_eq!(told, ["AUTHORIZED".to_owned(), "STEP_TIMED_OUT".into()].into());
    assert_one_outcome_each(&app).await;
}
