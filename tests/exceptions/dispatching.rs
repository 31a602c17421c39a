//! A dispatcher's day through GraphQL.

use crate::support::*;

/// Items `a`, `b` and `c` have no ETA and are overdue, `c` longest; `soon` will be in 20 minutes.
async fn morning() -> App {
    let app = App::start().await;
    for (item, age, details) in [
        ("a", 130, json!({ "facilityId": "north", "description": "100% of the Boiler room is wet" })),
        ("b", 45, json!({ "facilityId": "south", "priority": "Critical" })),
        ("c", 200, json!({ "facilityId": "north", "priority": "Low" })),
        ("soon", 100, json!({})),
    ] {
        let created = new_work_item(item, details).edited(|envelope| {
            envelope["message"]["serviceProviderId"] = json!(7);
            envelope["message"]["occurredAt"] = json!(minutes_ago(age));
        });
        app.deliver(created).await;
        app.caught_up().await;
    }
    app
}

async fn items(client: &Client, list: &str) -> String {
    let nodes = client.nodes(list, "workItemId").await;
    nodes.as_array().unwrap().iter().map(|node| node["workItemId"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[tokio::test]
async fn exceptions_are_filtered_sorted_searched_and_counted() {
    let app = morning().await;
    for (arguments, expected) in [
        ("orderBy: NEWEST".to_owned(), "c b a"),
        ("orderBy: DUE_FIRST".into(), "c b a"),
        ("orderBy: PRIORITY".into(), "b a c"),
        (r#"filter: {facilityId: "north", status: OPEN}"#.into(), "a c"),
        ("filter: {priority: CRITICAL}".into(), "b"),
        (r#"filter: {search: "boiler ETA"}"#.into(), "a"),
        (r#"filter: {search: "%"}"#.into(), "a"),
        (format!(r#"filter: {{dueBefore: "{}"}}"#, minutes_ago(30)), "c"),
        ("filter: {status: SOLVED}".into(), ""),
    ] {
        assert_eq!(items(&app.admin, &format!("exceptions({arguments})")).await, expected, "{arguments}");
    }
    let first = app.admin.ask("{ exceptions(orderBy: PRIORITY, first: 1) { pageInfo { endCursor } } }").await;
    let rest = format!("exceptions(orderBy: PRIORITY, after: {})", first["pageInfo"]["endCursor"]);
    assert_eq!((items(&app.admin, &rest).await, app.admin.total(&rest).await), ("a c".into(), 3));
    assert_eq!(items(&app.admin, "exceptions(orderBy: PRIORITY, last: 2)").await, "a c");
    assert_eq!(app.admin.refusal("{ exceptions(first: 1, last: 1) { totalCount } }").await, "INVALID_INPUT");
    assert_eq!(
        app.admin.ask("{ exceptionCounts(by: FACILITY) { group count } }").await,
        json!([{ "group": "north", "count": 2 }, { "group": "south", "count": 1 }])
    );
    assert_eq!(
        app.admin.nodes("atRisk(withinMinutes: 30)", "workItemId type").await,
        json!([{ "workItemId": "b", "type": "notify_customer_of_missing_eta" }, { "workItemId": "soon", "type": "missing_eta" }])
    );
}

#[tokio::test]
async fn a_search_finds_any_part_of_a_word_also_after_a_change_and_a_rebuild() {
    let app = morning().await;
    app.deliver(new_work_item("c", json!({ "description": "Überlauf im Keller, abcd-bcde, Straße İstanbul ΟΔΟΣ" })))
        .await;
    for _ in 0..2 {
        for (search, expected) in [
            ("OILE", "a"),
            ("üBERL", "c"),
            ("kel im", "c"),
            ("STRASSE istanbul οδοσ", "c"),
            ("South CRITICAL", "b"),
            ("eta", "a b c"),
            ("abcde", ""),
            ("boiler keller", ""),
        ] {
            let list = format!(r#"exceptions(filter: {{search: "{search}"}})"#);
            assert_eq!(items(&app.admin, &list).await, expected, "{search}");
        }
        app.run(&["rebuild", "exceptions"]).await;
    }
}

#[tokio::test]
async fn an_exception_is_listed_under_the_provider_who_takes_the_work_over() {
    let app = morning().await;
    let assigned =
        |provider| about("a", "IStatusEventV1", json!({ "status": "Assigned", "serviceProviderId": provider }));
    for (provider, message) in [(8, assigned(8)), (8, assigned(9).sent_at(minutes_ago(5))), (7, assigned(7))] {
        app.deliver(message).await;
        let list = format!(r#"exceptions(filter: {{workItemId: "a", serviceProviderId: "{provider}"}})"#);
        assert_eq!(app.admin.total(&list).await, app.count("exceptions WHERE work_item_id = 'a'").await);
        app.run(&["audit", "replay"]).await;
    }
}

#[tokio::test]
async fn the_status_at_a_past_time_follows_each_solution_and_reopening() {
    let app = morning().await;
    let (id, mut times) = (app.exceptions("a", "missing_eta", "id").await[0]["id"].take(), vec![]);
    for change in ["solveException(reason: \"Done\"", "reopenException("].repeat(2) {
        app.admin.ask(&format!("mutation {{ {change} id: {id}) {{ id }} }}")).await;
        times.push(jiff::Timestamp::now());
    }
    for (at, expected) in std::iter::zip(times, [["b c", "a"], ["a b c", ""]].repeat(2)) {
        let then = async |status| {
            items(&app.admin, &format!(r#"exceptions(filter: {{status: {status}}}, asOf: "{at}")"#)).await
        };
        assert_eq!([then("OPEN").await, then("SOLVED").await], expected);
    }
}

#[tokio::test]
async fn short_pages_of_what_is_at_risk_add_up_to_the_whole_list() {
    let app = App::start().await;
    for item in 0..30 {
        app.deliver(new_work_item(&item.to_string(), json!({})).sent_at(minutes_ago(item * 7 % 20))).await;
    }
    app.caught_up().await;
    let (whole, mut paged, mut after) =
        (app.admin.nodes("atRisk(withinMinutes: 600)", "workItemId type").await, vec![], json!(null));
    loop {
        let query = format!(
            "{{ atRisk(withinMinutes: 600, first: 1, after: {after}) {{ nodes {{ workItemId type }} pageInfo {{ endCursor }} }} }}"
        );
        let page = app.admin.ask(&query).await;
        let Some(risk) = page["nodes"].get(0) else { break };
        paged.push(risk.clone());
        after = page["pageInfo"]["endCursor"].clone();
    }
    assert!(paged.len() > 30);
    assert_eq!(json!(paged), whole);
}

#[tokio::test]
async fn an_exception_is_claimed_snoozed_noted_solved_and_reopened() {
    let app = morning().await;
    let (dana, omar) = (app.person("dana", "read,dispatch").await, app.person("omar", "dispatch").await);
    let id = app.exceptions("a", "missing_eta", "id").await[0]["id"].clone();
    let call = |name: &str, more: &str, fields: &str| {
        format!("mutation {{ {name}Exception(id: {id} {more}) {{ {fields} }} }}")
    };

    assert_eq!(dana.ask(&call("claim", "", "claimedBy")).await["claimedBy"], "dana");
    assert_eq!(omar.refusal(&call("claim", "", "id")).await, "CLAIMED_BY_ANOTHER");
    assert_eq!(items(&dana, r#"exceptions(filter: {claimedBy: "dana"})"#).await, "a");
    assert_eq!(omar.ask(&call("claim", "takeOver: true", "claimedBy")).await["claimedBy"], "omar");
    assert_eq!(omar.ask(&call("release", "", "claimedBy")).await["claimedBy"], Value::Null);

    assert_eq!(dana.refusal(&call("snooze", &format!(r#"until: "{}""#, minutes_ago(5)), "id")).await, "INVALID_INPUT");
    dana.ask(&call("snooze", &format!(r#"until: "{}""#, minutes_ago(-30)), "id")).await;
    assert_eq!(items(&dana, "exceptions(filter: {snoozed: false})").await, "b c");
    let noted = dana.ask(&call("note", r#"text: "Left a voicemail""#, "notes { by text }")).await;
    assert_eq!(noted["notes"], json!([{ "by": "dana", "text": "Left a voicemail" }]));
    assert_eq!(items(&dana, r#"exceptions(filter: {search: "voicemail"})"#).await, "a");

    assert_eq!(dana.refusal(&call("solve", r#"reason: " ""#, "id")).await, "INVALID_INPUT");
    assert_eq!(
        dana.ask(&call("solve", r#"reason: "On the way""#, "status solvedBy solvedReason")).await,
        json!({ "status": "SOLVED", "solvedBy": "dana", "solvedReason": "On the way" })
    );
    assert_eq!(dana.refusal(&call("claim", "", "id")).await, "EXCEPTION_SOLVED");
    assert_eq!(omar.ask(&call("reopen", "", "status")).await["status"], "OPEN");
    app.deliver(eta("a", minutes_ago(-60))).await;
    assert_eq!(app.exceptions("a", "missing_eta", "solvedBy").await, json!([{ "solvedBy": "Solved by TBS" }]));

    let raise = |item| {
        format!(
            r#"mutation {{ raiseException(input: {{workItemId: "{item}", type: "vip", subject: "Call the owner"}}) {{ id subject }} }}"#
        )
    };
    let raised = dana.ask(&raise("a")).await;
    assert_eq!((&raised["subject"], &dana.ask(&raise("a")).await), (&json!("Call the owner"), &raised));
    assert_eq!(dana.refusal(&raise("typo")).await, "WORK_ITEM_NOT_FOUND");
    app.delivered().await;
    assert_eq!(app.exceptions("a", "vip", "ticketState").await, json!([{ "ticketState": "NOT_CONFIGURED" }]));
}
