use docket_domain::DEFAULT_RULES;

use super::eta_within;
use crate::support::*;

const NEW_RULE: &str = "
[exceptions.costly_and_slow]
while = 'item.open && item.amount > 3000'
since = 'item.createdAt'
after = '6bh'
subject = 'Costly'
comment = 'And slow'
";

async fn breaches(site: &Site, table: &str) -> Vec<String> {
    site.rows(&format!("SELECT work_item_id, type, due_at, solved_at FROM {table} WHERE stands")).await
}

async fn backtest(site: &Site, draft: &str) -> Value {
    serde_json::from_str(&site.run(&["backtest", &site.file("draft.toml", draft), "--json"]).await).unwrap()
}

#[tokio::test]
async fn a_backtest_equals_what_a_live_system_records_under_either_rule_book_and_changes_nothing() {
    let (history, draft) = (random_history(7, 120), eta_within("90m") + NEW_RULE);
    let (app, other) = tokio::join!(App::start(), App::start());
    other.publish_rules(&draft).await;
    tokio::join!(app.live_through(&history), other.live_through(&history));
    let untouched =
        async || (app.run(&["audit", "checkpoint"]).await, app.rows("SELECT last_value FROM outbox_number_seq").await);
    let (before, recorded, expected) =
        (untouched().await, breaches(&app, "exceptions").await, breaches(&other, "exceptions").await);

    let (same, tried) = (backtest(&app, DEFAULT_RULES).await, backtest(&app, &draft).await);
    assert_eq!((&same["differences"], &same["facts"]), (&json!([]), &json!(history.len())));
    for (kind, counts) in tried["exceptions"].as_object().unwrap() {
        let live = async |site: &Site| site.count(&format!("exceptions WHERE stands AND type = '{kind}'")).await;
        assert_eq!(
            json!([counts["baseline"], counts["scenario"]]),
            json!([live(&app).await, live(&other).await]),
            "{kind}"
        );
        let by_week = counts["by"]["week"].as_object().into_iter().flatten();
        assert_eq!(json!(by_week.map(|(_, week)| week["scenario"].as_i64().unwrap()).sum::<i64>()), counts["scenario"]);
    }
    for (kind, count) in [("missing_eta", "added"), ("missing_eta", "moved"), ("costly_and_slow", "added")] {
        assert!(tried["exceptions"][kind][count].as_i64() > Some(0), "{kind} {count}");
    }
    app.run(&["rebuild", "restated"]).await;
    assert!(recorded.len() > 150, "{}", recorded.len());
    assert_eq!(breaches(&app, "restated_exceptions").await, recorded);
    assert_eq!(untouched().await, before);

    app.publish_rules(&draft).await;
    app.delivered().await;
    let (published, recorded) = (untouched().await, app.read_models().await);
    app.run(&["rebuild", "restated"]).await;
    assert_eq!(breaches(&app, "restated_exceptions").await, expected);
    assert_eq!((untouched().await, app.read_models().await), (published, recorded));
    let restated =
        app.admin.nodes("exceptions(view: RESTATED, first: 1)", "id restatement { ruleVersion position }").await;
    assert_eq!(restated[0]["restatement"], json!({ "ruleVersion": 2, "position": app.count("events").await }));
    assert_eq!(
        app.admin.refusal(&format!("mutation {{ claimException(id: {}) {{ id }} }}", restated[0]["id"])).await,
        "EXCEPTION_NOT_FOUND"
    );
}

