//! What GraphQL can do for a person, the console can.

use super::{Browser, MARKUP, one_approval};
use crate::support::*;

#[tokio::test]
async fn a_dispatcher_raises_an_exception_and_a_colleague_is_told_that_it_is_open_already() {
    let app = App::start().await;
    app.deliver(new_work_item("a&b #1", json!({}))).await;
    for (person, notice) in [("dee", "You raised “They rang”"), ("omar", "was already open, so it only got a note")]
    {
        let mut browser = Browser::signed_in(&app, person, "read,dispatch", "/exceptions", "").await;
        browser
            .does(json!([
                ["expand", "Raise an exception…"],
                ["fill", "For work item", "a&b #1"],
                ["fill", "Of type", "complaint"],
                ["fill", "Subject (optional)", "They rang"],
                ["fill", "What to do (optional)", format!("{MARKUP} {person}")],
                ["click", "Raise"],
                ["see", notice],
                ["see", MARKUP],
            ]))
            .await;
    }
    assert_eq!(app.exceptions("a&b #1", "complaint", "comment").await, json!([{ "comment": format!("{MARKUP} dee") }]));
}

#[tokio::test]
async fn an_approver_delegates_until_a_time_in_their_own_zone_and_ends_that() {
    let (app, _) = one_approval().await;
    app.admin.ask(r#"mutation { changeContact(input: {personId: "ben", name: "!Ben"}) { id } }"#).await;
    let mut ana = Browser::signed_in(&app, "ana", "approve", "/approvals", "phone").await;
    let mut ben = Browser::signed_in(&app, "ben", "approve", "/approvals", "").await;
    ana.does(json!([
        ["click", "Delegate your steps"],
        ["fill", "Delegate to (their id)", "ben"],
        ["pick", "From (optional)", "2020-03-01T09:00"],
        ["pick", "Until", "2099-03-01T09:00"],
        ["click", "Delegate"],
        ["see", "The steps of ana are delegated to !Ben until 1 Mar 2099, 09:00"],
        ["miss", "That was not done"],
    ]))
    .await;
    let given = app.admin.ask(r#"{ person(id: "ana") { delegations { until } } }"#).await;
    assert_eq!(given["delegations"], json!([{ "until": "2099-03-01T00:00:00Z" }]));
    ben.does(json!([["see", "Roof"]])).await;
    ana.does(json!([["click", "End"], ["see", "The delegation to !Ben has ended"]])).await;
    ben.does(json!([["point", "Going away?"], ["see", "Nothing waits for you"]])).await;
}

#[tokio::test]
async fn an_approver_changes_and_clears_contact_details_and_undoes_no_other_change() {
    let app = App::start().await;
    app.admin.ask(r#"mutation { changeContact(input: {personId: "ana", phone: "+1555"}) { id } }"#).await;
    let mut ana = Browser::signed_in(&app, "ana", "approve", "/person", "").await;
    ana.does(json!([["see", "Contact details"]])).await;
    app.admin.ask(r#"mutation { changeContact(input: {personId: "ana", name: "Ana Ruiz"}) { id } }"#).await;
    ana.does(json!([
        ["fill", "Email", "ana@example.com"],
        ["fill", "Phone", ""],
        ["choose", "Notify by", "Email, Push"],
        ["click", "Save"],
        ["see", "The contact details of Ana Ruiz are saved"],
    ]))
    .await;
    assert_eq!(
        app.admin.ask(r#"{ person(id: "ana") { email phone channels } }"#).await,
        json!({ "email": "ana@example.com", "phone": null, "channels": ["EMAIL", "PUSH"] })
    );
}

#[tokio::test]
async fn an_administrator_notifies_again_reassigns_and_cancels() {
    let (app, address) = one_approval().await;
    let mut ops = Browser::signed_in(&app, "ops", "read,admin", &address, "").await;
    ops.does(json!([
        ["click", "Notify again"],
        ["see", "are being notified again"],
        ["expand", "Reassign…"],
        ["fill", "To these ids, with commas between them", " , "],
        ["click", "Reassign"],
        ["see", "That was not done: an id cannot be empty"],
        ["fill", "To these ids, with commas between them", "ben, cy,"],
        ["click", "Reassign"],
        ["see", "is now with ben, cy."],
        ["expand", "Give it back to its role…"],
        ["see", "may so be authorized"],
        ["click", "Yes, give it back to its role"],
        ["see", "is now with ana."],
        ["expand", "Cancel the article…"],
        ["fill", "Reason for cancelling it", "Ordered twice"],
        ["click", "Yes, cancel it"],
        ["see", "You cancelled article 1000000000"],
        ["see", "Ordered twice"],
        ["miss", "Notify again"],
    ]))
    .await;
}

#[tokio::test]
async fn dead_letters_are_grouped_by_cause_and_one_group_is_retried_alone() {
    let mut app = App::with_config("[messages.all]\nfields.authorizationNumber = 'elsewhere'").await;
    for item in ["1", "2", "3"] {
        app.deliver(new_work_item(item, json!({}))).await;
    }
    app.stop().await;
    app.configure("");
    app.start_again().await;
    for amount in ["a \"lot\"", "some"] {
        app.deliver(new_work_item("4", json!({ "amount": amount }))).await;
    }
    let groups = app.admin.nodes("deadLetterGroups", "count cause").await;
    let inexact = "INewWorkItemV1.amount: … is not an exact decimal such as 1250.50";
    assert_eq!((&groups[0]["count"], &groups[1]), (&json!(3), &json!({ "count": 2, "cause": inexact })));
    assert_eq!(app.admin.ask(&format!("mutation {{ retryDeadLetters(cause: {}) }}", json!(inexact))).await, 0);

    let mut ops = Browser::signed_in(&app, "ops", "audit,admin", "/dead-letters", "").await;
    ops.does(json!([
        ["click", inexact],
        ["see", "2 of 2 dead letters"],
        ["click", "Retry these"],
        ["see", "Dead letters handled: 3"],
        ["click", inexact.replace('…', "\"some\"")],
        ["click", "Discard"],
        ["click", "Dead letters"],
        ["click", "Discarded"],
        ["see", "discarded by ops"],
        ["see", "1 of 1 dead letters"],
    ]))
    .await;
}

#[tokio::test]
async fn a_search_finds_a_proposal_by_its_title_and_people_and_only_among_ones_own() {
    let app = App::start().await;
    let call = app
        .admin
        .ask(r#"mutation { createCall(input: {shortCode: "c", closesAt: "2999-01-01T00:00:00Z"}) { id } }"#)
        .await;
    for (person, title) in [("ana", "Große Filme"), ("ana", "Magnets"), ("ben", "Große Kristalle")] {
        let proposer =
            format!(r#"{{id: "{person}", firstName: "{person}", lastName: "Ruiz", email: "a@example.com"}}"#);
        let input = format!(r#"{{callId: {}, title: "{title}", proposer: {proposer}}}"#, call["id"]);
        app.person(person, "submit")
            .await
            .ask(&format!("mutation {{ createProposal(input: {input}) {{ pk }} }}"))
            .await;
    }
    let long = format!(r#"{{ proposals(filter: {{search: "{}"}}) {{ totalCount }} }}"#, "a ".repeat(101));
    assert_eq!(app.admin.refusal(&long).await, "INVALID_INPUT");
    let mut ana = Browser::signed_in(&app, "ana", "read,submit", "/proposals", "").await;
    ana.does(json!([
        ["fill", "Search", " ruiz  GROSSE "],
        ["click", "Filter"],
        ["see", "1 of 1 proposals"],
        ["see", "Große Filme"],
        ["miss", "Allocations"],
    ]))
    .await;
}

#[tokio::test]
async fn an_event_that_cannot_be_read_leaves_verify_on_the_audit_page() {
    let app = crate::log::approved_work_item().await;
    app.sql("ALTER TABLE events DISABLE TRIGGER ALL; UPDATE events SET payload = '{}' WHERE position = 4").await;
    let mut aud = Browser::signed_in(&app, "aud", "audit", "/audit", "").await;
    aud.does(json!([["see", "The event at position 4 cannot be read"], ["see", "was authorized by ana"],])).await;
    app.sql("UPDATE events SET metadata = '[]' WHERE position = 6").await;
    aud.does(json!([
        ["click", "Verify the chain"],
        ["see", "These events cannot be listed"],
        ["see", "The log was altered at position 4"],
    ]))
    .await;
}

#[tokio::test]
async fn a_missing_scope_is_named_and_not_taken_for_a_missing_work_item() {
    let (app, _) = one_approval().await;
    let mut dee = Browser::signed_in(&app, "dee", "dispatch", "/", "").await;
    dee.does(json!([
        ["see", "also needs the scope read"],
        ["open", "/work-item?id=1"],
        ["see", "needs the scope read or audit"],
        ["miss", "no such"],
    ]))
    .await;
}
