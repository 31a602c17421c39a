//! A read model's rows, ready to be sent with one statement.

use serde::Serialize;
use sqlx::{Encode, PgConnection, Postgres, Type, postgres::PgHasArrayType};

use crate::{
    StoreError,
    statement::{Encoded, Part, Statement, arguments},
};

/// Rows for one table, whose key is `id`.
pub struct Rows {
    pub table: &'static str,
    pub count: usize,
    columns: Vec<String>,
    /// An array for each column, or else all rows in one JSON text.
    is_by_column: bool,
    values: Vec<Encoded>,
}

/// Rows that are given column by column, which costs PostgreSQL and Docket far less than JSON.
pub struct Columns<'r, T> {
    rows: &'r [T],
    built: Result<Rows, StoreError>,
}

impl<'r, T> Columns<'r, T> {
    pub fn new(table: &'static str, rows: &'r [T]) -> Self {
        let built = Rows { table, count: rows.len(), columns: vec![], is_by_column: true, values: vec![] };
        Self { rows, built: Ok(built) }
    }

    pub fn with<V>(self, column: &str, value: impl Fn(&'r T) -> V) -> Self
    where
        V: 'r + Encode<'r, Postgres> + Type<Postgres> + PgHasArrayType,
    {
        let add = |mut built: Rows| {
            built.columns.push(column.into());
            built.values.push(Encoded::new(Vec::from_iter(self.rows.iter().map(value)))?);
            Ok(built)
        };
        Self { rows: self.rows, built: self.built.and_then(add) }
    }

    pub fn finish(self) -> Result<Rows, StoreError> {
        self.built
    }
}

impl Rows {
    /// Their fields are named like the table's columns.
    pub fn of(table: &'static str, rows: Vec<impl Serialize>) -> Result<Self, StoreError> {
        let first = serde_json::to_value(rows.first())?;
        let columns = first.as_object().into_iter().flat_map(|row| row.keys().cloned()).collect();
        let values = vec![Encoded::new(serde_json::to_string(&rows)?)?];
        Ok(Self { table, count: rows.len(), columns, is_by_column: false, values })
    }

    /// A query for the rows, as `table` would have them.
    fn given(&self, table: &str) -> String {
        if self.is_by_column {
            let columns = std::iter::zip(1.., &self.columns).map(|(place, name)| format!("unnest(${place}) AS {name}"));
            format!("SELECT {}", Vec::from_iter(columns).join(", "))
        } else {
            format!("SELECT {} FROM json_populate_recordset(NULL::{table}, $1::json)", self.columns.join(", "))
        }
    }

    /// Adds the rows or replaces them; `position` keeps its first value. `prefix` is put before the table's name.
    pub async fn write(&self, connection: &mut PgConnection, prefix: &str) -> Result<(), StoreError> {
        Statement::new(self.upsert(prefix).as_slice())?.execute(connection).await
    }

    /// The same, twice as fast, for rows that are known to be new.
    pub async fn insert(&self, connection: &mut PgConnection, prefix: &str) -> Result<(), StoreError> {
        Statement::new(self.part(prefix, "").as_slice())?.execute(connection).await
    }

    pub(crate) fn upsert(&self, prefix: &str) -> Option<Part<'_>> {
        let changing = self.columns.iter().filter(|column| !["id", "position"].contains(&column.as_str()));
        let updates = Vec::from_iter(changing.map(|column| format!("{column} = excluded.{column}"))).join(", ");
        self.part(prefix, &format!("ON CONFLICT (id) DO UPDATE SET {updates}"))
    }

    fn part(&self, prefix: &str, ending: &str) -> Option<Part<'_>> {
        (self.count > 0).then(|| {
            let table = format!("{prefix}{}", self.table);
            let insert = format!("INSERT INTO {table} ({}) {} {ending}", self.columns.join(", "), self.given(&table));
            Part::with(insert, &self.values)
        })
    }

    /// The ids of the rows that the table does not have just so, each with whether it has them at all.
    pub(crate) async fn disagreements(&self, connection: &mut PgConnection) -> Result<Vec<(String, bool)>, StoreError> {
        if self.count == 0 {
            return Ok(vec![]);
        }
        let (table, given) = (self.table, self.given(self.table));
        let of = |side| Vec::from_iter(self.columns.iter().map(|column| format!("{side}.{column}"))).join(", ");
        // JSON cannot be compared as it is.
        let comparable = if self.is_by_column { "" } else { "to_jsonb" };
        let query = format!(
            "SELECT given.id::text, stored.id IS NOT NULL FROM ({given}) AS given LEFT JOIN {table} AS stored USING (id)
             WHERE {comparable}(ROW({})) IS DISTINCT FROM {comparable}(ROW({}))",
            of("given"),
            of("stored")
        );
        Ok(sqlx::query_as_with(&query, arguments(self.values.iter())?).fetch_all(connection).await?)
    }
}
