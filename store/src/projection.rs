use std::{collections::BTreeMap, sync::Arc};

use docket_domain::engine::{Dossier, Event, Stored, Subject};
use serde::Serialize;
use sqlx::PgConnection;

use crate::{StoreError, history::History};

/// A read model. Its rows are written in the transaction that appends the events, so it is never behind.
pub trait Projection: Send + Sync {
    fn rows(&self, progress: &Progress<'_>) -> Result<Vec<Rows>, StoreError>;
}

/// Some events with their positions, each with its subject's state after the last of them.
pub struct Progress<'a>(pub(crate) Vec<(i64, &'a Event, &'a Subject, &'a Dossier)>);

pub struct Changed<'a, A: Stored> {
    pub key: &'a A::Key,
    pub state: &'a Arc<A>,
    pub subject: &'a Subject,
    pub dossier: &'a Dossier,
    /// Of the aggregate's first event among these.
    pub position: i64,
}

impl<'a> Progress<'a> {
    /// From nothing to the present state. `dossiers` are the histories, folded.
    pub fn whole(histories: &'a [History], dossiers: &'a [Dossier]) -> Self {
        let each = |(history, dossier): (&'a History, _)| {
            history.events.iter().map(move |(position, event)| (*position, event, &history.subject, dossier))
        };
        Self(std::iter::zip(histories, dossiers).flat_map(each).collect())
    }

    /// The aggregates of one type that the events changed, each once.
    pub fn changed<A: Stored + 'a>(&self) -> Vec<Changed<'a, A>> {
        let mut first = BTreeMap::new();
        for (position, event, subject, dossier) in &self.0 {
            if let Some(key) = A::key_of(event) {
                first.entry(key).or_insert((*position, *subject, *dossier));
            }
        }
        let changed = |(key, (position, subject, dossier)): (_, (_, _, &'a Dossier))| {
            Some(Changed { key, state: dossier.get::<A>(key)?, subject, dossier, position })
        };
        first.into_iter().filter_map(changed).collect()
    }
}

/// Rows for one table, whose key is `id`.
pub struct Rows {
    pub table: &'static str,
    pub count: usize,
    changing: &'static [&'static str],
    json: String,
}

impl Rows {
    /// Their fields are named like the table's columns. A row that exists gets new values only in the `changing` ones.
    pub fn of(
        table: &'static str,
        changing: &'static [&'static str],
        rows: Vec<impl Serialize>,
    ) -> Result<Self, StoreError> {
        Ok(Self { table, count: rows.len(), changing, json: serde_json::to_string(&rows)? })
    }

    fn given(&self) -> String {
        format!("json_populate_recordset(NULL::{}, $1::json)", self.table)
    }

    pub async fn write(&self, connection: &mut PgConnection) -> Result<(), StoreError> {
        if self.count > 0 {
            let updates: Vec<_> = self.changing.iter().map(|column| format!("{column} = excluded.{column}")).collect();
            let (table, given, updates) = (self.table, self.given(), updates.join(", "));
            let statement =
                format!("INSERT INTO {table} SELECT * FROM {given} ON CONFLICT (id) DO UPDATE SET {updates}");
            sqlx::query(&statement).bind(&self.json).execute(connection).await?;
        }
        Ok(())
    }

    /// The ids of the rows that the table does not have just so, each with whether it has them at all.
    pub(crate) async fn disagreements(&self, connection: &mut PgConnection) -> Result<Vec<(String, bool)>, StoreError> {
        let (table, given) = (self.table, self.given());
        let query = format!(
            "SELECT given.id::text, stored.id IS NOT NULL FROM {given} AS given LEFT JOIN {table} AS stored USING (id)
             WHERE to_jsonb(given) IS DISTINCT FROM to_jsonb(stored)"
        );
        Ok(sqlx::query_as(&query).bind(&self.json).fetch_all(connection).await?)
    }
}
