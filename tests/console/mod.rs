//! Each kind of person's task in headless Chromium, from sign-in to result.

mod actions;
mod asking_first;
mod downloads;
mod drafts;
mod editor;
mod every_page;
mod fields;
mod home;
mod lists;
mod live;
mod notices;
mod policies;
mod repeats;
mod teams;
mod wording;

use docket_domain::DEFAULT_RULES;

use crate::support::*;

const MARKUP: &str = r#"<img src=x onerror=alert(1)>"'&"#;

struct Browser(Node);

impl Browser {
    async fn signed_in(app: &App, person: &str, scopes: &str, address: &str, screen: &str) -> Self {
        Self::with_token(&app.instance.url, &app.token(person, scopes).await, address, screen).await
    }

    async fn with_token(url: &str, token: &str, address: &str, screen: &str) -> Self {
        let mut browser = Self(Node::start("browser", url, screen));
        browser.does(json!([["open", address], ["fill", "Token", token], ["click", "Sign in"]])).await;
        browser
    }

    async fn does(&mut self, steps: Value) {
        for step in steps.as_array().unwrap() {
            self.0.call(step.clone()).await;
        }
        assert_eq!(self.0.call(json!(["complaints"])).await, json!([]));
    }

    async fn typed(&mut self, name: &str) -> Value {
        self.ask(&format!("document.querySelector('[name={name}]').value")).await
    }

    async fn ask(&mut self, expression: &str) -> Value {
        self.0.call(json!(["ask", expression])).await
    }
}

fn overdue(item: &str, priority: &str) -> Message {
    new_work_item(item, json!({ "serviceProviderId": 1, "amount": 1, "description": MARKUP, "priority": priority }))
        .sent_at(minutes_ago(130))
}

async fn queue_of(items: usize) -> App {
    let app = App::start().await;
    app.live_through(&Vec::from_iter((0..items).map(|item| overdue(&format!("w{item:03}"), "Normal")))).await;
    app
}

/// With the first article, which waits for the manager ana.
async fn one_approval() -> (App, String) {
    let app = App::start().await;
    app.require_approval("{ role = 'manager' }", &[("manager", "ana")]).await;
    app.deliver(new_work_item("1", json!({ "amount": 2000, "serviceProviderId": "acme", "description": "Roof" })))
        .await;
    (app, format!("/approval?article={FIRST_ARTICLE}"))
}

async fn get(url: &str, token: &str, address: &str) -> reqwest::Response {
    http().get(format!("{url}{address}")).header("Cookie", format!("docket_session={token}")).send().await.unwrap()
}

/// With the address of the page of its one exception.
async fn one_exception() -> (App, String) {
    let app = App::start().await;
    app.live_through(&[overdue("1", "Normal")]).await;
    let id = app.exceptions("1", "missing_eta", "id").await[0]["id"].take();
    (app, format!("/exception?id={}", id.as_str().unwrap()))
}

#[tokio::test]
async fn a_dispatcher_sees_an_exception_arrive_and_works_it() {
    let app = App::start().await;
    let mut browser = Browser::signed_in(&app, "dee", "read,dispatch", "/exceptions", "").await;
    browser.does(json!([["see", "Nothing is here"]])).await;
    app.deliver(overdue("1", "Normal")).await;
    app.deliver(overdue("2", "Critical")).await;
    browser
        .does(json!([
            ["see", "No ETA for 1"],
            ["see", MARKUP],
            ["choose", "Priority", "Normal"],
            ["click", "Filter"],
            ["miss", "No ETA for 2"],
            ["click", "Claim"],
            ["see", "“No ETA for 1” is yours now"],
            ["press", "j"],
            ["press", "Enter"],
            ["fill", "Note", MARKUP],
            ["click", "Add note"],
            ["see", "The note is added"],
            ["click", "Snooze 1 hour"],
            ["see", "Snoozed to"],
            ["fill", "Reason for solving it", " "],
            ["click", "Solve"],
            ["see", "That was not done: reason cannot be empty"],
            ["fill", "Reason for solving it", "They are on their way"],
            ["click", "Solve"],
            ["see", "You solved “No ETA for 1”"],
        ]))
        .await;
    let expected =
        json!([{ "status": "SOLVED", "claimedBy": "dee", "solvedBy": "dee", "notes": [{ "text": MARKUP }] }]);
    assert_eq!(app.exceptions("1", "missing_eta", "status claimedBy solvedBy notes { text }").await, expected);

    let due = browser
        .ask("[...document.querySelectorAll('#facts time')].map((time) => [time.dateTime, time.textContent])[0]")
        .await;
    let in_tokyo = due[0].as_str().unwrap().parse::<jiff::Timestamp>().unwrap().in_tz("Asia/Tokyo").unwrap();
    assert!(due[1].as_str().unwrap().ends_with(&in_tokyo.strftime("%H:%M").to_string()), "{due}");
    assert_eq!(browser.ask("document.cookie").await, "");
    assert_eq!(browser.0.call(json!(["open", "/audit"])).await, 403);
    browser
        .does(json!([
            ["see", "This needs the scope audit"],
            ["click", "Sign out"],
            ["open", "/exceptions"],
            ["see", "Sign in"]
        ]))
        .await;
}

