//! Email through a real SMTP server, SMS and push through the broker, and how each attempt ends.

use crate::support::*;

/// Asks Ana for an approval, and gives each attempt's channel, success and reason.
async fn notify(app: &App, mut contact: Value, description: &str) -> Vec<Value> {
    app.require_approval("{ role = 'manager' }", &[("manager", "ana")]).await;
    let mut outcomes = app.bus.listen("IArticleNotificationOutcome").await;
    contact["personId"] = json!("ana");
    app.deliver(Message::new("ContactChange", contact)).await;
    app.deliver(new_work_item("1", json!({ "amount": 2000, "description": description }))).await;
    app.delivered().await;
    let mut outcomes = outcomes.drain().await;
    outcomes.sort_by_key(|outcome| outcome["channel"].to_string());
    outcomes.iter().map(|outcome| json!([outcome["channel"], outcome["delivered"], outcome["reason"]])).collect()
}

#[tokio::test]
async fn each_channel_is_used_and_users_text_cannot_add_a_header() {
    let server = MailServer::start(true).await;
    let app = App::with_config(&server.config("password = 'right'")).await;
    let (mut texts, mut pushes) = (app.bus.listen("OutboundSMS").await, app.bus.listen("MobilePushNotification").await);
    let contact = json!({ "name": "Ana\r\nBcc: eve@example.com", "email": "ana@example.com", "phone": "+15550100", "pushToken": "t0k" });
    let outcomes = notify(&app, contact, "<b>Roof</b>\r\n.\r\nRCPT TO:<eve@example.com>").await;
    assert_eq!(outcomes, ["Email", "Push", "Sms"].map(|channel| json!([channel, true, null])));
    assert_eq!(
        json!([texts.payload().await["phone"], pushes.payload().await["pushToken"]]),
        json!(["+15550100", "t0k"])
    );

    let [mail] = &server.mail()[..] else { panic!("{:?}", server.mail()) };
    let (head, body) = mail.split_once("\n\n").unwrap();
    for header in [
        "X-RcptTo: ana@example.com",
        "Content-Type: text/plain; charset=utf-8",
        "Subject: Article 1000000000 awaits your decision",
    ] {
        assert!(head.lines().any(|line| line == header), "{header} is not in {head}");
    }
    assert!(!head.contains("\nBcc") && body.contains("Description: <b>Roof</b> . RCPT TO"), "{mail}");
    assert_eq!(app.articles("1", "steps { notified }").await[0]["steps"][0]["notified"], json!(["ana"]));
    assert_eq!(app.exceptions("1", "approver_not_notified", "id").await, json!([]));
}

#[tokio::test]
async fn an_unknown_address_and_a_missing_listener_raise_an_exception() {
    let server = MailServer::start(true).await;
    let app = App::with_config(&server.config("password = 'right'")).await;
    let contact =
        json!({ "email": "gone@example.com", "phone": "+15550100", "pushToken": "t0k", "channels": ["email", "SMS"] });
    let outcomes = notify(&app, contact, "Roof").await;
    assert!(outcomes[0][1] == false && outcomes[0][2].as_str().unwrap().contains("No such user"), "{outcomes:?}");
    assert_eq!(outcomes[1..], [json!(["Sms", false, "no queue is bound to TELS.Compliance.Contracts:OutboundSMS"])]);
    assert_eq!(server.mail(), [""; 0]);
    assert_eq!(app.exceptions("1", "approver_not_notified", "status").await, json!([{ "status": "OPEN" }]));

    let _service = app.bus.listen("MobilePushNotification").await;
    app.person("ana", "approve").await.ask("mutation { changeContact(input: {channels: [PUSH]}) { id } }").await;
    becomes(json!([{ "status": "SOLVED" }]), || app.exceptions("1", "approver_not_notified", "status")).await;
}

#[tokio::test]
async fn email_without_smtp_is_reported_as_not_configured() {
    let outcomes = notify(&App::start().await, json!({ "email": "ana@example.com" }), "Roof").await;
    assert_eq!(outcomes, [json!(["Email", false, "SMTP is not configured"])]);
}

#[tokio::test]
async fn a_wrong_password_or_a_server_without_tls_parks_the_mail_and_blames_no_approver() {
    let good = MailServer::start(true).await;
    for (server, password, cause) in [(&MailServer::start(false).await, "right", "STARTTLS"), (&good, "wrong", "535")] {
        let mut app = App::with_config(&server.config(&format!("password = '{password}'"))).await;
        app.require_approval("{ role = 'manager' }", &[("manager", "ana")]).await;
        app.deliver(Message::new("ContactChange", json!({ "personId": "ana", "email": "ana@example.com" }))).await;
        app.deliver(new_work_item("1", json!({ "amount": 2000 }))).await;
        let parked = format!("outbox WHERE next_attempt_at IS NULL AND last_error LIKE '%{cause}%'");
        becomes(1, || app.count(&parked)).await;
        app.stop().await;
        app.configure(&good.config("password = 'right'"));
        app.start_again().await;
        assert_eq!(app.run(&["deliveries", "retry", "--all"]).await, "1 will be tried again\n");
        app.delivered().await;
        assert_eq!(app.exceptions("1", "approver_not_notified", "id").await, json!([]));
    }
    assert_eq!(good.mail().len(), 2);
}

#[tokio::test]
async fn it_signs_in_with_xoauth2_and_replaces_a_revoked_token() {
    let (server, listener) =
        (MailServer::start(true).await, tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap());
    let url = format!("http://{}/token", listener.local_addr().unwrap());
    let tokens = std::sync::Arc::new(std::sync::Mutex::new(vec!["second", "revoked"]));
    let grant = async move |form: String| {
        assert_eq!(form, "grant_type=client_credentials&client_id=app&client_secret=s3cret&scope=mail");
        axum::Json(json!({ "access_token": tokens.lock().unwrap().pop(), "expires_in": 3599 }))
    };
    tokio::spawn(axum::serve(listener, axum::Router::new().route("/token", axum::routing::post(grant))).into_future());
    let oauth =
        format!("[smtp.oauth]\ntoken_url = '{url}'\nclient_id = 'app'\nclient_secret = 's3cret'\nscope = 'mail'");
    let outcomes =
        notify(&App::with_config(&server.config(&oauth)).await, json!({ "email": "ana@example.com" }), "Roof").await;
    assert_eq!((outcomes, server.mail().len()), (vec![json!(["Email", true, null])], 1));
}

#[tokio::test]
async fn a_refusal_to_relay_parks_the_mail() {
    let server = MailServer::start(true).await;
    let app = App::with_config(&server.config("password = 'right'")).await;
    app.require_approval("{ role = 'manager' }", &[("manager", "exim"), ("manager", "postfix")]).await;
    for person in ["exim", "postfix"] {
        app.deliver(Message::new(
            "ContactChange",
            json!({ "personId": person, "email": format!("{person}@example.com") }),
        ))
        .await;
    }
    app.deliver(new_work_item("1", json!({ "amount": 2000 }))).await;
    becomes(2, || app.count("outbox WHERE next_attempt_at IS NULL AND last_error ILIKE '%relay%'")).await;
}
