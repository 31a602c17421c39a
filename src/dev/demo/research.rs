//! The demo's call for proposals.

use docket_contracts::Properties;
use docket_domain::{
    Asker, Id, PersonId, Scope,
    proposals::{
        CallDetails, Change, ChangeProposal, CreateCall, CreateProposal, Instrument, ManagementDecision, Participant,
        Particulars, Reply, TimeUnit,
    },
};
use docket_projections::proposals::{self, ProposalView};
use docket_store::Store;
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::script::Script;

const OFFICER: &str = "user-office";
const DAY: SignedDuration = SignedDuration::from_hours(24);
const METHODS: [&str; 4] = ["Spin waves in", "Phase transitions of", "Hydrogen diffusion in", "Residual stress in"];
const SAMPLES: [&str; 5] =
    ["layered cobaltates", "perovskite films", "battery cathodes", "welded titanium", "lipid membranes"];

pub(super) fn write(script: &mut Script) {
    let details = CallDetails {
        short_code: Id::fixed("rolling-access"),
        title: Some("Rolling access".into()),
        description: None,
        opens_at: script.start,
        closes_at: script.end + DAY * 30,
        cycle_starts_at: None,
        cycle_ends_at: None,
        time_unit: TimeUnit::Day,
    };
    script.request(script.start, &Asker::new(PersonId::fixed(OFFICER), [Scope::Submit]), CreateCall(details));
}

/// Begins a proposal now and then, and takes some of the others a step further.
pub(super) async fn move_on(store: &Store, script: &mut Script, now: Timestamp) -> anyhow::Result<()> {
    if script.chance(0.1)
        && let Some(call) = proposals::calls(None).all(&store.session(Asker::docket())).await?.pop()
    {
        let (group, title) =
            (script.pick(&["a", "b", "c", "d", "e"]), format!("{} {}", script.pick(&METHODS), script.pick(&SAMPLES)));
        let (id, email) = (format!("group-{group}").parse::<PersonId>()?, format!("group-{group}@example.org").into());
        let proposer = Some(Participant {
            id: id.clone(),
            first_name: "Group".into(),
            last_name: group.to_uppercase().into(),
            email,
        });
        let particulars = Particulars {
            title: Some(title.into()),
            r#abstract: Some("A demo proposal.".into()),
            proposer,
            ..Particulars::default()
        };
        script.request(now, &Asker::new(id, [Scope::Submit]), CreateProposal(call.id, particulars));
    }
    if script.chance(0.25) {
        for proposal in proposals::list(Default::default()).all(&store.session(Asker::docket())).await? {
            if script.chance(0.35) {
                let at = now + script.about(150);
                next_step(script, &proposal, at);
            }
        }
    }
    Ok(())
}

fn next_step(script: &mut Script, proposal: &ProposalView, at: Timestamp) {
    let pk = proposal.pk;
    let change = |script: &mut Script, person: &PersonId, change| {
        script.request(at, &Asker::new(person.clone(), [Scope::Submit]), ChangeProposal(pk, change))
    };
    let (proposer, officer) =
        (proposal.proposer.as_ref().map(|one| one.id.clone()).unwrap_or_default(), PersonId::fixed(OFFICER));
    match (&*proposal.status, &proposal.instruments[..]) {
        ("DRAFT", _) => {
            let (question, answer) = ("Is the sample hazardous?".into(), script.chance(0.3).to_string().into());
            let answers =
                vec![Reply { question_id: Id::fixed("is_hazardous"), question, data_type: "BOOLEAN".into(), answer }];
            change(script, &proposer, Change::TopicAnswered { answers });
            change(script, &proposer, Change::Submitted {});
        }
        ("FEASIBILITY_REVIEW" | "MANAGEMENT_DECISION", _) => {
            let decision =
                Some(if script.chance(0.75) { ManagementDecision::Accepted } else { ManagementDecision::Rejected });
            change(script, &officer, Change::Decided { decision, comment: None });
        }
        ("ALLOCATED", _) => {
            let ((id, name), days) =
                (script.pick(&[(1, "SPEC1"), (2, "DIFF2"), (3, "SANS3")]), script.pick(&[2, 3, 3, 5]));
            change(
                script,
                &officer,
                Change::InstrumentAssigned(Instrument {
                    id,
                    short_code: Some(name.into()),
                    allocated_seconds: days * 86_400,
                }),
            );
        }
        ("SCHEDULING", [instrument]) if proposal.slots.is_empty() => {
            let (starts, extra) = (at + DAY * 21, if script.chance(0.2) { DAY } else { SignedDuration::ZERO });
            let ends = starts + SignedDuration::from_secs(instrument.allocated_seconds.into()) + extra;
            let [starts, ends] = [starts, ends].map(|time| time.strftime("%Y-%m-%d 08:00:00").to_string());
            let slot = json!({
                "id": pk.0 % 100_000, "proposalPk": pk, "proposalBookingId": pk.0 % 100_000, "bookingType": "USER_OPERATIONS",
                "startsAt": starts, "endsAt": ends, "status": "DRAFT", "instrumentId": instrument.id,
            });
            let properties =
                Properties { r#type: Some("PROPOSAL_BOOKING_TIME_SLOT_ADDED".into()), ..Properties::default() };
            script.message(at, "SCHEDULED_EVENTS", properties, slot);
        }
        _ => {}
    }
}