#[tokio::test]
async fn an_approver_follows_the_link_on_a_phone_and_decides() {
    let app = App::start().await;
    app.require_approval("{ role = 'manager', timeout = '24h' }", &[("manager", "ana")]).await;
    for item in ["1", "2"] {
        app.deliver(new_work_item(item, json!({ "amount": format!("{item}2500.00"), "description": MARKUP }))).await;
    }
    let mut browser =
        Browser::signed_in(&app, "ana", "approve", &format!("/approval?article={FIRST_ARTICLE}"), "phone").await;
    browser.does(json!([["see", "12,500.00"], ["see", "23 h 59 min left"], ["see", MARKUP]])).await;
    assert_eq!(browser.ask("document.documentElement.scrollWidth").await, 360);
    browser
        .does(json!([
            ["click", "Authorize"],
            ["see", "You authorized step 1 of article 1000000000"],
            ["miss", "12,500.00"],
            ["miss", "You decide step"],
            ["see", "22,500.00"],
            ["click", MARKUP],
            ["fill", "Comment (optional)", "Too much"],
            ["press", "Enter"],
            ["click", "Deny"],
            ["see", "Nothing waits for you"],
            ["open", "/approval?article=1000000000"],
            ["see", "This does not wait for you"],
            ["open", "/approval?article=1000000001"],
            ["see", "“Too much”"],
        ]))
        .await;
    let steps = json!([{ "status": "AUTHORIZED", "steps": [{ "comment": null }] }, { "status": "DENIED", "steps": [{ "comment": "Too much" }] }]);
    assert_eq!(app.admin.nodes("articles", "status steps { comment }").await, steps);
}

#[tokio::test]
async fn an_auditor_reads_a_timeline_asks_why_goes_back_in_time_and_verifies() {
    let app = crate::log::approved_work_item().await;
    let mut browser = Browser::signed_in(&app, "aud", "read,audit", "/audit", "").await;
    browser
        .does(json!([
            ["click", "Verify the chain"],
            ["see", format!("All {} events are intact", app.count("events").await)],
            ["fill", "Work item", "1"],
            ["click", "Open its timeline"],
            ["see", "Approval by manager"],
            ["see", "was authorized by ana"],
            ["fill", "Rule", "missing_eta"],
            ["click", "Ask"],
            ["see", "Its condition held from"],
            ["click", "State then"],
            ["see", "This is what Docket had recorded by"],
        ]))
        .await;
    assert_eq!(
        browser
            .ask("[...document.querySelectorAll('aside .badge')].slice(0, 3).map((badge) => badge.textContent)")
            .await,
        json!(["New", "Normal", "Pending"])
    );
    browser
        .does(json!([
            ["fill", "State as of", "2020-01-01T00:00"],
            ["click", "Show"],
            ["see", "had not heard of it by then"],
            ["click", "Why"],
            ["see", "Its bytes are as they arrived"],
            ["see", "Ünïcode"]
        ]))
        .await;
    app.sql("ALTER TABLE events DISABLE TRIGGER ALL; DELETE FROM events WHERE position = 5").await;
    browser
        .does(json!([["click", "Audit"], ["click", "Verify the chain"], ["see", "The log was altered at position 5"]]))
        .await;
}

