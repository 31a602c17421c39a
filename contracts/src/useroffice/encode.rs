use docket_domain::{
    ProposalPk,
    proposals::{CallDetails, CallId, Participant, Particulars, Reply, UserOfficeMessage},
};
use jiff::Timestamp;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{FANOUT_2022, FANOUT_CURRENT, Format, UserOffice, queue_topology};
use crate::{OWN_HEADER, Properties, Publication, Route};

const SCHEDULER_QUEUE: &str = "SCHEDULING_PROPOSAL";

impl UserOffice {
    /// `None` for the second copy of a status change, which today's form has no use for.
    pub fn encode(&self, news: &UserOfficeMessage, log_id: Uuid, at: Timestamp) -> Option<Publication> {
        let is_current = self.format == Format::Current;
        let data = |pk: &ProposalPk, particulars| proposal_data(*pk, particulars, is_current);
        let (name, queue, body) = match news {
            UserOfficeMessage::CallCreated(id, details) => ("CALL_CREATED", None, call(*id, details)),
            UserOfficeMessage::Created(pk, it) => ("PROPOSAL_CREATED", None, data(pk, it)),
            UserOfficeMessage::Updated(pk, it) => ("PROPOSAL_UPDATED", None, data(pk, it)),
            UserOfficeMessage::Submitted(pk, it) => ("PROPOSAL_SUBMITTED", None, data(pk, it)),
            UserOfficeMessage::Decided(pk, it) => ("PROPOSAL_MANAGEMENT_DECISION_SUBMITTED", None, data(pk, it)),
            UserOfficeMessage::Accepted(pk, it) => ("PROPOSAL_ACCEPTED", None, data(pk, it)),
            UserOfficeMessage::Deleted(pk, it) => {
                ("PROPOSAL_DELETED", (!is_current).then_some(SCHEDULER_QUEUE), data(pk, it))
            }
            UserOfficeMessage::TopicAnswered(code, replies) => {
                ("TOPIC_ANSWERED", None, replies.iter().map(|reply| answer(json!(code), reply, is_current)).collect())
            }
            UserOfficeMessage::StatusChanged { for_scheduler: false, .. } if is_current => return None,
            UserOfficeMessage::StatusChanged { pk, particulars, .. } if is_current => {
                ("PROPOSAL_STATUS_ACTION_EXECUTED", None, data(pk, particulars))
            }
            UserOfficeMessage::StatusChanged { pk, particulars, by_user, for_scheduler } => {
                let instrument = particulars.instruments.as_ref()?.first()?;
                (
                    if *by_user { "PROPOSAL_STATUS_CHANGED_BY_USER" } else { "PROPOSAL_STATUS_CHANGED_BY_WORKFLOW" },
                    Some(if *for_scheduler { SCHEDULER_QUEUE } else { "PROPOSAL" }),
                    json!({
                        "proposalPk": pk, "callId": particulars.call_id,
                        "allocatedTime": instrument.allocated_seconds, "instrumentId": instrument.id,
                    }),
                )
            }
        };
        let exchange = self.exchange.as_deref().unwrap_or(if is_current { FANOUT_CURRENT } else { FANOUT_2022 });
        let properties = Properties {
            r#type: Some(name.into()),
            timestamp: Some(at.as_millisecond().unsigned_abs()),
            headers: [(OWN_HEADER.into(), json!(log_id))].into(),
            ..Properties::default()
        };
        let to =
            queue.map_or_else(|| Route::to_fanout(exchange), |queue| Route::to_queue(queue, queue_topology(queue)));
        Some(Publication { to, properties, body: body.to_string().into_bytes() })
    }
}

fn proposal_data(pk: ProposalPk, it: &Particulars, is_current: bool) -> Value {
    let person = |one: &Participant| json!({ "firstName": one.first_name, "lastName": one.last_name, "email": one.email, "id": one.id });
    let mut data = json!({
        "proposalPk": pk, "shortCode": it.short_code, "title": it.title, "abstract": it.r#abstract,
        "members": it.members.iter().flatten().map(person).collect::<Value>(), "proposer": it.proposer.as_ref().map(person),
    });
    if is_current {
        (data["callId"], data["submitted"], data["newStatus"]) =
            (json!(it.call_id), json!(it.submitted), json!(it.status));
        (data["dataAccessUsers"], data["visitors"]) = (json!([]), json!([]));
        for instruments in it.instruments.iter().filter(|list| !list.is_empty()) {
            let each = instruments.iter().map(|one| {
                let code = one.short_code.as_deref().map_or_else(|| one.id.to_string(), Into::into);
                json!({ "id": one.id, "shortCode": code, "allocatedTime": one.allocated_seconds })
            });
            data["instruments"] = each.collect();
        }
    }
    data
}

fn answer(short_code: Value, reply: &Reply, is_current: bool) -> Value {
    let Reply { question_id, question, data_type, answer } = reply;
    let whole = || json!({ "id": question_id, "naturalKey": question_id, "question": question, "dataType": data_type });
    json!({
        "proposalId": short_code, "question": if is_current { whole() } else { json!(question) }, "questionId": question_id,
        "dataType": data_type, "answer": serde_json::from_str::<Value>(answer).unwrap_or_default(),
    })
}

/// Docket has no review periods or templates, but listeners expect their fields. Those periods are empty.
fn call(id: CallId, call: &CallDetails) -> Value {
    let time = |time: Timestamp| json!(format!("{time:.3}"));
    let mut whole = json!({
        "id": id, "shortCode": call.short_code, "title": call.title, "description": call.description,
        "startCall": time(call.opens_at), "allocationTimeUnit": call.time_unit.to_string().to_lowercase(),
        "startCycle": time(call.cycle_starts_at.unwrap_or(call.closes_at)),
        "endCycle": time(call.cycle_ends_at.or(call.cycle_starts_at).unwrap_or(call.closes_at)),
        "cycleComment": "", "surveyComment": "", "submissionMessage": null, "referenceNumberFormat": null,
        "proposalSequence": null, "proposalWorkflowId": null, "templateId": null, "esiTemplateId": null,
        "callEnded": false, "callReviewEnded": false, "callSEPReviewEnded": false,
    });
    for field in ["endCall", "startReview", "endReview", "startSEPReview", "endSEPReview", "startNotify", "endNotify"] {
        whole[field] = time(call.closes_at);
    }
    whole
}
