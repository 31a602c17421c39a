//! The real duo-message-broker, in both directions.

use super::*;

async fn works_both_ways(version: &str, library_declares_first: bool) {
    let site = Site::new().await;
    let mut library = Node::start("useroffice", &site.bus.url, version);
    let slot = |pk: &Value, id: u32| {
        like("2022-slot-added", "", 0, |body| (body["proposalPk"], body["id"]) = (pk.clone(), json!(id))).envelope
    };
    let listen = async |library: &mut Node| {
        for queue in ["PROPOSAL", "SCHEDULING_PROPOSAL"] {
            library.call(json!(["listen", queue])).await;
        }
    };
    library.call(json!(["listen", "broadcast"])).await;
    if library_declares_first {
        listen(&mut library).await;
        library
            .call(json!(["send", "SCHEDULED_EVENTS", "PROPOSAL_BOOKING_TIME_SLOT_ADDED", slot(&json!(42), 1)]))
            .await;
    }
    let it = Facility::open(App::on(site).await).await;
    for (by, call) in
        [(&it.ada, RETITLE), (&it.ada, ANSWER), (&it.ada, SUBMIT), (&it.officer, ASSIGN), (&it.officer, ACCEPT)]
    {
        it.status_after(by, call).await;
    }
    library.call(json!(["send", "SCHEDULED_EVENTS", "PROPOSAL_BOOKING_TIME_SLOT_ADDED", slot(&it.pk, 2)])).await;
    let read = format!("{{ proposal(pk: {}) {{ bookings {{ id }} }} }}", it.pk);
    becomes(json!({ "bookings": [{ "id": 2 }] }), || it.ada.ask(&read)).await;
    for status in ["MANAGEMENT_DECISION", "SCHEDULING"] {
        it.status_after(&it.officer, &format!(r#"setProposalStatus(pk: PK, status: "{status}")"#)).await;
    }
    it.status_after(&it.officer, DELETE).await;
    it.app.delivered().await;
    if !library_declares_first {
        listen(&mut library).await;
    }

    let mut heard = std::collections::BTreeMap::new();
    let moves = "PROPOSAL_STATUS_CHANGED_BY_WORKFLOW PROPOSAL_STATUS_CHANGED_BY_USER";
    for (place, expected) in [
        (
            "broadcast",
            "CALL_CREATED PROPOSAL_CREATED PROPOSAL_UPDATED TOPIC_ANSWERED PROPOSAL_SUBMITTED PROPOSAL_MANAGEMENT_DECISION_SUBMITTED PROPOSAL_ACCEPTED",
        ),
        ("PROPOSAL", moves),
        ("SCHEDULING_PROPOSAL", &format!("{moves} PROPOSAL_DELETED")),
    ] {
        for name in expected.split(' ') {
            let mut message = library.call(json!(["next", place])).await;
            assert_eq!(message["type"], name, "{place}");
            assert!((message["timestamp"].as_i64().unwrap() - minutes_ago(0).as_millisecond()).abs() < 600_000);
            heard.insert(name.to_owned(), message["body"].take());
        }
    }
    let captured = |name: &str| Message::sample(&format!("useroffice2022-{name}")).envelope;
    let keys = |body: &Value| body.as_object().unwrap().keys().cloned().collect::<std::collections::BTreeSet<_>>();
    assert_eq!(keys(&heard["CALL_CREATED"]), keys(&captured("call-created")));
    assert_eq!(shape(&heard["TOPIC_ANSWERED"][0]), shape(&captured("topic-answered")[1]));
    for name in ["PROPOSAL_CREATED", "PROPOSAL_ACCEPTED", "PROPOSAL_DELETED"] {
        assert_eq!(shape(&heard[name]), shape(&captured("proposal-accepted")));
    }
    assert_eq!(
        heard["PROPOSAL_SUBMITTED"]["proposer"],
        json!({ "id": "17", "firstName": "Ada", "lastName": "Quill", "email": "ada@example.org" })
    );
    assert_eq!(
        heard["PROPOSAL_STATUS_CHANGED_BY_USER"],
        json!({ "proposalPk": it.pk, "callId": it.call, "allocatedTime": 259_200, "instrumentId": 7 })
    );

    library.call(json!(["send", "broadcast", "PROPOSAL_SUBMITTED", captured("proposal-submitted")])).await;
    let followed = json!({ "shortCode": "284117", "bookings": if library_declares_first { json!([{ "id": 1 }]) } else { json!([]) } });
    becomes(followed, || it.officer.ask("{ proposal(pk: 42) { shortCode bookings { id } } }")).await;
    // Docket's own broadcasts came back before that one, and left no trace.
    assert_eq!(it.app.count("inbox").await, 2 + i64::from(library_declares_first));
    assert_eq!(it.app.dead_letter_reasons().await, [""; 0]);
}

#[tokio::test]
async fn when_the_library_declares_first() {
    for version in ["2022", "current"] {
        works_both_ways(version, true).await;
    }
}

#[tokio::test]
async fn when_docket_declares_first() {
    for version in ["2022", "current"] {
        works_both_ways(version, false).await;
    }
}
