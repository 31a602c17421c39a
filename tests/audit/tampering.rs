//! A superuser alters the log. Docket finds where, in the database and in an export, and so does the Python script.

use sqlx::Connection;

use crate::{log::approved_work_item, support::*};

const UNGUARD: &str = "ALTER TABLE events DISABLE TRIGGER ALL; ALTER TABLE inbox DISABLE TRIGGER ALL;
    CREATE TABLE true_events AS TABLE events; CREATE TABLE true_inbox AS TABLE inbox; CREATE TABLE true_head AS TABLE log_head";
const UNDO: &str = "TRUNCATE events, inbox, log_head;
    INSERT INTO events TABLE true_events; INSERT INTO inbox TABLE true_inbox; INSERT INTO log_head TABLE true_head";
const MOVE_HEAD: &str =
    "UPDATE log_head SET (position, hash) = (SELECT position, hash FROM events ORDER BY 1 DESC LIMIT 1)";
/// The documented format, as a forger would use it.
const REHASH: &str = "DO $$ DECLARE previous bytea = decode(repeat('00', 32), 'hex'); at bigint; BEGIN
    FOR at IN SELECT position FROM events ORDER BY 1 LOOP
        UPDATE events SET hash = sha256(previous || int8send(position) || int8send(sequence)
            || int8send((extract(epoch FROM occurred_at) * 1000000)::bigint) || int8send((extract(epoch FROM recorded_at) * 1000000)::bigint)
            || (SELECT string_agg(int8send(octet_length(part)) || convert_to(part, 'UTF8'), '' ORDER BY place)
                FROM unnest(ARRAY[aggregate_type, aggregate_id, event_type, event_version, subject, metadata::text]) WITH ORDINALITY AS parts (part, place))
            || sha256(salt || convert_to(payload::text, 'UTF8')))
        WHERE position = at RETURNING hash INTO previous;
    END LOOP; END $$";

/// The first bad position, by each of the three verifiers.
async fn verdicts(site: &Site, checkpoint: Option<&str>) -> [Option<i64>; 3] {
    verdicts_on(site, &site.file("export.ndjson", site.run(&["audit", "export"]).await), checkpoint).await
}

async fn verdicts_on(site: &Site, export: &str, checkpoint: Option<&str>) -> [Option<i64>; 3] {
    let kept: Vec<_> = checkpoint.into_iter().flat_map(|kept| ["--checkpoint", kept]).collect();
    let mut without_database = site.command(&[&["audit", "verify", "--file", export], &kept[..]].concat());
    let mut script = tokio::process::Command::new("python3");
    script.args([concat!(env!("CARGO_MANIFEST_DIR"), "/docs/verify_export.py"), export]).args(checkpoint);
    let (a, b, c) = tokio::join!(
        site.command(&[&["audit", "verify"], &kept[..]].concat()).output(),
        without_database.env_remove("DATABASE_URL").output(),
        script.output()
    );
    [a, b, c].map(Result::unwrap).map(|output| {
        let said = String::from_utf8(output.stderr).unwrap();
        let named = || said.split_once("position ").expect(&said).1.split_once(':').unwrap().0.parse().unwrap();
        (!output.status.success()).then(named)
    })
}

#[tokio::test]
async fn each_kind_of_tampering_is_caught_at_its_position() {
    let mut app = approved_work_item().await;
    app.stop().await;
    let (checkpoint, head) = (app.run(&["audit", "checkpoint"]).await, app.count("events").await);
    let checkpoint = Some(checkpoint.trim());
    assert_eq!(verdicts(&app, checkpoint).await, [None; 3]);
    app.sql(UNGUARD).await;

    let change = "UPDATE events SET payload = replace(payload::text, '2000', '200')::json WHERE position = 4";
    let insert = "UPDATE events SET position = -position - 1 WHERE position >= 6; UPDATE events SET position = -position WHERE position < 0;
        INSERT INTO events SELECT 6, 99, occurred_at, recorded_at, aggregate_type, aggregate_id, event_type, event_version, subject, payload, metadata, salt, hash FROM events WHERE position = 3";
    let swap = "UPDATE events SET position = position - 11 WHERE position IN (5, 6); UPDATE events SET position = -position WHERE position < 0";
    for (statements, position) in [
        (change, 4),
        ("UPDATE events SET metadata = replace(metadata::text, 'cli:', 'x:')::json WHERE position = 2", 2),
        ("UPDATE events SET occurred_at = occurred_at - interval '1 microsecond' WHERE position = 7", 7),
        ("UPDATE events SET metadata = replace(metadata::text, 'message:', 'message:x')::json WHERE position = 4", 4),
        ("DELETE FROM events WHERE position = 5", 5),
        (insert, 6),
        (swap, 5),
        ("DELETE FROM events WHERE position > 8", 9),
        ("UPDATE inbox SET frame = substr(frame, 1, 100)", 4),
        ("UPDATE inbox SET frame = NULL, body = '{}'", 4),
        ("UPDATE inbox SET body = '{}'", 4),
        ("DELETE FROM inbox", 4),
    ] {
        app.sql(statements).await;
        assert_eq!(verdicts(&app, None).await, [Some(position); 3], "{statements}");
        app.sql(UNDO).await;
    }

    let export = app.run(&["audit", "export"]).await;
    let erase = |line: &str| {
        let mut record: Value = line.parse().unwrap();
        if let Some(event) = record.get_mut("event").filter(|event| event["position"] == 6) {
            let moved: String = event["payload"].as_str().unwrap().bytes().map(|byte| format!("{byte:02x}")).collect();
            (event["salt"], event["payload"]) =
                (json!(format!("{}{moved}", event["salt"].as_str().unwrap())), json!(""));
        }
        format!("{record}\n")
    };
    let erased = app.file("erased.ndjson", export.lines().map(erase).collect::<String>());
    assert_eq!(verdicts_on(&app, &erased, checkpoint).await[1..], [Some(6); 2]);

    // These leave a chain that is whole in itself.
    for (statements, position) in [
        (format!("DELETE FROM events WHERE position > 8; {MOVE_HEAD}"), 9),
        (format!("{change}; {REHASH}; {MOVE_HEAD}"), head),
    ] {
        app.sql(&statements).await;
        assert_eq!(verdicts(&app, None).await, [None; 3], "{statements}");
        assert_eq!(verdicts(&app, checkpoint).await, [Some(position); 3], "{statements}");
        app.sql(UNDO).await;
    }
    app.sql(change).await;
    app.start_again().await;
    assert_eq!(app.admin.ask("{ verification { intact position } }").await, json!({ "intact": false, "position": 4 }));
}

