//! PostgreSQL as companies run it: with poolers, standbys, narrow roles and defaults of their own.

use std::{
    os::unix::fs::PermissionsExt,
    time::{Duration, Instant},
};

use docket::dev::{Options, Postgres, Tethered, free_ports};
use sqlx::{Connection, Executor, PgConnection};
use tempfile::TempDir;
use url::Url;

use crate::support::*;

/// Others may pass through, because under root PostgreSQL and PgBouncer run as another user.
fn open_folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::set_permissions(&folder, std::fs::Permissions::from_mode(0o755)).unwrap();
    folder
}

async fn own_server() -> (Site, Postgres, TempDir) {
    let folder = open_folder();
    let postgres = Postgres::start(folder.path(), &Options::default()).await.unwrap();
    (Site::on(&postgres.url, Bus::new().await).await, postgres, folder)
}

/// A new role that owns a schema of its name in the site's database, and nothing else. Returns its name and URL.
async fn narrow_role(site: &Site) -> (String, String) {
    let (role, mut url) = (format!("r{}", uuid::Uuid::new_v4().simple()), Url::parse(&site.database_url).unwrap());
    site.sql(&format!("CREATE ROLE {role} LOGIN PASSWORD 'secret'; CREATE SCHEMA AUTHORIZATION {role}")).await;
    url.set_username(&role).and(url.set_password(Some("secret"))).unwrap();
    (role, url.into())
}

async fn takes_a_work_item(app: &App, item: &str) {
    app.bus.publish(&new_work_item(item, json!({}))).await;
    becomes(json!({ "id": item }), || app.work_item(item, "id")).await;
}

async fn soon_unready_because(app: &App, words: &str) {
    let started = Instant::now();
    app.instance.unready_because(words).await;
    assert!(started.elapsed() < Duration::from_secs(10), "{words}: {:?}", started.elapsed());
}

#[tokio::test]
async fn a_crash_loses_no_acknowledged_message_although_the_role_commits_asynchronously() {
    let (site, postgres, _folder) = own_server().await;
    site.reconfigure("wal_writer_delay = '10s'").await;
    site.sql("ALTER ROLE docket SET synchronous_commit = off").await;
    let app = App::on(site).await;
    app.live_through(&Vec::from_iter((0..20).map(|item| new_work_item(&item.to_string(), json!({}))))).await;
    let _postgres = postgres.restart().await.unwrap();
    assert_eq!(app.count("work_items").await, 20);
}

#[tokio::test]
async fn a_stronger_commit_setting_is_kept() {
    let mut site = Site::new().await;
    let (role, url) = narrow_role(&site).await;
    site.sql(&format!("ALTER ROLE {role} SET synchronous_commit = remote_apply")).await;
    site.environment.push(("DATABASE_URL", url));
    site.run(&["token", "list"]).await;
    site.sql(&format!("ALTER TABLE {role}.tokens ADD CHECK (current_setting('synchronous_commit') = 'remote_apply')"))
        .await;
    assert!(site.token("ana", "read").await.starts_with("docket_"));
}

#[tokio::test]
async fn a_command_whose_clock_is_a_day_ahead_writes_the_databases_time() {
    let mut app = App::start().await;
    let library = std::process::Command::new("faketime").args(["now", "printenv", "LD_PRELOAD"]).output().unwrap();
    let library = String::from_utf8(library.stdout).unwrap().trim().to_owned();
    app.site.environment = vec![("LD_PRELOAD", library), ("FAKETIME", "+1d".into())];
    let rules = app.file("rules.toml", docket_domain::DEFAULT_RULES.replace("\"4h\"", "\"5h\""));
    let output = app.command(&["rules", "publish", &rules]).output().await.unwrap();
    assert!(String::from_utf8(output.stderr).unwrap().contains("PostgreSQL's clock differs"));
    assert_eq!(app.count("events WHERE event_type = 'RulesPublished'").await, 2);
    assert_eq!(app.count("log_head WHERE recorded_at > now() + interval '1s'").await, 0);
}

