//! The filter that the address of the queue stands for. The list and the work on all that match use the same one.

use serde_json::{Map, Value, json};

use super::form::{Fields, filled, own_field_filter};

const TEXTS: [&str; 13] = [
    "status",
    "type",
    "priority",
    "search",
    "claimedBy",
    "team",
    "contract",
    "customerId",
    "facilityId",
    "serviceProviderId",
    "workItemId",
    "dueFrom",
    "dueBefore",
];
const FLAGS: [&str; 4] = ["claimed", "snoozed", "myTeams", "escalated"];

/// An `ExceptionFilter`. By default it has the open ones of one's own teams that are not snoozed; a search looks further.
pub(super) fn filter(given: &Fields) -> Value {
    let (mut filter, has) = (Map::from_iter([("status".into(), json!("OPEN"))]), |name| filled(given, name).is_some());
    if !has("search") {
        filter.insert("snoozed".into(), json!(false));
        filter.insert("myTeams".into(), json!(!has("claimedBy") && !has("team")));
    }
    filter.extend(TEXTS.iter().filter_map(|name| Some((name.to_string(), json!(filled(given, name)?)))));
    filter.extend(FLAGS.iter().filter_map(|name| Some((name.to_string(), json!(filled(given, name)? == "true")))));
    filter.extend(own_field_filter(given).map(|fields| ("fields".into(), fields)));
    filter.into()
}