#[tokio::test]
async fn replay_names_what_disagrees_and_never_skips_or_stops_short() {
    let mut app = approved_work_item().await;
    app.deliver(new_work_item("2", json!({ "amount": 1 }))).await;
    assert!(app.run(&["audit", "replay"]).await.starts_with("the read models agree with"));
    app.stop().await;
    app.sql("UPDATE articles SET status = 'Denied'; DELETE FROM roles; INSERT INTO people VALUES ('ghost', 999, false, NULL, '{}', '{}'); DELETE FROM deadlines; DELETE FROM lookups")
        .await;
    let said = String::from_utf8(app.command(&["audit", "replay"]).output().await.unwrap().stdout).unwrap();
    for words in [
        "articles 1000000000 differs",
        "roles manager is missing",
        "workitem:2 lacks a deadline",
        "workitem:1 lacks an index entry",
        "people has rows that the log does not account for: 1",
    ] {
        assert!(said.contains(words), "{said}");
    }
    app.run(&["rebuild"]).await;
    app.run(&["rebuild", "indexes"]).await;
    app.run(&["audit", "replay"]).await;
    app.sql("UPDATE deadlines SET retry_at = now() + interval '1 day'").await;
    app.fail(&["audit", "replay"]).await;

    // Its connections are cut while it waits for a lock.
    let mut blocker = sqlx::PgConnection::connect(&app.database_url).await.unwrap();
    sqlx::raw_sql("BEGIN; LOCK events").execute(&mut blocker).await.unwrap();
    let cut = async {
        becomes(true, async || app.count(WAITING_FOR_A_LOCK).await > 0).await;
        app.sql(&format!("SELECT pg_terminate_backend(pid) FROM {WAITING_FOR_A_LOCK}")).await;
        blocker.close().await.unwrap();
    };
    tokio::join!(app.fail(&["audit", "replay"]), cut);

    app.sql(UNGUARD).await;
    for (statements, complaint) in [
        ("DELETE FROM events WHERE aggregate_type = 'Role'", "but the log's head is at"),
        ("UPDATE events SET event_version = '7' WHERE position = 4", "event version 7 is unknown"),
        ("UPDATE events SET payload = '{}' WHERE position = 4", "its payload cannot be read"),
    ] {
        app.sql(statements).await;
        for command in [&["audit", "replay"][..], &["rebuild"]] {
            let said = app.fail(command).await;
            assert!(said.contains(complaint), "{command:?} after {statements}: {said}");
        }
        app.sql(UNDO).await;
    }
}

#[tokio::test]
async fn a_database_that_is_not_dockets_is_neither_vouched_for_nor_changed() {
    let site = Site::new().await;
    assert!(site.fail(&["audit", "verify"]).await.contains("it has no Docket log"));
    assert_eq!(site.count("pg_tables WHERE schemaname = 'public'").await, 0);
}

#[tokio::test]
async fn an_audit_does_not_migrate_the_log_of_another_version() {
    let site = Site::new().await;
    site.run(&["token", "list"]).await;
    site.sql("UPDATE _sqlx_migrations SET checksum = ''").await;
    assert!(site.fail(&["audit", "verify"]).await.contains("its log is of a later version of Docket"));
}
