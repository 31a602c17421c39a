//! A person's first notice goes at once. Those that follow within the interval wait for its end, and go as one.

use std::collections::HashMap;

use docket_domain::{directory::Notice, kernel::AnyEffect};
use docket_store::{
    Store, StoreError, now,
    outbox::{self, Delivery},
};
use jiff::{SignedDuration, Timestamp};

const MAX_LINES: i64 = 50;

pub(crate) struct Digests {
    interval: SignedDuration,
    /// By ordering key. Forgetting it in a restart costs each person at most one more message.
    quiet_until: HashMap<String, Timestamp>,
}

impl Digests {
    pub fn new(interval: SignedDuration) -> Self {
        Self { interval, quiet_until: HashMap::new() }
    }

    /// What is to be sent now of the rows that are ready.
    pub async fn gather(&mut self, store: &Store, ready: Vec<Delivery>) -> Result<Vec<Delivery>, StoreError> {
        let (now, mut due) = (now(), vec![]);
        self.quiet_until.retain(|_, until| *until > now);
        for mut delivery in ready {
            // One that has been tried keeps its text, since its receiver may have it under that id.
            if delivery.attempts == 0 && delivery.effect.read::<Notice>().is_some() {
                if let Some(until) = self.quiet_until.get(&delivery.ordering_key) {
                    outbox::hold(store.pool(), &delivery, *until).await?;
                    continue;
                }
                join_waiting(store, &mut delivery).await?;
                self.quiet_until.insert(delivery.ordering_key.clone(), now.checked_add(self.interval).unwrap_or(now));
            }
            due.push(delivery);
        }
        Ok(due)
    }
}

async fn join_waiting(store: &Store, first: &mut Delivery) -> Result<(), StoreError> {
    let (numbers, newest) = outbox::waiting_with(store.pool(), first, MAX_LINES).await?;
    if let [_, _, ..] = numbers[..]
        && let Some(digest) = Notice::digest(newest.iter().filter_map(AnyEffect::read).collect(), numbers.len())
    {
        first.effect = AnyEffect::new(&digest)?;
        outbox::join(store.pool(), first.number, &numbers, &first.effect).await?;
    }
    Ok(())
}
