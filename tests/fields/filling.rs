//! Fields that are declared after their messages came.

use docket_domain::DEFAULT_RULES;
use rand::{
    Rng, SeedableRng,
    rngs::StdRng,
    seq::{IndexedRandom, SliceRandom},
};

use super::*;

#[tokio::test]
async fn a_backtest_finds_the_four_unhappy_items_and_publishing_raises_them() {
    let app = thirty_surveyed_items().await;
    let (draft, log) =
        (app.file("draft.toml", format!("{DEFAULT_RULES}{FIELDS}{UNHAPPY}")), app.rows("TABLE events").await);
    let findings: Value = app.run(&["backtest", &draft, "--json"]).await.parse().unwrap();
    assert_eq!(findings["exceptions"]["unhappy"]["added"], 4);
    assert_eq!(findings["fields"]["score"]["withValue"], 30);
    assert!(app.run(&["backtest", &draft, "--by", "score", "--csv"]).await.contains("unhappy,2,0,2,2,0,0"));
    assert!(app.fail(&["backtest", &draft, "--by", "area"]).await.contains("it has region, score, surveyedAt"));
    assert_eq!(app.rows("TABLE events").await, log);

    let (before, last) = (jiff::Timestamp::now(), log.len());
    app.declare(&format!("{FIELDS}{UNHAPPY}")).await;
    let unhappy = app.admin.nodes(r#"exceptions(filter: {type: "unhappy"})"#, "subject").await;
    let mut subjects = Vec::from_iter(unhappy.as_array().unwrap().iter().map(|one| one["subject"].as_str().unwrap()));
    subjects.sort();
    assert_eq!(
        subjects,
        ["0 in the West scored 1", "15 in the West scored 1", "21 in the West scored 2", "6 in the West scored 2"]
    );
    assert_eq!(app.rows(&format!("SELECT * FROM events WHERE position <= {last}")).await, log);
    let then = app.admin.ask(&format!(r#"{{ workItem(id: "6", asOf: "{before}") {{ fields }} }}"#)).await;
    assert_eq!(then["fields"]["score"], 2);

    let why_not = app.run(&["audit", "why-not", "3", "unhappy"]).await;
    assert!(why_not.contains("item.region: West") && why_not.contains("item.score: 4"), "{why_not}");
    app.run(&["audit", "verify"]).await;
    app.run(&["audit", "replay"]).await;
}

/// Random work with moves and surveys. Some values are bad or blank, and the messages come in any order.
fn history(seed: u64) -> Vec<Message> {
    let (mut random, mut messages) = (StdRng::seed_from_u64(seed), vec![]);
    let regions = [json!("West"), json!("West"), json!("East"), json!(""), json!({}), json!(null)];
    let scores = [json!(1), json!("2"), json!(2.5), json!(5), json!("bad"), json!(null)];
    for message in random_history(seed, 40) {
        let item = message.envelope["message"]["authorizationNumber"].as_str().unwrap().to_owned();
        let at =
            plus_minutes(message.envelope["sentTime"].as_str().unwrap().parse().unwrap(), random.random_range(1..90));
        let (region, score) = (regions.choose(&mut random).unwrap(), scores.choose(&mut random).unwrap());
        messages.push(message.edited(|envelope| envelope["message"]["site"] = json!({ "region": region })));
        messages.extend(
            match random.random_range(0..4) {
                0 => Some(about(&item, "ISiteMoved", json!({ "region": region }))),
                1 => Some(survey(&item, score.clone())),
                _ => None,
            }
            .map(|own| own.sent_at(at).to(EXCEPTIONS_QUEUE)),
        );
    }
    messages.chunks_mut(30).for_each(|some| some.shuffle(&mut random));
    messages
}

#[tokio::test]
async fn declaring_fields_late_gives_what_declaring_them_first_does() {
    let (book, wrong) =
        (format!("{FIELDS}{UNHAPPY}"), FIELDS.replace("site.region", "priority").replace("number", "text"));
    for seed in [1, 2] {
        let (history, mut results) = (history(seed), vec![]);
        for declared_after in [0, history.len() / 2, history.len()] {
            let app = App::with_config(SURVEYS).await;
            if seed == 2 && declared_after > 0 {
                app.declare(&wrong).await;
            }
            app.live_through(&history[..declared_after]).await;
            // The rest arrives while the fields are being filled.
            app.publish_rules(&format!("{DEFAULT_RULES}{book}")).await;
            app.live_through(&history[declared_after..]).await;
            app.filled().await;
            app.run(&["rebuild", "restated"]).await;
            app.run(&["audit", "replay"]).await;
            results.push([
                app.rows("SELECT id, status, fields, unreadable FROM work_items").await,
                app.rows("SELECT work_item_id, type, due_at, solved_at FROM restated_exceptions").await,
                app.rows("SELECT work_item_id FROM exceptions WHERE type = 'unhappy' AND open").await,
            ]);
        }
        assert!(
            results[0][1].concat().matches("unhappy").count() > 3 && results[0][0].concat().contains("is not a number"),
            "{:?}",
            results[0]
        );
        assert_eq!(results[0], results[1], "seed {seed}");
        assert_eq!(results[0], results[2], "seed {seed}");
    }
}

#[tokio::test]
async fn an_item_that_is_not_filled_yet_is_never_judged_as_lacking_the_field() {
    let mut app = thirty_surveyed_items().await;
    app.stop().await;
    let rule = "[exceptions.nowhere]\nwhile = '!has(item.region)'\nsince = 'item.createdAt'\nafter = '1m'\nsubject = 's'\ncomment = 'c'";
    app.publish_rules(&format!("{DEFAULT_RULES}{FIELDS}{rule}")).await;
    assert!(app.run(&["rules", "fields", "--csv"]).await.contains(r#"ISiteMoved: region",0,0"#));
    app.sql("UPDATE tasks SET due_at = now() + interval '1 hour'").await;
    app.start_again().await;
    app.deliver(status("3", "Assigned")).await;
    assert_eq!(app.fields_of("3").await["region"], "West");
    assert_eq!(app.fields_of("4").await, json!({}));

    app.sql("UPDATE tasks SET due_at = now()").await;
    app.filled().await;
    assert_eq!(app.admin.total(r#"workItems(filter: {fields: {region: "East"}})"#).await, 20);
    assert_eq!(app.admin.total(r#"exceptions(filter: {type: "nowhere"})"#).await, 0);
}

#[tokio::test]
async fn a_restored_export_keeps_its_fields_and_can_get_new_ones() {
    let app = thirty_surveyed_items().await;
    app.declare(FIELDS).await;
    let copy = Site::new().await;
    copy.configure(SURVEYS);
    copy.run(&["audit", "restore", &copy.file("export.ndjson", app.run(&["audit", "export"]).await)]).await;
    let copy = App::on(copy).await;
    assert_eq!(copy.fields_of("6").await, app.fields_of("6").await);
    copy.declare("[fields.area]\ntype = 'text'\nfrom = { INewWorkItemV1 = 'site.region' }").await;
    assert_eq!(copy.fields_of("6").await, json!({ "area": "West" }));
}
