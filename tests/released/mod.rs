//! Databases that a release wrote, opened with today's code.

use docket_domain::DEFAULT_RULES;
use sqlx::{Connection, PgConnection};

use crate::support::{zendesk::Zendesk, *};

struct Released {
    site: Site,
    zendesk: Zendesk,
    recorded: Value,
}

impl Released {
    async fn load(name: &str) -> Self {
        let read = |kind| {
            std::fs::read_to_string(format!("{}/tests/released/format-1/{name}.{kind}", env!("CARGO_MANIFEST_DIR")))
        };
        let (site, zendesk) = (Site::new().await, Zendesk::start().await);
        // Not on the pool, because a dump changes its session's search path.
        let mut connection = PgConnection::connect(&site.database_url).await.unwrap();
        sqlx::raw_sql(&read("sql").unwrap()).execute(&mut connection).await.unwrap();
        site.configure(&zendesk.section());
        Self { site, zendesk, recorded: read("json").unwrap().parse().unwrap() }
    }

    async fn serve(self) -> (App, Zendesk, Value) {
        let app = App::on(self.site).await;
        app.caught_up().await;
        (app, self.zendesk, self.recorded)
    }
}

fn holder_of_old_token(app: &App, recorded: &Value, person: &str) -> Client {
    app.instance.client(recorded["tokens"][person].as_str().unwrap())
}

#[tokio::test]
async fn it_gives_the_recorded_answers_and_verifies_against_its_old_checkpoint() {
    for name in ["every-event", "default-rules"] {
        let (app, _, recorded) = Released::load(name).await.serve().await;
        let admin = holder_of_old_token(&app, &recorded, "admin");
        for pair in recorded["answers"].as_array().unwrap() {
            // The changelog's step for ids that were not unique.
            let query = pair["query"].as_str().unwrap().replace("instruments { id ", "instruments { id: instrumentId ");
            assert_eq!(admin.ask(&query).await, pair["answer"], "{query}");
        }
        app.run(&["audit", "verify", "--checkpoint", recorded["checkpoint"].as_str().unwrap()]).await;
        app.run(&["audit", "replay"]).await;
    }
}

#[tokio::test]
async fn its_pending_steps_can_be_decided() {
    let (app, _, recorded) = Released::load("every-event").await.serve().await;
    let article = app.articles("pending", "id").await[0]["id"].take();
    for (step, person) in [(1, "ana"), (2, "fay")] {
        holder_of_old_token(&app, &recorded, person).ask(&finish_step(&article, step, "AUTHORIZE")).await;
    }
    assert_eq!(app.work_item("pending", "approvalStatus").await["approvalStatus"], "AUTHORIZED");
}

#[tokio::test]
async fn its_deadlines_fire_and_its_waiting_delivery_is_sent() {
    let released = Released::load("every-event").await;
    let mut scheduled = released.site.bus.listen("IStepTimeoutV1").await;
    let (app, zendesk, _) = released.serve().await;
    assert_eq!(scheduled.payload().await["articleId"], 12345);
    app.delivered().await;
    for subject in ["The ticket that waits", "No ETA for soon"] {
        assert_eq!(zendesk.subjects().iter().filter(|one| *one == subject).count(), 1, "{subject}");
    }
}

#[tokio::test]
async fn the_long_work_that_it_left_is_finished_in_place_and_from_its_export() {
    let released = Released::load("every-event").await;
    let restaffing = json!({ "Restaff": {
        "change": { "Role": { "role": "manager", "lost": { "person": "left", "facility": null } } },
        "subjects": ["workitem:pending"],
    } });
    let left = format!(
        "INSERT INTO rejudging VALUES (true, 3, '');
         INSERT INTO outbox (created_at, destination, queue, pattern, thread, effect, next_attempt_at)
         VALUES (now(), 'Docket', '', '', 'role:manager', '{restaffing}', now())"
    );
    released.site.sql(&left).await;
    let (export, copy) = (released.site.run(&["audit", "export"]).await, Site::new().await);
    copy.run(&["audit", "restore", &copy.file("export.ndjson", export)]).await;

    for site in [&released.site, &copy] {
        let mut evaluated = site.bus.listen("IEvaluateStepV1").await;
        let _instance = site.serve().await;
        assert_eq!(evaluated.payload().await["externalReferences"], json!([reference("pending")]));
        becomes(0, || site.count("tasks")).await;
        assert_eq!(site.count("outbox WHERE destination = 'Docket'").await, 0);
    }
}

