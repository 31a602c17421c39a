//! The commands, and what they say when something is wrong.

use std::process::Stdio;

use docket_domain::rules::DEFAULT_RULES;
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::support::*;

#[tokio::test]
async fn a_wrong_url_or_key_gets_one_line_without_the_password() {
    let mut site = Site::new().await;
    let with_password = |url: &str| {
        let mut url = url::Url::parse(url).unwrap();
        url.set_password(Some("hunter2")).unwrap();
        url.to_string()
    };
    let [closed] = docket::dev::free_ports().unwrap();
    let cases = [
        ("DATABASE_URL", String::new(), "", "DATABASE_URL is not set"),
        ("DATABASE_URL", "mysql://me:hunter2@127.0.0.1/db".into(), "", "DATABASE_URL is not a URL"),
        ("DATABASE_URL", "postgres://me:hunter2@127.0.0.1:port/db".into(), "", "DATABASE_URL is not a URL"),
        (
            "DATABASE_URL",
            format!("postgres://me:hunter2@127.0.0.1:{closed}/db"),
            "",
            "cannot use PostgreSQL at 127.0.0.1",
        ),
        ("DATABASE_URL", with_password(&site.database_url), "", "password authentication failed"),
        ("AMQP_URL", "rabbit:hunter2@127.0.0.1".into(), "", "AMQP_URL: it is not a URL"),
        (
            "AMQP_URL",
            format!("amqp://me:hunter2@127.0.0.1:{closed}"),
            "",
            "cannot connect to RabbitMQ at rabbitmq://127.0.0.1",
        ),
        ("AMQP_URL", with_password(&site.bus.url), "", "ACCESS_REFUSED"),
        ("AMQP_URL", format!("{}_missing", site.bus.url), "", "NOT_ALLOWED"),
        ("DOCKET_LISTEN", "8080".into(), "", "DOCKET_LISTEN is not an address"),
        ("UNUSED", String::new(), "[smtp]\npasword = 'hunter2'", "line 2: unknown field `pasword`"),
        ("UNUSED", String::new(), "[smtp]\npassword = hunter2", "line 2"),
        ("UNUSED", String::new(), "[buses]\ntels = 'hunter2'", "[buses] tels: it is not a URL"),
        ("UNUSED", String::new(), "smtp = 'smtp://me:hunter2@example.com'", "line 1: expected"),
        (
            "UNUSED",
            String::new(),
            "[messages.all]\nenums.priority = { 1 = 'Hihg' }",
            "enums.priority: \"Hihg\" is not one of",
        ),
        (
            "UNUSED",
            String::new(),
            "[messages.types.IStatusEventV1]\nenums.status = { 1 = 'Canceled' }",
            "is not one of",
        ),
        (
            "UNUSED",
            String::new(),
            "[messages.types.IBidModification]\nname = 'IBidStatusChanged'",
            "two types are named",
        ),
        (
            "UNUSED",
            String::new(),
            "[jobs.q]\nhandler = 'http://me:hunter2@example.com'",
            "[jobs.q]: a handler with credentials",
        ),
        ("UNUSED", String::new(), "[jobs.q]\nhandler = 'hunter2'", "[jobs.q]: handler is not a URL"),
        ("UNUSED", String::new(), "[zendesk]\nurl = 'http://example.com'", "must begin with https://"),
        ("UNUSED", String::new(), "[messages.types.INewWorkItem]", "no such message type"),
    ];
    for (variable, value, config, expected) in cases {
        site.environment = vec![(variable, value)];
        site.configure(config);
        let said = site.fail(&["serve"]).await;
        assert!(
            said.contains(expected) && said.lines().count() == 1 && !said.contains("hunter2"),
            "expected {expected}: {said}"
        );
    }
}

#[tokio::test]
async fn a_rule_file_with_a_mistake_is_refused_with_its_line() {
    let site = Site::new().await;
    let draft = site.run(&["rules", "show"]).await;
    assert_eq!(draft.split_once('\n').unwrap().1, DEFAULT_RULES);
    assert_eq!(
        site.run(&["rules", "check", &site.file("draft.toml", &draft)]).await,
        "valid: 20 active exception rules, 0 approval rules\n"
    );

    let typo = draft.replacen("!has(item.eta)", "!has(item.etaa)", 1);
    let line = 1 + typo.lines().position(|line| line.contains("etaa")).unwrap();
    for command in ["check", "publish"] {
        let said = site.fail(&["rules", command, &site.file("typo.toml", &typo)]).await;
        assert!(
            said.ends_with(&format!("typo.toml, line {line}: item has no field `etaa`; did you mean `eta`?\n")),
            "{said}"
        );
    }
    assert!(site.fail(&["rules", "publish", &site.file("empty.toml", "")]).await.contains("it has no rules"));
    assert_eq!(site.run(&["rules", "show"]).await, draft);
}

#[tokio::test]
async fn docket_dev_answers_the_query_it_prints_and_leaves_nothing_behind() {
    let mut dev = tokio::process::Command::new(env!("CARGO_BIN_EXE_docket"));
    let mut dev = dev
        .arg("dev")
        .env("DOCKET_LISTEN", "127.0.0.1:0")
        .env_remove("DOCKET_CONFIG")
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let (mut lines, mut printed) = (BufReader::new(dev.stdout.take().unwrap()).lines(), String::new());
    while !printed.contains("in a browser") {
        printed += &(lines.next_line().await.unwrap().unwrap() + "\n");
    }
    let exported = |name: &str| printed.split_once(&format!("export {name}=")).unwrap().1.lines().next().unwrap();
    let body: Value = serde_json::from_str(printed.split('\'').nth(1).unwrap()).unwrap();
    let client = Client::new(exported("DOCKET_URL").trim_end_matches("/graphql"), exported("DOCKET_TOKEN"));
    let open = client.ask(body["query"].as_str().unwrap()).await;
    assert!(
        open["nodes"]
            .as_array()
            .unwrap()
            .contains(&json!({ "workItemId": "1005", "type": "missing_eta", "subject": "No ETA for 1005" }))
    );
    assert!(client.total("myPendingSteps").await >= 2);
    let long_ago = format!(r#"events(filter: {{recordedBefore: "{}"}})"#, minutes_ago(80 * 24 * 60));
    for (list, at_least) in [
        ("workItems", 500),
        ("exceptions", 200),
        ("articles(filter: {status: AUTHORIZED})", 30),
        ("allocations", 2),
        ("jobs", 300),
        (&long_ago, 500),
    ] {
        assert!(client.total(list).await >= at_least, "{list}");
    }
    becomes(true, async || client.total("jobs(filter: {status: FAILED})").await > 0).await;
    assert_eq!(client.ask("{ jobQueues { name } }").await.as_array().unwrap().len(), 10);

    kill(Pid::from_raw(dev.id().unwrap() as i32), Signal::SIGINT).unwrap();
    assert!(dev.wait().await.unwrap().success());
    for name in ["DATABASE_URL", "AMQP_URL"] {
        let port = url::Url::parse(exported(name)).unwrap().port().unwrap();
        assert!(tokio::net::TcpStream::connect(("127.0.0.1", port)).await.is_err(), "{name} still answers");
    }
}
