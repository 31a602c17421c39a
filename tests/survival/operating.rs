//! What operators see.

use crate::support::*;

#[tokio::test]
async fn a_message_that_no_queue_was_bound_for_is_shown_and_can_be_sent_again_with_its_id() {
    let mut app = App::start().await;
    app.require_approval("{ role = 'manager' }", &[("manager", "ana")]).await;
    app.admin.ask(r#"mutation { changeContact(input: {personId: "ana", email: "ana@example.com"}) { id } }"#).await;

    app.deliver(new_work_item("1", json!({ "amount": 2000 }))).await;
    app.delivered().await;
    assert_eq!(app.count("unrouted").await, 0);

    let exchange = Message::new("IArticleFinishedV1", Value::Null).exchange;
    app.bus.channel.exchange_delete(exchange.as_str().into(), Default::default()).await.unwrap();
    app.bus.declare_exchange(&exchange).await;
    app.person("ana", "approve").await.ask(&finish_step(FIRST_ARTICLE, 1, "DENY")).await;
    becomes(json!([{ "lastError": format!("no queue is bound to {exchange}") }]), || {
        app.admin.nodes("unroutedDeliveries", "lastError")
    })
    .await;
    assert_eq!(app.instance.metric(r#"docket_unrouted{destination="Announcements"}"#).await, 1);
    let (id, mut listener) =
        (app.rows("SELECT id FROM unrouted").await.remove(0), app.bus.listen("IArticleFinishedV1").await);
    app.sql("CREATE TABLE old AS TABLE unrouted; UPDATE old SET created_at = now() - interval '31 days'").await;
    assert_eq!(app.run(&["deliveries", "resend", "--all"]).await, "1 will be sent again\n");
    assert!(id.contains(listener.envelope().await["messageId"].as_str().unwrap()));

    app.stop().await;
    app.sql("INSERT INTO unrouted TABLE old").await;
    app.start_again().await;
    becomes(0, || app.count("unrouted")).await;
}

#[tokio::test]
async fn status_metrics_and_the_example_alerts_agree_and_logs_are_json_with_correlation_ids() {
    let [closed] = docket::dev::free_ports().unwrap();
    let mut site = Site::new().await;
    site.environment.push(("DOCKET_LOG_FORMAT", "json".into()));
    site.configure(&format!("[zendesk]\nurl = 'http://127.0.0.1:{closed}'\nemail = 'a@example.com'\napi_token = 'x'"));
    let app = App::on(site).await;
    app.deliver(Message::bytes(EXCEPTIONS_QUEUE, "?")).await;
    let failing = "[exceptions.own]\nwhile = '1 / item.amount > 2'\nsince = 'item.createdAt'\nafter = '1h'";
    app.publish_rules(&format!("{}{failing}", docket_domain::DEFAULT_RULES)).await;
    app.deliver(new_work_item("1", json!({ "serviceProviderId": 1, "amount": 0 })).sent_at(minutes_ago(130))).await;
    app.add_member("manager", "ana").await;
    becomes(1, || app.count("outbox WHERE attempts > 0")).await;

    let status: Value = app.run(&["status", "--json"]).await.parse().unwrap();
    assert_eq!(
        json!([status["instances"], status["destinations"][0]["name"], status["destinations"][0]["waiting"]]),
        json!([1, "Zendesk", 1])
    );
    assert!(
        status["queues"]
            .as_array()
            .unwrap()
            .iter()
            .any(|queue| queue["name"] == "docket.useroffice" && queue["depth"] == 0)
    );
    assert!(app.run(&["status"]).await.lines().any(|line| line.starts_with(EXCEPTIONS_QUEUE) && line.ends_with(" 1")));
    let (_, metrics) = app.instance.get("/metrics").await;
    let alerts = include_str!("../../docs/alerts.yml");
    let named: Vec<_> =
        alerts.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| word.starts_with("docket_")).collect();
    assert!(named.len() >= 8);
    for name in named {
        assert!(metrics.lines().any(|line| line.starts_with(name)), "{name} is not among\n{metrics}");
    }

    let lines: Vec<Value> = app.instance.log().lines().map(|line| line.parse().expect(line)).collect();
    let cause = &app.admin.nodes(r#"events(filter: {type: "RoleMemberAdded"})"#, "cause").await[0]["cause"];
    let request = lines.iter().find(|line| line["correlation_id"] == *cause).unwrap();
    assert!(request["actor"] == "admin" && request["span"]["request_id"].is_string(), "{request}");
    for prefix in ["message:", "delivery:"] {
        assert!(
            lines.iter().any(|line| line["correlation_id"].as_str().is_some_and(|id| id.starts_with(prefix))),
            "{prefix}"
        );
    }
}

#[tokio::test]
async fn no_secret_is_in_a_log_an_error_a_metric_or_an_export() {
    let ([closed], mut site) = (docket::dev::free_ports().unwrap(), Site::new().await);
    site.environment.push(("DOCKET_LOG", "trace".into()));
    site.configure(&format!(
        "[zendesk]\nurl = 'http://127.0.0.1:{closed}'\nclient_id = 'docket'\nclient_secret = 'hunter2-a'\nwebhook_secret = 'hunter2-b'
        [smtp]\nhost = '127.0.0.1'\nport = {closed}\nfrom = 'a@example.com'\nusername = 'docket'\npassword = 'hunter2-c'
        [jobs.q]\nhandler = 'http://127.0.0.1:{closed}/?key=hunter2-d'\ntoken = 'hunter2-e'\nattempts = 1"
    ));
    let mut app = App::on(site).await;
    app.require_approval("{ role = 'manager' }", &[("manager", "ana")]).await;
    app.admin.ask(r#"mutation { changeContact(input: {personId: "ana", email: "ana@example.com"}) { id } enqueueJob(input: {queue: "q", pattern: "p"}) { id } }"#).await;
    app.deliver(new_work_item("1", json!({ "amount": 2000 })).sent_at(minutes_ago(130))).await;
    becomes(2, || app.count("(SELECT DISTINCT destination FROM outbox WHERE attempts > 0) AS failing")).await;
    becomes(1, || app.count("jobs WHERE status = 'Failed'")).await;

    let mut shown = vec![app.instance.get("/metrics").await.1, app.instance.get("/readyz").await.1];
    shown.push(app.admin.send("{ deliveries { nodes { lastError } } jobs { nodes { error } } }").await.to_string());
    shown.push(app.instance.client("docket_hunter2").send("{ me { id } }").await.to_string());
    app.stop().await;
    shown.push(app.instance.log());
    for command in
        [&["audit", "export"][..], &["status"], &["token", "list"], &["deliveries", "list"], &["jobs", "queues"]]
    {
        let output = app.command(command).output().await.unwrap();
        assert!(output.status.success());
        shown.push(String::from_utf8([output.stdout, output.stderr].concat()).unwrap());
    }
    let passwords =
        [&app.database_url, &app.bus.url].map(|url| url::Url::parse(url).unwrap().password().unwrap().to_owned());
    for secret in ["hunter2", &app.admin.token, &passwords[0], &passwords[1]] {
        assert_eq!(shown.iter().flat_map(|text| text.lines()).find(|line| line.contains(secret)), None);
    }
}

#[test]
fn the_example_alerts_fire_when_one_of_two_instances_dies() {
    let cases = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/survival/alerts.test.yml");
    let output = std::process::Command::new("promtool").args(["test", "rules", cases]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
}
