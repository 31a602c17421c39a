use std::collections::HashMap;

use docket_domain::{Text, diagnostics::ReceiveDiagnostic};
use uuid::Uuid;

use super::{
    Mapping,
    catalog::{MESSAGE_TYPES, MessageType, Reader, check, configured, tels},
    envelope::{Envelope, short_name},
    exceptions,
};
use crate::{
    DecodeError, Decoded, Meaning, OWN_HEADER, Properties, decoded::digest, field_mapping::Rules, payload::Payload,
};

/// For the check messages of rules that an analyst has added.
static ANY_CHECK: MessageType = check("Check");

static OWN: MessageType = configured(Reader::Own);
static IGNORED: MessageType = configured(Reader::Ignored);

static TICKET_HINT: MessageType = tels("TicketExceptionExternalStatusChanged", "ticketId", exceptions::ticket_hint);

/// What Docket does with a type of message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Handling {
    BuiltIn,
    Own,
    Ignored,
    Unknown,
}

pub struct Described<'a> {
    /// In Docket's terms if it knows the type.
    pub name: String,
    /// As the sender wrote it, if it did.
    pub namespace: Option<String>,
    pub handling: Handling,
    /// Docket's own names for fields, each with its path here.
    pub read: Vec<(&'static str, &'a str)>,
}

pub struct Decoder {
    mapping: Mapping,
    /// By this deployment's short names, in lower case. Each has its name in Docket's terms.
    types: HashMap<String, (&'static MessageType, String)>,
    log_id: String,
}

impl Decoder {
    pub fn new(mapping: Mapping, log_id: Uuid) -> Self {
        let readable = MESSAGE_TYPES.iter().filter(|kind| !matches!(kind.reader, Reader::None));
        let built_in =
            readable.map(|kind| (short_name(mapping.short_name(kind)).to_lowercase(), (kind, kind.name.into())));
        let others =
            mapping.own.keys().map(|name| (&OWN, name)).chain(mapping.ignore.iter().map(|name| (&IGNORED, name)));
        let types = built_in.chain(others.map(|(kind, name)| (name.to_lowercase(), (kind, name.clone())))).collect();
        Self { mapping, types, log_id: log_id.to_string() }
    }

    /// Raw JSON that names no type gets that of its `exchange`, else the `only_type` that its queue takes.
    pub fn decode(&self, exchange: &str, only_type: Option<&str>, properties: &Properties, body: &[u8]) -> Decoded {
        self.decode_as(properties, body, |decoder, envelope| decoder.recognise(envelope, exchange, only_type))
    }

    /// `None` for a message that has no type, or is no JSON object.
    pub fn describe(
        &self,
        exchange: &str,
        only_type: Option<&str>,
        properties: &Properties,
        body: &[u8],
    ) -> Option<Described<'_>> {
        let envelope = Envelope::open(properties, body).ok()?;
        let full_name = envelope.types.first().map_or(exchange, |urn| urn.trim_start_matches("urn:message:"));
        let namespace = full_name.split_once(':').map(|(namespace, _)| Text::excerpt(namespace).to_string());
        let Ok((kind, name)) = self.recognise(&envelope, exchange, only_type) else {
            let name = Text::excerpt(short_name(full_name)).to_string();
            return namespace.is_some().then_some(Described {
                name,
                namespace,
                handling: Handling::Unknown,
                read: vec![],
            });
        };
        let handling = match kind.reader {
            Reader::Own => Handling::Own,
            Reader::Ignored => Handling::Ignored,
            _ => Handling::BuiltIn,
        };
        let rules = self.rules(kind, self.types.get(&name.to_lowercase()).map_or("", |(_, name)| name));
        let read = kind.field_names().filter(|_| handling != Handling::Ignored).map(|field| (field, rules.path(field)));
        Some(Described { name: Text::excerpt(name).to_string(), namespace, handling, read: read.collect() })
    }

    /// Zendesk's webhook, whose body is mapped like the bus message about a ticket.
    pub fn decode_webhook(&self, properties: &Properties, body: &[u8]) -> Decoded {
        self.decode_as(properties, body, |_, _| Ok((&TICKET_HINT, TICKET_HINT.name)))
    }

