//! GraphQL as client libraries use it: over HTTP by the specification, and live through the real `graphql-ws`.

use crate::{access::SUBSCRIPTIONS, support::*};

async fn subscribe(node: &mut Node, name: &str, instance: &Instance, client: &Client, field: &str) {
    node.call(json!(["subscribe", name, instance.url, client.token, format!("subscription {{ it: {field} }}")])).await;
}

async fn next(node: &mut Node, name: &str) -> Value {
    let mut result = node.call(json!(["next", name])).await;
    if result["data"].is_object() { result["data"]["it"].take() } else { result }
}

#[tokio::test]
async fn subscriptions_work_across_instances_and_resume_without_a_gap() {
    let (app, mut node) = (App::start().await, Node::start("subscriptions", "", ""));
    app.require_approval("{ role = 'manager' }", &[("manager", "ana")]).await;
    let (mut other, ana, from) =
        (app.serve().await, app.person("ana", "approve").await, app.admin.ask("{ position }").await);
    subscribe(&mut node, "steps", &other, &ana, "myPendingSteps { nodes { articleId } }").await;
    subscribe(
        &mut node,
        "exceptions",
        &other,
        &app.admin,
        &format!(r#"exceptionChanges(workItemId: "late", after: {from}) {{ change exception {{ type }} }}"#),
    )
    .await;
    subscribe(&mut node, "events", &other, &app.admin, "events(after: 0) { position }").await;
    assert_eq!(next(&mut node, "steps").await, json!({ "nodes": [] }));

    app.deliver(new_work_item("1", json!({ "amount": 2000 }))).await;
    assert_eq!(next(&mut node, "steps").await, json!({ "nodes": [{ "articleId": FIRST_ARTICLE }] }));
    subscribe(&mut node, "amounts", &other, &ana, "myPendingSteps { nodes { article { amount } } }").await;
    app.delivered().await;
    app.deliver(about("1", "IStatusEventV1", json!({ "status": "Assigned", "amount": 1600 }))).await;
    while next(&mut node, "amounts").await["nodes"][0]["article"]["amount"] != "1600" {}
    app.deliver(new_work_item("late", json!({ "amount": 1, "serviceProviderId": 1 })).sent_at(minutes_ago(130))).await;
    assert_eq!(
        next(&mut node, "exceptions").await,
        json!({ "change": "ExceptionRaised", "exception": { "type": "missing_eta" } })
    );
    ana.ask(&finish_step(FIRST_ARTICLE, 1, "DENY")).await;
    while next(&mut node, "steps").await != json!({ "nodes": [] }) {}

    other.end(nix::sys::signal::Signal::SIGKILL).await;
    let mut seen = 0;
    while let Some(position) = next(&mut node, "events").await["position"].as_i64() {
        seen += 1;
        assert_eq!(position, seen);
    }
    app.live_through(&random_history(6, 25)).await;
    subscribe(&mut node, "events", &app.instance, &app.admin, &format!("events(after: {seen}) {{ position }}")).await;
    for position in seen + 1..=app.count("events").await {
        assert_eq!(next(&mut node, "events").await["position"], position);
    }
}

#[tokio::test]
async fn subscriptions_are_scoped_like_queries_and_end_with_their_token() {
    let (app, mut node) = (App::start().await, Node::start("subscriptions", "", ""));
    app.deliver(new_work_item("late", json!({})).sent_at(minutes_ago(130))).await;
    let served = app.admin.ask("{ __schema { subscriptionType { fields { name } } } }").await;
    assert_eq!(served["subscriptionType"]["fields"].as_array().unwrap().len(), SUBSCRIPTIONS.len());
    for scope in ALL_SCOPES.split(',') {
        let caller = app.person("someone", scope).await;
        for (field, allowed) in SUBSCRIPTIONS {
            subscribe(&mut node, "one", &app.instance, &caller, field).await;
            let code = next(&mut node, "one").await["errors"][0]["extensions"]["code"].clone();
            assert_eq!(code, json!((!allowed.contains(scope)).then_some("FORBIDDEN")), "{scope} subscribes to {field}");
        }
    }
    subscribe(&mut node, "one", &app.instance, &app.instance.client("docket_guess"), SUBSCRIPTIONS[0].0).await;
    assert_eq!(next(&mut node, "one").await, json!({ "closed": 4403 }));

    subscribe(&mut node, "one", &app.instance, &app.admin, "nonsense").await;
    assert_eq!(next(&mut node, "one").await["closed"][0]["extensions"]["code"], "BAD_REQUEST");

    let ana = app.person("ana", "approve").await;
    assert_eq!(
        ana.send(r#"{ me { id } exception(id: "x") { id } }"#).await["data"],
        json!({ "me": { "id": "ana" }, "exception": null })
    );
    subscribe(&mut node, "one", &app.instance, &ana, "myPendingSteps { totalCount }").await;
    assert_eq!(next(&mut node, "one").await, json!({ "totalCount": 0 }));
    app.run(&["token", "revoke", &ana.token]).await;
    assert_eq!(next(&mut node, "one").await, json!({ "closed": 4403 }));
}

#[tokio::test]
async fn readers_that_have_stopped_hold_up_nobody_and_miss_nothing() {
    let (app, mut node) = (App::start().await, Node::start("subscriptions", "", ""));
    app.add_member("manager", "ana").await;
    // More than there are database connections, each with more waiting than its socket holds.
    let names: Vec<_> = (0..12).map(|number| number.to_string()).collect();
    for name in &names {
        subscribe(&mut node, name, &app.instance, &app.admin, "events(after: 1) { position payload }").await;
        next(&mut node, name).await;
        node.call(json!(["pause", name])).await;
    }
    for item in 0..12 {
        app.deliver(new_work_item(&item.to_string(), json!({ "description": "x".repeat(1 << 20) }))).await;
    }
    let head = app.count("events").await;
    subscribe(&mut node, "quick", &app.instance, &app.admin, &format!("events(after: {head}) {{ type }}")).await;
    app.add_member("manager", "ben").await;
    assert_eq!(next(&mut node, "quick").await["type"], "RoleMemberAdded");
    node.call(json!(["resume", names[0]])).await;
    for position in 3..=head {
        assert_eq!(next(&mut node, &names[0]).await["position"], position);
    }
}

#[tokio::test]
async fn graphql_over_http_follows_its_specification_and_cors_its_configuration() {
    const STRICT: &str = "application/graphql-response+json";
    let app = App::with_config("[http]\nallowed_origins = ['https://App.example.com/']").await;
    let url = format!("{}/graphql", app.instance.url);
    let (get, post) = (
        |query: &[(&str, &str)]| http().get(&url).query(query),
        |query: &str| http().post(&url).json(&json!({ "query": query, "variables": null })),
    );
    for (request, accept, status, has_data) in [
        (post("{ position }"), STRICT, 200, true),
        (post("{ position }"), "*/*", 200, true),
        (post("{ position }"), "application/graphql-response+json;q=0.5, application/json", 200, true),
        (post("{ nonsense }"), STRICT, 400, false),
        (post("{"), "application/json", 200, false),
        (post("{ workItems(first: 9999) { totalCount } }"), STRICT, 200, true),
        (
            get(&[("query", "query($id: ID!) { workItem(id: $id) { id } }"), ("variables", r#"{"id": 1}"#)]),
            STRICT,
            200,
            true,
        ),
        (get(&[("query", "mutation { flushCaches }")]), STRICT, 405, false),
        (http().post(&url).json(&json!({ "qurey": "" })), STRICT, 400, false),
        (http().post(&url).body("{}"), STRICT, 415, false),
        (post(&" ".repeat(3 << 20)), STRICT, 413, false),
    ] {
        let response = request.bearer_auth(&app.admin.token).header("Accept", accept).send().await.unwrap();
        let content_type = format!("{}; charset=utf-8", if accept == STRICT { STRICT } else { "application/json" });
        assert_eq!(
            (response.status().as_u16(), response.headers()["content-type"].to_str().unwrap()),
            (status, &*content_type)
        );
        let body: Value = response.json().await.unwrap();
        assert_eq!(body.get("data").is_some(), has_data, "{body}");
    }
    for (origin, is_allowed) in [("https://app.example.com", true), ("https://other.example.com", false)] {
        let preflight = http()
            .request(reqwest::Method::OPTIONS, &url)
            .header("Origin", origin)
            .header("Access-Control-Request-Method", "POST");
        assert_eq!(preflight.send().await.unwrap().headers().contains_key("access-control-allow-origin"), is_allowed);
    }
}

#[tokio::test]
async fn apollos_default_cache_mixes_up_no_steps_delegations_or_instruments() {
    let app = App::start().await;
    app.require_approval("{ role = 'manager' }", &[("manager", "admin")]).await;
    let ask = async |mutation: String| app.admin.ask(&format!("mutation {{ {mutation} }}")).await;
    let (opens, until) = (minutes_ago(1), minutes_ago(-600));
    let call =
        ask(format!(r#"createCall(input: {{shortCode: "c", opensAt: "{opens}", closesAt: "{until}"}}) {{ id }}"#))
            .await;
    for number in 1..=2 {
        app.deliver(new_work_item(&number.to_string(), json!({ "amount": 2000 * number }))).await;
        ask(format!(r#"delegate(input: {{personId: "p{number}", to: "d{number}", until: "{until}"}}) {{ id }}"#)).await;
        let proposal = ask(format!(r#"createProposal(input: {{callId: {}, title: "t"}}) {{ pk }}"#, call["id"])).await;
        let share = format!("pk: {}, instrumentId: 7, allocatedSeconds: {number}", proposal["pk"]);
        ask(format!("assignInstrument(input: {{{share}}}) {{ pk }}")).await;
    }
    let mut apollo = Node::start("apollo", &app.instance.url, &app.admin.token);
    for query in [
        "{ myPendingSteps { nodes { id articleId stepId role dueAt article { amount } } } }",
        "{ people { nodes { id delegations { id to } } } }",
        "{ proposals { nodes { pk instruments { id allocatedSeconds } } } }",
    ] {
        let sent = app.admin.send(query).await["data"].take();
        assert_eq!(apollo.call(json!(["query", query])).await, sent);
        assert_eq!(sent.as_object().unwrap().values().next().unwrap()["nodes"].as_array().unwrap().len(), 2);
    }
    let id = app.admin.nodes("people", "delegations { id }").await[0]["delegations"][0]["id"].take();
    assert_eq!(
        ask(format!(r#"endDelegation(id: {id}, personId: "p1") {{ delegations {{ id }} }}"#)).await["delegations"],
        json!([])
    );
}
