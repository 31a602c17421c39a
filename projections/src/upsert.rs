use docket_store::StoreError;
use serde::Serialize;
use sqlx::PgConnection;

/// Writes rows, whose fields are named like the table's columns, with one statement.
/// A row that exists keeps its `position`, and gets new values in the `changing` columns.
pub(crate) async fn upsert(
    connection: &mut PgConnection,
    table: &'static str,
    changing: &[&'static str],
    rows: Vec<impl Serialize>,
) -> Result<(), StoreError> {
    if rows.is_empty() {
        return Ok(());
    }
    let updates: Vec<_> = changing.iter().map(|column| format!("{column} = excluded.{column}")).collect();
    let statement = format!(
        "INSERT INTO {table} SELECT * FROM json_populate_recordset(NULL::{table}, $1::json) ON CONFLICT (id) DO UPDATE SET {}",
        updates.join(", ")
    );
    sqlx::query(&statement).bind(serde_json::to_string(&rows)?).execute(connection).await?;
    Ok(())
}

/// The row of a table that is only looked up by id.
#[derive(Serialize)]
pub(crate) struct Keyed<'a, K, T> {
    pub id: &'a K,
    pub position: i64,
    pub document: T,
}
