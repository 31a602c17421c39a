//! A day in the life of an invented company, taken in through the real write path.

use docket_contracts::Properties;
use docket_domain::{
    Id,
    approvals::{ApprovalInput, Membership, RoleCommand},
    engine::Input,
    jobs::{JobCommand, JobInput, Order, Origin},
    rules::{DEFAULT_RULES, Publish},
};
use docket_ingest::{Intake, Wiring};
use docket_store::{Store, now};
use jiff::SignedDuration;
use serde_json::{Value, json};

/// The person whose token `docket dev` prints.
pub const APPROVER: &str = "demo";

const APPROVAL_RULES: &str = r#"
[[approvals]]
name = "large spend"
object_type = 1
when = "article.amount > 1500"
steps = [
  { role = "facility-manager", timeout = "24h" },
  { role = "director", timeout = "48h", on_timeout = "escalate", fallback_role = "finance" },
]
"#;

pub async fn seed(store: &Store, with_jobs: bool) -> anyhow::Result<()> {
    let source = format!("{DEFAULT_RULES}{APPROVAL_RULES}").into();
    store
        .request(
            Input::PublishRules(Publish { source, reason: Some("Demo approvals".into()), ..Publish::default() }),
            APPROVER,
        )
        .await?;
    for (role, person) in [("facility-manager", APPROVER), ("director", "demo-director"), ("finance", "demo-finance")] {
        let command = RoleCommand::Add(Membership { person: person.parse()?, facility: None });
        store
            .request(Input::Approval(ApprovalInput::Role { role: role.parse()?, command, announce: true }), APPROVER)
            .await?;
    }
    // The demo speaks the default formats, whatever the configuration maps.
    let intake = Intake::new(store.clone(), Wiring::default());
    for (item, minutes_ago, kind, mut message) in history() {
        (message["authorizationNumber"], message["occurredAt"]) =
            (json!(item), json!(now() - SignedDuration::from_mins(minutes_ago)));
        let envelope = json!({ "messageType": [format!("urn:message:TELS.Contracts:{kind}")], "message": message });
        intake.receive("demo", &Properties::default(), envelope.to_string().into_bytes()).await?;
    }
    let jobs = [
        ("intt_gsb_queue", "gsb-create-dp", r#"{"dpName": "DP-1001"}"#),
        ("intt_ctt_queue", "tmf-update-ctt-list", r#"{"fail": "the ticket system is in maintenance"}"#),
    ];
    for (queue, pattern, data) in jobs.into_iter().filter(|_| with_jobs) {
        let (id, queue, pattern) = (Id::fixed(pattern), Id::fixed(queue), Id::fixed(pattern));
        let order = Order { id: id.clone(), queue, pattern, data: data.into(), ..Order::default() };
        store
            .request(Input::Job(JobInput { id, command: JobCommand::Receive(order, Origin::Person) }), APPROVER)
            .await?;
    }
    Ok(())
}

/// Work item, minutes ago, message type and payload.
fn history() -> Vec<(u32, i64, &'static str, Value)> {
    let created = |item, minutes_ago, priority: &str, amount: &str, description: &str| {
        let details = json!({
            "priority": priority, "amount": amount, "description": description, "serviceProviderId": format!("provider-{}", item % 3),
            "facilityId": format!("facility-{}", item % 2), "timeZone": "America/Chicago", "requestedBy": "demo-requester",
        });
        (item, minutes_ago, "INewWorkItemV1", details)
    };
    let status = |item, minutes_ago, status: &str| (item, minutes_ago, "IStatusEventV1", json!({ "status": status }));
    let eta = |item, minutes_ago, from_now| {
        (
            item,
            minutes_ago,
            "IStatusEventV1",
            json!({ "status": "EtaProvided", "eta": now() + SignedDuration::from_mins(from_now) }),
        )
    };
    vec![
        created(1001, 900, "Normal", "240.00", "Dripping tap in the staff kitchen"),
        eta(1001, 870, -600),
        status(1001, 610, "CheckedIn"),
        status(1001, 560, "WorkDone"),
        status(1001, 555, "CheckedOut"),
        status(1001, 500, "Completed"),
        created(1002, 600, "High", "680.00", "Front door does not lock"),
        eta(1002, 590, -180),
        created(1003, 420, "Normal", "310.00", "Corridor lights flicker"),
        eta(1003, 260, 120),
        created(1004, 400, "High", "920.00", "Walk-in cooler is warm"),
        eta(1004, 380, -300),
        status(1004, 305, "CheckedIn"),
        status(1004, 200, "CheckedOut"),
        created(1005, 150, "Normal", "150.00", "Blocked drain in the laundry"),
        created(1006, 95, "Low", "4200.00", "Replace the dining room carpet"),
        created(1007, 45, "Critical", "2600.00", "No heat in the east wing"),
    ]
}
