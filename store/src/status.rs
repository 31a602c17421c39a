//! How a deployment is doing, as its database shows it.

use docket_domain::{FEATURES, Scope};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sqlx::types::Json;

use crate::{Session, StoreError, hosts::INSTANCES, now};

#[derive(Debug, Serialize, Deserialize)]
pub struct Status {
    pub position: i64,
    pub rule_version: u32,
    pub rejudging: bool,
    pub instances: i64,
    /// Of the deadlines that are due and have not fired.
    pub oldest_due: Option<Timestamp>,
    pub queues: Vec<QueueStatus>,
    pub destinations: Vec<DestinationStatus>,
    /// Only a read model knows them.
    #[serde(default)]
    pub failing_rules: Vec<FailingRule>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct FailingRule {
    pub name: String,
    pub work_items: i64,
    /// One of those work items, and why it failed there.
    pub example: String,
    pub cause: String,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct QueueStatus {
    pub name: String,
    /// Unset for a queue that no deadline waits on.
    pub read_until: Option<Timestamp>,
    pub dead_letters: i64,
    /// Only the broker knows it.
    pub depth: Option<u32>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct DestinationStatus {
    pub name: String,
    pub waiting: i64,
    pub parked: i64,
    pub unrouted: i64,
    /// Of those that wait or are parked.
    pub oldest: Option<Timestamp>,
}

pub async fn read(session: &Session) -> Result<Status, StoreError> {
    let query = format!(include_str!("sql/status.sql"), instances = INSTANCES);
    let Json(status) = sqlx::query_scalar(&query)
        .bind(Vec::from_iter(FEATURES.catalog.deadline_kinds().iter().map(|kind| kind.name)))
        .fetch_one(session.pool_for(&[Scope::Admin])?)
        .await?;
    Ok(status)
}

pub fn seconds_since(time: Timestamp) -> i64 {
    now().duration_since(time).as_secs().max(0)
}
