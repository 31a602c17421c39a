//! Crashes, outages and second instances lose nothing and repeat nothing.

use nix::sys::signal::Signal;

use crate::support::*;

const ITEMS: i64 = 600;

/// Each item is overdue for an ETA, then gets one; every tenth needs approval.
fn stream() -> Vec<Message> {
    let created = (0..ITEMS).map(|item| {
        let details = json!({ "serviceProviderId": 1, "amount": if item % 10 == 0 { 2000 } else { 20 } });
        new_work_item(&item.to_string(), details).sent_at(minutes_ago(150))
    });
    created.chain((0..ITEMS).map(|item| eta(&item.to_string(), minutes_ago(-600)).sent_at(minutes_ago(10)))).collect()
}

async fn assert_each_took_effect_once(app: &App) {
    app.delivered().await;
    assert_eq!(app.count("inbox").await, 2 * ITEMS);
    assert_eq!(app.admin.total(r#"events(filter: {aggregateType: "WorkItem"})"#).await, 2 * ITEMS);
    assert_eq!(app.admin.total("workItems").await, ITEMS);
    assert_eq!(app.admin.total(r#"exceptions(filter: {type: "missing_eta"})"#).await, ITEMS);
    assert_eq!(app.admin.total(r#"exceptions(filter: {type: "missing_eta", status: OPEN})"#).await, 0);
    assert_eq!(app.admin.total("articles").await, ITEMS / 10);
    assert_eq!(app.admin.total("deadLetters").await, 0);
    crate::log::assert_chain_is_whole(app).await;
}

/// Resolves once some of the stream is committed, with the writer stopped before the rest.
async fn hold_the_writer_midway(app: &App, messages: &[Message]) -> sqlx::Transaction<'static, sqlx::Postgres> {
    let (first, rest) = messages.split_at(messages.len() / 3);
    app.bus.publish_all(first).await;
    eventually(async || (app.count("inbox").await > 0).then_some(()).ok_or("nothing is committed".into())).await;
    // The writer gets as far as its last table, so that it is stopped with a batch half written.
    let mut obstacle = app.pool.begin().await.unwrap();
    sqlx::query("LOCK work_items IN EXCLUSIVE MODE").execute(&mut *obstacle).await.unwrap();
    app.bus.publish_all(rest).await;
    becomes(1, || app.count("pg_locks WHERE NOT granted AND relation = 'work_items'::regclass AND database = (SELECT oid FROM pg_database WHERE datname = current_database())")).await;
    obstacle
}

#[tokio::test]
async fn a_kill_in_mid_stream_and_a_second_delivery_change_no_count() {
    let mut app = App::start().await;
    app.require_approval("{ role = 'manager' }", &[("manager", "ana")]).await;
    let (messages, mut announced) = (stream(), app.bus.listen("IArticleCreatedV1").await);

    let obstacle = hold_the_writer_midway(&app, &messages).await;
    app.instance.end(Signal::SIGKILL).await;
    drop(obstacle);
    assert!(app.count("inbox").await < 2 * ITEMS);
    app.start_again().await;
    assert_each_took_effect_once(&app).await;

    let events = app.count("events").await;
    app.bus.publish_all(&messages).await;
    assert_each_took_effect_once(&app).await;
    assert_eq!(app.count("events").await, events);
    let articles: std::collections::BTreeSet<_> =
        announced.drain().await.iter().map(|payload| payload["articleId"].as_i64()).collect();
    assert_eq!(articles.len() as i64, ITEMS / 10);
}

#[tokio::test]
async fn an_outage_of_postgres_is_waited_out_and_makes_no_dead_letters() {
    let mut site = Site::new().await;
    let proxy = Proxy::to(&site.database_url).await;
    site.environment.push(("DATABASE_URL", proxy.url.clone()));
    let app = App::on(site).await;
    app.require_approval("{ role = 'manager' }", &[("manager", "ana")]).await;

    let obstacle = hold_the_writer_midway(&app, &stream()).await;
    proxy.cut();
    drop(obstacle);
    app.instance.unready_because("PostgreSQL").await;
    assert_eq!(app.instance.get("/healthz").await.0, 200);
    assert_eq!(app.admin.refusal("{ workItems { totalCount } }").await, "UNAVAILABLE");
    proxy.mend();
    app.instance.ready().await;
    assert_each_took_effect_once(&app).await;
}

#[tokio::test]
async fn while_the_broker_is_away_no_deadline_fires_and_the_outbox_waits() {
    let mut site = Site::new().await;
    let proxy = Proxy::to(&site.bus.url).await;
    site.environment.push(("AMQP_URL", proxy.url.clone()));
    let mut app = App::on(site).await;
    app.require_approval("{ role = 'manager' }", &[("manager", "ana")]).await;
    let mut finished = app.bus.listen("IArticleFinishedV1").await;
    let due = jiff::Timestamp::now() + jiff::SignedDuration::from_secs(3);
    app.deliver(new_work_item("1", json!({ "amount": 2000, "occurredAt": plus_minutes(due, -120) }))).await;

    proxy.cut();
    app.bus.publish(&eta("1", minutes_ago(-60))).await;
    app.instance.unready_because("cannot connect to RabbitMQ").await;
    assert_eq!(app.instance.metric("docket_ready").await, 0);
    // An instance that starts during the outage serves too.
    app.stop().await;
    app.instance = app.spawn().await;
    app.admin = app.instance.client(&app.admin.token);
    app.person("ana", "approve").await.ask(&finish_step(FIRST_ARTICLE, 1, "DENY")).await;
    becomes(true, async || jiff::Timestamp::now() > due + jiff::SignedDuration::from_secs(1)).await;
    proxy.mend();

    assert_eq!(finished.payload().await["articleStatus"], "Denied");
    app.caught_up().await;
    assert_eq!(app.exceptions("1", "missing_eta", "id").await, json!([]));
}

#[tokio::test]
async fn a_second_instance_stands_by_serves_requests_and_takes_over() {
    let mut app = App::start().await;
    app.require_approval("{ role = 'manager' }, { role = 'director' }", &[("manager", "ana"), ("director", "ben")])
        .await;
    let second = app.serve().await;
    assert_eq!(app.bus.inspect(EXCEPTIONS_QUEUE).await.consumer_count(), 1);
    app.deliver(new_work_item("1", json!({ "amount": 2000 }))).await;

    // Each instance must see what the other has decided, whatever it had cached.
    second.client(&app.token("ana", "approve").await).ask(&finish_step(FIRST_ARTICLE, 1, "AUTHORIZE")).await;
    assert_eq!(
        app.person("ben", "approve").await.ask(&finish_step(FIRST_ARTICLE, 2, "AUTHORIZE")).await["status"],
        "AUTHORIZED"
    );

    app.instance.end(Signal::SIGKILL).await;
    app.admin = second.client(&app.admin.token);
    app.deliver(status("1", "Completed")).await;
    assert_eq!(
        app.work_item("1", "status approvalStatus").await,
        json!({ "status": "COMPLETED", "approvalStatus": "AUTHORIZED" })
    );
    crate::log::assert_chain_is_whole(&app).await;
}

#[tokio::test]
async fn a_graceful_shutdown_finishes_and_acknowledges_what_it_began() {
    let mut app = App::start().await;
    // With no identity, a message that was committed but not acknowledged would take effect twice.
    let anonymous = status("1", "Assigned").to(EXCEPTIONS_QUEUE).edited(|envelope| envelope["messageId"] = Value::Null);
    let obstacle = hold_the_writer_midway(&app, &vec![anonymous; 300]).await;
    let (exit, _) = tokio::join!(app.instance.end(Signal::SIGTERM), obstacle.rollback());
    assert!(exit.success());
    let waiting = app.bus.inspect(EXCEPTIONS_QUEUE).await.message_count();
    assert_eq!(app.count("inbox").await + i64::from(waiting), 300);
}

#[tokio::test]
async fn an_input_that_the_database_refuses_is_isolated_from_its_batch() {
    let mut app = App::start().await;
    app.stop().await;
    sqlx::query("ALTER TABLE work_items ADD CONSTRAINT unlucky CHECK (id <> '13')").execute(&app.pool).await.unwrap();
    let messages: Vec<_> =
        (0..40).map(|item| new_work_item(&item.to_string(), json!({})).to(EXCEPTIONS_QUEUE)).collect();
    app.bus.publish_all(&messages).await;
    app.start_again().await;
    app.caught_up().await;

    assert_eq!(app.admin.total("workItems").await, 39);
    let reasons = app.dead_letter_reasons().await;
    assert!(matches!(&reasons[..], [reason] if reason.contains("unlucky")), "{reasons:?}");
    crate::log::assert_chain_is_whole(&app).await;
}

#[tokio::test]
async fn a_database_that_takes_no_writes_uses_up_no_delivery_limit() {
    let mut site = Site::new().await;
    let arguments = [("x-queue-type", "quorum".into()), ("x-delivery-limit", 1.into())];
    let broker: docket_broker::Broker = site.bus.url.parse().unwrap();
    broker.declare(&[docket_contracts::Declaration::durable_queue(EXCEPTIONS_QUEUE, arguments)]).await.unwrap();
    let proxy = Proxy::to(&site.bus.url).await;
    site.environment.push(("AMQP_URL", proxy.url.clone()));
    let mut app = App::on(site).await;
    let mut obstacle = app.pool.begin().await.unwrap();
    sqlx::query("SELECT FROM log_head FOR UPDATE").execute(&mut *obstacle).await.unwrap();
    let message = new_work_item("1", json!({})).to(EXCEPTIONS_QUEUE);
    app.bus.publish(&message).await;
    becomes(0, async || app.bus.inspect(EXCEPTIONS_QUEUE).await.message_count()).await;

    // Each cut does what the broker's consumer timeout would.
    for _ in 0..3 {
        proxy.cut();
        app.instance.unready_because("cannot connect to RabbitMQ").await;
        proxy.mend();
        app.instance.end(Signal::SIGKILL).await;
        app.instance = app.spawn().await;
        app.instance.unready_because(&format!("{EXCEPTIONS_QUEUE}: it waits until a commit has worked")).await;
    }
    drop(obstacle);
    app.taken_in(&message).await;
    assert_eq!(app.count("work_items").await, 1);
}

/// A backlog is decided ahead of its commits, and requests keep spoiling that.
#[tokio::test]
async fn requests_during_a_backlog_lose_nothing() {
    let app = App::start().await;
    finish_steps_during_a_backlog(&app, &app.instance).await;
}

#[tokio::test]
async fn requests_on_another_instance_during_a_backlog_lose_nothing() {
    let app = App::start().await;
    finish_steps_during_a_backlog(&app, &app.serve().await).await;
}

async fn finish_steps_during_a_backlog(app: &App, instance: &Instance) {
    app.require_approval("{ role = 'manager' }", &[("manager", "ana")]).await;
    let (ana, messages) = (instance.client(&app.token("ana", "approve").await), stream());
    let with_repeats: Vec<_> = messages.chunks(200).flat_map(|chunk| [chunk, chunk].concat()).collect();
    drop(hold_the_writer_midway(app, &with_repeats).await);
    for article in (FIRST_ARTICLE..).take(ITEMS as usize / 10) {
        becomes(true, async || ana.total("myPendingSteps").await > 0).await;
        ana.ask(&finish_step(article, 1, "AUTHORIZE")).await;
    }
    app.delivered().await;
    assert_eq!(app.count("events WHERE aggregate_type = 'WorkItem'").await, 2 * ITEMS + ITEMS / 10);
    assert_eq!(app.count("articles WHERE status = 'Authorized'").await, ITEMS / 10);
    app.run(&["audit", "replay"]).await;
    crate::log::assert_chain_is_whole(app).await;
}

#[tokio::test]
async fn messages_with_no_identity_count_once_across_an_outage_of_either_server_or_both() {
    let mut site = Site::new().await;
    let (database, broker) = (Proxy::to(&site.database_url).await, Proxy::to(&site.bus.url).await);
    site.environment = vec![("DATABASE_URL", database.url.clone()), ("AMQP_URL", broker.url.clone())];
    let app = App::on(site).await;
    let anonymous = status("1", "Assigned").to(EXCEPTIONS_QUEUE).edited(|envelope| envelope["messageId"] = Value::Null);
    for (round, broker_too) in [(1, false), (2, true)] {
        let mut obstacle = app.pool.begin().await.unwrap();
        sqlx::query("SELECT FROM log_head FOR UPDATE").execute(&mut *obstacle).await.unwrap();
        app.bus.publish_all(&vec![anonymous.clone(); 30]).await;
        becomes(0, async || app.bus.inspect(EXCEPTIONS_QUEUE).await.message_count()).await;
        database.cut();
        app.instance.unready_because("PostgreSQL").await;
        if broker_too {
            broker.cut();
            app.instance.unready_because(&format!("{EXCEPTIONS_QUEUE}: cannot connect to RabbitMQ")).await;
        }
        drop(obstacle);
        database.mend();
        broker.mend();
        app.caught_up().await;
        assert_eq!(app.count("inbox").await, 30 * round);
    }
}
