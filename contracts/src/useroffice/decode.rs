use docket_domain::{Text, Vocabulary, json::Object, kernel::AnyCommand, proposals::*};
use uuid::Uuid;

use super::UserOffice;
use crate::{
    DecodeError, Decoded, Meaning, OWN_HEADER, Properties,
    decoded::digest,
    field_mapping::Rules,
    payload::{Payload, Read, body_object, body_text},
};

type Reader = fn(&Payload) -> Read<AnyCommand>;

const ANSWERS: &str = "TOPIC_ANSWERED";
const EVENTS: [(&str, Reader); 17] = [
    ("PROPOSAL_CREATED", |data| reports(data, [Change::Created(particulars(data)?)])),
    ("PROPOSAL_UPDATED", updated),
    ("PROPOSAL_STATUS_ACTION_EXECUTED", updated),
    ("PROPOSAL_SUBMITTED", |data| reports(data, [Change::Updated(particulars(data)?), Change::Submitted {}])),
    ("PROPOSAL_DELETED", |data| reports(data, [Change::Updated(particulars(data)?), Change::Deleted {}])),
    ("PROPOSAL_ACCEPTED", |data| decided(data, Some(ManagementDecision::Accepted))),
    ("PROPOSAL_MANAGEMENT_DECISION_SUBMITTED", |data| decided(data, final_status(data)?)),
    ("PROPOSAL_STATUS_CHANGED_BY_WORKFLOW", |data| status_changed(data, false)),
    ("PROPOSAL_STATUS_CHANGED_BY_USER", |data| status_changed(data, true)),
    ("PROPOSAL_INSTRUMENTS_SELECTED", |data| data.raw("proposalPk")?.map_or_else(|| nothing(data), |_| updated(data))),
    ("CALL_CREATED", call),
    ("PROPOSAL_BOOKING_TIME_SLOT_ADDED", slot_changed),
    ("PROPOSAL_BOOKING_TIME_ACTIVATED", slot_changed),
    ("PROPOSAL_BOOKING_TIME_UPDATED", slot_changed),
    ("PROPOSAL_BOOKING_TIME_COMPLETED", slot_changed),
    ("PROPOSAL_BOOKING_TIME_REOPENED", slot_changed),
    ("PROPOSAL_BOOKING_TIME_SLOTS_REMOVED", slots_removed),
];

/// They share the exchange, and say nothing that Docket keeps. They stay in the inbox.
const NOT_ABOUT_PROPOSALS: [&str; 8] = [
    "INSTRUMENT_CREATED",
    "INSTRUMENT_UPDATED",
    "INSTRUMENT_DELETED",
    "USER_UPDATED",
    "USER_DELETED",
    "VISIT_CREATED",
    "VISIT_DELETED",
    "PROPOSAL_FAPS_SELECTED",
];

impl UserOffice {
    pub fn decode(&self, log_id: Uuid, properties: &Properties, body: &[u8]) -> Decoded {
        let name = properties.r#type.as_deref().unwrap_or_default();
        let is_own = properties.header(OWN_HEADER).and_then(|log| log.parse().ok()) == Some(log_id);
        Decoded {
            identity: properties.timestamp.map(|time| digest(&[name.as_bytes(), &time.to_be_bytes(), body])),
            sent_at: properties.sent_at(),
            meaning: if is_own { Ok(Meaning::Echo) } else { self.read(name, body).map(Meaning::from) },
        }
    }

    fn read(&self, name: &str, body: &[u8]) -> Read<AnyCommand> {
        let rules = |name| Rules::fixed(name, self.time_zone.rules());
        match EVENTS.iter().find(|(known, _)| *known == name) {
            Some((name, read)) => read(&Payload { object: body_object(body)?, rules: rules(name) }),
            None if name == ANSWERS => {
                let answers: Vec<Object> = serde_json::from_str(body_text(body)?).map_err(DecodeError::NotAList)?;
                topic_answered(answers.into_iter().map(|object| Payload { object, rules: rules(ANSWERS) }))
            }
            None if NOT_ABOUT_PROPOSALS.contains(&name) => Ok(follow(vec![])),
            None if name.is_empty() => Err(DecodeError::NoEventName),
            None => Err(DecodeError::UnknownType(Text::excerpt(name))),
        }
    }
}

