//! Appending to the event log.

use docket_domain::kernel::{NewEvent, Subject};
use jiff::Timestamp;
use jiff_sqlx::ToSqlx;
use serde::{Deserialize, Serialize};
use sqlx::PgConnection;

use crate::{
    Cause, StoreError,
    cause::{Actor, Provenance},
    chain::{Hash, Link},
};

#[derive(Clone, Debug, Default)]
pub(crate) struct Head {
    pub position: i64,
    pub hash: Hash,
    pub recorded_at: Timestamp,
    pub next_own_id: i64,
}

/// Every value is a string, because cqrs-es reads metadata as a map of strings.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Metadata<S = String> {
    pub cause: S,
    pub actor: S,
    pub rule_version: String,
    /// The position of the event whose policy made this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub follows: Option<String>,
    /// Of the body of the message that it came from, which so is under the chain too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<S>,
}

impl Metadata {
    pub fn cause(&self) -> Option<Cause> {
        self.cause.parse().ok()
    }
}

/// Events that have their places in the chain, and are not yet written.
#[derive(Default)]
pub(crate) struct Appended {
    pub links: Vec<Link>,
    pub events: Vec<(i64, NewEvent)>,
}

impl Head {
    /// Waits for any other writer, and keeps the others out until the transaction ends.
    pub async fn lock(connection: &mut PgConnection) -> Result<Self, StoreError> {
        let query = sqlx::query_as("SELECT position, hash, recorded_at, next_own_id FROM log_head FOR UPDATE");
        let (position, hash, recorded_at, next_own_id): (_, _, jiff_sqlx::Timestamp, _) =
            query.fetch_one(connection).await?;
        Ok(Self { position, hash, recorded_at: recorded_at.to_jiff(), next_own_id })
    }
}

impl Appended {
    /// Chains one command's events onto `head`.
    pub fn extend(&mut self, head: &mut Head, events: Vec<NewEvent>, from: &Provenance) -> Result<(), StoreError> {
        let (first, cause) = (head.position + 1, from.cause.to_string());
        for new in events {
            let actor = if new.by_docket { Actor::docket().to_string() } else { from.actor.to_string() };
            let metadata = Metadata {
                cause: cause.as_str(),
                actor: &actor,
                rule_version: new.rule_version.to_string(),
                follows: new
                    .follows
                    .map(|index| first + index as i64)
                    .or(from.follows)
                    .map(|position| position.to_string()),
                digest: from.digest.as_deref().filter(|_| new.follows.is_none()),
            };
            let mut link = Link {
                position: head.position + 1,
                aggregate_type: new.event.aggregate_type().into(),
                aggregate_id: new.event.aggregate_id(),
                sequence: new.sequence,
                event_type: new.event.event_type(),
                event_version: new.event.event_version(),
                subject: new.subject.to_string(),
                occurred_at: new.occurred_at,
                recorded_at: head.recorded_at,
                metadata: serde_json::to_string(&metadata)?,
                payload: new.event.payload()?,
                salt: rand::random(),
                hash: Hash::default(),
            };
            link.hash = link.hash_after(&head.hash);
            (head.position, head.hash) = (link.position, link.hash);
            self.links.push(link);
            self.events.push((head.position, new));
        }
        Ok(())
    }

    pub async fn write(&self, connection: &mut PgConnection, head: &Head) -> Result<(), StoreError> {
        if self.links.is_empty() {
            return Ok(());
        }
        let links = || self.links.iter();
        let texts = |text: fn(&Link) -> &str| links().map(text).collect::<Vec<_>>();
        sqlx::query(include_str!("sql/append_events.sql"))
            .bind(links().map(|link| link.position).collect::<Vec<_>>())
            .bind(links().map(|link| link.sequence).collect::<Vec<_>>())
            .bind(links().map(|link| link.occurred_at.to_sqlx()).collect::<Vec<_>>())
            .bind(texts(|link| &link.aggregate_type))
            .bind(texts(|link| &link.aggregate_id))
            .bind(texts(|link| &link.event_type))
            .bind(texts(|link| &link.event_version))
            .bind(texts(|link| &link.subject))
            .bind(texts(|link| &link.payload))
            .bind(texts(|link| &link.metadata))
            .bind(links().map(|link| link.salt).collect::<Vec<_>>())
            .bind(links().map(|link| link.hash).collect::<Vec<_>>())
            .bind(head.recorded_at.to_sqlx())
            .bind(head.position)
            .bind(head.hash)
            .bind(head.next_own_id)
            .bind(links().map(|link| link.recorded_at.to_sqlx()).collect::<Vec<_>>())
            .execute(connection)
            .await?;
        Ok(())
    }
}

/// Waits for any writer, keeps the others out until the transaction ends, and gives the last position.
pub async fn lock_head(connection: &mut PgConnection) -> Result<i64, StoreError> {
    Ok(Head::lock(connection).await?.position)
}

pub async fn subjects_after(connection: &mut PgConnection, position: i64) -> Result<Vec<Subject>, StoreError> {
    let query = sqlx::query_scalar("SELECT DISTINCT subject FROM events WHERE position > $1").bind(position);
    parse_subjects(query.fetch_all(connection).await?)
}

pub(crate) fn parse_subjects(names: Vec<String>) -> Result<Vec<Subject>, StoreError> {
    Ok(names.iter().map(|name| name.parse()).collect::<Result<_, _>>()?)
}
