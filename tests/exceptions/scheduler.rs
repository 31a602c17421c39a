//! MassTransit's scheduler contract.

use jiff::{SignedDuration, Timestamp};

use crate::support::*;

const SCHEDULER: &str = "ticket-exceptions-message-scheduler";

fn scheduled(sample: &str, time: Timestamp) -> Message {
    Message::sample(sample).edited(|envelope| envelope["message"]["scheduledTime"] = json!(time))
}

#[tokio::test]
async fn an_overdue_message_is_delivered_as_quartz_delivered_it() {
    let app = App::start().await;
    let mut tap = app.bus.listen(EXCEPTIONS_QUEUE).await;
    let due = minutes_ago(1);
    app.deliver(scheduled("masstransit8-schedule-send-short-address", due)).await;

    let (delivery, quartz) = (tap.delivery().await, Message::sample("masstransit8-scheduled-delivery"));
    let ours: Value = serde_json::from_slice(&delivery.data).unwrap();
    for field in
        ["messageId", "correlationId", "conversationId", "sourceAddress", "messageType", "message", "sentTime", "host"]
    {
        assert_eq!(ours[field], quartz.envelope[field], "{field}");
    }
    let names = |envelope: &Value| {
        envelope["headers"].as_object().unwrap().keys().cloned().collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(names(&ours), names(&quartz.envelope));
    assert_eq!(ours["headers"]["MT-Scheduling-TokenId"], quartz.envelope["headers"]["MT-Scheduling-TokenId"]);
    assert_eq!(ours["headers"]["MT-Quartz-Scheduled"], json!(due));
    assert!(ours["destinationAddress"].as_str().unwrap().ends_with("/tels.mqservices.ticketexceptions?bind=true"));
    assert_eq!(delivery.properties.message_id(), quartz.properties.message_id());
    // It has the command's id, and is still handled as a message of its own.
    becomes(2, || app.count("inbox")).await;
}

#[tokio::test]
async fn schedules_survive_a_restart_and_can_be_replaced_or_cancelled() {
    let mut app = App::start().await;
    let (mut checks, mut timeouts) = (app.bus.listen(EXCEPTIONS_QUEUE).await, app.bus.listen("IStepTimeoutV1").await);
    for version in [5, 8] {
        let cancel = Message::sample(&format!("masstransit{version}-cancel-scheduled"));
        app.deliver(cancel.clone().edited(|envelope| envelope["messageId"] = json!(uuid::Uuid::new_v4()))).await;
        app.deliver(scheduled(&format!("masstransit{version}-schedule-send"), minutes_ago(-60))).await;
        assert_eq!(app.count("deadlines").await, 1);
        app.deliver(cancel).await;
        assert_eq!(app.count("deadlines").await, 0);
    }
    let soon = Timestamp::now() + SignedDuration::from_secs(3);
    app.deliver(scheduled("masstransit8-schedule-publish", minutes_ago(-60))).await;
    let replacement = scheduled("masstransit8-schedule-publish", soon).edited(|envelope| {
        envelope["messageId"] = json!(uuid::Uuid::new_v4());
        envelope["message"]["payload"]["stepId"] = json!(7);
    });
    app.deliver(replacement.to("MassTransit.Scheduling:ScheduleMessage")).await;
    app.instance.end(nix::sys::signal::Signal::SIGKILL).await;
    app.start_again().await;

    let fired = timeouts.envelope().await;
    assert_eq!(fired["message"]["stepId"], 7);
    assert!(fired["headers"]["MT-Quartz-Sent"].as_str().unwrap().parse::<Timestamp>().unwrap() >= soon);
    app.delivered().await;
    assert_eq!((timeouts.drain().await, checks.drain().await, app.count("deadlines").await), (vec![], vec![], 0));
    assert_eq!(app.dead_letter_reasons().await, [""; 0]);
}

#[tokio::test]
async fn a_queue_address_makes_its_queue_and_a_wrong_one_is_a_dead_letter() {
    let app = App::start().await;
    for destination in ["queue:elsewhere", "ftp://example.com/x"] {
        let command = scheduled("masstransit5-schedule-send", minutes_ago(1)).edited(|envelope| {
            envelope["messageId"] = json!(uuid::Uuid::new_v4());
            envelope["message"]["destination"] = json!(destination);
        });
        app.deliver(command.to(SCHEDULER)).await;
    }
    app.delivered().await;
    assert_eq!(app.bus.consume("elsewhere").await.payload().await, json!({ "authorizationNumber": "67891" }));
    assert!(app.dead_letter_reasons().await[0].starts_with("ScheduleMessage.destination"));
}