#[tokio::test]
async fn a_log_that_is_already_ahead_says_so_and_still_delivers() {
    let site = Site::new().await;
    site.run(&["token", "list"]).await;
    site.sql("UPDATE log_head SET recorded_at = now() + interval '1 day'").await;
    let app = App::on(site).await;
    let mut listener = app.bus.listen("IDiagnosticMessageV1").await;
    app.admin.ask(r#"mutation { sendDiagnostic(message: "ping") { id } }"#).await;
    assert_eq!(listener.payload().await["message"], "ping");
    assert!(app.instance.log().contains("in the future"));
}

#[tokio::test]
async fn a_database_that_takes_no_writes_is_named_and_nothing_is_sent_meanwhile() {
    let (site, _postgres, _folder) = own_server().await;
    let app = App::on(site).await;
    let mut listener = app.bus.listen("IDiagnosticMessageV1").await;
    app.sql("CREATE FUNCTION later() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.next_attempt_at = now() + ''2s''; RETURN NEW; END';
        CREATE TRIGGER later BEFORE INSERT ON outbox FOR EACH ROW EXECUTE FUNCTION later()").await;
    app.admin.ask(r#"mutation { sendDiagnostic(message: "ping") { id } }"#).await;
    app.reconfigure("default_transaction_read_only = on").await;
    soon_unready_because(&app, "it is read-only").await;
    app.instance.unready_because("Commits: ").await;
    assert_eq!((listener.drain().await.len(), app.count("pg_locks WHERE locktype = 'advisory'").await), (0, 0));
    app.reconfigure("default_transaction_read_only = off").await;
    app.delivered().await;
    assert_eq!(listener.drain().await.len(), 1);

    app.instance.ready().await;
    app.reconfigure("synchronous_standby_names = 'absent'").await;
    soon_unready_because(&app, "waiting for its synchronous standby").await;
    app.reconfigure("synchronous_standby_names = ''").await;
    app.instance.ready().await;

    app.sql(
        "CREATE FUNCTION fill() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
        CREATE TRIGGER fill BEFORE INSERT ON inbox EXECUTE FUNCTION fill()",
    )
    .await;
    app.bus.publish(&new_work_item("1", json!({}))).await;
    soon_unready_because(&app, "PostgreSQL is full").await;
    app.sql("DROP TRIGGER fill ON inbox").await;
    becomes(1, || app.count("work_items")).await;
}

#[tokio::test]
async fn it_finds_the_primary_among_several_hosts_and_holds_no_lease_on_a_standby() {
    let (mut site, mut primary, folder) = own_server().await;
    let standby = primary.standby(folder.path(), &Options::default()).await.unwrap();
    site.reconfigure("synchronous_standby_names = '*'").await;
    let (dead, on_standby) = (Proxy::to(&site.database_url).await, site.url_on(&standby.url));
    dead.cut();
    site.environment.push(("DATABASE_URL", with_all_hosts([&dead.url, &on_standby, &site.database_url])));
    let app = App::on(site).await;
    takes_a_work_item(&app, "1").await;

    primary.stop().await.unwrap();
    app.instance.unready_because("it is a standby").await;
    app.pool.set_connect_options(on_standby.parse().unwrap());
    assert_eq!(app.count("pg_locks WHERE locktype = 'advisory'").await, 0);
    app.run(&["audit", "verify"]).await;
    app.sql("SELECT pg_promote()").await;
    app.instance.ready().await;
    takes_a_work_item(&app, "2").await;
    assert_eq!(app.admin.total("workItems").await, 2);
}

#[tokio::test]
async fn it_works_through_a_stock_pgbouncer_in_session_mode() {
    let (mut site, folder, [port]) = (Site::new().await, open_folder(), free_ports().unwrap());
    let mut url = Url::parse(&narrow_role(&site).await.1).unwrap();
    let settings = format!(
        "[databases]\n* = host=127.0.0.1 port={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_file = users\n",
        url.port().unwrap()
    );
    std::fs::write(folder.path().join("ini"), settings).unwrap();
    std::fs::write(folder.path().join("users"), format!("{:?} \"secret\"\n", url.username())).unwrap();
    let mut command = Tethered::command("pgbouncer", "TERM");
    command.env("PATH", format!("{}:/usr/sbin", std::env::var("PATH").unwrap())).current_dir(&folder);
    command.args(["--user", "nobody"].iter().filter(|_| nix::unistd::geteuid().is_root())).arg("ini");
    let mut pooler = Tethered::spawn(command, folder.path().join("log")).unwrap();
    pooler
        .wait_until("PgBouncer", async || tokio::net::TcpStream::connect(("127.0.0.1", port)).await.is_ok())
        .await
        .unwrap();
    url.set_port(Some(port)).unwrap();
    site.environment.push(("DATABASE_URL", url.into()));

    let mut app = App::on(site).await;
    takes_a_work_item(&app, "1").await;
    app.stop().await;
    app.start_again().await;
    takes_a_work_item(&app, "2").await;
    for command in [&["rebuild"][..], &["audit", "replay"], &["audit", "verify"]] {
        app.run(command).await;
    }
    assert_eq!(app.admin.ask("{ status { instances } }").await["instances"], 1);
}

#[tokio::test]
async fn two_roles_that_each_own_only_a_schema_serve_a_log_each() {
    let (mut first, mut second) = (Site::new().await, Site::new().await);
    second.environment.push(("DATABASE_URL", narrow_role(&first).await.1));
    first.environment.push(("DATABASE_URL", narrow_role(&first).await.1));
    for app in &[App::on(first).await, App::on(second).await] {
        takes_a_work_item(app, "1").await;
        app.run(&["rebuild"]).await;
        let state = app.admin.send("{ status { instances } workItems { totalCount } }").await;
        assert_eq!(state["data"], json!({ "status": { "instances": 1 }, "workItems": { "totalCount": 1 } }));
    }
}

#[tokio::test]
async fn a_roles_timeouts_and_isolation_level_break_nothing() {
    let app = App::start().await;
    app.live_through(&random_history(1, 100)).await;
    let defaults = ["statement_timeout = 20", "lock_timeout = 1", "default_transaction_isolation = 'repeatable read'"];
    for setting in defaults.into_iter().chain(["idle_in_transaction_session_timeout = 20"]) {
        app.sql(&format!("ALTER DATABASE {} SET {setting}", app.database_url.rsplit('/').next().unwrap())).await;
    }
    // Each of them must wait, for longer than the role allows.
    for command in [&["rebuild"][..], &["audit", "verify"], &["audit", "export"], &["audit", "replay"]] {
        let mut obstacle = PgConnection::connect(&app.database_url).await.unwrap();
        let lock = "SET statement_timeout = 0; SET lock_timeout = 0; SET idle_in_transaction_session_timeout = 0; BEGIN; LOCK events";
        obstacle.execute(lock).await.unwrap();
        let release = async {
            let waited = format!(
                "SELECT pg_stat_clear_snapshot(); SELECT FROM {WAITING_FOR_A_LOCK} AND query_start < clock_timestamp() - interval '100ms'"
            );
            while obstacle.execute(&*waited).await.unwrap().rows_affected() < 2 {
                tokio::task::yield_now().await;
            }
            obstacle.execute("COMMIT").await.unwrap();
        };
        tokio::join!(app.run(command), release);
    }
}

#[tokio::test]
async fn a_rebuild_keeps_who_may_read_what() {
    let app = App::start().await;
    let (role, url) = narrow_role(&app).await;
    app.live_through(&["1", "2"].map(|item| new_work_item(item, json!({})))).await;
    app.sql(&format!(
        "GRANT SELECT ON work_items, provider_scorecard TO {role}; GRANT SELECT (id) ON exceptions TO {role};
         ALTER TABLE work_items ENABLE ROW LEVEL SECURITY; CREATE POLICY one ON work_items TO {role} USING (EXISTS (SELECT WHERE work_items.id = '1'));
         ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT SELECT ON TABLES TO {role}"
    ))
    .await;
    let indexes = "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'";
    let before = app.rows(indexes).await;
    app.sql("CREATE VIEW mine AS TABLE work_items").await;
    assert!(app.fail(&["rebuild"]).await.contains("view mine depends on table work_items"));
    let mut analyst = PgConnection::connect(&url).await.unwrap();
    assert!(
        analyst.execute("TABLE docket_next_work_items").await.unwrap_err().to_string().contains("permission denied")
    );
    app.sql("DROP VIEW mine").await;
    app.run(&["rebuild"]).await;
    assert_eq!(app.rows(indexes).await, before);
    for (query, rows) in [
        ("TABLE work_items", Some(1)),
        ("TABLE provider_scorecard", Some(0)),
        ("SELECT id FROM exceptions", Some(0)),
        ("TABLE exceptions", None),
        ("TABLE proposals", None),
    ] {
        assert_eq!(analyst.execute(query).await.ok().map(|done| done.rows_affected()), rows, "{query}");
    }
}

#[tokio::test]
async fn a_role_without_a_schema_is_told_how_to_get_one() {
    let mut site = Site::new().await;
    let (role, url) = narrow_role(&site).await;
    site.sql(&format!("DROP SCHEMA {role}")).await;
    site.environment.push(("DATABASE_URL", url));
    assert!(site.fail(&["token", "list"]).await.contains("CREATE SCHEMA AUTHORIZATION"));
}