fn follow(reports: Vec<Report>) -> AnyCommand {
    FollowProposals(reports).into()
}

fn nothing(_: &Payload) -> Read<AnyCommand> {
    Ok(follow(vec![]))
}

fn reports(data: &Payload, changes: impl IntoIterator<Item = Change>) -> Read<AnyCommand> {
    let pk = data.need("proposalPk", Payload::integer)?.into();
    Ok(follow(changes.into_iter().map(|change| Report { proposal: ProposalRef::Proposal(pk), change }).collect()))
}

fn participant(person: &Payload) -> Read<Participant> {
    let text = |field| person.text(field).map(Option::unwrap_or_default);
    let id = person.need("id", Payload::id)?;
    Ok(Participant { id, first_name: text("firstName")?, last_name: text("lastName")?, email: text("email")? })
}

fn instrument(data: &Payload, id: i32, short_code: Option<Text>) -> Read<Instrument> {
    match data.integer("allocatedTime")?.unwrap_or_default() {
        allocated_seconds @ 0.. => Ok(Instrument { id, short_code, allocated_seconds }),
        _ => Err(data.problem("allocatedTime", "it is negative")),
    }
}

fn particulars(data: &Payload) -> Read<Box<Particulars>> {
    let submitted = data.raw("submitted")?.map(|_| data.flag("submitted")).transpose()?;
    let listed =
        data.objects("instruments", |one| instrument(one, one.need("id", Payload::integer)?, one.text("shortCode")?))?;
    let single = data.integer("instrumentId")?.map(|id| instrument(data, id, None)).transpose()?;
    Ok(Box::new(Particulars {
        short_code: data.id("shortCode")?,
        call_id: data.integer("callId")?.map(CallId),
        title: data.text_or_empty("title")?,
        r#abstract: data.text_or_empty("abstract")?,
        proposer: data.object("proposer")?.as_ref().map(participant).transpose()?,
        members: data.objects("members", participant)?,
        submitted,
        status: data.id("newStatus")?,
        // Only the current form has `submitted`, and it leaves out an empty list.
        instruments: listed.or(single.map(|one| vec![one])).or(submitted.map(|_| vec![])),
    }))
}

fn updated(data: &Payload) -> Read<AnyCommand> {
    reports(data, [Change::Updated(particulars(data)?)])
}

fn final_status(data: &Payload) -> Read<Option<ManagementDecision>> {
    let numbers = ["0", "1", "2", "3"];
    let Some(given) = data.parsed::<String>("finalStatus")?.filter(|given| !given.eq_ignore_ascii_case("unset")) else {
        return Ok(None);
    };
    match numbers.iter().position(|number| *number == given) {
        Some(number) => {
            Ok(number.checked_sub(1).map(|index| <ManagementDecision as strum::VariantArray>::VARIANTS[index]))
        }
        None => ManagementDecision::from_name(&given).map(Some).map_err(|error| data.problem("finalStatus", error)),
    }
}

fn decided(data: &Payload, decision: Option<ManagementDecision>) -> Read<AnyCommand> {
    reports(data, [Change::Updated(particulars(data)?), Change::Decided { decision, comment: None }])
}

/// In 2022 it names no status, because it was sent only for SCHEDULING.
fn status_changed(data: &Payload, by_user: bool) -> Read<AnyCommand> {
    let mut particulars = particulars(data)?;
    particulars.submitted = particulars.submitted.or(particulars.status.is_none().then_some(true));
    let status = particulars.status.take().unwrap_or(docket_domain::Id::fixed(SCHEDULING));
    reports(data, [Change::Updated(particulars), Change::StatusChanged { status, by_user, cleared: vec![] }])
}

