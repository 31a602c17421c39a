//! AMQP properties to the JSON form in which they are stored, and back.

use base64::{Engine, engine::general_purpose::STANDARD};
use docket_contracts::Properties;
use lapin::{
    BasicProperties,
    types::{AMQPValue, FieldTable, ShortString},
};
use serde_json::{Value, json};

/// Well inside what JSON parsers accept; no real header comes near it.
const MAX_DEPTH: usize = 32;

pub fn from_amqp(amqp: &BasicProperties) -> Properties {
    let text = |value: &Option<ShortString>| value.as_ref().map(ToString::to_string);
    let other = [
        ("content_encoding", json!(text(amqp.content_encoding()))),
        ("delivery_mode", json!(amqp.delivery_mode())),
        ("priority", json!(amqp.priority())),
        ("expiration", json!(text(amqp.expiration()))),
        ("user_id", json!(text(amqp.user_id()))),
        ("app_id", json!(text(amqp.app_id()))),
    ];
    Properties {
        content_type: text(amqp.content_type()),
        message_id: text(amqp.message_id()),
        correlation_id: text(amqp.correlation_id()),
        reply_to: text(amqp.reply_to()),
        r#type: text(amqp.kind()),
        timestamp: *amqp.timestamp(),
        headers: amqp.headers().iter().flat_map(|headers| entries(headers, 0)).collect(),
        other: other
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(name, value)| (name.into(), value))
            .collect(),
    }
}

fn entries(table: &FieldTable, depth: usize) -> impl Iterator<Item = (String, Value)> {
    table.inner().iter().map(move |(name, value)| (name.to_string(), to_json(value, depth + 1)))
}

fn to_json(value: &AMQPValue, depth: usize) -> Value {
    let binary = |bytes: &[u8]| json!({ "base64": STANDARD.encode(bytes) });
    match value {
        _ if depth > MAX_DEPTH => Value::Null,
        AMQPValue::LongString(text) => {
            std::str::from_utf8(text.as_bytes()).map_or_else(|_| binary(text.as_bytes()), Into::into)
        }
        AMQPValue::ShortString(text) => text.as_str().into(),
        AMQPValue::ByteArray(bytes) => binary(bytes.as_slice()),
        AMQPValue::FieldArray(list) => list.as_slice().iter().map(|element| to_json(element, depth + 1)).collect(),
        AMQPValue::FieldTable(table) => entries(table, depth).collect(),
        AMQPValue::Boolean(flag) => json!(flag),
        AMQPValue::ShortShortInt(number) => json!(number),
        AMQPValue::ShortShortUInt(number) => json!(number),
        AMQPValue::ShortInt(number) => json!(number),
        AMQPValue::ShortUInt(number) => json!(number),
        AMQPValue::LongInt(number) => json!(number),
        AMQPValue::LongUInt(number) => json!(number),
        AMQPValue::LongLongInt(number) => json!(number),
        AMQPValue::Timestamp(number) => json!(number),
        AMQPValue::Float(number) => json!(number),
        AMQPValue::Double(number) => json!(number),
        AMQPValue::DecimalValue(decimal) => json!({ "value": decimal.value, "scale": decimal.scale }),
        AMQPValue::Void => Value::Null,
    }
}

/// Text, flags and whole numbers, as far as there is room. An envelope has its headers in the body too.
pub(crate) fn to_table<'a>(entries: impl IntoIterator<Item = (&'a String, &'a Value)>) -> FieldTable {
    const MAX_BYTES: usize = 16 * 1024;
    let (mut table, mut room) = (FieldTable::default(), MAX_BYTES);
    for (name, value) in entries {
        let (value, size) = match (value, value.as_i64()) {
            (Value::String(text), _) => (AMQPValue::LongString(text.as_str().into()), text.len()),
            (Value::Bool(flag), _) => (AMQPValue::Boolean(*flag), 1),
            (_, Some(number)) => (AMQPValue::LongLongInt(number), 8),
            _ => continue,
        };
        if let (Ok(name), Some(left)) = (ShortString::try_new(name), room.checked_sub(name.len() + size + 6)) {
            table.insert(name, value);
            room = left;
        }
    }
    table
}

/// The properties of a persistent message.
pub fn to_amqp(properties: &Properties) -> BasicProperties {
    let short = |text: &Option<String>| ShortString::try_new(text.as_ref()?).ok();
    // The broker takes these two as routing instructions.
    let headers = to_table(properties.headers.iter().filter(|(name, _)| !["CC", "BCC"].contains(&name.as_str())));
    type Setter = fn(BasicProperties, ShortString) -> BasicProperties;
    let setters: [(_, Setter); 4] = [
        (&properties.content_type, BasicProperties::with_content_type),
        (&properties.message_id, BasicProperties::with_message_id),
        (&properties.correlation_id, BasicProperties::with_correlation_id),
        (&properties.r#type, BasicProperties::with_type),
    ];
    let persistent = BasicProperties::default().with_delivery_mode(2).with_headers(headers);
    let dated = properties.timestamp.into_iter().fold(persistent, BasicProperties::with_timestamp);
    setters.into_iter().fold(dated, |amqp, (value, set)| short(value).into_iter().fold(amqp, set))
}
