//! The demo's work orders, as the order system would announce them.

use docket_contracts::Properties;
use jiff::{SignedDuration, Timestamp};
use rand::Rng;
use serde_json::{Value, json};

use super::script::{DAYS, Script};

const QUEUE: &str = "tels.mqservices.ticketexceptions";
const OUTAGE: u32 = 40;
const FACILITIES: [&str; 6] = ["lakeview", "maple-court", "riverside", "oak-terrace", "hillcrest", "harbor-house"];
/// Trade, its providers with how slow each is, and what goes wrong.
type Trade = (&'static str, [(&'static str, i64); 2], [&'static str; 3]);
const TRADES: [Trade; 4] = [
    (
        "Plumbing",
        [("clearflow-plumbing", 2), ("budget-drains", 4)],
        ["Leak under the kitchen sink", "Water heater does not heat", "Toilet runs constantly"],
    ),
    (
        "Electrical",
        [("brightline-electric", 2), ("metro-power", 3)],
        ["Corridor lights flicker", "Breaker trips in the laundry", "Exit sign is dark"],
    ),
    (
        "HVAC",
        [("northwind-air", 2), ("all-season-heating", 5)],
        ["Dining room is too warm", "Rooftop unit is noisy", "Thermostat does not respond"],
    ),
    (
        "General",
        [("handy-crew", 3), ("keystone-repairs", 2)],
        ["Door closer is broken", "Ceiling tile is stained", "Handrail is loose"],
    ),
];

pub(super) fn write(script: &mut Script) {
    let (mut item, midnight) = (20_000, script.start - SignedDuration::from_secs(script.start.as_second() % 86_400));
    for day in 1..=DAYS {
        let day = midnight + SignedDuration::from_hours(24 * day);
        let is_weekend = day.to_zoned(jiff::tz::TimeZone::UTC).weekday().to_monday_zero_offset() > 4;
        for _ in 0..script.random.random_range(if is_weekend { 1..4 } else { 7..14 }) {
            item += 1;
            // Office hours in Chicago.
            let created = day + SignedDuration::from_secs(script.random.random_range(13 * 3600..23 * 3600));
            life_of(script, item, created);
        }
    }
    today(script);
    outage(script);
    capital_work(script);
}

fn tell(script: &mut Script, item: u32, at: Timestamp, kind: &str, mut message: Value) {
    message["authorizationNumber"] = json!(item.to_string());
    let id = uuid::Builder::from_random_bytes(script.random.random()).into_uuid();
    let envelope = json!({ "messageId": id, "sentTime": at, "messageType": [format!("urn:message:TELS.Contracts:{kind}")], "message": message });
    script.message(at, QUEUE, Properties::default(), envelope);
}

/// The rule book does not read `beds`, so that the manual can.
fn site(facility: &str) -> Value {
    let place = FACILITIES.iter().position(|known| *known == facility).unwrap_or_default();
    json!({ "region": (["West", "Central", "East"][place % 3]), "beds": 40 + 24 * place })
}

fn customer(facility: &str) -> &'static str {
    match facility {
        "lakeview" | "maple-court" => "lakeside-care",
        "hillcrest" => "hillcrest-homes",
        "harbor-house" => "harbor",
        _ => "riverbend-living",
    }
}

/// A provider's system is down, so it gives no ETA for any of its jobs.
fn outage(script: &mut Script) {
    for number in 0..OUTAGE {
        let (facility, at) = (
            FACILITIES[number as usize % 4],
            script.end - SignedDuration::from_secs(145 * 60 - 30 * i64::from(number)),
        );
        let details = json!({
            "site": site(facility), "customerId": customer(facility), "facilityId": facility, "serviceProviderId": "polar-refrigeration",
            "category": "Refrigeration", "description": "Quarterly check of a cooler", "amount": "180.00", "timeZone": "America/Chicago",
        });
        tell(script, 3000 + number, at, "INewWorkItemV1", details);
    }
}

/// One that needs every step of the policy, and an extension of its own.
fn capital_work(script: &mut Script) {
    let (facility, at) = ("riverside", script.end - SignedDuration::from_mins(20));
    let details = json!({
        "site": site(facility), "customerId": customer(facility), "facilityId": facility, "serviceProviderId": "northwind-air", "category": "HVAC",
        "description": "Replace both chillers", "amount": "184000.00", "timeZone": "America/Chicago", "requestedBy": "front-desk",
    });
    tell(script, 1009, at, "INewWorkItemV1", details);
    tell(script, 1003, at, "INotToExceedExtensionCreated", json!({ "extensionId": 1, "amount": "6400.00" }));
}

