//! Consumes one queue: decodes what has arrived, hands it to the store, and acknowledges after the commit.

use std::{pin::pin, sync::Arc, time::Duration};

use docket_store::{Entry, Lease, Leases, Metrics, Readiness, now};
use futures::{FutureExt, StreamExt, TryStreamExt, future::BoxFuture, stream::FuturesOrdered};
use jiff::Timestamp;
use lapin::{
    Channel,
    message::Delivery,
    options::BasicAckOptions,
    types::{FieldTable, ShortString},
};
use tokio_util::sync::CancellationToken;

use crate::{Broker, BrokerError, Intake, Source, topology::inspect};

/// Enough for one batch to be decoded while the one before it commits.
const PREFETCH: u16 = 1024;
const CHUNK: usize = 64;
const PROBE_MILLISECONDS: i64 = 250;
/// For queues that no deadline waits on, and for standing by.
const SLOW_PROBE: Duration = Duration::from_secs(2);
pub(crate) const RECONNECT_PAUSE: Duration = Duration::from_millis(500);

pub struct Consumer {
    intake: Arc<Intake>,
    broker: Broker,
    source: Source,
    lease: Lease,
    readiness: Readiness,
}

/// Commits in progress. Each ends in the delivery tag up to which it is then safe to acknowledge.
type InFlight = FuturesOrdered<BoxFuture<'static, Option<u64>>>;

impl Consumer {
    pub fn new(intake: Arc<Intake>, broker: Broker, source: Source, leases: &mut Leases, readiness: Readiness) -> Self {
        readiness.expect(&source.queue);
        Self { lease: leases.want(format!("queue {}", source.queue)), intake, broker, source, readiness }
    }

    /// Consumes until `shutdown`, connecting again whenever it must.
    pub async fn run(mut self, shutdown: CancellationToken) {
        while let Some(attached) = shutdown.run_until_cancelled(self.attach()).await {
            let ended = match attached {
                Ok(channel) => {
                    let ended = self.consume(&channel, &shutdown).await;
                    channel.close(200, "done".into()).await.ok();
                    self.intake.store.metrics().queue_depth.remove(&[("queue", self.source.queue.to_string())]);
                    ended
                }
                Err(error) => Err(error),
            };
            if let Err(error) = ended {
                self.readiness.report(&self.source.queue, Err(error.to_string()));
                shutdown.run_until_cancelled(tokio::time::sleep(RECONNECT_PAUSE)).await;
            }
        }
    }

    /// Declares the queue, and stands by until it is this instance's to consume.
    async fn attach(&mut self) -> Result<Channel, BrokerError> {
        let channel = self.broker.declare(&self.source.topology).await?;
        loop {
            let is_ours = tokio::time::timeout(SLOW_PROBE, self.lease.acquired()).await.is_ok();
            match (is_ours, inspect(&channel, &self.source.queue).await?.consumer_count()) {
                (true, 0) => {
                    // Each delivery counts towards a quorum queue's limit, so none is asked for while commits would fail.
                    let mut barrier = pin!(self.intake.store.in_turn(vec![Entry::Barrier]));
                    if tokio::time::timeout(SLOW_PROBE, &mut barrier).await.is_err() {
                        self.readiness.report(&self.source.queue, Err("PostgreSQL takes no writes".into()));
                        barrier.await;
                    } else {
                        return Ok(channel);
                    }
                }
                (true, _) => {
                    self.readiness.report(&self.source.queue, Err(BrokerError::Contested.to_string()));
                    tokio::time::sleep(RECONNECT_PAUSE).await;
                }
                (false, _) => self.readiness.report(&self.source.queue, Ok(())),
            }
        }
    }

    async fn consume(&mut self, channel: &Channel, shutdown: &CancellationToken) -> Result<(), BrokerError> {
        channel.basic_qos(PREFETCH, Default::default()).await?;
        let name = ShortString::try_new(&*self.source.queue)?;
        let consumer = channel.basic_consume(name, "docket".into(), Default::default(), FieldTable::default()).await?;
        self.readiness.report(&self.source.queue, Ok(()));

        let (queue, metrics) = (self.source.queue.clone(), self.intake.store.metrics().clone());
        let feeds_deadlines = !self.source.lanes.is_empty();
        let mut probes = pin!(futures::stream::repeat(()).then(|()| probe(channel, &queue, feeds_deadlines, &metrics)));
        let mut arrivals = consumer.try_ready_chunks(CHUNK).map_err(|failed| failed.1);
        let mut in_flight = InFlight::new();
        // Letting go of what is being committed would have it delivered again, and one with no identity would count twice.
        let mut leaving = false;
        while !leaving || !in_flight.is_empty() {
            tokio::select! {
                biased;
                () = shutdown.cancelled(), if !leaving => leaving = true,
                () = self.lease.lost(), if !leaving => leaving = true,
                Some(committed) = in_flight.next() => acknowledge(channel, committed).await?,
                Some(probed) = probes.next() => if let Some(read_until) = probed?.filter(|_| !leaving) {
                    while let Some(Some(chunk)) = arrivals.next().now_or_never() {
                        in_flight.push_back(self.hand_over(chunk?));
                    }
                    let watermark = Entry::Watermark { queue: queue.clone(), read_until };
                    in_flight.push_back(self.intake.store.in_turn(vec![watermark]).map(|_| None).boxed());
                },
                chunk = arrivals.next(), if !leaving => {
                    in_flight.push_back(self.hand_over(chunk.ok_or(BrokerError::Cancelled)??));
                }
            }
        }
        Ok(())
    }

    fn hand_over(&self, deliveries: Vec<Delivery>) -> BoxFuture<'static, Option<u64>> {
        let (last_tag, received_at) = (deliveries.last().map(|delivery| delivery.delivery_tag), now());
        let entry = |delivery| self.intake.entry(&self.source.queue, delivery, received_at);
        let committed = self.intake.store.in_turn(deliveries.into_iter().filter_map(entry).collect());
        async move {
            match committed.await {
                Some(_) => last_tag,
                // The writer has stopped. A later acknowledgement would cover these messages too, so none may follow.
                None => std::future::pending().await,
            }
        }
        .boxed()
    }
}

async fn acknowledge(channel: &Channel, up_to: Option<u64>) -> Result<(), BrokerError> {
    match up_to {
        Some(tag) => Ok(channel.basic_ack(tag, BasicAckOptions { multiple: true }).await?),
        None => Ok(()),
    }
}

/// Waits a moment and looks at the queue. Gives a time if all that was in the queue by then has reached us.
async fn probe(
    channel: &Channel,
    queue: &str,
    feeds_deadlines: bool,
    metrics: &Metrics,
) -> Result<Option<Timestamp>, BrokerError> {
    // On the clock's beat, so that all queues' watermarks share a commit.
    let until_beat =
        Duration::from_millis((PROBE_MILLISECONDS - now().as_millisecond() % PROBE_MILLISECONDS).unsigned_abs());
    tokio::time::sleep(if feeds_deadlines { until_beat } else { SLOW_PROBE }).await;
    let asked_at = now();
    let state = inspect(channel, queue).await?;
    metrics.queue_depth.get_or_create(&[("queue", queue.into())]).set(state.message_count().into());
    if state.consumer_count() > 1 {
        return Err(BrokerError::Contested);
    }
    if !feeds_deadlines || state.message_count() > 0 {
        return Ok(None);
    }
    // The first answer can overtake messages that the queue has already sent us; a second cannot.
    inspect(channel, queue).await?;
    Ok(Some(asked_at))
}
