//! Values, good and bad, and where they can be asked for.

use docket_domain::DEFAULT_RULES;

use super::*;

#[tokio::test]
async fn a_field_filters_and_groups_lists_reports_and_files() {
    let app = thirty_surveyed_items().await;
    app.declare(&format!("{FIELDS}{UNHAPPY}")).await;
    for (list, total) in [
        (r#"workItems(filter: {fields: {region: "West"}})"#, 10),
        (r#"workItems(filter: {fields: {region: "West", score: "2.0"}})"#, 2),
        (r#"workItems(filter: {fields: {region: "'; --"}})"#, 0),
        (r#"exceptions(filter: {type: "unhappy", fields: {score: 1}})"#, 2),
    ] {
        assert_eq!(app.admin.total(list).await, total, "{list}");
    }
    for (filter, cause) in
        [("area: 1", r#"no field \"area\""#), (r#"score: "high""#, "is not a number"), ("score: null", "give a value")]
    {
        let answer =
            app.admin.send(&format!("{{ workItems(filter: {{fields: {{{filter}}}}}) {{ totalCount }} }}")).await;
        assert!(answer["errors"].to_string().contains(cause), "{answer}");
    }
    let counts =
        app.admin.ask(r#"{ exceptionCounts(filter: {type: "unhappy"}, field: "score") { group count } }"#).await;
    assert_eq!(counts, json!([{ "group": "1", "count": 2 }, { "group": "2", "count": 2 }]));
    assert!(app.run(&["report", "exceptions_by_week", "--field", "score=2", "--csv"]).await.contains(",unhappy,2,2"));
    for report in ["provider_scorecard", "time_to_solve", "approval_cycle_time", "slowest_roles"] {
        assert_eq!(app.run(&["report", report, "--field", "score=9", "--csv"]).await.lines().count(), 1, "{report}");
    }
    let file = app.console("work-items?field=score&value=5&csv=workItems").await;
    assert!(file.contains("fields.region,fields.score,fields.surveyedAt\r\n"), "{file}");
    assert_eq!((file.lines().count(), file.matches(",West,5,").count()), (7, 2));
}

#[tokio::test]
async fn each_type_is_read_and_a_bad_value_is_counted_and_loses_no_message() {
    let app = App::start().await;
    let declared = ["text", "number", "flag", "time", "list"]
        .map(|kind| format!("a_{kind} = {{ type = '{kind}', from.INewWorkItemV1 = '{kind}' }}\n"));
    let rule = "[exceptions.vip]\nwhile = \"'vip' in item.a_list && item.a_flag\"\nsince = 'item.a_time'\nafter = '1m'\nsubject = '{{ item.a_list|join(\"+\") }}'\ncomment = 'c'";
    app.declare(&format!("[fields]\n{}{rule}", declared.concat())).await;
    let good = json!({ "TEXT": 7, "number": "12.50", "flag": "True", "time": "2026-03-01T10:00:00+01:00", "list": ["vip", 2] });
    let bad =
        json!({ "text": [], "number": "many", "flag": 2, "time": "2026-03-01T10:00:00", "list": "vip", "amount": 5 });
    app.live_through(&[new_work_item("good", good), new_work_item("bad", bad)]).await;

    let expected = json!({ "a_text": "7", "a_number": 12.5, "a_flag": true, "a_time": "2026-03-01T09:00:00Z", "a_list": ["vip", "2"] });
    assert_eq!(app.fields_of("good").await, expected);
    assert_eq!(app.exceptions("good", "vip", "subject").await, json!([{ "subject": "vip+2" }]));
    assert_eq!(app.admin.total(r#"workItems(filter: {fields: {a_list: "vip", a_flag: true}})"#).await, 1);
    let by_tag = app.admin.ask(r#"{ exceptionCounts(filter: {type: "vip"}, field: "a_list") { group } }"#).await;
    assert_eq!(by_tag, json!([{ "group": "2" }, { "group": "vip" }]));
    assert_eq!(app.work_item("bad", "fields amount").await, json!({ "fields": {}, "amount": "5" }));
    let status = app.admin.ask("{ fieldStatus { unreadable example { workItemId cause } } }").await;
    let causes = ["is not true or false", "is not a list", "is not a number", "it is a list", "has no zone"];
    for (one, cause) in std::iter::zip(status.as_array().unwrap(), causes) {
        assert!(one["unreadable"] == 1 && one["example"]["cause"].as_str().unwrap().contains(cause), "{one}");
    }
    assert!(app.console("fields").await.contains("&quot;many&quot; is not a number"));
}

#[tokio::test]
async fn a_rule_can_read_the_last_of_two_hundred_fields() {
    let app = App::with_config(SURVEYS).await;
    let fields = (0..200).map(|n| format!("f{n:03} = {{ type = 'number', from.ISurveyReceived = 'all[{n}]' }}\n"));
    let rule = "[exceptions.last]\nwhile = 'item.f199 == 199'\nsince = 'item.createdAt'\nafter = '1m'\nsubject = 's'\ncomment = 'c'";
    app.declare(&format!("[fields]\n{}{rule}", String::from_iter(fields))).await;
    let all = |from| about("1", "ISurveyReceived", json!({ "all": Vec::from_iter(from..from + 200) }));
    app.live_through(&[new_work_item("1", json!({})).sent_at(minutes_ago(9)), all(0).sent_at(minutes_ago(8))]).await;
    assert_eq!(app.exceptions("1", "last", "status").await, json!([{ "status": "OPEN" }]));
    app.live_through(&[all(1)]).await;
    assert_eq!(app.exceptions("1", "last", "status").await, json!([{ "status": "SOLVED" }]));
}

#[test]
fn a_mistake_about_a_field_is_named_with_its_line() {
    let book = format!("{DEFAULT_RULES}{FIELDS}{UNHAPPY}");
    for (right, wrong, cause) in [
        ("item.score < 3", "item.scor < 3", "did you mean `score`"),
        ("item.score < 3", "item.score < 'x'", ""),
        ("item.region == 'West'", "item.region > 3", ""),
        (r#""item.surveyedAt""#, r#""item.region""#, "time"),
        ("{{ item.region }}", "{{ item.area }}", "no field `area`"),
        ("[fields.region]", "[fields.Amount]", "`amount` is taken"),
        (r#"type = "number""#, r#"type = "integer""#, "Number"),
        ("answers[0].score", "answers[].score", "is not a path"),
        ("answers[0].score", "@time", "the type is number"),
        (r#"INewWorkItemV1 = "site"#, r#"'Acme:INew' = "site"#, "without its namespace"),
    ] {
        let line = 1 + book[..book.find(right).unwrap()].matches('\n').count();
        let said = docket_domain::RULE_READER.parse(&book.replacen(right, wrong, 1)).expect_err(wrong).to_string();
        assert!(said.contains(&format!("line {line}")) && said.contains(cause), "{wrong}: {said}");
    }
}

#[tokio::test]
async fn a_backtest_shows_no_value_to_someone_who_may_only_analyse() {
    let app = thirty_surveyed_items().await;
    let draft = json!(format!(
        "{DEFAULT_RULES}{FIELDS}{UNHAPPY}[fields.odd]\ntype = 'flag'\nfrom.INewWorkItemV1 = 'site.region'"
    ));
    let ann = app.person("ann", "analyse").await;
    ann.ask(&format!(r#"mutation {{ startBacktest(name: "n", source: {draft}) {{ id }} }}"#)).await;
    becomes(json!([{ "status": "FINISHED" }]), || ann.nodes("backtests", "status")).await;
    for part in ["fields { example { cause } }", r#"exceptions { groups(field: "region") { group } }"#] {
        let query = format!("{{ backtests {{ nodes {{ findings {{ {part} }} }} }} }}");
        let shown =
            [app.admin.send(&query).await, ann.send(&query).await].map(|answer| answer.to_string().contains("West"));
        assert_eq!(shown, [true, false], "{part}");
    }
}