fn life_of(script: &mut Script, item: u32, mut at: Timestamp) {
    let (category, providers, faults) = script.pick(&TRADES);
    let ((provider, slowness), cents) = (script.pick(&providers), script.about(9).as_secs().pow(2) / 5 + 9000);
    let facility = script.pick(&FACILITIES);
    let details = json!({
        "site": site(facility), "customerId": customer(facility),
        "priority": script.pick(&["Critical", "High", "High", "Normal", "Normal", "Normal", "Normal", "Normal", "Low", "Low"]),
        "category": category, "description": script.pick(&faults), "amount": format!("{}.{:02}", cents / 100, cents % 2 * 50),
        "facilityId": facility, "serviceProviderId": provider, "timeZone": "America/Chicago", "requestedBy": "front-desk",
    });
    tell(script, item, at, "INewWorkItemV1", details);
    let status =
        |script: &mut Script, at, status: &str| tell(script, item, at, "IStatusEventV1", json!({ "status": status }));
    if script.chance(0.04) {
        at += script.about(90);
        return status(script, at, "Cancelled");
    }
    loop {
        at += script.about(20 * slowness);
        let eta = at + script.about(600);
        tell(script, item, at, "IStatusEventV1", json!({ "status": "EtaProvided", "eta": eta }));
        at = at.max(eta - SignedDuration::from_mins(40) + script.about(20 * slowness));
        status(script, at, "CheckedIn");
        at += script.about(70);
        if !script.chance(0.12) {
            break;
        }
        status(script, at, "PartsNeeded");
        status(script, at + SignedDuration::from_mins(5), "CheckedOut");
        at += script.about(300 * slowness);
        let expected = at + SignedDuration::from_hours(48);
        tell(script, item, at, "IStatusEventV1", json!({ "status": "PartsOrdered", "partsExpectedAt": expected }));
        at += script.about(2400);
    }
    status(script, at, "WorkDone");
    status(script, at + SignedDuration::from_mins(5), "CheckedOut");
    at += script.about(250 * slowness);
    tell(script, item, at, "IAttachmentUpdated", json!({ "attachmentId": item, "kind": "Invoice" }));
    at += script.about(60);
    status(script, at, "Completed");
    if item.is_multiple_of(3) {
        let score = if slowness > 3 { script.pick(&[1, 2, 3, 3, 4, 4, 5]) } else { script.pick(&[3, 4, 4, 5, 5]) };
        at += script.about(1440);
        tell(script, item, at, "ISurveyReceived", json!({ "score": score, "wouldRecommend": score > 3 }));
    }
}

/// A few that the manual can point to, whatever the day of the week.
fn today(script: &mut Script) {
    let end = script.end;
    let ago = |minutes| end - SignedDuration::from_mins(minutes);
    for (item, minutes, priority, amount, description) in [
        (1002, 600, "High", "680.00", "Front door does not lock"),
        (1003, 420, "Normal", "310.00", "Stairwell lights are out"),
        (1004, 400, "High", "920.00", "Walk-in cooler is warm"),
        (1005, 150, "Normal", "150.00", "Blocked drain in the laundry"),
        (1006, 95, "Low", "4200.00", "Replace the dining room carpet"),
        (1007, 45, "Critical", "2600.00", "No heat in the east wing"),
    ] {
        let facility = FACILITIES[item as usize % FACILITIES.len()];
        let details = json!({
            "site": site(facility),
            "priority": priority, "amount": amount, "description": description, "serviceProviderId": "handy-crew", "category": "General",
            "facilityId": facility, "timeZone": "America/Chicago", "requestedBy": "front-desk",
        });
        tell(script, item, ago(minutes), "INewWorkItemV1", details);
    }
    for (item, minutes, status, eta) in [
        (1002, 590, "EtaProvided", Some(180)),
        (1003, 260, "EtaProvided", Some(-120)),
        (1004, 380, "EtaProvided", Some(300)),
        (1004, 305, "CheckedIn", None),
        (1004, 200, "CheckedOut", None),
    ] {
        tell(script, item, ago(minutes), "IStatusEventV1", json!({ "status": status, "eta": eta.map(ago) }));
    }
    // One for the operator's page.
    tell(script, 1008, ago(30), "INewWorkItemV1", json!({ "priority": "Urgent", "description": "Lift is stuck" }));
}
