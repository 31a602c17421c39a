//! MassTransit's scheduler contract: the commands it takes, and the message that Quartz would deliver.

use std::{collections::BTreeMap, str::FromStr};

use docket_domain::{
    Text,
    kernel::AnyCommand,
    scheduler::{Schedule, ScheduleToken, ScheduledDelivery},
};
use jiff::Timestamp;
use serde_json::{json, value::RawValue};
use uuid::Uuid;

use super::envelope::{ENVELOPE_CONTENT_TYPE, Envelope};
use crate::{
    Declaration, Properties, Publication, Route,
    payload::{Payload, Read},
};

/// What the delivered message keeps of the command's envelope.
const KEPT: [&str; 11] = [
    "messageId",
    "requestId",
    "correlationId",
    "conversationId",
    "initiatorId",
    "sourceAddress",
    "responseAddress",
    "faultAddress",
    "expirationTime",
    "sentTime",
    "host",
];

type Fields = BTreeMap<String, Box<RawValue>>;

/// A destination as MassTransit writes it. Its host is ignored.
struct Address(Route);

impl FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let unreadable =
            || format!("{:?} is not like rabbitmq://host/name, queue:name or exchange:name", Text::excerpt(text));
        let url = url::Url::parse(text).map_err(|_| unreadable())?;
        let decoded = |part: &str| percent_encoding::percent_decode_str(part).decode_utf8_lossy().into_owned();
        let (virtual_host, name) = match url.scheme() {
            "queue" | "exchange" => ("", url.path()),
            "rabbitmq" | "rabbitmqs" | "amqp" | "amqps" => url.path().rsplit_once('/').ok_or_else(unreadable)?,
            _ => return Err(unreadable()),
        };
        let option = |name| {
            url.query_pairs().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.into_owned())
        };
        let flag = |name| option(name).map(|value| value.eq_ignore_ascii_case("true"));
        let temporary = flag("temporary").unwrap_or(false);
        let binds = flag("bind").unwrap_or(url.scheme() == "queue");
        let (exchange, kind) = (decoded(name), option("type").unwrap_or_else(|| "fanout".into()));
        let (durable, auto_delete) = (flag("durable").unwrap_or(!temporary), flag("autodelete").unwrap_or(temporary));
        let queue = binds.then(|| option("queue").unwrap_or_else(|| exchange.clone()));
        let is_name = |name: &String| (1..=255).contains(&name.len()) && !name.contains(char::is_control);
        if ![&exchange].into_iter().chain(&queue).all(is_name) {
            return Err("an exchange or queue name has 1 to 255 bytes, none of them control characters".into());
        }
        if !["fanout", "direct", "topic", "headers"].contains(&kind.as_str()) {
            return Err(format!("{:?} is not an exchange type", Text::excerpt(&kind)));
        }
        let mut needs = vec![Declaration::Exchange { name: exchange.clone(), kind, durable, auto_delete }];
        // A temporary queue is its consumer's to declare and bind. RabbitMQ 4.3 closes the connection of anyone else who tries.
        if let Some(name) = queue.filter(|_| durable) {
            let binding = Declaration::binding(&name, &exchange);
            needs.extend([Declaration::Queue { name, durable, auto_delete, arguments: Default::default() }, binding]);
        }
        Ok(Self(Route {
            virtual_host: virtual_host.strip_prefix('/').map(decoded),
            exchange,
            needs,
            ..Route::default()
        }))
    }
}

/// The 32 hex digits that Quartz uses.
fn token(payload: &Payload, field: &str) -> Read<ScheduleToken> {
    let token: Uuid = payload.need(field, Payload::parsed)?;
    token.simple().to_string().parse().map_err(|error| payload.problem(field, error))
}

pub(super) fn schedule(payload: &Payload, envelope: &Envelope) -> Read<AnyCommand> {
    payload.need("destination", Payload::parsed::<Address>)?;
    payload.need("payloadType", Payload::scalars)?;
    let kept = KEPT
        .into_iter()
        .chain(["headers"])
        .filter_map(|name| Some((name.to_owned(), envelope.fields.first(name)?.to_owned())));
    let mut fields: Fields = kept.collect();
    for (name, source) in
        [("destinationAddress", "destination"), ("messageType", "payloadType"), ("message", "payload")]
    {
        fields.insert(name.into(), payload.need(source, Payload::raw)?.to_owned());
    }
    if let Some(id) = envelope.message_id() {
        fields.insert("messageId".into(), serde_json::value::to_raw_value(&id)?);
    }
    let (token, due_at) = (token(payload, "correlationId")?, payload.need("scheduledTime", Payload::time)?);
    let contents = serde_json::to_string(&fields)?.into();
    Ok(Schedule(token.clone(), Some(ScheduledDelivery { token, due_at, contents })).into())
}

pub(super) fn cancel(payload: &Payload) -> Read<AnyCommand> {
    Ok(Schedule(token(payload, "tokenId")?, None).into())
}

/// `base` is the bus's `rabbitmq://host/vhost`, and `fallback_id` serves a command that had no message id.
pub(super) fn fire(
    scheduled: &ScheduledDelivery,
    base: &str,
    fallback_id: Uuid,
    now: Timestamp,
) -> Result<Publication, serde_json::Error> {
    use serde::de::Error;
    let mut fields: Fields = serde_json::from_str(&scheduled.contents)?;
    let read = |name: &str| fields.get(name).and_then(|value| serde_json::from_str::<String>(value.get()).ok());
    let mut destination = read("destinationAddress").unwrap_or_default();
    let Address(to) = destination.parse().map_err(serde_json::Error::custom)?;
    if let Some(short) = destination.strip_prefix("exchange:") {
        destination = format!("{base}/{short}");
    } else if let Some(short) = destination.strip_prefix("queue:") {
        destination = format!("{base}/{short}{}bind=true", if short.contains('?') { '&' } else { '?' });
    }
    let (message_id, correlation_id) =
        (read("messageId").unwrap_or_else(|| fallback_id.to_string()), read("correlationId"));

    let custom = fields.get("headers").and_then(|headers| serde_json::from_str(headers.get()).ok());
    let mut headers: BTreeMap<String, serde_json::Value> = custom.unwrap_or_default();
    let added = [
        ("MT-Quartz-Sent", json!(now)),
        ("MT-Quartz-Scheduled", json!(scheduled.due_at)),
        ("MT-Scheduling-TokenId", json!(scheduled.token)),
        ("MT-Quartz-ScheduleId", json!(scheduled.token)),
        ("MT-Quartz-ScheduleGroup", json!("DEFAULT")),
    ];
    headers.extend(added.map(|(name, value)| (name.to_owned(), value)));
    for (name, value) in
        [("headers", json!(headers)), ("destinationAddress", json!(destination)), ("messageId", json!(message_id))]
    {
        fields.insert(name.into(), serde_json::value::to_raw_value(&value)?);
    }
    let content_type = Some(ENVELOPE_CONTENT_TYPE.into());
    let properties =
        Properties { content_type, message_id: Some(message_id), correlation_id, headers, ..Properties::default() };
    Ok(Publication { to, properties, body: serde_json::to_vec(&fields)? })
}