#[tokio::test]
async fn an_analyst_mends_a_draft_backtests_it_publishes_it_and_rebuilds() {
    let app = App::start().await;
    app.deliver(overdue("1", "Normal")).await;
    app.deliver(eta("1", minutes_ago(-600)).sent_at(minutes_ago(30))).await;
    let draft = DEFAULT_RULES.replacen(r#""2h""#, r#""90m""#, 1);
    let typo = draft.replacen("has(item.awaitedEta)", "has(item.etaa)", 1);
    let line = 1 + typo.lines().position(|line| line.contains("etaa")).unwrap();
    let mut browser = Browser::signed_in(&app, "ann", "read,analyse,admin", "/rules", "").await;
    browser.does(json!([["see", "Version 1 is in force"]])).await;
    app.publish_rules(&format!("# A colleague's change\n{DEFAULT_RULES}")).await;
    browser
        .does(json!([
            ["click", "Backtest"],
            ["see", "Your draft would undo"],
            ["fill", "Draft", typo],
            ["click", "Backtest"],
            ["see", format!("Line {line}: item has no field")]
        ]))
        .await;
    assert!(browser.ask("getSelection().toString()").await.as_str().unwrap().contains("etaa"));
    browser
        .does(json!([
            ["fill", "Draft", draft],
            ["click", "Check"],
            ["see", "No mistakes. It changes missing_eta."],
            ["fill", "Name", "Quicker"],
            ["click", "Backtest"],
            ["see", "0 → 1"],
            ["click", "Priority"],
            ["click", "Normal"],
            ["see", "Missing ETA · Normal"],
            ["fill", "Reason", "Tried on history"],
            ["click", "Publish"],
            ["see", "Version 3 is in force"],
            ["click", "Rebuild all"],
            ["see", "Finished"],
            ["click", "Show it"],
            ["see", "Restated exceptions"],
            ["click", "Solved"],
            ["see", "No ETA for 1"],
        ]))
        .await;
    assert_eq!(
        app.admin.ask("{ rules { source reason publishedBy } }").await,
        json!({ "source": draft, "reason": "Tried on history", "publishedBy": "ann" })
    );
}

#[tokio::test]
async fn an_operator_retries_a_dead_letter_and_changes_a_role() {
    let app = App::start().await;
    app.deliver(Message::bytes(EXCEPTIONS_QUEUE, MARKUP)).await;
    let mut browser = Browser::signed_in(&app, "ops", "audit,admin", "/dead-letters", "").await;
    browser
        .does(json!([
            ["see", "not a JSON object"],
            ["click", "Retry"],
            ["see", "dead letter 1 failed again"],
            ["open", "/dead-letter?id=1"],
            ["see", MARKUP],
            ["click", "Discard"],
            ["see", "Its bytes are kept"],
            ["click", "Roles"],
            ["fill", "Role", "manager"],
            ["fill", "Person", MARKUP],
            ["click", "Add"],
            ["see", MARKUP],
            ["click", "Remove…"],
            ["see", "This changes no article"],
            ["click", "Remove the member"],
            ["see", "Nobody"],
        ]))
        .await;
    assert_eq!(app.admin.total("deadLetters(status: DISCARDED)").await, 1);
}

#[tokio::test]
async fn a_form_from_another_site_or_without_the_scope_does_nothing() {
    let app = App::start().await;
    let client = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).build().unwrap();
    let post = |page: &str| client.post(format!("{}/{page}", app.instance.url));
    let sign_in = async |token: &str| {
        let response = post("sign-in").form(&[("token", token), ("next", "//example.com")]).send().await.unwrap();
        let cookie = response.headers()["set-cookie"].to_str().unwrap().to_owned();
        assert!(
            cookie.contains("HttpOnly") && cookie.contains("SameSite=Lax") && response.headers()["location"] == "/",
            "{response:?}"
        );
        let page = client.get(format!("{}/roles", app.instance.url)).header("Cookie", &cookie).send().await.unwrap();
        assert!(
            page.headers()["content-security-policy"]
                .to_str()
                .unwrap()
                .starts_with("default-src 'none'; script-src 'self';")
        );
        (cookie, page.text().await.unwrap().split_once(r#"name="form_key" value=""#).unwrap().1[..64].to_owned())
    };
    let (admin, reader) = (sign_in(&app.admin.token).await, sign_in(&app.token("rita", "read").await).await);
    for (cookie, key, origin, status) in [
        (&admin.0, &*reader.1, &*app.instance.url, 403),
        (&admin.0, "", &app.instance.url, 403),
        (&admin.0, &admin.1, "https://example.com", 403),
        (&reader.0, &reader.1, &app.instance.url, 403),
        (&admin.0, &admin.1, &app.instance.url, 303),
    ] {
        assert_eq!(app.count("roles").await, 0);
        let form = [("do", "addMember"), ("role", "r"), ("person", "p"), ("form_key", key)];
        assert_eq!(
            post("roles").header("Cookie", cookie).header("Origin", origin).form(&form).send().await.unwrap().status(),
            status
        );
    }
    assert_eq!(app.count("roles").await, 1);
    let by_cookie = post("graphql").header("Cookie", &admin.0).json(&json!({ "query": "{ position }" }));
    assert_eq!(by_cookie.send().await.unwrap().status(), 401);
}
