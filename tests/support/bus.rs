//! A virtual host, seen as the services around Docket see it.

use base64::{Engine, engine::general_purpose::STANDARD};
use docket_contracts::masstransit::Mapping;
use futures::StreamExt;
use jiff::Timestamp;
use lapin::{
    BasicProperties, Channel, Connection, ExchangeKind,
    message::Delivery,
    options::{BasicConsumeOptions, ExchangeDeclareOptions, QueueDeclareOptions},
    types::FieldTable,
};
use uuid::Uuid;

use super::{TIMEOUT, Value, http, json, server};

pub const EXCEPTIONS_QUEUE: &str = "tels.mqservices.ticketexceptions";

/// A MassTransit 8 envelope, or any other bytes.
#[derive(Clone)]
pub struct Message {
    pub exchange: String,
    pub routing_key: String,
    pub envelope: Value,
    pub properties: BasicProperties,
    bytes: Option<Vec<u8>>,
}

impl Message {
    /// Published to the type's default exchange, unless `kind` is `Namespace:Type`.
    pub fn new(kind: &str, payload: Value) -> Self {
        let other = if kind.contains([':', '.', '-']) { kind.into() } else { format!("TELS.Contracts:{kind}") };
        let exchange = Mapping::default().exchanges([kind]).pop().unwrap_or(other);
        let envelope = json!({
            "messageId": Uuid::new_v4(), "conversationId": Uuid::new_v4(), "correlationId": null, "headers": {},
            "messageType": [format!("urn:message:{exchange}")], "message": payload, "sentTime": Timestamp::now(),
        });
        let properties = BasicProperties::default()
            .with_delivery_mode(2)
            .with_content_type("application/vnd.masstransit+json".into());
        Self { exchange, routing_key: String::new(), envelope, properties, bytes: None }
    }

    pub fn bytes(queue: &str, bytes: impl Into<Vec<u8>>) -> Self {
        Self {
            exchange: queue.into(),
            routing_key: String::new(),
            envelope: Value::Null,
            properties: BasicProperties::default(),
            bytes: Some(bytes.into()),
        }
    }

    /// A message captured from the real library.
    pub fn sample(name: &str) -> Self {
        let path = format!("{}/tests/samples/{name}.json", env!("CARGO_MANIFEST_DIR"));
        let sample: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        let (text, body) = (|value: &Value| value.as_str().unwrap().to_owned(), sample["body"].as_str().unwrap());
        let properties = docket_broker::to_amqp(&serde_json::from_value(sample["properties"].clone()).unwrap());
        Self {
            exchange: text(&sample["exchange"]),
            routing_key: text(&sample["routing_key"]),
            envelope: serde_json::from_str(body).unwrap(),
            properties,
            bytes: Some(body.into()),
        }
    }

    pub fn edited(mut self, edit: impl FnOnce(&mut Value)) -> Self {
        edit(&mut self.envelope);
        Self { bytes: None, ..self }
    }

    pub fn sent_at(self, time: Timestamp) -> Self {
        self.edited(|envelope| envelope["sentTime"] = json!(time))
    }

    /// Sent to one endpoint rather than published.
    pub fn to(self, queue: &str) -> Self {
        Self { exchange: queue.into(), ..self }
    }

    /// Through the default exchange.
    pub fn straight_to(self, queue: &str) -> Self {
        Self { exchange: String::new(), routing_key: queue.into(), ..self }
    }

    pub fn body(&self) -> Vec<u8> {
        self.bytes.clone().unwrap_or_else(|| format!("{:#}", self.envelope).into_bytes())
    }

    pub fn base64(&self) -> String {
        STANDARD.encode(self.body())
    }
}

pub struct Bus {
    pub name: String,
    pub url: String,
    pub channel: Channel,
    connection: Connection,
}

impl Bus {
    pub async fn new() -> Self {
        let name = format!("test_{}", Uuid::new_v4().simple());
        let management = server("DOCKET_TEST_RABBITMQ_MANAGEMENT");
        let rights = json!({ "configure": ".*", "write": ".*", "read": ".*" });
        for (path, body) in [(format!("vhosts/{name}"), json!({})), (format!("permissions/{name}/docket"), rights)] {
            http()
                .put(format!("{management}/api/{path}"))
                .json(&body)
                .send()
                .await
                .unwrap()
                .error_for_status()
                .unwrap();
        }
        Self::at(server("DOCKET_TEST_RABBITMQ").replace("%2f", &name)).await
    }

