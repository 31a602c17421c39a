//! Work items that go from creation to completion, as MassTransit 8 would announce them.

use anyhow::ensure;
use docket_contracts::Declaration;
use docket_ingest::Broker;
use jiff::{SignedDuration, Timestamp};
use lapin::{BasicProperties, options::QueueDeclareOptions};
use serde_json::json;
use uuid::Uuid;

pub const QUEUE: &str = "tels.mqservices.ticketexceptions";
const STATUSES: [&str; 6] = ["Assigned", "EtaProvided", "CheckedIn", "CheckedOut", "WorkDone", "Completed"];
pub const MESSAGES_PER_ITEM: usize = 2 + STATUSES.len();

pub struct Workload {
    pub work_items: usize,
    messages: Vec<(Uuid, Vec<u8>)>,
}

impl Workload {
    /// An item's messages lie as far apart as they can, so no batch holds two for the same item.
    pub fn new(work_items: usize) -> Self {
        let stages = (0..MESSAGES_PER_ITEM).flat_map(|stage| (0..work_items).map(move |item| (item, stage)));
        let start = Timestamp::now() - SignedDuration::from_mins(1);
        let messages =
            (0..).zip(stages).map(|(n, (item, stage))| message(item, stage, start + SignedDuration::from_micros(n)));
        Self { work_items, messages: messages.collect() }
    }

    pub fn len(&self) -> usize {
        self.messages.len()
    }

    pub async fn fill(&self, broker: &Broker) -> anyhow::Result<()> {
        let topology =
            [Declaration::fanout(QUEUE), Declaration::durable_queue(QUEUE, []), Declaration::binding(QUEUE, QUEUE)];
        let channel = broker.declare(&topology).await?;
        channel.confirm_select(Default::default()).await?;
        for chunk in self.messages.chunks(1000) {
            let mut confirms = vec![];
            for (id, body) in chunk {
                let properties = BasicProperties::default()
                    .with_delivery_mode(2)
                    .with_content_type("application/vnd.masstransit+json".into())
                    .with_message_id(id.to_string().into());
                confirms
                    .push(channel.basic_publish(QUEUE.into(), "".into(), Default::default(), body, properties).await?);
            }
            for confirm in confirms {
                ensure!(confirm.await?.is_ack(), "the broker refused a message");
            }
        }
        Ok(())
    }
}

pub async fn inspect(channel: &lapin::Channel) -> lapin::Result<lapin::Queue> {
    channel
        .queue_declare(QUEUE.into(), QueueDeclareOptions { passive: true, ..Default::default() }, Default::default())
        .await
}

/// With its consumer gone, whatever was not acknowledged would be back in the queue.
pub async fn check_empty(broker: &Broker) -> anyhow::Result<()> {
    let queue = inspect(&broker.channel().await?).await?;
    ensure!((queue.message_count(), queue.consumer_count()) == (0, 0), "the queue is not drained: {queue:?}");
    Ok(())
}

fn message(item: usize, stage: usize, sent: Timestamp) -> (Uuid, Vec<u8>) {
    let (kind, mut payload) = match stage {
        0 => (
            "INewWorkItemV1",
            json!({
                "priority": "Normal", "workflow": "Service", "category": "Plumbing", "customerId": item % 200,
                "facilityId": item % 900, "timeZone": "Central Standard Time", "amount": "480.00", "notToExceed": "750.00",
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
    payload["authorizationNumber"] = json!((1_000_000 + item).to_string());
    let id = Uuid::new_v4();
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
