//! Stored events are never rewritten. An old shape is brought up to date as it is read.

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::UnreadableEvent;

/// An aggregate type, and what turns any of its payloads into the next version's.
type Upcaster = (&'static str, fn(Value) -> Value);

/// Oldest first. Adding one raises the version of its aggregate's events.
const UPCASTERS: &[Upcaster] = &[];

pub(crate) fn current_version(aggregate_type: &str) -> String {
    (1 + UPCASTERS.iter().filter(|(kind, _)| *kind == aggregate_type).count()).to_string()
}

pub(super) fn read<E: DeserializeOwned>(
    aggregate_type: &str,
    version: &str,
    payload: &str,
) -> Result<E, UnreadableEvent> {
    read_through(UPCASTERS, aggregate_type, version, payload)
}

fn read_through<E: DeserializeOwned>(
    all: &[Upcaster],
    aggregate_type: &str,
    version: &str,
    payload: &str,
) -> Result<E, UnreadableEvent> {
    let upcasters: Vec<_> = all.iter().filter(|(kind, _)| *kind == aggregate_type).collect();
    let owed = version.parse::<usize>().ok().and_then(|version| upcasters.get(version.checked_sub(1)?..));
    Ok(match owed.ok_or_else(|| UnreadableEvent::Version(version.into()))? {
        [] => serde_json::from_str(payload)?,
        owed => {
            serde_json::from_value(owed.iter().fold(serde_json::from_str(payload)?, |old, (_, upcast)| upcast(old)))?
        }
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_old_payload_goes_through_each_later_upcaster_and_an_unknown_version_is_an_error() {
        let all: [Upcaster; 3] = [("A", |old| json!([old, 2])), ("B", |_| json!(null)), ("A", |old| json!([old, 3]))];
        let read = |version| read_through::<Value>(&all, "A", version, "0").ok();
        assert_eq!(["1", "2", "3"].map(read), [json!([[0, 2], 3]), json!([0, 3]), json!(0)].map(Some));
        assert_eq!(["0", "4", "1.0"].map(read), [None, None, None]);
    }
}