    fn decode_as(
        &self,
        properties: &Properties,
        body: &[u8],
        recognise: impl for<'e> Fn(&'e Self, &'e Envelope) -> Result<(&'static MessageType, &'e str), DecodeError>,
    ) -> Decoded {
        let envelope = match Envelope::open(properties, body) {
            Ok(envelope) => envelope,
            Err(error) => {
                return Decoded {
                    identity: identity(properties.message_id.clone(), ""),
                    sent_at: None,
                    meaning: Err(error),
                };
            }
        };
        let kind = recognise(self, &envelope);
        Decoded {
            identity: identity(envelope.message_id(), kind.as_ref().map_or("", |(_, name)| name)),
            sent_at: envelope.sent_at(),
            meaning: kind.and_then(|(kind, name)| self.read(kind, name, &envelope)),
        }
    }

    /// The type, and its name in Docket's terms.
    fn recognise<'e>(
        &'e self,
        envelope: &'e Envelope,
        exchange: &str,
        only_type: Option<&str>,
    ) -> Result<(&'static MessageType, &'e str), DecodeError> {
        let known = |name: &str| self.types.get(&name.to_lowercase()).map(|(kind, name)| (*kind, name.as_str()));
        if envelope.types.is_empty() {
            // The exchange of a generic type, such as a fault, ends in its arguments' names.
            let implied = match exchange.contains(':') {
                true => known(short_name(exchange)),
                false => only_type.and_then(MessageType::named).map(|kind| (kind, kind.name)),
            };
            return implied.filter(|_| envelope.is_raw()).ok_or(DecodeError::Untyped);
        }
        let is_fault = |name: &str| name.eq_ignore_ascii_case("Fault");
        let names = || envelope.types.iter().map(|urn| short_name(urn));
        let is_check =
            |name: &&str| name.strip_prefix(ANY_CHECK.name).is_some_and(|rest| rest.starts_with(char::is_uppercase));
        let added_check = || names().find(is_check).map(|name| (&ANY_CHECK, name));
        // A message lists its base types too. Declaring or ignoring one must not take away what another means.
        let rank = |(kind, _): &(&MessageType, &str)| match kind.reader {
            Reader::Ignored => 2,
            Reader::Own => 1,
            _ => 0,
        };
        let all = names().filter_map(known).chain(added_check().filter(|(_, name)| known(name).is_none()));
        let found = all.filter(|kind| rank(kind) == 2 || !names().any(is_fault)).min_by_key(rank);
        found.ok_or_else(|| {
            let listed: Vec<_> =
                envelope.types.iter().take(5).map(|urn| urn.chars().take(200).collect::<String>()).collect();
            DecodeError::UnknownType(Text::from(listed.join(", ")))
        })
    }

    fn rules<'a>(&'a self, kind: &MessageType, name: &'a str) -> Rules<'a> {
        if matches!(kind.reader, Reader::Own) { self.mapping.own_rules(name) } else { self.mapping.rules(kind) }
    }

    fn read(&self, kind: &MessageType, name: &str, envelope: &Envelope) -> Result<Meaning, DecodeError> {
        let rules = self.rules(kind, name);
        let problem = |field: &str, problem: String| DecodeError::Field {
            message: rules.message.into(),
            field: field.into(),
            problem,
        };
        let object = match kind.reader {
            Reader::Ignored => return Ok(Meaning::Ignored(name.into())),
            _ => envelope.payload().map_err(|error| problem("message", error.to_string()))?,
        };
        let (payload, id) =
            (Payload { object, rules }, || name.parse().map_err(|error| problem("type", format!("{error}"))));
        let is_own = envelope.header(OWN_HEADER).is_some_and(|log| log == self.log_id);
        let command = match kind.reader {
            Reader::WithEnvelope(read) => read(&payload, envelope)?,
            _ if is_own => return Ok(Meaning::Echo),
            Reader::Payload(read) => read(&payload)?,
            Reader::Check => exceptions::check(&payload, id()?)?,
            Reader::Own => exceptions::own_message(&payload, id()?)?,
            Reader::Ignored | Reader::None => return Err(DecodeError::UnknownType(kind.name.into())),
        };
        // Coming back is the whole point of a diagnostic.
        if is_own && command.of::<ReceiveDiagnostic>().is_none() {
            return Ok(Meaning::Echo);
        }
        Ok(Meaning::Command { command, occurred_at: payload.time("occurredAt")? })
    }
}

fn identity(message_id: Option<String>, kind: &str) -> Option<Uuid> {
    let given = message_id.filter(|id| !id.trim().is_empty())?;
    let id = match given.parse::<Uuid>() {
        // An unset .NET GUID, which many messages may share.
        Ok(guid) if guid.is_nil() => return None,
        Ok(guid) => guid.to_string(),
        Err(_) => given,
    };
    Some(digest(&[kind.as_bytes(), id.as_bytes()]))
}
