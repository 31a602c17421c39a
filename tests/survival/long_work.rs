//! Work that is too large for one commit. The writers here run no tasks until a test says so.

use docket_domain::{
    Asker,
    directory::{ChangeRole, Membership, RoleCommand},
};
use docket_ingest::Intake;
use docket_projections::Projections;
use docket_store::{Database, Environment, LaneQueues, Store, now, worker::finish_tasks};

use crate::support::*;

/// With a cache of its own, as each instance has.
pub(super) async fn writer(site: &Site) -> Store {
    site.run(&["rules", "show"]).await;
    let database = Database::open(vec![site.database_url.parse().unwrap()], false).await.unwrap();
    let (store, writer) = Store::new(database, LaneQueues::default(), Box::new(Projections::all()), Environment::LIVE);
    tokio::spawn(writer);
    store
}

pub(super) async fn take_in(store: &Store, messages: impl IntoIterator<Item = Message>) {
    let intake = Intake::new(store.clone(), Default::default());
    let entry = |message: Message| {
        intake
            .entry_for(EXCEPTIONS_QUEUE, &docket_broker::from_amqp(&message.properties), message.body(), now())
            .unwrap()
    };
    let results = store.enqueue(messages.into_iter().map(entry).collect()).await.unwrap();
    assert_eq!(results.into_iter().find_map(Result::err), None);
}

async fn run_all_tasks(site: &Site, store: &Store) {
    becomes(0, async || {
        finish_tasks(store).await.unwrap();
        site.count("tasks").await
    })
    .await;
}

#[tokio::test]
async fn late_facts_of_a_long_item_are_judged_each_time_although_another_instance_did_it_before() {
    let (site, created) = (Site::new().await, minutes_ago(180));
    let (receiving, judging) = (writer(&site).await, writer(&site).await);
    let rule = "[[approvals]]\nname = 'large'\nobject_type = 1\nwhen = 'article.amount > 1500'\nsteps = [{ role = 'manager' }]";
    site.publish_rules(&format!("{}\n{rule}", docket_domain::DEFAULT_RULES)).await;
    let at = |minutes, message: Message| message.sent_at(plus_minutes(created, minutes));
    take_in(&receiving, [at(0, new_work_item("long", json!({ "serviceProviderId": 1 })))]).await;
    take_in(&receiving, (0..1100).map(|_| at(60, status("long", "Assigned")))).await;
    let (no_eta, planned) = ("exceptions WHERE type = 'missing_eta' AND open", "articles WHERE rule IS NOT NULL");

    take_in(&receiving, [at(10, status("long", "Assigned"))]).await;
    assert!(site.count("tasks WHERE subject = 'workitem:long'").await > 0);
    run_all_tasks(&site, &judging).await;
    assert_eq!((site.count(no_eta).await, site.count(planned).await), (1, 0));

    let amount = at(5, new_work_item("long", json!({ "amount": 2000 })));
    take_in(&receiving, [at(20, eta("long", minutes_ago(-600))), amount]).await;
    run_all_tasks(&site, &judging).await;
    assert_eq!((site.count(no_eta).await, site.count(planned).await), (0, 1));
}

#[tokio::test]
async fn an_item_with_very_many_exceptions_is_judged_in_a_task_and_misses_none() {
    const VISITS: i64 = 520;
    let (site, created) = (Site::new().await, minutes_ago(500 * VISITS));
    let store = writer(&site).await;
    let at = |minutes, message: Message| message.sent_at(plus_minutes(created, minutes));
    let missed_eta = |visit: i64| at(400 * visit, eta("busy", plus_minutes(created, 400 * visit + 10)));
    take_in(&store, [at(0, new_work_item("busy", json!({ "serviceProviderId": 1 })))]).await;
    take_in(&store, (0..VISITS).map(missed_eta)).await;
    run_all_tasks(&site, &store).await;
    let before = site.count("exceptions").await;
    assert!(before >= VISITS - 1);

    take_in(&store, [missed_eta(VISITS), at(400 * VISITS + 300, status("busy", "Cancelled"))]).await;
    assert!(site.count("tasks WHERE subject = 'workitem:busy'").await > 0);
    run_all_tasks(&site, &store).await;
    assert!(site.count("exceptions").await > before);
    assert_eq!(site.count("exceptions WHERE open").await, 0);
}

const ITEMS: i64 = 300;

/// Ben has left a role with very many pending steps, and no task has been run.
async fn busy_role_changed() -> (App, Store) {
    let mut app = App::start().await;
    app.require_approval("{ role = 'manager' }", &[("manager", "ana"), ("manager", "ben")]).await;
    app.stop().await;
    let store = writer(&app).await;
    take_in(&store, (0..ITEMS).map(|item| new_work_item(&item.to_string(), json!({ "amount": 2000 })))).await;
    let change = RoleCommand::Remove(Membership::new("ben".parse().unwrap(), None));
    store
        .request(ChangeRole { role: "manager".parse().unwrap(), change, announce: false }, Asker::docket())
        .await
        .unwrap();
    assert_eq!(app.count("steps WHERE 'ben' = ANY(assignees)").await, ITEMS);
    (app, store)
}

#[tokio::test]
async fn a_task_that_two_instances_take_up_is_run_once() {
    let (app, one) = busy_role_changed().await;
    let other = writer(&app).await;
    tokio::join!(run_all_tasks(&app, &one), run_all_tasks(&app, &other));
    assert_eq!(app.count("outbox WHERE effect::text LIKE '%EvaluateStep%'").await, ITEMS);
}

#[tokio::test]
async fn a_busy_roles_change_that_still_waits_is_exported_and_reaches_every_step_after_the_restore() {
    let (app, _) = busy_role_changed().await;
    let (export, copy) = (app.file("export.ndjson", app.run(&["audit", "export"]).await), Site::new().await);
    copy.run(&["audit", "restore", &export]).await;
    let copy = App::on(copy).await;
    becomes(ITEMS, || copy.count("steps WHERE assignees = '{ana}'")).await;
    becomes(0, || copy.count("tasks")).await;
}
