use docket_domain::{
    Id, Text,
    jobs::{Caller, ChangeJob, JobCommand, JobMessage, Order, Origin, Outcome, ReceiveJob},
    kernel::AnyCommand,
};
use jiff::tz::TimeZone;
use serde_json::{Map, json};
use uuid::Uuid;

use super::{JobQueues, pattern_of};
use crate::{
    Declaration, Decoded, Meaning, OWN_HEADER, Properties, Publication, Route,
    decoded::digest,
    field_mapping::Rules,
    payload::{Payload, Read, body_object},
};

const JOB_HEADER: &str = "Docket-Job";
const DELAYED_HEADER: &str = "Docket-Delayed";

/// What is known of a message besides its bytes.
pub struct Arrival<'a> {
    pub queue: &'a Id,
    pub origin: Origin,
    /// The job's id, unless the message has an identity.
    pub own_id: Uuid,
    pub redelivered: bool,
    pub log_id: Uuid,
}

pub fn decode(arrival: &Arrival, properties: &Properties, body: &[u8]) -> Decoded {
    let is_own = properties.header(OWN_HEADER).and_then(|log| log.parse().ok()) == Some(arrival.log_id);
    let (identity, meaning) = match properties.header(JOB_HEADER).and_then(|job| job.parse().ok()).filter(|_| is_own) {
        Some(_) if arrival.origin == Origin::DeadLetterQueue => (None, Ok(Meaning::Echo)),
        Some(id) => {
            let command = if properties.headers.contains_key(DELAYED_HEADER) {
                JobCommand::Release
            } else {
                JobCommand::MoveBack
            };
            (
                properties.message_id.as_ref().map(|message| digest(&[message.as_bytes()])),
                Ok(AnyCommand::from(ChangeJob(id, command)).into()),
            )
        }
        None => match order(arrival, properties, body) {
            Ok((identity, order)) => (identity, Ok(AnyCommand::from(ReceiveJob(order, arrival.origin)).into())),
            Err(error) => (None, Err(error)),
        },
    };
    Decoded { identity, sent_at: None, meaning }
}

fn order(arrival: &Arrival, properties: &Properties, body: &[u8]) -> Read<(Option<Uuid>, Order)> {
    let zone = TimeZone::UTC;
    let packet = Payload { object: body_object(body)?, rules: Rules::fixed("packet", &zone) };
    let problem = |error: &dyn std::fmt::Display| packet.problem("pattern", error);
    let pattern = serde_json::from_str(packet.need("pattern", Payload::raw)?.get()).map_err(|error| problem(&error))?;
    let (pattern, pattern_is_json) = pattern_of(pattern).map_err(|error| problem(&error))?;
    let request_id = packet.text("id")?;
    // The body counts too, so that a sender that reuses ids loses nothing.
    let identity = request_id.as_ref().map(|_| digest(&[arrival.queue.as_bytes(), body]));
    let caller = request_id.zip(properties.reply_to.as_deref()).map(|(request_id, reply_to)| Caller {
        correlation_id: properties.correlation_id.as_deref().map_or(request_id.clone(), Text::from),
        request_id,
        reply_to: reply_to.into(),
    });
    let order = Order {
        id: identity.unwrap_or(arrival.own_id).to_string().parse().map_err(|error| problem(&error))?,
        queue: arrival.queue.clone(),
        pattern,
        pattern_is_json,
        data: packet.raw("data")?.map_or("null", |data| data.get()).into(),
        caller: caller.filter(|_| arrival.origin == Origin::Queue),
        possible_repeat: arrival.redelivered && identity.is_none(),
    };
    Ok((identity, order))
}

/// The reply to a request that cannot be read, so that its sender does not wait for ever.
pub fn refusal(properties: &Properties, cause: &Text) -> Option<JobMessage> {
    let (id, reply_to) = (Text::from(properties.correlation_id.as_deref()?), properties.reply_to.as_deref()?.into());
    Some(JobMessage::Reply(
        Caller { request_id: id.clone(), correlation_id: id, reply_to },
        Outcome::Rejected(cause.clone()),
        None,
    ))
}

/// `{"pattern", "data"}`, with the data byte for byte as it was sent.
pub fn call_body(order: &Order) -> String {
    let pattern = if order.pattern_is_json { order.pattern.to_string() } else { json!(order.pattern).to_string() };
    format!(r#"{{"pattern":{pattern},"data":{}}}"#, order.data)
}

/// `None` if the job's queue no longer has a delay queue.
pub fn encode(message: &JobMessage, queues: &JobQueues, id: Uuid, log_id: Uuid) -> Option<Publication> {
    let (order, name, declaration) = match message {
        JobMessage::Reply(caller, outcome, codes) => return Some(reply(caller, outcome, codes.as_deref())),
        JobMessage::DeadLetter { order, queue } => (order, queue, Declaration::durable_queue(queue, [])),
        JobMessage::Delay(order) => {
            let queue = queues.get(&order.queue)?;
            (order, queue.delay_queue.as_ref()?, queue.delay_declaration()?)
        }
    };
    let delayed = matches!(message, JobMessage::Delay(_)).then(|| (DELAYED_HEADER.into(), json!(true)));
    let headers =
        [(OWN_HEADER.into(), json!(log_id)), (JOB_HEADER.into(), json!(order.id))].into_iter().chain(delayed).collect();
    let properties = Properties { message_id: Some(id.to_string()), headers, ..Properties::default() };
    Some(Publication { to: Route::to_queue(name, vec![declaration]), properties, body: call_body(order).into_bytes() })
}

fn reply(caller: &Caller, outcome: &Outcome, codes: Option<&str>) -> Publication {
    let body = match outcome {
        Outcome::Succeeded(Some(answer)) => format!(r#"{{"response":{answer},"isDisposed":true}}"#),
        Outcome::Succeeded(None) => json!({ "isDisposed": true }).to_string(),
        // Clients match these very words.
        Outcome::NoHandler => json!({
            "id": caller.request_id, "status": "error",
            "err": "There is no matching message handler defined in the remote service.",
        })
        .to_string(),
        failure => {
            let mut error: Map<_, _> = codes.and_then(|codes| serde_json::from_str(codes).ok()).unwrap_or_default();
            error.extend([("status".into(), json!("error")), ("message".into(), json!(failure.error()))]);
            json!({ "err": error, "isDisposed": true }).to_string()
        }
    };
    let properties = Properties { correlation_id: Some(caller.correlation_id.to_string()), ..Properties::default() };
    Publication { to: Route::to_queue(&caller.reply_to, vec![]), properties, body: body.into_bytes() }
}
