//! Finds a message's type, id, time and payload, whether it comes in an envelope or as raw JSON.

use docket_domain::{json::Object, parse_time};
use jiff::{Timestamp, tz::TimeZone};
use serde_json::value::RawValue;

use crate::{
    DecodeError, Properties,
    payload::{body_object, body_text},
};

pub(super) const ENVELOPE_CONTENT_TYPE: &str = "application/vnd.masstransit+json";

pub(super) struct Envelope<'a> {
    /// Empty for raw JSON.
    pub fields: Object<'a>,
    pub types: Vec<String>,
    headers: Object<'a>,
    raw_payload: Option<Object<'a>>,
    properties: &'a Properties,
}

impl<'a> Envelope<'a> {
    pub fn open(properties: &'a Properties, body: &'a [u8]) -> Result<Self, DecodeError> {
        let object = body_object(body)?;
        let types = types_in(&object);
        if types.is_none() && !is_untyped_envelope(properties, &object) {
            let types = properties.header("MT-MessageType").into_iter().flat_map(|types| types.split(';'));
            let (fields, headers) = Default::default();
            return Ok(Self {
                fields,
                types: types.map(Into::into).collect(),
                headers,
                raw_payload: Some(object),
                properties,
            });
        }
        let headers = object.first("headers").and_then(|headers| Object::parse(headers.get()).ok()).unwrap_or_default();
        Ok(Self { fields: object, types: types.unwrap_or_default(), headers, raw_payload: None, properties })
    }

    pub fn is_raw(&self) -> bool {
        self.raw_payload.is_some()
    }

    pub fn payload(&self) -> Result<Object<'a>, serde_json::Error> {
        match &self.raw_payload {
            Some(payload) => Ok(payload.clone()),
            None => Object::parse(self.fields.first("message").map_or("{}", |message| message.get())),
        }
    }

    pub fn header(&self, name: &str) -> Option<String> {
        self.headers.string(name).or_else(|| self.properties.header(name).map(Into::into))
    }

    pub fn message_id(&self) -> Option<String> {
        let given = self.fields.string("messageId").or_else(|| self.header("MessageId"));
        given.or_else(|| self.properties.message_id.clone())
    }

    /// A scheduled message keeps the sent time of the command that scheduled it, so its firing time wins.
    pub fn sent_at(&self) -> Option<Timestamp> {
        let time = self
            .header("MT-Quartz-Sent")
            .or_else(|| self.fields.string("sentTime"))
            .or_else(|| self.header("SentTime"))?;
        parse_time(&time, &TimeZone::UTC).ok().flatten()
    }
}

/// The payload of a message that has taken effect. Its properties, as JSON, matter only if it names no type.
pub fn payload_text<'a>(properties: &str, body: &'a [u8]) -> Option<&'a str> {
    let text = body_text(body).ok()?;
    let object = Object::parse(text).ok()?;
    let properties = || serde_json::from_str(properties).unwrap_or_default();
    match types_in(&object).is_some() || is_untyped_envelope(&properties(), &object) {
        true => object.first("message").map(RawValue::get),
        false => Some(text),
    }
}

fn types_in(object: &Object) -> Option<Vec<String>> {
    serde_json::from_str(object.first("messageType")?.get()).ok()
}

fn is_untyped_envelope(properties: &Properties, object: &Object) -> bool {
    properties.content_type.as_deref().is_some_and(|kind| kind.contains("masstransit"))
        && object.first("message").is_some()
}

/// `urn:message:Ns:Outer+Inner` is `Inner`, and `urn:message:Ns:Fault[[Ns:T]]` is `Fault`.
pub(super) fn short_name(urn: &str) -> &str {
    let outer = urn.split('[').next().unwrap_or_default();
    outer.rsplit([':', '+']).next().unwrap_or_default().trim()
}
