//! Appending to the event log and reading it.

use std::collections::HashMap;

use docket_domain::{
    Id, Text,
    engine::{Dossier, Event, NewEvent, Subject},
    rules::{DEFAULT_RULES, RuleBook},
};
use futures::TryStreamExt;
use jiff::Timestamp;
use jiff_sqlx::ToSqlx;
use serde::{Deserialize, Serialize};
use sqlx::{PgConnection, PgExecutor, Row};

use crate::{
    Listing, StoreError,
    chain::{Hash, Link},
};

#[derive(Clone, Debug)]
pub(crate) struct Head {
    pub position: i64,
    pub hash: Hash,
    pub recorded_at: Timestamp,
    pub next_own_id: i64,
}

/// Who or what an input came from.
pub(crate) struct Provenance {
    pub cause: String,
    pub actor: String,
}

/// Every value is a string, because cqrs-es reads metadata as a map of strings.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Metadata<S = String> {
    pub cause: S,
    pub actor: S,
    pub rule_version: String,
    /// The position of the event whose policy made this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub follows: Option<String>,
}

/// Events that have their places in the chain, and are not yet written.
#[derive(Default)]
pub(crate) struct Appended {
    links: Vec<(Link, Hash)>,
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
    /// Chains one input's events onto `head`.
    pub fn extend(&mut self, head: &mut Head, events: Vec<NewEvent>, from: &Provenance) -> Result<(), StoreError> {
        let first = head.position + 1;
        for new in events {
            let metadata = Metadata {
                cause: from.cause.as_str(),
                actor: if new.by_docket { "docket" } else { from.actor.as_str() },
                rule_version: new.rule_version.to_string(),
                follows: new.follows.map(|index| (first + index as i64).to_string()),
            };
            let link = Link {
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
            };
            (head.position, head.hash) = (link.position, link.hash(&head.hash));
            self.links.push((link, head.hash));
            self.events.push((head.position, new));
        }
        Ok(())
    }

    pub async fn write(&self, connection: &mut PgConnection, head: &Head) -> Result<(), StoreError> {
        if self.links.is_empty() {
            return Ok(());
        }
        let links = || self.links.iter().map(|(link, _)| link);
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
            .bind(self.links.iter().map(|(_, hash)| *hash).collect::<Vec<_>>())
            .bind(head.recorded_at.to_sqlx())
            .bind(head.position)
            .bind(head.hash)
            .bind(head.next_own_id)
            .execute(connection)
            .await?;
        Ok(())
    }
}

/// Folds each subject's events. A subject without any gets an empty dossier.
pub(crate) async fn dossiers(
    executor: impl PgExecutor<'_>,
    subjects: impl IntoIterator<Item = Subject>,
) -> Result<impl Iterator<Item = (Subject, Dossier)>, StoreError> {
    let mut folded: HashMap<_, _> =
        subjects.into_iter().map(|subject| (subject.to_string(), (subject, Dossier::default()))).collect();
    let names: Vec<_> = folded.keys().cloned().collect();
    let mut rows = sqlx::query(include_str!("sql/read_subjects.sql")).bind(names).fetch(executor);
    while let Some(row) = rows.try_next().await? {
        let position = row.try_get(0)?;
        let event = Event::decode(row.try_get(2)?, row.try_get(3)?, row.try_get(4)?, row.try_get(5)?);
        if let Some((_, dossier)) = folded.get_mut(row.try_get::<&str, _>(1)?) {
            dossier.apply(&event.map_err(|cause| StoreError::Event { position, cause })?);
        }
    }
    Ok(folded.into_values())
}

/// A subject's present state, straight from the log.
pub async fn dossier(executor: impl PgExecutor<'_>, subject: Subject) -> Result<Dossier, StoreError> {
    Ok(dossiers(executor, [subject]).await?.next().map(|(_, dossier)| dossier).unwrap_or_default())
}

/// An empty log has the defaults, which its first input will record as version 1.
pub async fn rules_in_force(executor: impl PgExecutor<'_>) -> Result<RuleBook, StoreError> {
    let recorded = dossier(executor, Subject::Rules).await?.only::<RuleBook>().map(|book| (**book).clone());
    Ok(recorded.unwrap_or_else(|| RuleBook { version: 1, source: DEFAULT_RULES.into(), ..RuleBook::default() }))
}

pub(crate) async fn subjects_after(connection: &mut PgConnection, position: i64) -> Result<Vec<Subject>, StoreError> {
    let query = sqlx::query_scalar("SELECT DISTINCT subject FROM events WHERE position > $1").bind(position);
    parse_subjects(query.fetch_all(connection).await?)
}

pub(crate) fn parse_subjects(names: Vec<String>) -> Result<Vec<Subject>, StoreError> {
    Ok(names.iter().map(|name| name.parse()).collect::<Result<_, _>>()?)
}

/// An event as auditors see it.
#[derive(Debug, Deserialize)]
pub struct LoggedEvent {
    pub position: i64,
    pub aggregate_type: String,
    pub aggregate_id: String,
    pub sequence: i64,
    pub event_type: String,
    pub event_version: String,
    pub subject: String,
    pub occurred_at: Timestamp,
    pub recorded_at: Timestamp,
    pub payload: serde_json::Value,
    pub metadata: Metadata,
    pub hash_hex: String,
}

#[derive(Debug, Default)]
pub struct EventFilter {
    pub aggregate_type: Option<Text>,
    pub aggregate_id: Option<Text>,
    pub work_item_id: Option<Id>,
}

pub fn events(filter: EventFilter) -> Listing<LoggedEvent> {
    Listing::new("(SELECT *, encode(hash, 'hex') AS hash_hex FROM events) AS event", "to_json(event)", "position")
        .filter("aggregate_type = $?", filter.aggregate_type)
        .filter("aggregate_id = $?", filter.aggregate_id)
        .filter("subject = $?", filter.work_item_id.map(|id| Text::from(Subject::WorkItem(id).to_string())))
}