fn topic_answered<'a>(answers: impl Iterator<Item = Payload<'a>>) -> Read<AnyCommand> {
    let mut by_proposal = std::collections::BTreeMap::<_, Vec<_>>::new();
    for data in answers {
        // Today it is the whole question, whose natural key was the id in 2022.
        let whole = data.object("question").ok().flatten();
        let natural_key = whole.as_ref().map(|question| question.id("naturalKey")).transpose()?.flatten();
        let answer: serde_json::Value = serde_json::from_str(data.raw("answer")?.map_or("null", |json| json.get()))
            .map_err(|error| data.problem("answer", error))?;
        by_proposal.entry(data.need("proposalId", Payload::id)?).or_default().push(Reply {
            question_id: natural_key.map_or_else(|| data.need("questionId", Payload::id), Ok)?,
            question: whole.as_ref().unwrap_or(&data).text("question")?.unwrap_or_default(),
            data_type: data.text("dataType")?.unwrap_or_default(),
            answer: answer.to_string().into(),
        });
    }
    let report = |(code, answers)| Report {
        proposal: ProposalRef::CorrelationKey(CorrelationKey::ShortCode(code)),
        change: Change::TopicAnswered { answers },
    };
    Ok(follow(by_proposal.into_iter().map(report).collect()))
}

fn call(data: &Payload) -> Read<AnyCommand> {
    let details = CallDetails {
        short_code: data.need("shortCode", Payload::id)?,
        title: data.text("title")?,
        description: data.text("description")?,
        opens_at: data.need("startCall", Payload::time)?,
        closes_at: data.need("endCall", Payload::time)?,
        cycle_starts_at: data.time("startCycle")?,
        cycle_ends_at: data.time("endCycle")?,
        time_unit: data.name("allocationTimeUnit")?.unwrap_or(TimeUnit::Day),
    };
    Ok(FollowCall(data.need("id", Payload::integer)?.into(), details).into())
}

/// Maintenance and shutdowns are booked for no proposal.
fn about_slot(slot: &Payload, change: Change) -> Read<Option<Report>> {
    let through_booking =
        slot.integer("proposalBookingId")?.map(|id| ProposalRef::CorrelationKey(CorrelationKey::Booking(id)));
    match slot.integer("proposalPk")?.map(|pk| ProposalRef::Proposal(pk.into())).or(through_booking) {
        None if slot.text("bookingType")?.is_none() => Err(slot.problem("proposalBookingId", "it is missing")),
        proposal => Ok(proposal.map(|proposal| Report { proposal, change })),
    }
}

fn slot_changed(data: &Payload) -> Read<AnyCommand> {
    let slot = Slot {
        id: data.need("id", Payload::integer)?,
        booking_id: data.integer("proposalBookingId")?,
        starts_at: data.need("startsAt", Payload::time)?,
        ends_at: data.need("endsAt", Payload::time)?,
        status: data.need("status", Payload::name)?,
        local_contact_id: data.id("localContactId")?,
        booking_type: data.text("bookingType")?,
        instrument_id: data.integer("instrumentId")?,
    };
    if slot.ends_at < slot.starts_at {
        return Err(data.problem("endsAt", "it is before startsAt"));
    }
    Ok(follow(about_slot(data, Change::SlotChanged(slot))?.into_iter().collect()))
}

fn slots_removed(data: &Payload) -> Read<AnyCommand> {
    let removal = |slot: &Payload| about_slot(slot, Change::SlotRemoved { id: slot.need("id", Payload::integer)? });
    let reports = data.need("scheduledevents", |data, field| data.objects(field, removal))?;
    Ok(follow(reports.into_iter().flatten().collect()))
}
