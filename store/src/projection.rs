use std::{collections::BTreeMap, sync::Arc};

use docket_domain::kernel::{Decider, Event, Subject, SubjectState};
use serde::Serialize;
use sqlx::{PgConnection, Postgres, QueryBuilder};

use crate::{StoreError, history::History};

/// A read model. Its rows are written in the transaction that appends the events, so it is never behind.
pub trait Projection: Send + Sync {
    fn rows(&self, progress: &Progress<'_>) -> Result<Vec<Rows>, StoreError>;
}

/// Some events with their positions, each with its subject's state after the last of them.
pub struct Progress<'a>(pub(crate) Vec<(i64, &'a Event, &'a Subject, &'a SubjectState)>);

pub struct Changed<'a, A: Decider> {
    pub key: &'a A::Key,
    pub state: &'a Arc<A>,
    pub subject: &'a Subject,
    pub subject_state: &'a SubjectState,
    /// Of the aggregate's first event among these.
    pub position: i64,
}

impl<'a> Progress<'a> {
    /// From nothing to the present state. `subject_states` are the histories, folded.
    pub fn whole(histories: &'a [History], subject_states: &'a [SubjectState]) -> Self {
        let each = |(history, subject_state): (&'a History, _)| {
            history.events.iter().map(move |(position, event)| (*position, event, &history.subject, subject_state))
        };
        Self(std::iter::zip(histories, subject_states).flat_map(each).collect())
    }

    /// The aggregates of one type that the events changed, each once.
    pub fn changed<A: Decider>(&self) -> Vec<Changed<'a, A>> {
        self.changed_by(|_| true)
    }

    /// The same for some of the events.
    pub fn changed_by<A: Decider>(&self, matters: impl Fn(&A::Event) -> bool) -> Vec<Changed<'a, A>> {
        let mut first = BTreeMap::new();
        for (position, event, subject, subject_state) in &self.0 {
            if let Some((key, _)) = event.of::<A>().filter(|(_, event)| matters(event)) {
                first.entry(key).or_insert((*position, *subject, *subject_state));
            }
        }
        let changed = |(key, (position, subject, subject_state)): (_, (_, _, &'a SubjectState))| {
            Some(Changed { key, state: subject_state.get::<A>(key)?, subject, subject_state, position })
        };
        first.into_iter().filter_map(changed).collect()
    }
}

/// Rows for one table, whose key is `id`.
pub struct Rows {
    pub table: &'static str,
    pub count: usize,
    /// All columns but `id` and `position`, which keep their first values.
    changing: Vec<String>,
    values: Values,
}

enum Values {
    Json(String),
    /// Ids, positions, documents, and any further columns. PostgreSQL takes these twice as fast.
    Documents(Vec<String>, Vec<i64>, Vec<String>, Vec<Vec<Option<String>>>),
}

impl Rows {
    /// Their fields are named like the table's columns.
    pub fn of(table: &'static str, rows: Vec<impl Serialize>) -> Result<Self, StoreError> {
        let first = serde_json::to_value(rows.first())?;
        let columns = first.as_object().into_iter().flat_map(|row| row.keys());
        let changing = columns.filter(|column| !["id", "position"].contains(&column.as_str())).cloned().collect();
        Ok(Self { table, count: rows.len(), changing, values: Values::Json(serde_json::to_string(&rows)?) })
    }

    /// For a table that has a text `id`, a `position`, a `document` and then only the `text_columns`.
    pub fn documents<const TEXTS: usize>(
        table: &'static str,
        text_columns: [&str; TEXTS],
        rows: impl Iterator<Item = (impl ToString, i64, impl Serialize, [Option<String>; TEXTS])>,
    ) -> Result<Self, StoreError> {
        let (mut ids, mut positions, mut documents, mut columns) = (vec![], vec![], vec![], vec![vec![]; TEXTS]);
        for (id, position, document, texts) in rows {
            ids.push(id.to_string());
            positions.push(position);
            documents.push(serde_json::to_string(&document)?);
            std::iter::zip(&mut columns, texts).for_each(|(column, text)| column.push(text));
        }
        let changing = ["document"].into_iter().chain(text_columns).map(Into::into).collect();
        Ok(Self { table, count: ids.len(), changing, values: Values::Documents(ids, positions, documents, columns) })
    }

    /// `before`, the rows as a table, and `after`.
    fn query(&self, table: &str, before: &str, after: &str) -> QueryBuilder<'_, Postgres> {
        let mut query = QueryBuilder::new(before);
        match &self.values {
            Values::Json(json) => {
                query.push(format!("json_populate_recordset(NULL::{table}, ")).push_bind(json).push("::json)")
            }
            Values::Documents(ids, positions, documents, columns) => {
                query.push("(SELECT unnest(").push_bind(ids).push(") AS id, unnest(").push_bind(positions);
                query.push(") AS position, unnest(").push_bind(documents).push(")::json AS document");
                for (name, column) in std::iter::zip(self.changing.iter().skip(1), columns) {
                    query.push(", unnest(").push_bind(column).push(format!(") AS {name}"));
                }
                query.push(")")
            }
        };
        query.push(after);
        query
    }

    /// `prefix` is put before the table's name.
    pub async fn write(&self, connection: &mut PgConnection, prefix: &str) -> Result<(), StoreError> {
        if self.count > 0 {
            let table = format!("{prefix}{}", self.table);
            let updates: Vec<_> = self.changing.iter().map(|column| format!("{column} = excluded.{column}")).collect();
            let (insert, update) = (
                format!("INSERT INTO {table} SELECT * FROM "),
                format!(" AS given ON CONFLICT (id) DO UPDATE SET {}", updates.join(", ")),
            );
            self.query(&table, &insert, &update).build().execute(connection).await?;
        }
        Ok(())
    }

    /// The ids of the rows that the table does not have just so, each with whether it has them at all.
    pub(crate) async fn disagreements(&self, connection: &mut PgConnection) -> Result<Vec<(String, bool)>, StoreError> {
        let differing = format!(
            " AS given LEFT JOIN {} AS stored USING (id) WHERE to_jsonb(given) IS DISTINCT FROM to_jsonb(stored)",
            self.table
        );
        Ok(self
            .query(self.table, "SELECT given.id::text, stored.id IS NOT NULL FROM ", &differing)
            .build_query_as()
            .fetch_all(connection)
            .await?)
    }
}