    pub async fn at(url: String) -> Self {
        let name = url.rsplit('/').next().unwrap().to_owned();
        let connection = Connection::connect(&url, Default::default()).await.unwrap();
        let channel = connection.create_channel().await.unwrap();
        channel.confirm_select(Default::default()).await.unwrap();
        Self { name, url, channel, connection }
    }

    /// What the broker's management API lists for this virtual host: `queues`, `exchanges` or `bindings`.
    pub async fn list(&self, what: &str) -> Vec<Value> {
        let url = format!("{}/api/{what}/{}", server("DOCKET_TEST_RABBITMQ_MANAGEMENT"), self.name);
        http().get(url).send().await.unwrap().json().await.unwrap()
    }

    pub async fn publish(&self, message: &Message) {
        self.publish_all(std::slice::from_ref(message)).await;
    }

    pub async fn publish_all(&self, messages: &[Message]) {
        let mut confirms = vec![];
        for message in messages {
            let (exchange, properties) = (message.exchange.as_str().into(), message.properties.clone());
            confirms.push(
                self.channel
                    .basic_publish(
                        exchange,
                        message.routing_key.as_str().into(),
                        Default::default(),
                        &message.body(),
                        properties,
                    )
                    .await
                    .unwrap(),
            );
        }
        for confirm in confirms {
            assert!(confirm.await.unwrap().is_ack());
        }
    }

    /// Declares a type's exchange as MassTransit does, which fails if Docket has declared it otherwise.
    pub async fn declare_exchange(&self, name: &str) {
        let durable = ExchangeDeclareOptions { durable: true, ..Default::default() };
        self.channel.exchange_declare(name.into(), ExchangeKind::Fanout, durable, FieldTable::default()).await.unwrap();
    }

    /// Subscribes to a type, or to any other exchange.
    pub async fn listen(&self, kind: &str) -> Listener {
        let exchange = Message::new(kind, Value::Null).exchange;
        self.declare_exchange(&exchange).await;
        let exclusive = QueueDeclareOptions { exclusive: true, ..Default::default() };
        let queue =
            self.channel.queue_declare("".into(), exclusive, FieldTable::default()).await.unwrap().name().clone();
        self.channel
            .queue_bind(queue.clone(), exchange.into(), "".into(), Default::default(), FieldTable::default())
            .await
            .unwrap();
        self.consume(queue.as_str()).await
    }

    pub async fn consume(&self, queue: &str) -> Listener {
        let (channel, options) = (
            self.connection.create_channel().await.unwrap(),
            BasicConsumeOptions { no_ack: true, ..Default::default() },
        );
        let consumer = channel.basic_consume(queue.into(), "".into(), options, FieldTable::default()).await.unwrap();
        Listener { queue: queue.into(), channel, consumer }
    }

    pub async fn inspect(&self, queue: &str) -> lapin::Queue {
        let passive = QueueDeclareOptions { passive: true, ..Default::default() };
        self.channel.queue_declare(queue.into(), passive, FieldTable::default()).await.unwrap()
    }
}

pub struct Listener {
    queue: String,
    channel: Channel,
    consumer: lapin::Consumer,
}

impl Listener {
    pub async fn delivery(&mut self) -> Delivery {
        tokio::time::timeout(TIMEOUT, self.consumer.next()).await.expect("no message came").unwrap().unwrap()
    }

    pub async fn envelope(&mut self) -> Value {
        serde_json::from_slice(&self.delivery().await.data).unwrap()
    }

    pub async fn payload(&mut self) -> Value {
        self.envelope().await["message"].take()
    }

    /// The payloads of all that is in the queue by now.
    pub async fn drain(&mut self) -> Vec<Value> {
        let marker = br#"{"message": "end"}"#;
        self.channel
            .basic_publish("".into(), self.queue.as_str().into(), Default::default(), marker, Default::default())
            .await
            .unwrap();
        let mut payloads = vec![];
        loop {
            match self.envelope().await.get("message").cloned().unwrap_or_default() {
                end if end == "end" => return payloads,
                payload => payloads.push(payload),
            }
        }
    }

    pub async fn close(self) {
        self.channel.close(200, "done".into()).await.unwrap();
    }
}
