//! Declares exchanges and queues as MassTransit does. What already exists is used as it is.

use docket_contracts::masstransit::Address;
use lapin::{
    Channel, ExchangeKind,
    options::{ExchangeDeclareOptions, QueueDeclareOptions},
    protocol::AMQPSoftError,
    types::{AMQPValue, FieldTable, ShortString},
};

use crate::{Broker, BrokerError};

/// Makes declarations on a channel that it replaces whenever the broker closes it.
pub struct Declarer<'b> {
    broker: &'b Broker,
    channel: Channel,
}

impl<'b> Declarer<'b> {
    pub async fn new(broker: &'b Broker) -> Result<Self, BrokerError> {
        Ok(Self { broker, channel: broker.channel().await? })
    }

    /// The address's exchange and, if it names one, a queue bound to it.
    pub async fn address(&mut self, address: &Address, quorum: bool) -> Result<(), BrokerError> {
        let (exchange, kind) =
            (ShortString::try_new(&address.exchange)?, ExchangeKind::Custom(address.exchange_type.clone()));
        let Address { durable, auto_delete, .. } = *address;
        let passive = ExchangeDeclareOptions { passive: true, ..Default::default() };
        let found = self.channel.exchange_declare(exchange.clone(), kind.clone(), passive, FieldTable::default()).await;
        if self.is_missing(found).await? {
            let options = ExchangeDeclareOptions { durable, auto_delete, ..Default::default() };
            self.channel.exchange_declare(exchange.clone(), kind, options, FieldTable::default()).await?;
        }
        let Some(queue) = address.queue.as_ref().map(ShortString::try_new).transpose()? else { return Ok(()) };
        let passive = QueueDeclareOptions { passive: true, ..Default::default() };
        let found = self.channel.queue_declare(queue.clone(), passive, FieldTable::default()).await;
        if self.is_missing(found.map(drop)).await? {
            let mut arguments = FieldTable::default();
            if quorum {
                arguments.insert("x-queue-type".into(), AMQPValue::LongString("quorum".into()));
            }
            let options = QueueDeclareOptions { durable, auto_delete, ..Default::default() };
            self.channel.queue_declare(queue.clone(), options, arguments).await?;
        }
        Ok(self.channel.queue_bind(queue, exchange, "".into(), Default::default(), FieldTable::default()).await?)
    }

    /// Routes each message type's exchange to an endpoint's exchange.
    pub async fn subscribe(&mut self, endpoint: &str, type_exchanges: &[String]) -> Result<(), BrokerError> {
        for source in type_exchanges {
            self.address(&Address::fanout(source.clone()), false).await?;
            let (destination, source) = (ShortString::try_new(endpoint)?, ShortString::try_new(source)?);
            self.channel
                .exchange_bind(destination, source, "".into(), Default::default(), FieldTable::default())
                .await?;
        }
        Ok(())
    }

    pub fn into_channel(self) -> Channel {
        self.channel
    }

    async fn is_missing(&mut self, passive_declaration: lapin::Result<()>) -> Result<bool, BrokerError> {
        match passive_declaration.map_err(BrokerError::from) {
            Ok(()) => Ok(false),
            Err(error) if matches!(error.soft(), Some(AMQPSoftError::NOTFOUND)) => {
                self.channel = self.broker.channel().await?;
                Ok(true)
            }
            Err(error) => Err(error),
        }
    }
}
