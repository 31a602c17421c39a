//! A request that is sent twice acts once.

use sqlx::Executor;

use super::{Browser, one_exception};
use crate::support::*;

async fn notes(app: &App) -> i64 {
    app.count("events WHERE event_type = 'ExceptionNoted'").await
}

#[tokio::test]
async fn a_second_click_while_the_first_waits_saves_one_note_and_a_colleagues_same_words_another() {
    let (app, address) = one_exception().await;
    let mut dee = Browser::signed_in(&app, "dee", "read,dispatch", &address, "").await;
    dee.does(json!([["fill", "Note", "Called"]])).await;
    let mut holder = app.pool.acquire().await.unwrap();
    holder.execute("BEGIN; SELECT FROM log_head FOR UPDATE").await.unwrap();
    let send = "fetch(location.href, { method: 'POST', redirect: 'manual', signal: (window.first = new AbortController()).signal,
        body: new URLSearchParams([...new FormData(document.querySelector('[name=text]').form), ['do', 'note']]) }).catch(() => {}); 0";
    dee.ask(send).await;
    becomes(1, || app.count("idempotency_keys")).await;
    dee.ask("first.abort()").await;
    holder.execute("COMMIT").await.unwrap();
    dee.does(json!([["click", "Add note"], ["see", "The note is added"]])).await;
    assert_eq!(notes(&app).await, 1);

    let mut omar = Browser::signed_in(&app, "omar", "read,dispatch", &address, "").await;
    for browser in [&mut omar, &mut dee] {
        browser.does(json!([["fill", "Note", "Called"], ["click", "Add note"]])).await;
    }
    becomes(3, || notes(&app)).await;
}

#[tokio::test]
async fn a_key_gives_its_holder_the_first_answer_on_any_instance_and_nobody_else() {
    let (app, _) = one_exception().await;
    let id = app.exceptions("1", "missing_eta", "id").await[0]["id"].take();
    let note = |text| format!(r#"mutation {{ noteException(id: {id}, text: "{text}") {{ notes {{ by }} }} }}"#);
    let (dee, other, first) = (app.person("dee", "dispatch,read").await, app.serve().await, note("a"));
    let elsewhere = other.client(&dee.token);
    let (one, again) = tokio::join!(dee.send_with_key("k", &first), elsewhere.send_with_key("k", &first));
    assert_eq!((&one["data"]["noteException"]["notes"], &one), (&json!([{ "by": "dee" }]), &again));
    assert_eq!(notes(&app).await, 1);

    let code = |answer: Value| answer["errors"][0]["extensions"]["code"].clone();
    assert_eq!(code(dee.send_with_key("k", &note("b")).await), "KEY_REUSED");
    assert_eq!(code(app.person("dee", "approve").await.send_with_key("k", &first).await), "KEY_REUSED");
    assert_eq!(code(dee.send_with_key(&"k".repeat(201), &first).await), "BAD_REQUEST");
    app.person("omar", "dispatch,read").await.send_with_key("k", &first).await;
    assert_eq!(notes(&app).await, 2);
    let refused = dee.send_with_key("empty", &note("")).await;
    assert_eq!((code(refused.clone()), dee.send_with_key("empty", &note("")).await), (json!("INVALID_INPUT"), refused));
}

#[tokio::test]
async fn an_answer_counts_the_mutations_that_changed_nothing() {
    let (app, _) = one_exception().await;
    let id = app.exceptions("1", "missing_eta", "id").await[0]["id"].take();
    let both =
        format!(r#"mutation {{ claimException(id: {id}) {{ id }} solveException(id: {id}, reason: "r") {{ id }} }}"#);
    let unchanged = async |query: &str| app.admin.send(query).await["extensions"]["unchanged"].take();
    assert_eq!(unchanged(&format!("mutation {{ claimException(id: {id}) {{ id }} }}")).await, Value::Null);
    assert_eq!(unchanged(&both).await, 1);
}
