//! What removing someone from a role does to its pending steps.

use crate::support::*;

#[tokio::test]
async fn a_removal_reassigns_bypasses_or_holds_as_its_preview_said() {
    let app = App::start().await;
    let rule = |kind: &str, step: &str| {
        format!(
            "[[approvals]]\nname = '{kind}'\nobject_type = 1\nwhen = 'article.category == \"{kind}\"'\nsteps = [{{ role = 'manager'{step} }}, {{ role = 'director' }}]\n"
        )
    };
    let kinds = [("fallback", ", fallback_role = 'finance'"), ("bypass", ", on_empty = 'bypass'"), ("hold", "")];
    app.publish_rules(&kinds.map(|(kind, step)| rule(kind, step)).concat()).await;
    for (role, person) in [("manager", "ana"), ("manager", "ben"), ("finance", "fay"), ("director", "dora")] {
        app.add_member(role, person).await;
    }
    for (kind, _) in kinds {
        app.deliver(new_work_item(kind, json!({ "category": kind }))).await;
    }
    let (mut evaluated, mut removed) =
        (app.bus.listen("IEvaluateStepV1").await, app.bus.listen("IRoleUserRemovedV1").await);
    let fields = "status steps { status assignees }";

    app.deliver(Message::new("IRoleUserRemovedV1", json!({ "roleId": "manager", "personId": "ben" }))).await;
    let before = app.admin.nodes("articles", fields).await;
    assert!(before.as_array().unwrap().iter().all(|article| article["steps"][0]["assignees"] == json!(["ana"])));

    let preview =
        app.admin.ask(&format!(r#"{{ previewRoleRemoval(role: "manager", personId: "ana") {{ {fields} }} }}"#)).await;
    assert_eq!(app.admin.nodes("articles", fields).await, before);
    let role = app.admin.ask(r#"mutation { removeRoleMember(role: "manager", personId: "ana") { members } }"#).await;
    assert_eq!((&role["members"], &app.admin.nodes("articles", fields).await), (&json!([]), &preview));
    let step = |status: &str, assignees: &[&str]| json!({ "status": status, "assignees": assignees });
    assert_eq!(
        preview,
        json!([
            { "status": "PENDING", "steps": [step("PENDING", &["fay"]), step("WAITING", &[])] },
            { "status": "PENDING", "steps": [step("BYPASSED", &[]), step("PENDING", &["dora"])] },
            { "status": "HELD", "steps": [step("BLOCKED", &[]), step("WAITING", &[])] },
        ])
    );
    assert_eq!(app.exceptions("hold", "approval_blocked", "status").await, json!([{ "status": "OPEN" }]));

    app.delivered().await;
    assert_eq!(removed.drain().await[1..], [json!({ "roleId": "manager", "personId": "ana" })]);
    let evaluations = evaluated.drain().await;
    let last = json!({ "objectTypeId": 1, "articleId": FIRST_ARTICLE + 2, "stepId": 1, "externalReferences": [reference("hold")] });
    assert!(evaluations.len() == 6 && evaluations.contains(&last), "{evaluations:?}");

    app.add_member("manager", "mo").await;
    assert_eq!(app.articles("hold", fields).await[0]["steps"][0], step("PENDING", &["mo"]));
    assert_eq!(app.exceptions("hold", "approval_blocked", "status").await, json!([{ "status": "SOLVED" }]));
}
