use super::*;

async fn queue() -> (App, Client, [Value; 3]) {
    let app = with_teams("", TEAMS).await;
    app.live_through(&[1, 2, 3].map(|item| item_of(item, "harbor", 70))).await;
    let wes = app.person("wes", "read,dispatch").await;
    (app, wes, [1, 2, 3].map(|item| json!(format!("workitem:{item}/1"))))
}

#[tokio::test]
async fn each_exception_has_its_own_result() {
    let (app, wes, [first, second, third]) = queue().await;
    app.admin
        .ask(&format!(
            "mutation {{ claimException(id: {second}) {{ id }} solveException(id: {third}, reason: \"r\") {{ id }} }}"
        ))
        .await;
    let result = wes.ask(&format!(r#"mutation {{ claimExceptions(ids: [{first}, {second}, {third}, {first}, "x"]) {{ done refused {{ id code }} }} }}"#)).await;
    let refused = [
        (json!("x"), "EXCEPTION_NOT_FOUND"),
        (second.clone(), "CLAIMED_BY_ANOTHER"),
        (third.clone(), "EXCEPTION_SOLVED"),
    ];
    assert_eq!(
        result,
        json!({ "done": [first], "refused": refused.map(|(id, code)| json!({ "id": id, "code": code })) })
    );

    for call in [
        r#"assignExceptions(to: "lee""#,
        r#"noteExceptions(text: "Outage""#,
        r#"snoozeExceptions(until: "2100-01-01T00:00:00Z""#,
    ] {
        assert_eq!(
            wes.ask(&format!("mutation {{ {call}, filter: {{status: OPEN}}) {{ done }} }}")).await["done"]
                .as_array()
                .unwrap()
                .len(),
            2
        );
    }
    assert_eq!(wes.total(r#"exceptions(filter: {claimedBy: "lee", snoozed: true, search: "outage"})"#).await, 2);
    let solved = wes
        .ask(&format!(
            r#"mutation {{ solveExceptions(ids: [{first}, {third}], reason: "Over") {{ done unchanged }} }}"#
        ))
        .await;
    assert_eq!(solved, json!({ "done": [first, third], "unchanged": [third] }));
}

#[tokio::test]
async fn all_that_match_spares_later_ones_and_needs_the_scope_to_see_them() {
    let (app, wes, _) = queue().await;
    let solve = format!(
        r#"mutation {{ solveExceptions(filter: {{raisedBefore: "{}"}}, reason: "Over") {{ done }} }}"#,
        jiff::Timestamp::now()
    );
    app.live_through(&[item_of(4, "harbor", 70)]).await;
    assert_eq!(app.person("wes", "dispatch").await.refusal(&solve).await, "FORBIDDEN");
    assert_eq!(wes.refusal(r#"mutation { solveExceptions(reason: "All") { done } }"#).await, "INVALID_INPUT");
    for filter in [r#"{contract: " "}"#, "{}"] {
        let all = format!(r#"mutation {{ solveExceptions(filter: {filter}, reason: "All") {{ done }} }}"#);
        assert_eq!(wes.refusal(&all).await, "INVALID_INPUT");
    }
    let too_many = format!("mutation {{ claimExceptions(ids: {}) {{ done }} }}", json!(vec![1; 10_001]));
    assert!(wes.send(&too_many).await["errors"].is_array());
    wes.ask(&solve).await;
    assert_eq!(wes.nodes("exceptions(filter: {status: OPEN})", "workItemId").await, json!([{ "workItemId": "4" }]));
}
