//! Retries, dead letters, replays, slow vendors and crashes.

use nix::sys::signal::Signal;

use super::*;

const CTT: &str = "intt_ctt_queue";

async fn exceptions(app: &App) -> Value {
    app.admin.nodes(r#"exceptions(filter: {type: "job_failed"})"#, "status").await
}

#[tokio::test]
async fn a_failing_job_is_retried_dead_lettered_and_replayed() {
    let vendor = Vendor::start().await;
    let app = vendor
        .app("[jobs.intt_ctt_queue]\nhandler = 'URL'\nattempts = 3\nback_off = '200ms'\nowner = 'assurance'")
        .await;
    let message = event(CTT, "flaky", json!({ "status": 503, "answer": "down" }));
    app.bus.publish_all(&[message.clone(), event(CTT, "wrong", json!({ "status": 422 }))]).await;
    let job = job_when(&app, "flaky", "FAILED", "id attempts { startedAt endedAt outcome }").await;
    let time = |attempt: usize, field: &str| {
        job["attempts"][attempt][field].as_str().unwrap().parse::<jiff::Timestamp>().unwrap()
    };
    for (attempt, least) in [(1, 200), (2, 400)] {
        assert!(time(attempt, "startedAt").duration_since(time(attempt - 1, "endedAt")).as_millis() >= least);
    }
    assert_eq!(
        job_when(&app, "wrong", "FAILED", "attempts { outcome }").await["attempts"],
        json!([{ "outcome": "REJECTED" }])
    );
    app.delivered().await;
    assert_eq!(
        (vendor.calls().len(), exceptions(&app).await),
        (4, json!([{ "status": "OPEN" }, { "status": "OPEN" }]))
    );
    assert_eq!(
        app.admin.ask("{ jobQueues { name owner depth failures deadLetterDepth patterns { pattern total } } }").await,
        json!([{ "name": CTT, "owner": "assurance", "depth": 0, "failures": 2, "deadLetterDepth": 2,
                 "patterns": [{ "pattern": "flaky", "total": 1 }, { "pattern": "wrong", "total": 1 }] }])
    );
    let mut dead_letters = app.bus.consume("intt_ctt_dlq").await;
    dead_letters.delivery().await;
    assert_eq!(dead_letters.envelope().await, serde_json::from_slice::<Value>(&message.body()).unwrap());

    vendor.mended.send_replace(true);
    let replay = format!(r#"mutation {{ replayJob(id: {}, reason: "Vendor is back") {{ id }} }}"#, job["id"]);
    app.admin.ask(&replay).await;
    assert_eq!(
        job_when(&app, "flaky", "SUCCEEDED", "result interventions { action by reason }").await,
        json!({ "result": "down", "interventions": [{ "action": "REPLAYED", "by": "admin", "reason": "Vendor is back" }] })
    );
    let page = app.console(&format!("job?id={}", job["id"].as_str().unwrap())).await;
    let (earlier, later) = page.split_once("Replayed by ").unwrap();
    assert_eq!([earlier, later].map(|part| part.matches("answered 503").count()), [3, 0]);
    assert!(later.contains("Succeeded"));
    assert_eq!(app.admin.refusal(&replay).await, "JOB_NOT_ELIGIBLE");
    assert_eq!(app.run(&["jobs", "discard", "--queue", CTT, "--reason", "Bad data"]).await, "1 discarded\n");
    assert_eq!(exceptions(&app).await, json!([{ "status": "SOLVED" }, { "status": "SOLVED" }]));
    let shown = app.run(&["jobs", "show", job["id"].as_str().unwrap()]).await;
    assert!(
        shown.contains("replayed by admin: Vendor is back")
            && shown.matches("failed: the handler answered 503").count() == 3,
        "{shown}"
    );
}

#[tokio::test]
async fn what_lies_in_a_dead_letter_queue_is_taken_in_and_replayed_in_bulk() {
    let vendor = Vendor::start().await;
    let app = vendor.app("[jobs.intt_ctt_queue]\nhandler = 'URL'\nattempts = 1").await;
    app.run(&["jobs", "enqueue", CTT, "ours", r#"{"status": 500}"#]).await;
    job_when(&app, "ours", "FAILED", "id").await;
    app.delivered().await;
    app.bus.publish_all(&vec![event("intt_ctt_dlq", "old", json!({})); 150]).await;

    assert_eq!(app.run(&["jobs", "take-in", CTT]).await, "150 taken in\n");
    assert_eq!(app.admin.ask(r#"mutation { takeInDeadLetters(queue: "intt_ctt_dlq") }"#).await, 0);
    assert_eq!((vendor.calls().len(), app.admin.total("exceptions(filter: {status: OPEN})").await), (1, 151));
    assert_eq!(
        app.admin.ask(r#"mutation { replayJobs(queue: "intt_ctt_queue", pattern: "old", reason: "Backlog") }"#).await,
        150
    );
    becomes(1, || app.admin.total("exceptions(filter: {status: OPEN})")).await;
    assert_eq!(app.run(&["jobs", "list", "--status", "failed"]).await.lines().count(), 2);
    assert!(app.run(&["jobs", "queues"]).await.contains("old (150), ours (1)"));
}

#[tokio::test]
async fn a_hanging_vendor_holds_only_its_own_limit_and_a_timeout_repeats_only_what_is_idempotent() {
    let (vendor, [closed]) = (Vendor::start().await, docket::dev::free_ports().unwrap());
    let app = vendor
        .app(&format!(
            "[jobs.slow]\nhandler = 'URL/slow'\nconcurrency = 2\ntimeout = '5m'
             [jobs.dead]\nhandler = 'http://127.0.0.1:{closed}'\nback_off = '10ms'
             [jobs.quick]\nhandler = 'URL'\ntimeout = '2s'\nback_off = '10ms'\nattempts = 2\npatterns.safe.idempotent = true"
        ))
        .await;
    let hang = json!({ "hang": true });
    app.bus.publish_all(&vec![event("slow", "stuck", hang.clone()); 5]).await;
    becomes(2, async || vendor.calls().len()).await;
    let others = [
        event("dead", "unreachable", json!({})),
        event("quick", "once", hang.clone()),
        event("quick", "safe", hang),
        event("quick", "fine", json!({})),
    ];
    app.bus.publish_all(&others).await;
    for (pattern, status, outcomes) in [
        ("fine", "SUCCEEDED", vec!["SUCCEEDED"]),
        ("unreachable", "FAILED", vec!["FAILED"; 3]),
        ("once", "FAILED", vec!["UNKNOWN"]),
        ("safe", "FAILED", vec!["UNKNOWN"; 2]),
    ] {
        let expected: Value = outcomes.iter().map(|outcome| json!({ "outcome": outcome })).collect();
        assert_eq!(job_when(&app, pattern, status, "attempts { outcome }").await["attempts"], expected, "{pattern}");
    }
    assert_eq!(vendor.calls().iter().filter(|call| call.path == "/slow").count(), 2);
    vendor.mended.send_replace(true);
    becomes(5, || app.admin.total(r#"jobs(filter: {queue: "slow", status: SUCCEEDED})"#)).await;
}

#[tokio::test]
async fn a_kill_between_the_call_and_its_recorded_result_loses_no_job() {
    let vendor = Vendor::start().await;
    let mut app = vendor.app("[jobs.intt_ctt_queue]\nhandler = 'URL'\nconcurrency = 1\nback_off = '10ms'\npatterns.safe.idempotent = true").await;
    app.bus.publish_all(&["safe", "risky", "behind"].map(|pattern| event(CTT, pattern, json!({ "hang": true })))).await;
    becomes(2, async || vendor.calls().len()).await;
    app.instance.end(Signal::SIGKILL).await;
    vendor.mended.send_replace(true);
    app.start_again().await;

    let outcomes = "attempts { outcome }";
    assert_eq!(
        job_when(&app, "safe", "SUCCEEDED", outcomes).await["attempts"],
        json!([{ "outcome": "UNKNOWN" }, { "outcome": "SUCCEEDED" }])
    );
    assert_eq!(job_when(&app, "risky", "FAILED", "error").await["error"], "Docket stopped during the call");
    assert_eq!(job_when(&app, "behind", "SUCCEEDED", outcomes).await["attempts"], json!([{ "outcome": "SUCCEEDED" }]));
    let keys = |pattern: &str| {
        Vec::from_iter(
            vendor
                .calls()
                .iter()
                .filter(|call| call.body.contains(pattern))
                .map(|call| call.headers["idempotency-key"].clone()),
        )
    };
    assert!(keys("risky").len() == 1 && keys("safe")[0] == keys("safe")[1]);
    assert_eq!(exceptions(&app).await, json!([{ "status": "OPEN" }]));
}
