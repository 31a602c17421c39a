use std::time::Duration;

use docket_broker::Buses;
use docket_contracts::Wiring;
use docket_store::status::{QueueStatus, Status};

const TIMEOUT: Duration = Duration::from_secs(3);

/// Lists every queue that is consumed, with its depth if the broker tells it.
pub async fn add_depths(status: &mut Status, wiring: &Wiring, buses: &Buses) {
    let sources = crate::sources(wiring);
    let asked = sources.iter().map(|source| tokio::time::timeout(TIMEOUT, buses.get(source.bus).depth(&source.queue)));
    for (source, depth) in std::iter::zip(&sources, futures::future::join_all(asked).await) {
        let depth = depth.ok().and_then(Result::ok);
        match status.queues.iter_mut().find(|known| known.name == *source.queue) {
            Some(known) => known.depth = depth,
            None => status.queues.push(QueueStatus { name: source.queue.to_string(), depth, ..QueueStatus::default() }),
        }
    }
}