#[tokio::test]
async fn someones_own_table_with_the_name_of_a_new_read_model_is_not_replaced() {
    let Released { site, .. } = Released::load("default-rules").await;
    site.sql("CREATE TABLE steps AS SELECT 'mine' AS note").await;
    assert!(site.fail(&["serve"]).await.contains("Docket did not make the table steps"));
    site.sql("ALTER TABLE steps RENAME TO my_steps").await;
    site.run(&["rebuild"]).await;
    assert_eq!(site.count("my_steps WHERE note = 'mine'").await, 1);
}

#[tokio::test]
async fn its_dead_letter_can_be_retried() {
    let released = Released::load("every-event").await;
    released.site.configure("[messages.types.INewWorkItemV1]\nenums.priority = { 2 = 'High' }");
    let (app, ..) = released.serve().await;
    app.run(&["dead-letters", "retry", "--all"]).await;
    assert_eq!(app.work_item("unmapped", "priority").await["priority"], "HIGH");
}

#[tokio::test]
async fn the_upgrade_opens_no_ticket_and_sends_no_notice_about_the_past() {
    for (name, waited) in [("every-event", &["The ticket that waits"][..]), ("default-rules", &[])] {
        let (app, zendesk, recorded) = Released::load(name).await.serve().await;
        app.delivered().await;
        // These fell due after the release had stopped.
        let mut subjects = zendesk.subjects();
        subjects.retain(|subject| !subject.split(' ').any(|word| ["soon", "tied"].contains(&word)));
        assert_eq!(subjects, waited, "{name}");
        let (head, _) = recorded["checkpoint"].as_str().unwrap().split_once(':').unwrap();
        let notices = format!(
            "events WHERE position > {head} AND event_type = 'StepNotificationRequested' AND aggregate_id IN (SELECT aggregate_id FROM events WHERE position > {head} AND event_type = 'StepPlanned')"
        );
        assert_eq!(app.count(&notices).await, 0);
    }
}

#[tokio::test]
async fn a_log_on_the_old_defaults_gets_the_new_ones_and_an_edited_book_stays() {
    let (app, ..) = Released::load("default-rules").await.serve().await;
    assert_eq!(app.admin.ask("{ rules { version source } }").await, json!({ "version": 2, "source": DEFAULT_RULES }));
    for item in ["reopened", "replaced"] {
        let found = app.exceptions(item, "missing_eta", "status ticketState").await;
        assert_eq!(found, json!([{ "status": "OPEN", "ticketState": "NOT_NEEDED" }]), "{item}");
    }

    let (app, ..) = Released::load("every-event").await.serve().await;
    assert_eq!(app.admin.ask("{ rules { version } }").await["version"], 3);
    app.publish_rules(&app.run(&["rules", "show"]).await.replace("\"4h\"", "\"5h\"")).await;
    assert_eq!(app.admin.ask("{ status { ruleVersion } }").await["ruleVersion"], 4);
    assert!(app.run(&["rules", "diff", "3", "4"]).await.contains("5h"));
}

