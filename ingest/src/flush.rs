//! Each instance's own temporary queue, on which it hears requests to drop its caches.

use std::{convert::Infallible, sync::Arc, time::Duration};

use docket_contracts::{
    Declaration,
    masstransit::{FLUSH_QUEUE_PREFIX, FLUSH_TYPES},
};
use docket_store::Readiness;
use futures::TryStreamExt;
use lapin::{
    options::{BasicConsumeOptions, QueueDeclareOptions},
    types::{FieldTable, ShortString},
};
use uuid::Uuid;

use crate::{Intake, consumer::RECONNECT_PAUSE};
use docket_broker::{Broker, BrokerError};

const REFUSED_PAUSE: Duration = Duration::from_secs(3600);

pub fn listen_for_flushes(
    intake: Arc<Intake>,
    broker: Broker,
    machine_name: &str,
    readiness: Readiness,
) -> impl Future<Output = ()> + use<> {
    let part = format!("cache flushes on {}", broker.address());
    // The old service has a queue of the plain name, and its whole bus fails if that is taken.
    let name = format!("{}{FLUSH_QUEUE_PREFIX}{machine_name}_{}", intake.wiring.queues.prefix, Uuid::new_v4().simple());
    readiness.expect(&part);
    async move {
        loop {
            let Err(error) = listen(&intake, &broker, &name, || readiness.report(&part, Ok(()))).await;
            if matches!(error, BrokerError::Amqp(_)) && error.is_refusal() {
                // Nothing depends on them for being right.
                tracing::warn!("{part} are not heard: {error}");
                readiness.report(&part, Ok(()));
                tokio::time::sleep(REFUSED_PAUSE).await;
            } else {
                readiness.report(&part, Err(error.to_string()));
                tokio::time::sleep(RECONNECT_PAUSE).await;
            }
        }
    }
}

async fn listen(intake: &Intake, broker: &Broker, name: &str, on_ready: impl Fn()) -> Result<Infallible, BrokerError> {
    let (channel, queue) = (broker.channel().await?, ShortString::try_new(name)?);
    // RabbitMQ 4 allows a queue that is not durable only if it is exclusive.
    let temporary = QueueDeclareOptions { exclusive: true, auto_delete: true, ..Default::default() };
    channel.queue_declare(queue.clone(), temporary, FieldTable::default()).await?;
    let exchange =
        Declaration::Exchange { name: name.into(), kind: "fanout".into(), durable: false, auto_delete: true };
    broker.declare(&[vec![exchange], intake.wiring.mapping.subscription(name, FLUSH_TYPES)].concat()).await?;

    let unacknowledged = BasicConsumeOptions { no_ack: true, ..Default::default() };
    let mut requests = channel.basic_consume(queue, "docket".into(), unacknowledged, FieldTable::default()).await?;
    // Requests may have been missed while there was no queue.
    intake.store.flush_caches();
    on_ready();
    while requests.try_next().await?.is_some() {
        tracing::info!("dropping caches, as requested");
        intake.store.flush_caches();
        intake.store.metrics().cache_flushes.inc();
    }
    Err(BrokerError::Cancelled)
}
