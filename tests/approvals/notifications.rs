//! Email through a real SMTP server, SMS and push through the broker, and how each attempt ends.

use std::process::Command;

use docket::dev::{Tethered, free_ports};
use tempfile::TempDir;

use crate::support::*;

/// aiosmtpd, which keeps each message as a file.
struct MailServer {
    port: u16,
    _server: Tethered,
    folder: TempDir,
}

impl MailServer {
    async fn start(with_tls: bool) -> Self {
        let (folder, [port]) = (tempfile::tempdir().unwrap(), free_ports().unwrap());
        let certificate = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -days 2 -subj /CN=localhost \
                           -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE";
        assert!(
            Command::new("openssl")
                .args(certificate.split_whitespace())
                .current_dir(&folder)
                .output()
                .unwrap()
                .status
                .success()
        );
        let mut command = Tethered::command("aiosmtpd", "TERM");
        command.current_dir(&folder).args(["-n", "-l", &format!("127.0.0.1:{port}")]);
        command.args(["--tlscert", "cert.pem", "--tlskey", "key.pem"].iter().filter(|_| with_tls));
        command.args(["-c", "aiosmtpd.handlers.Mailbox", "mail"]);
        let mut server = Tethered::spawn(command, folder.path().join("log")).unwrap();
        server
            .wait_until("aiosmtpd", async || tokio::net::TcpStream::connect(("127.0.0.1", port)).await.is_ok())
            .await
            .unwrap();
        Self { port, _server: server, folder }
    }

    fn config(&self) -> String {
        let (port, certificate) = (self.port, self.folder.path().join("cert.pem"));
        format!(
            "[smtp]\nhost = 'localhost'\nport = {port}\nca_file = {certificate:?}\nfrom = 'Docket <docket@example.com>'\nattempts = 1"
        )
    }

    fn mail(&self) -> Vec<String> {
        let files = std::fs::read_dir(self.folder.path().join("mail/new")).unwrap();
        files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect()
    }
}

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
    let app = App::with_config(&server.config()).await;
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
async fn nothing_is_delivered_without_tls_or_a_listener_and_that_raises_an_exception() {
    let server = MailServer::start(false).await;
    let app = App::with_config(&server.config()).await;
    let contact =
        json!({ "email": "ana@example.com", "phone": "+15550100", "pushToken": "t0k", "channels": ["email", "SMS"] });
    let outcomes = notify(&app, contact, "Roof").await;
    assert!(outcomes[0][1] == false && outcomes[0][2].as_str().unwrap().contains("STARTTLS"), "{outcomes:?}");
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
