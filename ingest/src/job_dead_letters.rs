//! The broker's dead-letter queues of job queues, which Docket reads only when asked to.

use std::sync::Arc;

use docket_domain::engine::Answer;
use docket_store::now;
use lapin::{options::BasicAckOptions, types::ShortString};

use crate::{Broker, BrokerError, Intake, topology::inspect};

const CHUNK: usize = 128;

impl Intake {
    /// Makes a failed job of each message that lies in the queue now, and returns how many were new to Docket.
    pub async fn take_in(&self, broker: &Broker, queue: &str) -> Result<usize, BrokerError> {
        let (channel, name, queue) = (broker.channel().await?, ShortString::try_new(queue)?, Arc::from(queue));
        let found = inspect(&channel, &queue).await?;
        if found.consumer_count() > 0 {
            return Err(BrokerError::Contested);
        }
        let (mut left, mut new) = (found.message_count() as usize, 0);
        while left > 0 {
            let (mut entries, mut last_tag) = (vec![], None);
            for _ in 0..left.min(CHUNK) {
                let Some(message) = channel.basic_get(name.clone(), Default::default()).await? else { break };
                last_tag = Some(message.delivery.delivery_tag);
                entries.extend(self.entry(&queue, message.delivery, now()));
            }
            let (Some(tag), Some(results)) = (last_tag, self.store.in_turn(entries).await) else { break };
            channel.basic_ack(tag, BasicAckOptions { multiple: true }).await?;
            new += results.iter().flatten().filter(|answer| **answer == Answer::NewJob).count();
            left = left.saturating_sub(CHUNK);
        }
        channel.close(200, "done".into()).await?;
        Ok(new)
    }
}
