//! Consumes one queue: decodes what has arrived, hands it to the store, and acknowledges after the commit.

use std::{
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use docket_store::{Entry, Lease, Leases, Readiness, now};
use futures::{FutureExt, StreamExt, TryStreamExt, future::BoxFuture, stream::FuturesOrdered};
use jiff::Timestamp;
use lapin::{
    Channel,
    message::Delivery,
    options::BasicAckOptions,
    types::{FieldTable, ShortString},
};
use tokio_util::sync::CancellationToken;

use crate::{
    Intake, Source,
    progress::{Progress, SLOW_PROBE, probe},
};
use docket_broker::{Broker, BrokerError, inspect};

/// Enough for batches to be written, decided, decoded and on their way, all at once.
const PREFETCH: u16 = 2000;
const CHUNK: usize = 64;
const UNRESPONSIVE_AFTER: Duration = Duration::from_secs(5);
pub(crate) const RECONNECT_PAUSE: Duration = Duration::from_millis(500);

pub struct Consumer {
    intake: Arc<Intake>,
    broker: Broker,
    source: Source,
    lease: Lease,
    readiness: Readiness,
}

/// It ends in the delivery tag up to which it is then safe to acknowledge.
type Commit = BoxFuture<'static, Option<u64>>;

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
        let (channel, refusal) = self.broker.declare_as_permitted(&self.source.topology).await?;
        if let Some(refusal) = refusal {
            if inspect(&channel, &self.source.queue).await.is_err() {
                return Err(refusal);
            }
            tracing::warn!(
                "{} is consumed as it is, and gets only what is already bound to it: {refusal}",
                self.source.queue
            );
        }
        loop {
            let is_ours = tokio::time::timeout(SLOW_PROBE, self.lease.acquired()).await.is_ok();
            match (is_ours, inspect(&channel, &self.source.queue).await?.consumer_count()) {
                (true, 0) => {
                    // Each delivery counts towards a quorum queue's limit, so none is asked for while commits would fail.
                    let mut barrier = pin!(self.intake.store.enqueue(vec![Entry::Barrier]));
                    if tokio::time::timeout(SLOW_PROBE, &mut barrier).await.is_err() {
                        self.readiness.report(&self.source.queue, Err("it waits until a commit has worked".into()));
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
        let (name, share) = (ShortString::try_new(&*self.source.queue)?, self.broker.limit(channel).await);
        let consumer = channel.basic_consume(name, "docket".into(), Default::default(), FieldTable::default()).await?;
        self.readiness.report(&self.source.queue, Ok(()));

        let (queue, metrics) = (self.source.queue.clone(), self.intake.store.metrics().clone());
        let feeds_deadlines = !self.source.lanes.is_empty();
        let mut probes = pin!(futures::stream::repeat(()).then(|()| probe(channel, &queue, feeds_deadlines)));
        let mut arrivals = consumer.try_ready_chunks(CHUNK).map_err(|failed| failed.1);
        let (mut in_flight, mut progress, mut answered) =
            (FuturesOrdered::<Commit>::new(), Progress::default(), Instant::now());
        // Letting go of what is being committed would have it delivered again, and one with no identity would count twice.
        let mut leaving = false;
        while !leaving || !in_flight.is_empty() {
            tokio::select! {
                biased;
                () = shutdown.cancelled(), if !leaving => leaving = true,
                () = self.lease.lost(), if !leaving => leaving = true,
                Some(committed) = in_flight.next() => if let Some(tag) = committed {
                    channel.basic_ack(tag, BasicAckOptions { multiple: true }).await?;
                    share.iter().for_each(|share| share.release(tag));
                },
                Some(probed) = probes.next() => match probed?.filter(|_| !leaving) {
                    Some(probe) => {
                        answered = Instant::now();
                        self.readiness.report(&queue, Ok(()));
                        metrics.queue_depth.get_or_create(&[("queue", queue.to_string())]).set(probe.waiting.into());
                        while let Some(Some(chunk)) = arrivals.next().now_or_never() {
                            in_flight.extend(self.take(chunk?, &mut progress));
                        }
                        in_flight.extend(self.watermark(progress.probed(probe)));
                    }
                    None if !leaving && answered.elapsed() > UNRESPONSIVE_AFTER => {
                        self.readiness.report(&queue, Err(BrokerError::Unresponsive.to_string()));
                    }
                    None => {}
                },
                chunk = arrivals.next(), if !leaving => {
                    in_flight.extend(self.take(chunk.ok_or(BrokerError::Cancelled)??, &mut progress));
                }
            }
        }
        Ok(())
    }

    fn take(&self, deliveries: Vec<Delivery>, progress: &mut Progress) -> impl Iterator<Item = Commit> + use<> {
        let read_until = progress.received(&deliveries);
        [self.hand_over(deliveries)].into_iter().chain(self.watermark(read_until))
    }

    fn watermark(&self, read_until: Option<Timestamp>) -> Option<Commit> {
        let read_until = read_until.filter(|_| !self.source.lanes.is_empty())?;
        let watermark = Entry::Watermark { queue: self.source.queue.clone(), read_until };
        Some(self.intake.store.enqueue(vec![watermark]).map(|_| None).boxed())
    }

    fn hand_over(&self, deliveries: Vec<Delivery>) -> Commit {
        let (last_tag, received_at) = (deliveries.last().map(|delivery| delivery.delivery_tag), now());
        let entry = |delivery| self.intake.entry(&self.source.queue, delivery, received_at);
        let committed = self.intake.store.enqueue(deliveries.into_iter().filter_map(entry).collect());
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
