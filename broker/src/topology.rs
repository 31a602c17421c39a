//! Declares exchanges, queues and bindings. What already exists is used as it is.

use docket_contracts::Declaration;
use lapin::{
    Channel, ExchangeKind,
    options::{ExchangeDeclareOptions, QueueDeclareOptions},
    protocol::AMQPSoftError,
    types::{FieldTable, ShortString},
};

use crate::{Broker, BrokerError, properties::to_table};

impl Broker {
    pub async fn depth(&self, queue: &str) -> Result<u32, BrokerError> {
        Ok(inspect(&self.channel().await?, queue).await?.message_count())
    }

    /// Returns an open channel.
    pub async fn declare(&self, declarations: &[Declaration]) -> Result<Channel, BrokerError> {
        let (channel, refusal) = self.declare_as_permitted(declarations).await?;
        match refusal {
            Some(refusal) => {
                channel.close(200, "done".into()).await.map_or_else(|error| Err(error.into()), |()| Err(refusal))
            }
            None => Ok(channel),
        }
    }

    /// Passes over what the user has no right to declare, and also returns the first such refusal.
    pub async fn declare_as_permitted(
        &self,
        declarations: &[Declaration],
    ) -> Result<(Channel, Option<BrokerError>), BrokerError> {
        let (mut channel, mut refusal) = (self.channel().await?, None);
        for declaration in declarations {
            for passive in [true, false] {
                let Err(error) = declare(&channel, declaration, passive).await else { break };
                let is_refused = match error.soft() {
                    Some(AMQPSoftError::ACCESSREFUSED) => true,
                    // After a refusal, a binding may lack one of its ends.
                    Some(AMQPSoftError::NOTFOUND) if passive || refusal.is_some() => false,
                    _ => return Err(error),
                };
                // The broker has closed the channel to say so.
                channel = self.channel().await?;
                if is_refused {
                    refusal.get_or_insert(error);
                    break;
                }
            }
        }
        Ok((channel, refusal))
    }
}

async fn declare(channel: &Channel, declaration: &Declaration, passive: bool) -> Result<(), BrokerError> {
    let (short, none) = (|name: &str| ShortString::try_new(name), FieldTable::default());
    match *declaration {
        Declaration::Exchange { ref name, ref kind, durable, auto_delete } => {
            let options = ExchangeDeclareOptions { passive, durable, auto_delete, ..Default::default() };
            channel.exchange_declare(short(name)?, ExchangeKind::Custom(kind.clone()), options, none).await?;
        }
        Declaration::Queue { ref name, durable, auto_delete, ref arguments } => {
            let options = QueueDeclareOptions { passive, durable, auto_delete, ..Default::default() };
            channel.queue_declare(short(name)?, options, to_table(arguments)).await?;
        }
        Declaration::QueueBinding { ref queue, ref exchange } => {
            channel.queue_bind(short(queue)?, short(exchange)?, "".into(), Default::default(), none).await?;
        }
        Declaration::ExchangeBinding { ref destination, ref source } => {
            channel.exchange_bind(short(destination)?, short(source)?, "".into(), Default::default(), none).await?;
        }
    }
    Ok(())
}

pub async fn inspect(channel: &Channel, queue: &str) -> Result<lapin::Queue, BrokerError> {
    let passive = QueueDeclareOptions { passive: true, ..Default::default() };
    Ok(channel.queue_declare(ShortString::try_new(queue)?, passive, FieldTable::default()).await?)
}
