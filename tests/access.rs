//! Tokens, scopes and the limits on queries.

use crate::support::*;

const ROOTS: [&str; 3] = ["Query", "Mutation", "Subscription"];
/// Each root field, a call of it, and the scopes that let it through.
pub const ROOT_FIELDS: &[(&str, &str, &str)] = &[
    ("query", r#"workItem(id: "1") { id }"#, "read"),
    ("query", "workItems { totalCount }", "read"),
    ("query", r#"exception(id: "1") { id }"#, "read"),
    ("query", "exceptions { totalCount }", "read"),
    ("query", "exceptionCounts(by: TYPE) { count }", "read"),
    ("query", "myTeams", "read"),
    ("query", "atRisk { totalCount }", "read"),
    ("query", "savedViews { totalCount }", "read"),
    ("query", "article(id: 1) { id }", "read approve submit"),
    ("query", "articles { totalCount }", "read approve submit"),
    ("query", "myPendingSteps { totalCount }", "read approve"),
    ("query", r#"role(id: "r") { id }"#, "read admin"),
    ("query", "roles { totalCount }", "read admin"),
    ("query", r#"person(id: "p") { id }"#, "admin"),
    ("query", "people { totalCount }", "admin"),
    ("query", "me { id }", "read approve submit"),
    ("query", r#"previewRoleRemoval(role: "r", personId: "p") { id }"#, "admin"),
    ("query", r#"previewPeopleImport(csv: "") { mistake }"#, "admin"),
    ("query", "proposal(pk: 1) { pk }", "read submit"),
    ("query", "proposals { totalCount }", "read submit"),
    ("query", "calls { totalCount }", "read submit"),
    ("query", "isUserOfficer", "read submit"),
    ("query", "allocations { totalCount }", "read"),
    ("query", r#"job(id: "1") { id }"#, "read"),
    ("query", "jobs { totalCount }", "read"),
    ("query", "jobQueues { name }", "read"),
    ("query", "rules { version }", "read audit analyse admin"),
    ("query", "ruleVersions { totalCount }", "read audit analyse admin"),
    ("query", r#"previewRules(source: "?") { diff }"#, "analyse admin"),
    ("query", "ownFields { name }", "read audit analyse admin"),
    ("query", "fieldStatus { name }", "read audit analyse admin"),
    ("query", "inspectMessages { messages }", "analyse audit admin"),
    ("query", "events { totalCount }", "audit"),
    ("query", r#"timeline(workItem: "1") { totalCount }"#, "audit"),
    ("query", "why(position: 1) { ruleVersion }", "audit"),
    ("query", r#"whyNot(workItem: "1", rule: "r") { reason }"#, "audit read"),
    ("query", "position", "read audit"),
    ("query", "checkpoint", "audit"),
    ("query", "verification { intact }", "audit"),
    ("query", r#"backtest(id: "1") { id }"#, "analyse"),
    ("query", "backtests { totalCount }", "analyse"),
    ("query", "projections { name }", "analyse"),
    ("query", "rebuilds { totalCount }", "analyse"),
    ("query", "report(name: SLOWEST_ROLES) { rows }", "read analyse"),
    ("query", "exceptionTrend(of: DUE)", "read"),
    ("query", "articleTrend", "read approve"),
    ("query", "deadLetterTrend", "audit"),
    ("query", "deadLetters { totalCount }", "audit"),
    ("query", "deadLetterGroups { totalCount }", "audit"),
    ("query", r#"deadLetter(id: "1") { id }"#, "audit"),
    ("query", "deliveries { totalCount }", "admin"),
    ("query", "unroutedDeliveries { totalCount }", "admin"),
    ("query", "status { instances }", "admin"),
    ("query", r#"diagnostic(id: "1") { id }"#, "read admin"),
    ("mutation", r#"raiseException(input: {workItemId: "1", type: "t"}) { id }"#, "dispatch"),
    ("mutation", r#"claimException(id: "1") { id }"#, "dispatch"),
    ("mutation", r#"releaseException(id: "1") { id }"#, "dispatch"),
    ("mutation", r#"assignException(id: "workitem:1/1", to: "dee") { id }"#, "dispatch"),
    ("mutation", r#"snoozeException(id: "1") { id }"#, "dispatch"),
    ("mutation", r#"noteException(id: "1", text: "t") { id }"#, "dispatch"),
    ("mutation", r#"solveException(id: "1", reason: "r") { id }"#, "dispatch"),
    ("mutation", r#"reopenException(id: "1") { id }"#, "dispatch"),
    ("mutation", "claimExceptions(ids: []) { done }", "dispatch"),
    ("mutation", r#"assignExceptions(ids: [], to: "dee") { done }"#, "dispatch"),
    ("mutation", "snoozeExceptions(ids: []) { done }", "dispatch"),
    ("mutation", r#"noteExceptions(ids: [], text: "t") { done }"#, "dispatch"),
    ("mutation", r#"solveExceptions(ids: [], reason: "r") { done }"#, "dispatch"),
    ("mutation", r#"saveView(input: {name: "n"}) { id }"#, "dispatch"),
    ("mutation", r#"deleteView(id: "1")"#, "dispatch"),
    ("mutation", "finishStep(input: {articleId: 1, stepId: 1, decision: DENY}) { id }", "approve"),
    ("mutation", "finishSteps(inputs: []) { done }", "approve"),
    ("mutation", "resubmitArticle(id: 1) { id }", "submit admin"),
    ("mutation", "submitArticle(input: {objectTypeId: 9}) { id }", "submit"),
    ("mutation", "cancelArticle(id: 1) { id }", "submit admin"),
    ("mutation", "notifyAssignees(articleId: 1, stepId: 1)", "dispatch admin"),
    ("mutation", "reassignStep(input: {articleId: 1, stepId: 1, to: []}) { id }", "admin"),
    ("mutation", r#"addRoleMember(role: "r", personId: "p") { id }"#, "admin"),
    ("mutation", r#"removeRoleMember(role: "r", personId: "p") { id }"#, "admin"),
    ("mutation", "changeContact(input: {}) { id }", "approve submit admin"),
    ("mutation", r#"delegate(input: {to: "p", until: "2999-01-01T00:00:00Z"}) { id }"#, "approve admin"),
    ("mutation", "endDelegation(id: 1) { id }", "approve admin"),
    ("mutation", r#"importPeople(csv: "")"#, "admin"),
    ("mutation", r#"createCall(input: {shortCode: "c", closesAt: "2999-01-01T00:00:00Z"}) { id }"#, "submit admin"),
    ("mutation", r#"rescheduleCall(id: 1, closesAt: "2999-01-01T00:00:00Z") { id }"#, "submit admin"),
    ("mutation", r#"createProposal(input: {callId: 1, title: "t"}) { pk }"#, "submit admin"),
    ("mutation", "updateProposal(input: {pk: 1}) { pk }", "submit admin"),
    ("mutation", "answerTopic(pk: 1, answers: []) { pk }", "submit admin"),
    ("mutation", "submitProposal(pk: 1) { pk }", "submit admin"),
    ("mutation", "deleteProposal(pk: 1) { pk }", "submit admin"),
    ("mutation", "assignInstrument(input: {pk: 1, instrumentId: 1, allocatedSeconds: 1}) { pk }", "submit admin"),
    ("mutation", r#"setProposalStatus(pk: 1, status: "DRAFT") { pk }"#, "submit admin"),
    ("mutation", "submitManagementDecision(pk: 1, decision: REJECTED) { pk }", "submit admin"),
    ("mutation", r#"enqueueJob(input: {queue: "q", pattern: "p"}) { id }"#, "admin"),
    ("mutation", r#"replayJob(id: "1", reason: "r") { id }"#, "admin"),
    ("mutation", r#"discardJob(id: "1", reason: "r") { id }"#, "admin"),
    ("mutation", r#"replayJobs(queue: "q", reason: "r")"#, "admin"),
    ("mutation", r#"takeInDeadLetters(queue: "q")"#, "admin"),
    ("mutation", r#"publishRules(input: {source: "?", replaces: 1}) { version }"#, "admin"),
    ("mutation", r#"revertRules(to: 9, replaces: 1, reason: "r") { version }"#, "admin"),
    ("mutation", r#"startBacktest(name: "n", source: "?") { id }"#, "analyse"),
    ("mutation", r#"deleteBacktest(id: "1")"#, "analyse"),
    ("mutation", r#"startRebuild(projection: "?") { id }"#, "analyse"),
    ("mutation", r#"retryDeadLetter(id: "1") { id }"#, "admin"),
    ("mutation", "retryDeadLetters", "admin"),
    ("mutation", r#"discardDeadLetter(id: "1") { id }"#, "admin"),
    ("mutation", r#"retryDelivery(id: "1")"#, "admin"),
    ("mutation", r#"discardDelivery(id: "1")"#, "admin"),
    ("mutation", "resendUnrouted", "admin"),
    ("mutation", "catchUpDeliveries(dryRun: true) { kind }", "admin"),
    ("mutation", r#"sendDiagnostic(message: "m") { id }"#, "admin"),
    ("mutation", "flushCaches", "admin"),
];
pub const SUBSCRIPTIONS: [(&str, &str); 3] = [
    ("events(after: 0) { position }", "audit"),
    ("exceptionChanges(after: 0) { position }", "read"),
    ("myPendingSteps { totalCount }", "read approve"),
];

#[tokio::test]
async fn every_root_field_lets_through_only_its_scopes() {
    let app = App::start().await;
    let schema = app.admin.ask("{ __schema { queryType { fields { name } } mutationType { fields { name } } } }").await;
    let served = ["queryType", "mutationType"].iter().flat_map(|root| schema[root]["fields"].as_array().unwrap());
    let served: Vec<_> = served.map(|field| field["name"].as_str().unwrap()).collect();
    assert_eq!(
        served,
        ROOT_FIELDS.iter().map(|(_, call, _)| call.split(['(', ' ']).next().unwrap()).collect::<Vec<_>>()
    );

    for (operation, call, _) in ROOT_FIELDS {
        assert_eq!(app.instance.client("").refusal(&format!("{operation} {{ {call} }}")).await, "UNAUTHENTICATED");
    }
    for scope in ALL_SCOPES.split(',') {
        let caller = app.person("someone", scope).await;
        for (operation, call, allowed) in ROOT_FIELDS {
            let response = caller.send(&format!("{operation} {{ {call} }}")).await;
            let code = response["errors"][0]["extensions"]["code"].as_str().unwrap_or_default();
            assert_eq!(code != "FORBIDDEN", allowed.contains(scope), "{scope} calls {call}: {response}");
            assert!(!["BAD_REQUEST", "UNAVAILABLE", "FAILED"].contains(&code), "{call}: {response}");
        }
    }
}

#[tokio::test]
async fn tokens_are_stored_hashed_and_stop_working_when_revoked_or_expired() {
    let app = App::start().await;
    let anonymous = http()
        .post(format!("{}/graphql", app.instance.url))
        .json(&json!({ "query": "{ __typename }" }))
        .send()
        .await
        .unwrap();
    assert_eq!(anonymous.status(), 401);
    assert_eq!(app.instance.client("docket_guess").refusal("{ __typename }").await, "UNAUTHENTICATED");

    let ana = app.person("ana", "read").await;
    assert_eq!(ana.ask("{ me { id } }").await, json!({ "id": "ana" }));
    let (listed, secret) = (app.run(&["token", "list"]).await, ana.token.trim_start_matches("docket_"));
    assert!(listed.contains("ana") && !listed.contains(secret), "{listed}");
    assert_eq!(app.count(&format!("tokens WHERE tokens::text LIKE '%{secret}%'")).await, 0);
    app.run(&["token", "revoke", "2"]).await;
    assert_eq!(ana.refusal("{ me { id } }").await, "UNAUTHENTICATED");

    let expired = app.run(&["token", "create", "--person", "ben", "--scopes", "read", "--expires-in", "0s"]).await;
    assert_eq!(app.instance.client(expired.trim()).refusal("{ me { id } }").await, "UNAUTHENTICATED");
}

#[tokio::test]
async fn limits_refuse_excess_and_leave_introspection_working() {
    let app = App::start().await;
    let type_reference = (0..9).fold("kind name".to_owned(), |inner, _| format!("kind name ofType {{ {inner} }}"));
    let value = format!("name description defaultValue type {{ {type_reference} }}");
    let introspection = format!(
        "{{ __schema {{ directives {{ name locations args {{ {value} }} }} types {{ kind name description inputFields {{ {value} }}
            fields(includeDeprecated: true) {{ name description args {{ {value} }} type {{ {type_reference} }} }}
            interfaces {{ {type_reference} }} possibleTypes {{ {type_reference} }} enumValues {{ name description }} }} }} }}"
    );
    assert!(
        app.admin.ask(&introspection).await["types"].as_array().unwrap().iter().any(|kind| kind["name"] == "WorkItem")
    );
    let graphiql = app.instance.get("/graphql").await.1;
    assert_eq!(["https://", r#"integrity="sha384-"#].map(|part| graphiql.matches(part).count()), [4, 4]);

    let circle =
        |turns| (0..turns).fold("id".to_owned(), |inner, _| format!("exceptions {{ workItem {{ {inner} }} }}"));
    let deep = (0..20).fold("name".to_owned(), |inner, _| format!("ofType {{ {inner} }}"));
    assert_eq!(app.admin.refusal(&format!("{{ __type(name: \"Query\") {{ {deep} }} }}")).await, "QUERY_TOO_DEEP");
    assert_eq!(
        app.admin.refusal(&format!("{{ workItems(first: 1000) {{ nodes {{ {} }} }} }}", circle(4))).await,
        "QUERY_TOO_COSTLY"
    );
    assert_eq!(app.admin.refusal("{ workItems(first: 1001) { totalCount } }").await, "PAGE_SIZE");
    assert_eq!(app.admin.refusal("{ workItems(first: -1) { totalCount } }").await, "PAGE_SIZE");
    assert_eq!(app.admin.refusal(r#"{ workItems(after: "nonsense") { totalCount } }"#).await, "INVALID_INPUT");
}

#[tokio::test]
async fn lists_page_through_everything_once_and_load_what_they_refer_to_in_bulk() {
    let mut site = Site::new().await;
    let proxy = Proxy::to(&site.database_url).await;
    site.environment.push(("DATABASE_URL", format!("{}?sslmode=disable", proxy.url)));
    let app = App::on(site).await;
    let items: Vec<_> = (0..90).map(|item| format!("paged-{item}")).collect();
    let overdue = |item: &String| new_work_item(item, json!({})).to(EXCEPTIONS_QUEUE).sent_at(minutes_ago(70));
    app.bus.publish_all(&items.iter().map(overdue).collect::<Vec<_>>()).await;
    app.delivered().await;

    let (mut seen, mut after, before) = (vec![], Value::Null, proxy.statements_mentioning("paged-"));
    loop {
        let fields = "totalCount pageInfo { hasNextPage endCursor } nodes { id deadlines { type } articles { id } exceptions { workItem { id } } }";
        let page = app.admin.ask(&format!("{{ workItems(first: 40, after: {after}) {{ {fields} }} }}")).await;
        assert_eq!(page["totalCount"], 90);
        for node in page["nodes"].as_array().unwrap() {
            assert_eq!(node["exceptions"], json!([{ "workItem": { "id": node["id"] } }]));
            seen.push(node["id"].as_str().unwrap().to_owned());
        }
        after = page["pageInfo"]["endCursor"].clone();
        if page["pageInfo"]["hasNextPage"] == false {
            break;
        }
    }
    assert_eq!(seen, items);
    let statements = proxy.statements_mentioning("paged-") - before;
    assert!((3..90).contains(&statements), "{statements} statements for 90 rows with 4 relations each");
}

/// Every other field is reached only through a root field, so it is as closed as the ways to its type.
#[tokio::test]
async fn no_way_through_the_schema_leads_a_scope_to_a_type_that_is_not_its_business() {
    let app = App::start().await;
    let named = "name ofType { name ofType { name ofType { name } } }";
    let schema = app
        .admin
        .ask(&format!("{{ __schema {{ types {{ name fields {{ name description type {{ {named} }} }} }} }} }}"))
        .await;
    let mut fields = vec![];
    for kind in
        schema["types"].as_array().unwrap().iter().filter(|kind| !kind["name"].as_str().unwrap().starts_with("__"))
    {
        for field in kind["fields"].as_array().into_iter().flatten() {
            let target = std::iter::successors(Some(&field["type"]), |wrapper| wrapper.get("ofType"))
                .find_map(|one| one["name"].as_str());
            assert!(field["description"].is_string(), "{}.{} has no description", kind["name"], field["name"]);
            fields.push([kind["name"].as_str(), field["name"].as_str(), target].map(Option::unwrap));
        }
    }
    let mut reached = std::collections::BTreeMap::<_, Vec<_>>::new();
    for scope in ALL_SCOPES.split(',') {
        let calls = ROOT_FIELDS.iter().map(|(_, call, allowed)| (*call, *allowed)).chain(SUBSCRIPTIONS);
        let is_open = |name: &str| {
            calls.clone().any(|(call, allowed)| call.split(['(', ' ']).next() == Some(name) && allowed.contains(scope))
        };
        let mut ahead: Vec<_> = fields.iter().filter(|[kind, name, _]| ROOTS.contains(kind) && is_open(name)).collect();
        while let Some([.., target]) = ahead.pop() {
            let scopes = reached.entry(*target).or_default();
            if !scopes.contains(&scope) {
                scopes.push(scope);
                ahead.extend(
                    fields.iter().filter(|[kind, name, _]| kind == target && (*name != "workItem" || scope == "read")),
                );
            }
        }
    }
    assert_eq!(fields.iter().find(|[kind, ..]| !ROOTS.contains(kind) && !reached.contains_key(kind)), None);
    for (kind, scopes) in [
        ("Event", "audit"),
        ("Message", "audit"),
        ("DeadLetter", "audit admin"),
        ("Delivery", "admin"),
        ("WorkItem", "read"),
        ("Exception", "read dispatch"),
        ("Job", "read admin"),
        ("Findings", "analyse"),
        ("Proposal", "read submit admin"),
    ] {
        assert_eq!(reached[kind].join(" "), scopes, "{kind}");
    }

    // The fields that ask for more than the way to them did.
    app.require_approval("{ role = 'manager' }", &[("manager", "ana")]).await;
    app.deliver(new_work_item("1", json!({ "amount": 2000 }))).await;
    app.deliver(Message::bytes(EXCEPTIONS_QUEUE, "?")).await;
    let ana = app.person("ana", "approve,dispatch,admin").await;
    for query in [
        "{ myPendingSteps { nodes { article { workItem { id } } } } }",
        r#"mutation { raiseException(input: {workItemId: "1", type: "t"}) { workItem { id } } }"#,
        r#"mutation { discardDeadLetter(id: "1") { body } }"#,
        r#"mutation { discardDeadLetter(id: "1") { bodyBase64 } }"#,
        r#"mutation { discardDeadLetter(id: "1") { properties } }"#,
    ] {
        assert_eq!(ana.refusal(query).await, "FORBIDDEN", "{query}");
    }
}
