//! The broker's dead-letter queues of job queues, which Docket reads only when asked to.

use std::sync::Arc;

use docket_domain::{
    jobs::{IsNew, ReceiveJob},
    kernel::Reply,
};
use docket_store::now;
use lapin::{options::BasicAckOptions, types::ShortString};

use crate::Intake;
use docket_broker::{Broker, BrokerError, inspect};

const CHUNK: usize = 128;
const CHUNK_BYTES: usize = 4 << 20;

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
            let (mut entries, mut last_tag, mut bytes) = (vec![], None, 0);
            while left > 0 && entries.len() < CHUNK && bytes < CHUNK_BYTES {
                let Some(message) = channel.basic_get(name.clone(), Default::default()).await? else { break };
                (last_tag, left) = (Some(message.delivery.delivery_tag), left - 1);
                bytes += message.delivery.data.len();
                entries.extend(self.entry(&queue, message.delivery, now()));
            }
            let (Some(tag), Some(results)) = (last_tag, self.store.enqueue(entries).await) else { break };
            channel.basic_ack(tag, BasicAckOptions { multiple: true }).await?;
            new += results
                .into_iter()
                .flatten()
                .filter_map(Reply::to::<ReceiveJob>)
                .filter(|IsNew(is_new)| *is_new)
                .count();
        }
        channel.close(200, "done".into()).await?;
        Ok(new)
    }
}
