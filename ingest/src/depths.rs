use std::time::Duration;

use docket_store::status::{QueueStatus, Status};

use crate::{Broker, BrokerError, Buses, Wiring, topology::inspect};

const TIMEOUT: Duration = Duration::from_secs(3);

impl Broker {
    pub async fn depth(&self, queue: &str) -> Result<u32, BrokerError> {
        Ok(inspect(&self.channel().await?, queue).await?.message_count())
    }
}

/// Lists every queue that is consumed, with its depth if the broker tells it.
pub async fn add_depths(status: &mut Status, wiring: &Wiring, buses: &Buses) {
    let sources = wiring.sources();
    let asked = sources.iter().map(|source| tokio::time::timeout(TIMEOUT, buses.get(source.bus).depth(&source.queue)));
    for (source, depth) in std::iter::zip(&sources, futures::future::join_all(asked).await) {
        let depth = depth.ok().and_then(Result::ok);
        match status.queues.iter_mut().find(|known| known.name == *source.queue) {
            Some(known) => known.depth = depth,
            None => status.queues.push(QueueStatus { name: source.queue.to_string(), depth, ..QueueStatus::default() }),
        }
    }
}
