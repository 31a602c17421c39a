//! Work items that go from creation to completion, as MassTransit 8 would announce them.

use std::{
    ops::Range,
    time::{Duration, Instant},
};

use anyhow::ensure;
use docket_broker::Broker;
use docket_contracts::Declaration;
use jiff::{SignedDuration, Timestamp};
use lapin::{BasicProperties, options::QueueDeclareOptions};
use serde_json::{Value, json};
use uuid::Uuid;

pub const QUEUE: &str = "tels.mqservices.ticketexceptions";
pub const CONTENT_TYPE: &str = "application/vnd.masstransit+json";
const STATUSES: [&str; 6] = ["Assigned", "EtaProvided", "CheckedIn", "CheckedOut", "WorkDone", "Completed"];
pub const MESSAGES_PER_ITEM: usize = 2 + STATUSES.len();

/// So many are under way at once.
const BLOCK: usize = 5000;
/// One in so many needs approval, and one gets its ETA late.
pub const EVERY: usize = 50;

pub struct Workload {
    pub items: Range<usize>,
    pub stages: usize,
}

impl Workload {
    pub fn new(first: usize, work_items: usize) -> Self {
        Self { items: first..first + work_items, stages: MESSAGES_PER_ITEM }
    }

    pub fn len(&self) -> usize {
        self.items.len() * self.stages
    }

    /// An item's messages lie a block apart, so no batch holds two for the same item.
    pub fn messages(&self) -> impl Iterator<Item = (Uuid, Vec<u8>)> {
        let blocks = self.items.clone().step_by(BLOCK).map(|first| first..self.items.end.min(first + BLOCK));
        blocks.flat_map(|block| {
            (0..self.stages).flat_map(move |stage| block.clone().map(move |item| message(item, stage, None)))
        })
    }

    pub async fn fill(&self, broker: &Broker) -> anyhow::Result<()> {
        fill(broker, self.messages()).await
    }
}

pub async fn fill(broker: &Broker, messages: impl Iterator<Item = (Uuid, Vec<u8>)>) -> anyhow::Result<()> {
    let (channel, mut messages) = (broker.channel().await?, messages.peekable());
    channel.confirm_select(Default::default()).await?;
    while messages.peek().is_some() {
        for confirm in send(&channel, messages.by_ref().take(1000)).await? {
            ensure!(confirm.await?.is_ack(), "the broker refused a message");
        }
    }
    Ok(channel.close(200, "done".into()).await?)
}

pub async fn send(
    channel: &lapin::Channel,
    messages: impl Iterator<Item = (Uuid, Vec<u8>)>,
) -> anyhow::Result<Vec<lapin::PublisherConfirm>> {
    let mut confirms = vec![];
    for (id, body) in messages {
        let properties = BasicProperties::default()
            .with_delivery_mode(2)
            .with_content_type(CONTENT_TYPE.into())
            .with_message_id(id.to_string().into());
        confirms.push(channel.basic_publish(QUEUE.into(), "".into(), Default::default(), &body, properties).await?);
    }
    Ok(confirms)
}

/// Replaces the queue with an empty one.
pub async fn declare(broker: &Broker, quorum: bool) -> anyhow::Result<()> {
    broker.channel().await?.queue_delete(QUEUE.into(), Default::default()).await?;
    let queue = Declaration::durable_queue(QUEUE, quorum.then(|| ("x-queue-type", "quorum".into())));
    broker.declare(&[Declaration::fanout(QUEUE), queue, Declaration::binding(QUEUE, QUEUE)]).await?;
    Ok(())
}

pub async fn inspect(channel: &lapin::Channel) -> lapin::Result<lapin::Queue> {
    channel
        .queue_declare(QUEUE.into(), QueueDeclareOptions { passive: true, ..Default::default() }, Default::default())
        .await
}

/// With its consumer gone, whatever was not acknowledged would be back in the queue.
pub async fn check_empty(broker: &Broker) -> anyhow::Result<()> {
    let (channel, started) = (broker.channel().await?, Instant::now());
    let mut queue = inspect(&channel).await?;
    // A quorum queue takes a moment to count that.
    while queue.consumer_count() > 0 && started.elapsed() < Duration::from_secs(10) {
        queue = inspect(&channel).await?;
    }
    ensure!((queue.message_count(), queue.consumer_count()) == (0, 0), "the queue is not drained: {queue:?}");
    Ok(())
}

/// The authorization number.
pub fn id(item: usize) -> usize {
    10_000_000 + item
}

/// `created_at` is for the first stage.
pub fn message(item: usize, stage: usize, created_at: Option<Timestamp>) -> (Uuid, Vec<u8>) {
    let sent = Timestamp::now();
    let created_at = created_at.or((item % EVERY == 1).then(|| sent - SignedDuration::from_hours(3)));
    let (kind, payload) = match stage {
        0 => (
            "INewWorkItemV1",
            json!({
                "priority": "Normal", "workflow": "Service", "category": "Plumbing", "customerId": item % 200,
                "facilityId": item % 900, "timeZone": "Central Standard Time", "occurredAt": created_at, "amount": if item.is_multiple_of(EVERY) { "2400.00" } else { "480.00" }, "notToExceed": "750.00",
                "requestedBy": item % 3000, "description": "Water is leaking under the sink in the second-floor kitchen",
            }),
        ),
        1 => ("PriorityChange", json!({ "priority": "High" })),
        _ => {
            let status = STATUSES[stage - 2];
            let eta = (status == "EtaProvided").then(|| sent + SignedDuration::from_hours(3));
            ("IStatusEventV1", json!({ "status": status, "serviceProviderId": item % 400, "eta": eta }))
        }
    };
    envelope(item, kind, payload)
}

pub fn envelope(item: usize, kind: &str, mut payload: Value) -> (Uuid, Vec<u8>) {
    payload["authorizationNumber"] = json!(id(item).to_string());
    let (id, sent) = (Uuid::new_v4(), Timestamp::now());
    let envelope = json!({
        "messageId": id, "requestId": null, "correlationId": null, "conversationId": Uuid::new_v4(), "initiatorId": null,
        "sourceAddress": "rabbitmq://rabbit.example/apphost1_WorkOrders_bus_po6yyyn7nyybk5h8bdxsqb1xdu?temporary=true",
        "destinationAddress": format!("rabbitmq://rabbit.example/TELS.Contracts:{kind}"),
        "responseAddress": null, "faultAddress": null, "expirationTime": null, "sentTime": sent, "headers": {},
        "messageType": [format!("urn:message:TELS.Contracts:{kind}")],
        "message": payload,
        "host": {
            "machineName": "apphost1", "processName": "WorkOrders", "processId": 15468, "assembly": "WorkOrders",
            "assemblyVersion": "1.0.0.0", "frameworkVersion": "8.0.15", "massTransitVersion": "8.3.3.0",
            "operatingSystemVersion": "Unix 6.1.0.0",
        },
    });
    (id, format!("{envelope:#}").into_bytes())
}
