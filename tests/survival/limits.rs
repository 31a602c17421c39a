//! Large work items and roles are worked through in pieces, with the same result.

use crate::support::*;

#[tokio::test]
async fn late_facts_of_a_very_long_work_item_are_judged_together() {
    let app = App::start().await;
    let start = minutes_ago(5000);
    let assigned = |minute| {
        about("1", "IStatusEventV1", json!({ "status": "Assigned", "occurredAt": plus_minutes(start, minute) }))
    };
    app.live_through(&[new_work_item("1", json!({ "serviceProviderId": 1, "occurredAt": start }))]).await;
    app.live_through(&(1..3000).rev().map(|minute| assigned(minute).to(EXCEPTIONS_QUEUE)).collect::<Vec<_>>()).await;
    assert_eq!(app.exceptions("1", "missing_eta", "status").await, json!([{ "status": "OPEN" }]));
    app.deliver(eta("1", minutes_ago(-600)).sent_at(plus_minutes(start, 60))).await;
    becomes(json!([{ "resolution": "RETRACTED" }]), || app.exceptions("1", "missing_eta", "resolution")).await;
    app.run(&["audit", "replay"]).await;
}

#[tokio::test]
async fn whoever_leaves_a_large_role_can_decide_nothing_even_before_its_steps_are_staffed_again() {
    const STEPS: i64 = 250;
    let app = App::start().await;
    app.require_approval("{ role = 'manager' }", &[("manager", "ana"), ("manager", "ben")]).await;
    app.bus
        .publish_all(
            &(0..STEPS)
                .map(|item| new_work_item(&item.to_string(), json!({ "amount": 2000 })).to(EXCEPTIONS_QUEUE))
                .collect::<Vec<_>>(),
        )
        .await;
    app.delivered().await;
    app.admin
        .ask(&format!(
            r#"mutation {{ reassignStep(input: {{articleId: {FIRST_ARTICLE}, stepId: 1, to: ["ana"]}}) {{ id }} }}"#
        ))
        .await;
    let preview = app.admin.ask(r#"{ previewRoleRemoval(role: "manager", personId: "ana") { id } }"#).await;
    assert_eq!(preview.as_array().unwrap().len() as i64, STEPS);

    app.sql("CREATE FUNCTION park() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.due_at = NEW.due_at + make_interval(days => 1); RETURN NEW; END';
        CREATE TRIGGER park BEFORE INSERT ON tasks FOR EACH ROW EXECUTE FUNCTION park()").await;
    app.admin.ask(r#"mutation { removeRoleMember(role: "manager", personId: "ana") { id } }"#).await;
    let ana = app.person("ana", "approve").await;
    assert_eq!(ana.total("myPendingSteps").await, STEPS - 1);
    for article in [FIRST_ARTICLE, FIRST_ARTICLE + 200] {
        assert_eq!(ana.refusal(&finish_step(article, 1, "AUTHORIZE")).await, "NOT_AN_ASSIGNEE");
    }
    app.admin
        .ask(&format!(
            r#"mutation {{ reassignStep(input: {{articleId: {}, stepId: 1, to: ["ana"]}}) {{ id }} }}"#,
            FIRST_ARTICLE + 1
        ))
        .await;
    app.sql("DROP TRIGGER park ON tasks; UPDATE tasks SET due_at = now()").await;
    app.caught_up().await;
    assert_eq!(ana.nodes("myPendingSteps", "articleId").await, json!([{ "articleId": FIRST_ARTICLE + 1 }]));
    let last =
        app.admin.nodes(r#"events(filter: {type: "StepReassigned"}, newestFirst: true, first: 1)"#, "position").await;
    assert_eq!(
        app.admin.ask(&format!("{{ why(position: {}) {{ requestedBy }} }}", last[0]["position"])).await["requestedBy"],
        "admin"
    );
}
