//! Bounds in bytes what consumers hold. RabbitMQ's prefetch counts only messages, so Docket stops reading the socket.

use std::collections::{BTreeMap, HashMap};

use tokio::sync::watch;

/// Smaller messages are bounded well enough by their number.
pub(crate) const LARGE_BYTES: u64 = 8 << 10;
/// For one connection. The message that crosses it is still read, however large.
const MAX_HELD_BYTES: u64 = 3 << 20;

/// For each limited channel, the sizes of its large unacknowledged messages by their delivery tags.
#[derive(Clone, Default)]
pub(crate) struct Backpressure(watch::Sender<HashMap<u16, BTreeMap<u64, u64>>>);

/// A large message that is about to be read.
pub(crate) struct Arrival {
    pub channel: u16,
    pub tag: u64,
    pub bytes: u64,
}

/// One channel's part. Dropping it lifts the limit.
pub struct Share(Backpressure, u16);

impl Backpressure {
    pub fn share(&self, channel: u16) -> Share {
        self.0.send_modify(|held| drop(held.insert(channel, BTreeMap::new())));
        Share(self.clone(), channel)
    }

    /// Waits until there is room.
    pub async fn admit(&self, Arrival { channel, tag, bytes }: Arrival) {
        let has_room = |held: &HashMap<u16, BTreeMap<u64, u64>>| {
            !held.contains_key(&channel) || held.values().flat_map(BTreeMap::values).sum::<u64>() < MAX_HELD_BYTES
        };
        self.0.subscribe().wait_for(has_room).await.ok();
        self.0.send_modify(|held| held.get_mut(&channel).into_iter().for_each(|sizes| sizes.extend([(tag, bytes)])));
    }
}

impl Share {
    pub fn release(&self, up_to_tag: u64) {
        let Self(Backpressure(held), channel) = self;
        held.send_modify(|held| {
            held.get_mut(channel).into_iter().for_each(|sizes| sizes.retain(|tag, _| *tag > up_to_tag))
        });
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let Self(Backpressure(held), channel) = self;
        held.send_modify(|held| drop(held.remove(channel)));
    }
}
