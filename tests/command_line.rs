//! The commands, and what they say when something is wrong.

use docket_domain::DEFAULT_RULES;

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
        ("UNUSED", String::new(), "[smtp]\npassword =\u{A0}'hunter2'", "the line has a no-break space"),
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
        ("UNUSED", String::new(), "[messages.all]\nfields.category = 'tradeCodes[first]'", "is not a path"),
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

    let typo = draft.replacen("has(item.awaitedEta)", "has(item.etaa)", 1);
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

#[cfg(target_os = "linux")]
#[test]
fn the_package_has_the_program_its_unit_its_configuration_and_completions() {
    use std::process::Command;
    let folder = tempfile::tempdir().unwrap();
    let (program, root) = (folder.path().join("docket"), folder.path().join("root"));
    assert!(Command::new("cp").arg(DOCKET).arg(&program).status().unwrap().success());
    let built = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/packaging/build-deb"))
        .arg(program)
        .env("DPKG_DEB_COMPRESSOR_TYPE", "none")
        .output()
        .unwrap();
    assert!(built.status.success(), "{built:?}");
    assert!(
        Command::new("dpkg-deb")
            .args(["-x", String::from_utf8(built.stdout).unwrap().trim()])
            .arg(&root)
            .status()
            .unwrap()
            .success()
    );
    let read = |path| std::fs::read_to_string(root.join(path)).unwrap();
    assert!(read("usr/lib/systemd/system/docket.service").contains(" /usr/bin/docket serve\n"));
    assert!(read("usr/share/bash-completion/completions/docket").contains("backtest"));

    // With every example switched on, it gets as far as asking for the broker.
    std::fs::write(root.join("all.toml"), read("etc/docket/docket.toml").replace("\n#", "\n")).unwrap();
    let served = Command::new(root.join("usr/bin/docket"))
        .arg("serve")
        .env_clear()
        .env("DOCKET_CONFIG", root.join("all.toml"))
        .output()
        .unwrap();
    assert_eq!(String::from_utf8(served.stderr).unwrap(), "docket: AMQP_URL is not set\n");
}