#[tokio::test]
async fn what_the_release_judged_wrongly_is_put_right_once() {
    let (mut app, _, recorded) = Released::load("every-event").await.serve().await;
    assert_eq!(app.work_item("cap", "approvalStatus").await["approvalStatus"], "PENDING");
    assert_eq!(
        app.work_item("archived", "approvalStatus articles { imported finishedAt }").await,
        json!({ "approvalStatus": "AUTHORIZED", "articles": [{ "imported": true, "finishedAt": "2026-06-02T10:00:00Z" }] })
    );
    let own = app.articles("own", "id steps { assignees }").await[0].take();
    assert_eq!(own["steps"][0]["assignees"], json!(["ana"]));
    let sam = holder_of_old_token(&app, &recorded, "Sam@Example.com");
    assert_eq!(sam.refusal(&finish_step(&own["id"], 1, "AUTHORIZE")).await, "OWN_ARTICLE");
    let people = app.admin.nodes("people", "id name email phone delegations { to }").await;
    assert_eq!(
        Vec::from_iter(people.as_array().unwrap().iter().filter(|one| one["id"].as_str().unwrap().contains('@'))),
        [&json!({ "id": "sam@example.com", "name": "Sam", "email": "sam@example.com", "phone": "+15550100",
                  "delegations": [{ "to": "dee@example.com" }] })]
    );

    // As if it had been cut off just before its end.
    app.delivered().await;
    app.stop().await;
    let events = app.count("events").await;
    sqlx::query("INSERT INTO upgrade (judged_until) VALUES (now())").execute(&app.pool).await.unwrap();
    app.run(&["rules", "show"]).await;
    assert_eq!((app.count("upgrade").await, app.count("events").await), (0, events));
}

#[tokio::test]
async fn it_can_be_verified_and_exported_as_it_is_and_the_export_is_upgraded_too() {
    let Released { site, recorded, .. } = Released::load("default-rules").await;
    site.run(&["audit", "verify", "--checkpoint", recorded["checkpoint"].as_str().unwrap()]).await;
    let export = site.file("export.ndjson", site.run(&["audit", "export"]).await);
    assert!(site.run(&["audit", "events", "--json", "--from", "2020-01-01"]).await.contains("WorkItemCreated"));
    assert!(site.fail(&["audit", "timeline", "reopened"]).await.contains("docket serve upgrades it"));
    assert_eq!(site.count("_sqlx_migrations").await, 1);
    let copy = Site::new().await;
    copy.run(&["audit", "restore", &export]).await;
    assert!(copy.run(&["rules", "show"]).await.contains("item.providerEtaNeededAt"));
    assert!(copy.run(&["audit", "export"]).await.starts_with(r#"{"docket":{"format":2,"#));
}

#[tokio::test]
async fn it_is_not_migrated_while_the_release_still_serves_it() {
    let Released { site, .. } = Released::load("default-rules").await;
    let mut release = PgConnection::connect(&site.database_url).await.unwrap();
    sqlx::raw_sql("SET application_name = 'docket serve'").execute(&mut release).await.unwrap();
    assert!(site.fail(&["serve"]).await.contains("still serving it"));
    assert!(site.fail(&["status"]).await.contains("docket serve upgrades it"));
    assert_eq!(site.count("_sqlx_migrations").await, 1);
}

#[tokio::test]
async fn a_field_that_is_declared_today_has_its_values_in_its_history() {
    let (app, ..) = Released::load("every-event").await.serve().await;
    let book = app.run(&["rules", "show"]).await
        + "\n[fields.number]\ntype = 'text'\nfrom = { INewWorkItemV1 = 'authorizationNumber' }";
    let findings: Value = app.run(&["backtest", "--json", &app.file("draft.toml", &book)]).await.parse().unwrap();
    app.publish_rules(&book).await;
    app.filled().await;
    let created = app.count("events WHERE event_type = 'WorkItemCreated'").await;
    assert!(created > 3 && findings["fields"]["number"]["withValue"] == created, "{created}: {}", findings["fields"]);
    assert_eq!(app.count("work_items WHERE fields ->> 'number' = id").await, created);
    app.run(&["audit", "replay"]).await;
}
