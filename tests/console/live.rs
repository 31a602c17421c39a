//! A page follows what colleagues do, and nothing moves under the pointer.

use super::{Browser, one_approval, one_exception, overdue, queue_of};
use crate::support::*;

#[tokio::test]
async fn an_exceptions_page_follows_a_colleague_and_keeps_what_is_being_typed() {
    let (app, address) = one_exception().await;
    let mut dee = Browser::signed_in(&app, "dee", "read,dispatch", &address, "").await;
    let mut omar = Browser::signed_in(&app, "omar", "read,dispatch", &address, "").await;
    dee.does(json!([["fill", "Reason for solving it", "Mine"], ["fill", "Note", "Half a"]])).await;
    omar.does(json!([["click", "Claim"], ["fill", "Note", "On it"], ["click", "Add note"]])).await;
    dee.does(json!([["see", "Take over"], ["see", "On it"], ["type", " thought"]])).await;
    omar.does(json!([["fill", "Reason for solving it", "Called them"], ["click", "Solve"]])).await;
    dee.does(json!([
        ["see", "Reopen"],
        ["miss", "Take over"],
        ["miss", "Snooze 1 hour"],
        ["see", "Your text is kept here"]
    ]))
    .await;
    assert_eq!(dee.ask("document.querySelector('.title .badge').textContent").await, "Solved");
    assert_eq!((dee.typed("text").await, dee.typed("reason").await), (json!("Half a thought"), json!("Mine")));
    omar.does(json!([["click", "Reopen"]])).await;
    dee.does(json!([["miss", "Your text is kept here"], ["click", "Solve"], ["see", "You solved"]])).await;
}

#[tokio::test]
async fn an_approver_sees_the_present_priority_and_provider_and_a_colleagues_decision() {
    let (app, address) = one_approval().await;
    app.add_member("manager", "ben").await;
    let mut ana = Browser::signed_in(&app, "ana", "approve", &address, "phone").await;
    let mut dee = Browser::signed_in(&app, "dee", "read", "/work-item?id=1", "").await;
    ana.does(json!([["see", "acme"], ["see", "Normal"]])).await;
    app.deliver(about("1", "IStatusEventV1", json!({ "status": "Assigned", "serviceProviderId": "bolt" }))).await;
    app.deliver(about("1", "PriorityChange", json!({ "priority": "Critical" }))).await;
    for browser in [&mut ana, &mut dee] {
        browser.does(json!([["see", "bolt"], ["see", "Critical"], ["miss", "acme"]])).await;
    }
    app.person("ben", "approve").await.ask(&finish_step(FIRST_ARTICLE, 1, "DENY")).await;
    ana.does(json!([["see", "Denied by ben"], ["miss", "Authorize"]])).await;
    dee.does(json!([["see", "Denied"]])).await;
}

#[tokio::test]
async fn an_approver_reads_only_their_own_articles_and_no_later_change_of_the_work() {
    let (app, _) = one_approval().await;
    let query = format!("{{ article(id: {FIRST_ARTICLE}) {{ currentAttributes }} }}");
    let (ana, stranger) = (app.person("ana", "approve").await, app.person("sam", "approve").await);
    assert_eq!((stranger.ask(&query).await, stranger.total("articles").await), (Value::Null, 0));
    ana.ask(&finish_step(FIRST_ARTICLE, 1, "AUTHORIZE")).await;
    app.deliver(about("1", "IStatusEventV1", json!({ "status": "Assigned", "serviceProviderId": "bolt" }))).await;
    assert_eq!(ana.ask(&query).await["currentAttributes"]["serviceProviderId"], "acme");
}

#[tokio::test]
async fn claim_takes_the_row_that_was_pointed_at_and_the_queue_comes_back_scrolled_as_it_was() {
    let app = queue_of(40).await;
    let mut dee = Browser::signed_in(&app, "dee", "read,dispatch", "/exceptions", "").await;
    let top = "Math.round([...document.querySelectorAll('#queue tr')].find((row) => row.innerText.includes('w030')).getBoundingClientRect().top)";
    dee.does(json!([["point", "No ETA for w030", "Claim"]])).await;
    let place = dee.ask(top).await;
    assert_ne!(dee.ask("scrollY").await, 0);

    let id = app.exceptions("w029", "missing_eta", "id").await[0]["id"].take();
    let address = format!("/exception?id={}", id.as_str().unwrap());
    let mut omar = Browser::signed_in(&app, "omar", "read,dispatch", &address, "").await;
    omar.does(json!([["fill", "Reason for solving it", "Called them"], ["click", "Solve"], ["see", "You solved"]]))
        .await;
    for item in ["new1", "new2"] {
        app.deliver(overdue(item, "Critical")).await;
    }
    dee.does(json!([["see", "43 of 43 exceptions"], ["see", "This list has changed"], ["miss", "No ETA for new1"]]))
        .await;
    assert_eq!(dee.ask(top).await, place);
    dee.does(json!([["clickHere"], ["see", "“No ETA for w030” is yours now"], ["see", "No ETA for new1"], ["loaded"]]))
        .await;
    assert_eq!(dee.ask(top).await, place);
}

#[tokio::test]
async fn a_button_that_has_just_taken_anothers_place_ignores_the_pointer_for_a_moment() {
    let (app, address) = one_exception().await;
    let mut dee = Browser::signed_in(&app, "dee", "read,dispatch", &address, "").await;
    dee.does(json!([["see", "Claim"], ["loaded"]])).await;
    dee.ask(
        "new MutationObserver(() => { window.atFirst ??= [...document.querySelectorAll('button')]
            .filter((button) => button.textContent == 'Take over').map((button) => getComputedStyle(button).pointerEvents)[0];
        }).observe(document.body, { childList: true, subtree: true })",
    )
    .await;
    let mut omar = Browser::signed_in(&app, "omar", "read,dispatch", &address, "").await;
    omar.does(json!([["click", "Claim"]])).await;
    dee.does(json!([["see", "Take over"]])).await;
    assert_eq!(dee.ask("window.atFirst").await, "none");
    dee.does(json!([["click", "Take over"], ["see", "is yours now"]])).await;
}

#[tokio::test]
async fn authorize_does_not_become_the_next_steps_or_the_next_persons() {
    let app = App::start().await;
    let members = [("manager", "ana"), ("manager", "ben"), ("director", "ana"), ("director", "cy")];
    app.require_approval("{ role = 'manager' }, { role = 'director' }", &members).await;
    app.deliver(new_work_item("1", json!({ "amount": 2000 }))).await;
    let mut ana = Browser::signed_in(&app, "ana", "approve", &format!("/approval?article={FIRST_ARTICLE}"), "").await;
    ana.does(json!([["see", "You decide step 1 of 2, as manager"]])).await;
    app.person("ben", "approve").await.ask(&finish_step(FIRST_ARTICLE, 1, "AUTHORIZE")).await;
    ana.does(json!([["see", "Step 2 now waits for you"]])).await;
    assert_eq!(ana.ask("document.querySelector('[value=authorize]')").await, Value::Null);
    ana.does(json!([
        ["click", "Step 2 now waits for you. Open it"],
        ["see", "You decide step 2 of 2, as director"],
        ["fill", "Comment (optional)", "Ana's words"],
    ]))
    .await;

    // As from another tab.
    let token = app.token("cy", "approve").await;
    ana.ask(&format!(
        "void fetch('/sign-in', {{ method: 'POST', body: new URLSearchParams({{ token: '{token}' }}) }})"
    ))
    .await;
    ana.does(json!([["signedInAs", "cy"], ["loaded"]])).await;
    assert_eq!(ana.typed("comment").await, "");
}
