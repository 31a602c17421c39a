//! Counts are exact, or say that they are not.

use jiff::{SignedDuration, Timestamp};
use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::support::*;

const EVENTS: i64 = 20_000;

/// More than two blocks of copies of real events, a second apart. Some occurred long before they were recorded, and one
/// actor has only a few. No writer makes so many quickly enough. Returns when the first was recorded.
async fn long_log() -> (App, Timestamp) {
    let (mut app, start) = (App::start().await, minutes_ago(-1));
    app.deliver(new_work_item("1", json!({}))).await;
    app.deliver(status("1", "Completed")).await;
    app.stop().await;
    app.sql(&format!(
        "INSERT INTO events
         SELECT log_head.position + n - 2, n % 3 + 1, at - n % 7 / 6 * interval '2 hours', at, aggregate_type, 'copy' || n / 3,
                event_type, event_version, 'workitem:copy' || n / 3, payload,
                replace(metadata::text, metadata ->> 'actor', actor)::json, salt, events.hash
         FROM log_head, events, generate_series(3, {EVENTS}) AS n, LATERAL (
             SELECT '{start}'::timestamptz + n * interval '1 second' AS at,
                    CASE WHEN n % 4000 = 0 THEN 'bus:rare' WHEN n % 5 = 0 THEN 'Ana@Example.com' ELSE 'bus:usual' END AS actor
         ) AS copy
         WHERE aggregate_type = 'WorkItem' AND sequence = n % 2 + 1;
         INSERT INTO work_items (id, position, open, completed, on_hold, is_complex)
         SELECT aggregate_id, position, true, false, false, false FROM events WHERE subject LIKE '%copy%' AND sequence = 1;
         UPDATE log_head SET position = (SELECT max(position) FROM events)"
    ))
    .await;
    app.start_again().await;
    becomes(2, || app.count("(SELECT DISTINCT block FROM event_counts) AS blocks")).await;
    (app, start)
}

/// A filter in GraphQL, and the same in plain SQL.
fn random_filter(random: &mut StdRng, start: Timestamp) -> (String, String) {
    let mut time = || start + SignedDuration::from_secs(random.random_range(-8000..EVENTS + 1000));
    let times = [
        ("occurredFrom", "occurred_at >=", time().to_string()),
        ("occurredBefore", "occurred_at <", time().to_string()),
        ("recordedFrom", "recorded_at >=", time().to_string()),
        ("recordedBefore", "recorded_at <", time().to_string()),
    ];
    let mut one_of = |texts: &[&str]| texts.choose(random).unwrap().to_string();
    let texts = [
        ("type", "event_type =", one_of(&["WorkItemCreated", "WorkItemStatusChanged", "StepDecided"])),
        ("aggregateType", "aggregate_type =", one_of(&["WorkItem", "RuleBook"])),
        ("actor", "lower(metadata ->> 'actor') =", one_of(&["bus:rare", "bus:usual", "ana@example.com"])),
    ];
    let parts = times.into_iter().chain(texts).filter(|_| random.random_ratio(1, 4));
    parts.map(|(field, test, value)| (format!(r#"{field}: "{value}" "#), format!(" AND {test} '{value}'"))).collect()
}

#[tokio::test]
async fn any_filter_counts_and_pages_a_long_log_as_reading_all_of_it_would() {
    let ((app, start), mut random) = (long_log().await, StdRng::seed_from_u64(19));
    assert_eq!(app.admin.total("workItems(first: 1)").await, 1 + EVENTS / 3);
    for _ in 0..80 {
        let ((filter, condition), is_reversed) = (random_filter(&mut random, start), random.random::<bool>());
        let order = if is_reversed { "DESC" } else { "ASC" };
        let query = format!("SELECT position FROM events WHERE true {condition} ORDER BY 1 {order}");
        let expected: Vec<i64> = sqlx::query_scalar(&query).fetch_all(&app.pool).await.unwrap();
        let skipped = random.random_range(0..=expected.len());
        let after = expected[..skipped].last().map(|position| format!("0_{position}"));
        let list =
            format!("events(filter: {{{filter}}}, newestFirst: {is_reversed}, first: 3, after: {})", json!(after));
        let fields = "totalCount quickCount { atLeast isExact } nodes { position }";
        let page = expected.iter().skip(skipped).take(3).map(|position| json!({ "position": position }));
        assert_eq!(
            app.admin.ask(&format!("{{ {list} {{ {fields} }} }}")).await,
            json!({
                "totalCount": expected.len(),
                "quickCount": { "atLeast": expected.len(), "isExact": true },
                "nodes": Vec::from_iter(page),
            }),
            "{list}"
        );

        let before = json!(expected.get(skipped).map(|position| format!("0_{position}")));
        let list = format!("events(filter: {{{filter}}}, newestFirst: {is_reversed}, last: 3, before: {before})");
        let page = expected[skipped.saturating_sub(3)..skipped].iter().map(|position| json!({ "position": position }));
        assert_eq!(
            app.admin.ask(&format!("{{ {list} {{ pageInfo {{ hasPreviousPage }} nodes {{ position }} }} }}")).await,
            json!({ "pageInfo": { "hasPreviousPage": skipped > 3 }, "nodes": Vec::from_iter(page) }),
            "{list}"
        );
    }
}

#[tokio::test]
async fn replay_finds_sums_that_hide_events() {
    let (mut app, _) = long_log().await;
    app.stop().await;
    let complaints = async || {
        let said = String::from_utf8(app.command(&["audit", "replay"]).output().await.unwrap().stdout).unwrap();
        said.lines().filter(|line| line.contains("event_counts")).map(String::from).collect::<String>()
    };
    assert_eq!(complaints().await, "");
    app.sql("DELETE FROM event_counts WHERE block = 8192").await;
    assert!(complaints().await.contains("differ from the log: 1"));
}

#[tokio::test]
async fn a_work_item_counts_once_however_many_facts_it_has() {
    let app = App::start().await;
    app.live_through(&random_history(19, 20)).await;
    app.deliver(status("never-created", "Assigned")).await;
    assert_eq!(app.admin.total("workItems(first: 1)").await, 21);
}

#[tokio::test]
async fn a_quick_count_says_when_it_has_stopped_early() {
    let app = App::start().await;
    let counts = async || {
        app.admin.ask("{ atRisk(withinMinutes: 600, first: 1) { quickCount { atLeast isExact } } }").await["quickCount"]
            .take()
    };
    let add = async |first: i64, last: i64| {
        app.sql(&format!(
            "INSERT INTO deadlines (subject, kind, name, due_at)
             SELECT 'workitem:' || n, 'Exception', 'missing_eta', now() + '5 hours' FROM generate_series({first}, {last}) AS n"
        ))
        .await;
    };
    add(1, 100_000).await;
    assert_eq!(counts().await, json!({ "atLeast": 100_000, "isExact": true }));
    add(100_001, 100_002).await;
    assert_eq!(counts().await, json!({ "atLeast": 100_000, "isExact": false }));
    assert_eq!(app.admin.total("atRisk(withinMinutes: 600)").await, 100_002);
}
