//! Typed text is never lost.

use docket_domain::DEFAULT_RULES;

use super::{Browser, one_exception};
use crate::support::*;

#[tokio::test]
async fn a_note_outlasts_another_button_and_an_expired_session_until_it_is_added() {
    let (app, address) = one_exception().await;
    let mut dee = Browser::signed_in(&app, "dee", "read,dispatch", &address, "").await;
    dee.does(json!([
        ["fill", "Note", "Half a thought"],
        ["fill", "Reason for solving it", "Done"],
        ["click", "Solve"],
        ["see", "You solved"],
        ["loaded"],
    ]))
    .await;
    assert_eq!(dee.typed("text").await, "Half a thought");

    for (person, expected) in [("omar", ""), ("dee", "Half a thought")] {
        let token = app.token(person, "read,dispatch").await;
        dee.does(json!([
            ["expire"],
            ["fill", "Token", token],
            ["click", "Sign in"],
            ["see", "What to do"],
            ["loaded"]
        ]))
        .await;
        assert_eq!(dee.typed("text").await, expected, "{person}");
    }
    dee.does(json!([["click", "Add note"], ["see", "The note is added"], ["loaded"]])).await;
    assert_eq!(dee.typed("text").await, "");
    assert_eq!(dee.ask("localStorage.length").await, 0);
}

#[tokio::test]
async fn a_rule_draft_comes_back_and_still_cannot_undo_a_colleagues_version() {
    let (app, _) = one_exception().await;
    let draft = DEFAULT_RULES.replacen(r#""2h""#, r#""90m""#, 1);
    let mut ann = Browser::signed_in(&app, "ann", "read,analyse", "/rules", "").await;
    ann.does(json!([["see", "Version 1"], ["loaded"], ["fill", "Draft", draft], ["click", "Reports"]])).await;
    let theirs = format!("# A colleague's change\n{DEFAULT_RULES}");
    app.publish_rules(&theirs).await;
    ann.does(json!([["click", "Rules"], ["see", "This is the draft that you left here"]])).await;
    assert_eq!(ann.typed("source").await, draft);
    ann.does(json!([
        ["click", "Backtest"],
        ["see", "Your draft would undo"],
        ["open", "/rules"],
        ["click", "Discard it"],
        ["miss", "This is the draft that you left here"],
        ["loaded"],
    ]))
    .await;
    assert_eq!(ann.typed("source").await, theirs);

    let refined = draft.replacen("90m", "80m", 1);
    ann.does(json!([
        ["fill", "Draft", draft],
        ["click", "Backtest"],
        ["click", "Edit the draft"],
        ["see", "is in force"],
        ["loaded"],
        ["fill", "Draft", refined],
        ["open", "/rules"],
    ]))
    .await;
    assert_eq!(ann.typed("source").await, refined);
}

#[tokio::test]
async fn contact_details_and_times_outlast_a_reload() {
    let app = App::start().await;
    let mut ana = Browser::signed_in(&app, "ana", "approve", "/person", "").await;
    ana.does(json!([["fill", "Email", "ana@example.com"], ["pick", "Until", "2099-03-01T09:00"], ["reload"]])).await;
    assert_eq!([ana.typed("email").await, ana.typed("until").await], ["ana@example.com", "2099-03-01T00:00:00.000Z"]);
}

#[tokio::test]
async fn a_draft_outlasts_another_tabs_note_and_a_sent_note_does_not_come_back() {
    let (app, address) = one_exception().await;
    let mut dee = Browser::signed_in(&app, "dee", "read,dispatch", &address, "").await;
    dee.does(json!([["see", "What to do"], ["loaded"], ["fill", "Note", "Called"]])).await;
    // What the other tab does once its own note is taken.
    dee.ask("localStorage.clear()").await;
    dee.does(json!([["reload"]])).await;
    assert_eq!(dee.typed("text").await, "Called");
    dee.does(json!([
        ["fill", "Note", "Called twice"],
        ["click", "Add note"],
        ["see", "The note is added"],
        ["loaded"],
        ["back"]
    ]))
    .await;
    assert_eq!(dee.typed("text").await, "");
}
