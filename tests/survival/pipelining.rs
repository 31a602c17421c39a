//! Under a backlog, the writer decides each batch while the last is being written.

use docket_domain::{
    Asker,
    directory::{ChangeRole, Membership, RoleCommand},
};
use sqlx::{Executor, Postgres, pool::PoolConnection};

use super::long_work::{take_in, writer};
use crate::support::*;

const ITEMS: i64 = 800;

/// Returns once the writer has a backlog of items that need approval, and is stuck writing the first of them until the
/// connection lets go of its advisory lock.
async fn stuck_under_a_backlog() -> (App, PoolConnection<Postgres>) {
    let app = App::start().await;
    app.require_approval("{ role = 'manager' }", &[("manager", "ana"), ("manager", "ben")]).await;
    app.delivered().await;
    app.sql(
        "CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
        CREATE TRIGGER hold BEFORE INSERT ON inbox EXECUTE FUNCTION hold()",
    )
    .await;
    let mut holder = app.pool.acquire().await.unwrap();
    holder.execute("SELECT pg_advisory_lock(1); BEGIN; SELECT FROM log_head FOR UPDATE").await.unwrap();
    let item = |item: i64| new_work_item(&item.to_string(), json!({ "amount": 2000 })).to(EXCEPTIONS_QUEUE);
    app.bus.publish_all(&Vec::from_iter((0..ITEMS).map(item))).await;
    becomes(0, async || app.bus.inspect(EXCEPTIONS_QUEUE).await.message_count()).await;
    holder.execute("COMMIT").await.unwrap();
    becomes(1, || app.count("pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'")).await;
    (app, holder)
}

#[tokio::test]
async fn a_backlog_is_decided_ahead() {
    let (app, mut holder) = stuck_under_a_backlog().await;
    let decided_ahead = async || app.instance.metric("docket_batches_decided_ahead_total").await.as_i64().unwrap();
    let before = decided_ahead().await;
    holder.execute("SELECT pg_advisory_unlock(1)").await.unwrap();
    becomes(ITEMS, || app.count("articles")).await;
    assert!(decided_ahead().await > before);
    app.run(&["audit", "replay"]).await;
}

#[tokio::test]
async fn what_was_decided_ahead_is_decided_again_if_another_writer_comes_between() {
    let (app, mut holder) = stuck_under_a_backlog().await;
    let release = async {
        let waiting = "pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock' AND query LIKE '%log_head FOR UPDATE'";
        becomes(1, || app.count(waiting)).await;
        holder.execute("SELECT pg_advisory_unlock(1)").await.unwrap();
    };
    tokio::join!(app.publish_rules(docket_domain::DEFAULT_RULES), release);
    becomes(ITEMS, || app.count("work_items")).await;

    // The new rules ask for no approval, so only the batch that was being written has articles.
    let published = "(SELECT max(position) FROM events WHERE subject = 'rules')";
    assert!((1..ITEMS).contains(&app.count("articles").await));
    assert_eq!(app.count(&format!("articles WHERE position > {published}")).await, 0);
    app.run(&["audit", "verify"]).await;
    app.run(&["audit", "replay"]).await;
}

#[tokio::test]
async fn a_request_overtakes_a_backlog_and_holds_for_all_that_follows_it() {
    let mut app = App::start().await;
    app.require_approval("{ role = 'manager' }", &[("manager", "ana"), ("manager", "ben")]).await;
    app.stop().await;
    let store = writer(&app).await;
    let batch = |batch| {
        take_in(&store, (0..256).map(move |item| new_work_item(&format!("{batch}-{item}"), json!({ "amount": 2000 }))))
    };
    let request = async {
        batch(0).await;
        let change = RoleCommand::Remove(Membership::new("ben".parse().unwrap(), None));
        let command = ChangeRole { role: "manager".parse().unwrap(), change, announce: false };
        store.request(command, Asker::docket()).await.unwrap();
    };
    tokio::join!(biased; request, futures::future::join_all((1..6).map(batch)));

    let later = "steps JOIN articles ON articles.id = article_id WHERE position > (SELECT max(position) FROM events WHERE subject = 'role:manager')";
    assert!((256..5 * 256).contains(&app.count(later).await));
    assert_eq!(app.count(&format!("{later} AND steps.assignees <> '{{ana}}'")).await, 0);
    app.run(&["audit", "verify"]).await;
}
