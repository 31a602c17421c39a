//! Appending to the event log.

use docket_domain::kernel::{NewEvent, Subject};
use jiff::Timestamp;
use jiff_sqlx::ToSqlx;
use serde::{Deserialize, Serialize};
use sqlx::{Executor, PgConnection, Row};

use crate::{
    Cause, StoreError,
    cause::{Actor, Provenance},
    chain::{Hash, Link},
    statement::Part,
};

#[derive(Clone, Debug, Default, Deserialize)]
pub(crate) struct Head {
    pub position: i64,
    #[serde(with = "hex")]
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
        Self::lock_after("", connection).await
    }

    /// The same at the start of a new transaction, in one round trip.
    pub async fn begin(connection: &mut PgConnection) -> Result<Self, StoreError> {
        Self::lock_after("BEGIN ISOLATION LEVEL READ COMMITTED;", connection).await
    }

    async fn lock_after(statement: &str, connection: &mut PgConnection) -> Result<Self, StoreError> {
        // Two statements are answered in text, whose form for bytes and times depends on settings. JSON's does not.
        let head = "json_build_array(position, encode(hash, 'hex'), recorded_at, next_own_id)";
        let row = connection.fetch_one(&*format!("{statement} SELECT {head} FROM log_head FOR UPDATE")).await?;
        Ok(serde_json::from_str(row.try_get_unchecked(0)?)?)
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

    pub fn parts(&self, head: &Head) -> Result<Vec<Part<'static>>, StoreError> {
        if self.links.is_empty() {
            return Ok(vec![]);
        }
        let links = || self.links.iter();
        let texts = |text: fn(&Link) -> &str| links().map(text);
        let events = Part::new(include_str!("sql/append_events.sql"))
            .bind_all(links().map(|link| link.position))?
            .bind_all(links().map(|link| link.sequence))?
            .bind_all(links().map(|link| link.occurred_at.to_sqlx()))?
            .bind_all(links().map(|link| link.recorded_at.to_sqlx()))?
            .bind_all(texts(|link| &link.aggregate_type))?
            .bind_all(texts(|link| &link.aggregate_id))?
            .bind_all(texts(|link| &link.event_type))?
            .bind_all(texts(|link| &link.event_version))?
            .bind_all(texts(|link| &link.subject))?
            .bind_all(texts(|link| &link.payload))?
            .bind_all(texts(|link| &link.metadata))?
            .bind_all(links().map(|link| link.salt))?
            .bind_all(links().map(|link| link.hash))?;
        let head = Part::new("UPDATE log_head SET recorded_at = $1, position = $2, hash = $3, next_own_id = $4")
            .bind(head.recorded_at.to_sqlx())?
            .bind(head.position)?
            .bind(head.hash)?
            .bind(head.next_own_id)?;
        Ok(vec![events, head])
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
