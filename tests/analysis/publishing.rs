use docket_domain::DEFAULT_RULES;

use super::eta_within;
use crate::support::*;

#[tokio::test]
async fn publishing_previews_judges_again_and_can_be_undone() {
    let app = App::start().await;
    app.deliver(new_work_item("1", json!({ "serviceProviderId": 1 })).sent_at(minutes_ago(100))).await;
    let shown = app.run(&["rules", "show"]).await;
    // As Notepad saves it.
    let file =
        app.file("draft.toml", format!("\u{FEFF}{}", shown.replacen(r#""2h""#, r#""90m""#, 1).replace('\n', "\r\n")));
    let preview = "changes missing_eta\nmissing_eta: 1 open now instead of 0; 1 in all of history instead of 0\n";
    assert_eq!(app.run(&["rules", "publish", &file, "--dry-run"]).await, format!("{preview}nothing was published\n"));
    assert_eq!(
        app.run(&["rules", "publish", &file, "--reason", "Quicker"]).await,
        format!("{preview}published version 2\n")
    );
    assert_eq!(app.run(&["rules", "publish", &file]).await, "version 2 is already this\n");
    becomes(json!([{ "status": "OPEN", "ticketState": "NOT_NEEDED" }]), || {
        app.exceptions("1", "missing_eta", "status ticketState")
    })
    .await;

    let diff = app.run(&["rules", "diff", "1", "2"]).await;
    assert_eq!(
        diff.lines().filter(|line| line.starts_with(['-', '+'])).collect::<Vec<_>>(),
        ["--- version 1", "+++ version 2", r#"-after = "2h""#, r#"+after = "90m""#]
    );
    app.run(&["rules", "revert", "1"]).await;
    becomes(json!([{ "resolution": "WITHDRAWN" }]), || app.exceptions("1", "missing_eta", "resolution")).await;
    assert_eq!(
        app.admin.nodes("ruleVersions(first: 2)", "version reason").await,
        json!([{ "version": 3, "reason": "Back to version 1" }, { "version": 2, "reason": "Quicker" }])
    );
    assert_eq!(app.admin.ask("{ rules { source } }").await["source"], DEFAULT_RULES);
}

#[tokio::test]
async fn two_analysts_cannot_overwrite_each_other_unknowingly() {
    let app = App::start().await;
    let shown = app.run(&["rules", "show"]).await;
    let edited = |name, limit: &str| app.file(name, shown.replacen(r#""2h""#, &format!("'{limit}'"), 1));
    app.run(&["rules", "publish", &edited("first.toml", "90m")]).await;
    app.run(&["rules", "publish", &edited("first.toml", "80m")]).await;
    assert!(app.fail(&["rules", "publish", &edited("second.toml", "3h")]).await.contains("published version 3"));
    app.run(&["rules", "publish", &edited("second.toml", "3h"), "--replaces", "3"]).await;

    let publish = |replaces| {
        format!(
            "mutation {{ publishRules(input: {{source: {}, replaces: {replaces}}}) {{ version }} }}",
            json!(eta_within("2 hours"))
        )
    };
    assert_eq!(app.admin.refusal(&publish(3)).await, "RULES_CHANGED");
    assert_eq!(app.admin.ask(&publish(4)).await["version"], 5);
    assert!(
        app.fail(&["rules", "publish", &app.file("unmarked.toml", DEFAULT_RULES)])
            .await
            .contains("admin published version 5")
    );
    let foreign = app.file("staging.toml", shown.replacen("version 1", "version 9", 1));
    assert!(app.fail(&["rules", "publish", &foreign]).await.contains("version 9 of another log"));
    assert!(
        app.fail(&["rules", "check", &app.file("latin1.toml", b"\n# caf\xe9")])
            .await
            .contains("line 2: this is not UTF-8")
    );
    let preview =
        app.admin.ask(r#"{ previewRules(source: "\n[exceptions.x]\nwhile = 1") { replaces mistake { line } } }"#).await;
    assert_eq!(preview, json!({ "replaces": 5, "mistake": { "line": 3 } }));
}

#[tokio::test]
async fn a_preview_names_each_rule_that_differs_in_its_changes_and_its_diff() {
    let app = App::start().await;
    let book = |exceptions: &str, approvals: &[(&str, i32)]| {
        let rule = |(name, limit): &(&str, i32)| {
            format!(
                "\n[[approvals]]\nname = '{name}'\nobject_type = 1\nwhen = 'article.amount > {limit}'\nsteps = []\n"
            )
        };
        format!("{exceptions}{}", String::from_iter(approvals.iter().map(rule)))
    };
    app.publish_rules(&book(DEFAULT_RULES, &[("a", 1), ("b", 2), ("c", 3)])).await;
    let preview = async |draft: String| {
        let mut answer =
            app.admin.ask(&format!("{{ previewRules(source: {}) {{ changes diff }} }}", json!(draft))).await;
        let hunks = answer["diff"].as_str().unwrap().lines().filter_map(|line| line.split("@@ ").nth(2));
        json!([Vec::from_iter(hunks.map(String::from)), answer["changes"].take()])
    };
    let sooner = DEFAULT_RULES.replacen(r#""2h""#, r#""90m""#, 1);
    assert_eq!(
        preview(book(&sooner, &[("a", 1), ("b", 5), ("c", 3)])).await,
        json!([["missing_eta", "b"], ["changes missing_eta", "changes the approval rule \"b\""]])
    );
    assert_eq!(
        preview(book(DEFAULT_RULES, &[("c", 3), ("a", 1), ("d", 4)])).await[1],
        json!(["removes the approval rule \"b\"", "adds the approval rule \"d\"", "reorders the approval rules"])
    );
}
