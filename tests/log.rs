//! The log as auditors and other programs see it.

use cqrs_es::{EventStore, persist::PersistedEventStore};
use docket_domain::{
    ArticleStatus,
    approvals::Article,
    work_items::{Status, WorkItem},
};
use postgres_es::PostgresEventRepository;

use crate::support::*;

pub async fn assert_chain_is_whole(site: &Site) {
    let events = site.count("events").await;
    let said = site.run(&["audit", "verify"]).await;
    assert!(said.split(' ').next().unwrap().parse::<i64>().unwrap() >= events, "{said}");
}

pub async fn approved_work_item() -> App {
    let app = App::start().await;
    app.require_approval("{ role = 'manager' }", &[("manager", "ana")]).await;
    app.deliver(new_work_item("1", json!({ "amount": 2000, "serviceProviderId": 1, "description": "Ünïcode" }))).await;
    app.person("ana", "approve").await.ask(&finish_step(FIRST_ARTICLE, 1, "AUTHORIZE")).await;
    app.deliver(status("1", "Completed")).await;
    app.delivered().await;
    app
}

#[tokio::test]
async fn the_database_refuses_to_change_history() {
    let app = approved_work_item().await;
    for statement in ["UPDATE events SET payload = '{}'", "DELETE FROM events", "TRUNCATE events", "DELETE FROM inbox"]
    {
        let error = sqlx::query(statement).execute(&app.pool).await.unwrap_err();
        assert!(error.to_string().contains("append-only"), "{statement}: {error}");
    }
    assert_chain_is_whole(&app).await;
}

#[tokio::test]
async fn every_event_names_its_cause_actor_and_rule_version() {
    let app = approved_work_item().await;
    let events = app.admin.nodes("events", "position type actor cause follows ruleVersion").await;
    let of_type = |kind: &str| events.as_array().unwrap().iter().find(|event| event["type"] == kind).unwrap();

    assert_eq!((&events[0]["actor"], &events[0]["ruleVersion"]), (&json!("docket"), &json!(1)));
    assert!(events[1]["actor"].as_str().unwrap().starts_with("cli:"));
    assert_eq!((&of_type("StepDecided")["actor"], &of_type("StepDecided")["ruleVersion"]), (&json!("ana"), &json!(2)));
    assert_eq!(of_type("ArticleSubmitted")["follows"], of_type("WorkItemCreated")["position"]);
    assert_eq!(of_type("ArticleFinished")["follows"], of_type("StepDecided")["position"]);

    let message = of_type("StepActivated")["cause"].as_str().unwrap().strip_prefix("message:").unwrap();
    let original = app.inbox().await.into_iter().find(|kept| kept.id == message).unwrap();
    assert!(String::from_utf8(original.body).unwrap().contains("Ünïcode"));
}

#[tokio::test]
async fn stock_postgres_es_reads_the_log() {
    let app = approved_work_item().await;
    let repository = || PostgresEventRepository::new(app.pool.clone());
    let item = PersistedEventStore::<_, WorkItem>::new_event_store(repository()).load_aggregate("1").await.unwrap();
    assert_eq!(item.aggregate.state().status, Some(Status::Completed));
    let article =
        PersistedEventStore::<_, Article>::new_event_store(repository()).load_aggregate("1000000000").await.unwrap();
    assert_eq!(article.aggregate.status(), ArticleStatus::Authorized);
}
