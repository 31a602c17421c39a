//! The rule book's versions, straight from the log.

use docket_domain::{Refusal, Text};
use docket_store::{Listing, RULE_READERS, Session};
use jiff::Timestamp;
use serde::Deserialize;

use crate::ProjectionError;

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RuleVersion {
    pub version: u32,
    pub source: Text,
    pub reason: Option<Text>,
    pub working_copy: Option<Text>,
    pub at: Timestamp,
    pub by: String,
}

/// Oldest first.
pub fn after(version: u32) -> Listing<RuleVersion> {
    let document = "(payload -> 'Published')::jsonb || jsonb_build_object('by', metadata -> 'actor')";
    let versions = "(SELECT *, (payload -> 'Published' ->> 'version')::bigint AS version FROM events WHERE subject = 'rules') AS rules";
    Listing::new(RULE_READERS, versions, document, "version").filter("version > $?", Some(i64::from(version)))
}

pub async fn find(session: &Session, version: u32) -> Result<RuleVersion, ProjectionError> {
    let found = after(0).filter("version = $?", Some(i64::from(version))).all(session).await?.pop();
    Ok(found.ok_or_else(|| Refusal::invalid(format!("there is no version {version} of the rules")))?)
}
