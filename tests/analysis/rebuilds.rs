use sqlx::Connection;

use crate::support::*;

#[tokio::test]
async fn rebuilt_tables_equal_live_ones_also_under_load_and_queries_never_see_less() {
    let app = App::start().await;
    app.require_approval("{ role = 'manager' }", &[("manager", "ana")]).await;
    app.live_through(&random_history(2, 40)).await;
    let (live, head) = (app.read_models().await, app.count("events").await);
    app.run(&["rebuild"]).await;
    assert_eq!((app.read_models().await, app.count("events").await), (live, head));

    let load = async {
        for chunk in random_history(3, 150).chunks(25) {
            app.bus.publish_all(chunk).await;
            app.taken_in(chunk.last().unwrap()).await;
        }
    };
    let rebuild_and_query = async {
        let mut seen = 0;
        loop {
            app.admin.ask("mutation { startRebuild { id } }").await;
            loop {
                let now = app.admin.total("workItems").await;
                assert!(now >= seen.max(40));
                seen = now;
                match app.admin.nodes("rebuilds(first: 1)", "status error").await[0].take() {
                    run if run["status"] == "RUNNING" => {}
                    run => break assert_eq!(run["status"], "FINISHED", "{run}"),
                }
            }
        }
    };
    tokio::select! { () = load => {} _ = rebuild_and_query => {} }
    becomes(json!([{ "status": "FINISHED" }]), || app.admin.nodes("rebuilds(first: 1)", "status")).await;
    assert!(app.admin.total("rebuilds").await > 1);
    app.delivered().await;
    assert_eq!(app.admin.total("workItems").await, 190);
    app.run(&["audit", "replay"]).await;
}

#[tokio::test]
async fn a_killed_rebuild_harms_nothing_and_a_new_code_version_rebuilds_by_itself() {
    let mut app = App::start().await;
    app.live_through(&random_history(4, 20)).await;
    let live = app.read_models().await;

    // It has filled its tables, and waits to swap.
    let mut blocker = sqlx::PgConnection::connect(&app.database_url).await.unwrap();
    sqlx::raw_sql("BEGIN; SELECT FROM log_head FOR UPDATE").execute(&mut blocker).await.unwrap();
    let mut rebuild = app.command(&["rebuild"]).spawn().unwrap();
    let filled = "pg_tables WHERE tablename = 'docket_next_work_items'";
    becomes(1, || app.count(filled)).await;
    becomes(20, || app.count("docket_next_work_items")).await;
    assert!(app.fail(&["rebuild", "jobs"]).await.contains("another rebuild is running"));
    rebuild.kill().await.unwrap();
    blocker.close().await.unwrap();
    assert_eq!(app.read_models().await, live);

    app.stop().await;
    app.sql("UPDATE derived SET version = 'older' WHERE name = 'exceptions'; UPDATE exceptions SET type = 'stale'; GRANT SELECT ON time_to_solve TO pg_monitor").await;
    app.start_again().await;
    assert_eq!((app.read_models().await, app.count(filled).await), (live, 0));
    assert_eq!(
        app.count("pg_roles WHERE rolname = 'pg_monitor' AND has_table_privilege(oid, 'time_to_solve', 'SELECT')")
            .await,
        1
    );
    assert!(app.fail(&["rebuild", "exeptions"]).await.contains("there are work_items, exceptions"));
}

#[tokio::test]
async fn a_first_start_replaces_no_table_that_was_there_before() {
    let site = Site::new().await;
    site.sql("CREATE TABLE people AS SELECT 'mine' AS note").await;
    assert!(site.fail(&["serve"]).await.contains("Docket did not make the table people"));
    assert_eq!(site.count("people WHERE note = 'mine'").await, 1);
}
