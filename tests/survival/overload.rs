//! One request, sender or idle client cannot take Docket down.

use nix::sys::signal::Signal;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::support::*;

#[tokio::test]
async fn a_short_query_with_a_huge_answer_is_refused_on_both_transports() {
    let app = App::start().await;
    let raise =
        |number| about("1", "ICreateOnDemandTicketExceptionCommand", json!({ "exceptionType": format!("t{number}") }));
    app.live_through(&[new_work_item("1", json!({ "description": "x".repeat(1_000_000) }))]).await;
    app.live_through(&Vec::from_iter((0..20).map(raise))).await;
    let nested =
        |times| format!("exceptions {{ {} id {} }}", "workItem { exceptions {".repeat(times), "} }".repeat(times));
    let of_item = |fields: &str| format!(r#"{{ workItem(id: "1") {{ {fields} }} }}"#);
    assert_eq!(
        app.admin.ask(&of_item(&nested(1))).await["exceptions"][19]["workItem"]["exceptions"][19]["id"],
        "workitem:1/20"
    );

    let repeated = Vec::from_iter((0..500).map(|number| format!("a{number}: description"))).join(" ");
    let spreads: String =
        (0..30).map(|n| format!("fragment f{n} on Query {{ ...f{0} ...f{0} ...f{0} }}", n + 1)).collect();
    let past = |number: i64| format!(r#"a{number}: workItem(id: "1", asOf: "{}") {{ id }}"#, minutes_ago(-1 - number));
    let mut socket = Node::start("subscriptions", "", "");
    for (query, code) in [
        (of_item(&nested(5)), "ANSWER_TOO_LARGE"),
        (of_item(&repeated), "ANSWER_TOO_LARGE"),
        (of_item(&nested(1).replace(" id ", &format!("{}: __typename", "a".repeat(900_000)))), "ANSWER_TOO_LARGE"),
        (format!("{{ {} }}", Vec::from_iter((0..500).map(past)).join(" ")), "ANSWER_TOO_LARGE"),
        (format!("{{ ...f0 }} {spreads} fragment f30 on Query {{ position }}"), "QUERY_TOO_COSTLY"),
        (format!("{{ position(a: {}) }}", "[".repeat(300_000)), "BAD_REQUEST"),
        (format!("{{ {} }}", "position ".repeat(1001)), "QUERY_TOO_COSTLY"),
    ] {
        assert_eq!(futures::future::join_all([(); 3].map(|()| app.admin.refusal(&query))).await, [code; 3]);
        socket.call(json!(["subscribe", "one", app.instance.url, app.admin.token, query])).await;
        let answer = socket.call(json!(["next", "one"])).await;
        assert_eq!(answer.get("closed").unwrap_or(&answer["errors"])[0]["extensions"]["code"], code);
    }
    let long = format!("subscription {{ exceptionChanges {{ position }} }} {}", " ".repeat(40_000));
    socket.call(json!(["subscribe", "one", app.instance.url, app.admin.token, long])).await;
    assert_eq!(socket.call(json!(["next", "one"])).await["closed"][0]["extensions"]["code"], "QUERY_TOO_COSTLY");
    let heavy = app.admin.ask(&of_item(&Vec::from_iter((0..8).map(|n| format!("a{n}: description"))).join(" "))).await;
    assert_eq!(heavy["a7"].as_str().unwrap().len(), 1_000_000);
    assert!(app.instance.peak_megabytes() < 400, "{} MB", app.instance.peak_megabytes());
}

#[tokio::test]
async fn a_backlog_of_large_messages_is_taken_and_served_in_bounded_memory() {
    const ITEMS: i64 = 50;
    let mut app = App::start().await;
    app.stop().await;
    for item in 0..ITEMS {
        let body = format!(r#"{{"authorizationNumber": {item}, "description": "{}"}}"#, "x".repeat(4_000_000));
        app.bus.publish(&Message::bytes(&new_work_item("", json!({})).exchange, body)).await;
    }
    // Each needs its work item's long history.
    app.bus.publish_all(&Vec::from_iter((0..ITEMS).map(|item| status(&item.to_string(), "Assigned")))).await;
    app.start_again().await;
    for taken in (10..=2 * ITEMS).step_by(10) {
        becomes(true, async || app.count("inbox").await >= taken).await;
    }
    let page = app.admin.ask("{ workItems { nodes { id } totalCount pageInfo { hasNextPage } } }").await;
    assert_eq!(json!([page["totalCount"], page["pageInfo"]["hasNextPage"]]), json!([ITEMS, true]));
    assert!(app.instance.peak_megabytes() < 300, "{} MB", app.instance.peak_megabytes());
    assert_eq!(app.count("dead_letters").await, 0);
}

#[tokio::test]
async fn silent_and_half_sent_connections_are_ended_and_lock_nobody_out() {
    let mut app = App::start().await;
    app.instance.end(Signal::SIGKILL).await;
    app.site.file_limit = Some(256);
    app.start_again().await;
    let head = format!(
        "POST /graphql HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {}\r\nContent-Type: application/json\r\nContent-Length: 9\r\n\r\n",
        app.admin.token
    );
    let mut connections = vec![];
    for sent in [format!("{head}{{"), head[..30].into(), String::new()].iter().cycle().take(180) {
        connections.push(TcpStream::connect(app.instance.url.trim_start_matches("http://")).await.unwrap());
        connections.last_mut().unwrap().write_all(sent.as_bytes()).await.unwrap();
    }
    app.deliver(new_work_item("1", json!({}))).await;
    assert_eq!(app.admin.total("workItems").await, 1);
    for (connection, expected) in connections.iter_mut().zip(["HTTP/1.1 408 Request Timeout", "", ""]) {
        let mut answer = String::new();
        tokio::time::timeout(TIMEOUT, connection.read_to_string(&mut answer)).await.unwrap().unwrap();
        assert_eq!(answer.lines().next().unwrap_or_default(), expected);
    }
}

#[tokio::test]
async fn a_websocket_that_sends_much_before_it_signs_in_is_ended_at_once() {
    let app = App::start().await;
    let mut socket = TcpStream::connect(app.instance.url.trim_start_matches("http://")).await.unwrap();
    let upgrade = "GET /graphql HTTP/1.1\r\nHost: x\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n\
                   Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n";
    socket.write_all(upgrade.as_bytes()).await.unwrap();
    let mut answer = [0; 1000];
    assert!(socket.read(&mut answer).await.unwrap() > 0 && answer.starts_with(b"HTTP/1.1 101"));
    let unfinished = [&[0x81, 0xFF][..], &1_000_000u64.to_be_bytes(), &[0; 50_000]].concat();
    socket.write_all(&unfinished).await.unwrap();
    // After 10 s, it would have got a close frame.
    assert_eq!(socket.read(&mut answer).await.unwrap_or_default(), 0);
}

#[tokio::test]
async fn large_messages_that_wait_for_a_stalled_commit_keep_their_connection() {
    let mut site = Site::new().await;
    site.environment.push(("AMQP_URL", format!("{}?heartbeat=2", site.bus.url)));
    let app = App::on(site).await;
    let mut obstacle = app.pool.begin().await.unwrap();
    sqlx::query("SELECT FROM log_head FOR UPDATE").execute(&mut *obstacle).await.unwrap();
    let body = format!(r#"{{"authorizationNumber": 1, "note": "{}"}}"#, "x".repeat(3_500_000));
    app.bus.publish_all(&vec![Message::bytes(&new_work_item("", json!({})).exchange, body); 4]).await;
    // That takes longer than two heartbeats.
    app.instance.unready_because("waiting for a lock").await;
    drop(obstacle);
    app.caught_up().await;
    // They have no id, and reach two queues.
    assert_eq!((app.count("inbox").await, app.count("inbox WHERE possible_repeat").await), (8, 0));
}