#[tokio::test]
async fn a_stored_backtest_shows_routes_loads_and_single_items() {
    let app = App::start().await;
    app.require_approval("{ role = 'manager' }", &[("manager", "ana")]).await;
    for (item, amount, answered_after) in [("1", 1000, 100), ("2", 2000, 30), ("3", 3500, 130)] {
        app.deliver(
            new_work_item(item, json!({ "amount": amount, "serviceProviderId": item })).sent_at(minutes_ago(200)),
        )
        .await;
        app.deliver(eta(item, minutes_ago(-600)).sent_at(minutes_ago(200 - answered_after))).await;
    }
    let rule = |name, limit, steps| {
        format!(
            "[[approvals]]\nname = '{name}'\nobject_type = 1\nwhen = 'article.amount > {limit}'\nsteps = [{steps}]\n"
        )
    };
    let draft = eta_within("1h 30m")
        + &rule("major", 3000, "{ role = 'manager' }, { role = 'director' }")
        + &rule("large", 1500, "{ role = 'manager' }");
    let analyst = app.person("analyst", "analyse").await;
    let id = analyst
        .ask(&format!(r#"mutation {{ startBacktest(name: "directors", source: {}) {{ id }} }}"#, json!(draft)))
        .await["id"]
        .take();
    let read = async |fields: &str| analyst.ask(&format!("{{ backtest(id: {id}) {{ {fields} }} }}")).await;
    becomes(json!({ "status": "FINISHED", "progress": 1.0 }), || read("status progress")).await;

    let fields = r#"findings { roles { role baseline scenario } rerouted { nodes { subject baseline scenario } } differences { nodes { workItemId effect } }
        one: differences(filter: {by: PROVIDER, group: "3"}) { totalCount } }"#;
    assert_eq!(
        read(fields).await["findings"],
        json!({
            "roles": [{ "role": "director", "baseline": 0, "scenario": 1 }, { "role": "manager", "baseline": 2, "scenario": 2 }],
            "rerouted": { "nodes": [{ "subject": "workitem:3", "baseline": "manager", "scenario": "manager, then director" }] },
            "differences": { "nodes": [{ "workItemId": "1", "effect": "ADDED" }, { "workItemId": "3", "effect": "MOVED" }] },
            "one": { "totalCount": 1 },
        })
    );
    let file = app.file("draft.toml", &draft);
    assert!(app.run(&["backtest", &file, "--csv"]).await.contains("\r\nmissing_eta,1,2,1,0,1\r\n"));
    assert!(
        app.run(&["backtest", &file, "--csv", "--by", "provider"]).await.contains("\r\nmissing_eta,1,0,1,1,0,0\r\n")
    );
    assert!(app.run(&["backtest", &file]).await.contains("1 would have taken another route"));
    let lax = app.file(
        "lax.toml",
        DEFAULT_RULES.to_owned()
            + &rule(
                "lax",
                3000,
                "{ role = 'manager', timeout = '1h', on_timeout = 'approve', fallback_role = 'typo' }",
            ),
    );
    assert!(
        app.run(&["backtest", &lax, "--routes", "--csv"])
            .await
            .contains("workitem:3,manager,\"manager (Approve after 1h, else typo)\"")
    );
    assert!(app.run(&["rules", "publish", &lax, "--dry-run"]).await.contains("the role typo has no members"));
    assert_eq!(app.admin.refusal("{ exceptions(view: RESTATED) { totalCount } }").await, "NOT_RESTATED");
    assert_eq!(analyst.ask(&format!("mutation {{ deleteBacktest(id: {id}) }}")).await, true);
    assert_eq!(analyst.total("backtests").await, 0);
}

#[tokio::test]
async fn reports_have_the_right_figures() {
    let app = App::start().await;
    app.require_approval("{ role = 'manager' }", &[("manager", "ana")]).await;
    let monday = "2025-03-03T12:00:00Z".parse().unwrap();
    for (item, answered_after) in [("1", 130), ("2", 150), ("3", 60)] {
        app.deliver(new_work_item(item, json!({ "amount": 10, "serviceProviderId": "slow" })).sent_at(monday)).await;
        app.deliver(eta(item, minutes_ago(-600)).sent_at(plus_minutes(monday, answered_after))).await;
    }
    app.deliver(new_work_item("4", json!({ "amount": 2000, "serviceProviderId": "quick" }))).await;
    app.person("ana", "approve").await.ask(&finish_step(FIRST_ARTICLE, 1, "DENY")).await;
    app.delivered().await;
    for (name, row) in [
        ("EXCEPTIONS_BY_WEEK", json!(["2025-03-03", "missing_eta", 2, 0])),
        ("TIME_TO_SOLVE", json!(["missing_eta", 2, 20, 28])),
        ("PROVIDER_SCORECARD", json!(["slow", 3, 0, 2, 0, 67, 20])),
        ("APPROVAL_CYCLE_TIME", json!(["large spend", 1, 0, 1, 0, 0, 0])),
        ("SLOWEST_ROLES", json!(["manager", 1, 0, 0, 0])),
    ] {
        let rows = app.admin.ask(&format!("{{ report(name: {name}) {{ rows }} }}")).await["rows"].take();
        assert!(rows.as_array().unwrap().contains(&row), "{name}: {rows}");
    }
}
