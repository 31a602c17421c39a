//! Finds out up to what time a queue has been read. A message's own time cannot tell: others may be queued behind it
//! that were sent before it, by a slower sender or with a lower priority.

use std::time::Duration;

use docket_store::now;
use jiff::Timestamp;
use lapin::{Channel, message::Delivery};

use docket_broker::{BrokerError, inspect};

const PROBE_MILLISECONDS: i64 = 250;
/// For queues that no deadline waits on, and for standing by.
pub(crate) const SLOW_PROBE: Duration = Duration::from_secs(2);

/// How many messages were in the queue at a time, and have perhaps not reached us.
#[derive(Clone, Copy)]
pub(crate) struct Probe {
    pub at: Timestamp,
    pub waiting: u32,
}

/// Waits a moment, and looks at a queue that the channel consumes. `None` if the queue gave no true answer.
pub(crate) async fn probe(channel: &Channel, queue: &str, feeds_deadlines: bool) -> Result<Option<Probe>, BrokerError> {
    // On the clock's beat, so that all queues' watermarks share a commit.
    let until_beat =
        Duration::from_millis((PROBE_MILLISECONDS - now().as_millisecond() % PROBE_MILLISECONDS).unsigned_abs());
    tokio::time::sleep(if feeds_deadlines { until_beat } else { SLOW_PROBE }).await;
    let (at, state) = (now(), inspect(channel, queue).await?);
    // The first answer can overtake messages that the queue has already sent us; a second cannot.
    let second = if feeds_deadlines { inspect(channel, queue).await? } else { state.clone() };
    match (state.consumer_count(), second.consumer_count()) {
        (1, 1) => Ok(Some(Probe { at, waiting: state.message_count() })),
        (2.., _) | (_, 2..) => Err(BrokerError::Contested),
        // A slow or leaderless quorum queue says "no messages, no consumers", although we are one.
        _ => Ok(None),
    }
}

/// Under a load that never lets the queue run empty, counts its messages off instead.
#[derive(Default)]
pub(crate) struct Progress {
    counting: Option<Probe>,
    /// Later messages may then overtake, so counting proves nothing.
    has_priorities: bool,
}

impl Progress {
    /// Both give a time if all that was in the queue by then has now been received.
    pub fn probed(&mut self, probe: Probe) -> Option<Timestamp> {
        self.counting = self.counting.or(Some(probe)).filter(|_| probe.waiting > 0);
        (probe.waiting == 0).then_some(probe.at)
    }

    pub fn received(&mut self, deliveries: &[Delivery]) -> Option<Timestamp> {
        self.has_priorities |= deliveries.iter().any(|delivery| delivery.properties.priority().is_some());
        let probe = self.counting.as_mut().filter(|_| !self.has_priorities)?;
        probe.waiting = probe.waiting.saturating_sub(deliveries.len() as u32);
        self.counting.take_if(|probe| probe.waiting == 0).map(|probe| probe.at)
    }
}
