//! The tables that a rebuild fills. They stand beside the live ones, so that Docket needs no right beyond its own schema.

use sqlx::{Connection, Executor, PgConnection};

use crate::{ProjectionError, READ_MODELS, ReadModel, error::RETIRED};

/// Put before the names of the new tables and their indexes.
pub(crate) const NEXT: &str = "docket_next_";
pub(crate) const VIEWS: &str = include_str!("sql/views.sql");
const RENAME_INDEXES: &str = "SELECT format('ALTER INDEX %s RENAME TO %I', indexrelid::regclass, $1 || substr(relname, length($2) + 1))
    FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid WHERE indrelid = $1::text::regclass AND starts_with(relname, $2)";

/// A new table gets the default privileges, but the policies of the one that it replaces only at the swap.
const HIDE: &str = "SELECT DISTINCT format('REVOKE ALL ON %s FROM %s', oid::regclass, coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'))
    FROM pg_class, aclexplode(relacl) WHERE oid = to_regclass($2) AND grantee <> relowner AND to_regclass($1) IS NOT NULL";

const FOREIGN: &str =
    "SELECT name FROM unnest($1::text[]) AS name WHERE to_regclass(name) IS NOT NULL EXCEPT TABLE read_model_tables";

fn tables<'m>(models: impl IntoIterator<Item = &'m ReadModel>) -> Vec<&'static str> {
    models.into_iter().flat_map(|model| model.tables.iter().copied()).collect()
}

/// Also drops any that a killed rebuild left.
pub(crate) async fn create(connection: &mut PgConnection, models: &[&ReadModel]) -> Result<(), ProjectionError> {
    let foreign = sqlx::query_scalar(FOREIGN).bind(tables(models.iter().copied()));
    if let Some(table) = foreign.fetch_optional(&mut *connection).await? {
        return Err(ProjectionError::ForeignTable(table));
    }
    let drops = tables(READ_MODELS).into_iter().map(|table| format!("DROP TABLE IF EXISTS {NEXT}{table};"));
    let definitions = String::from_iter(drops) + &with_names(models, |model| model.definition);
    let mut transaction = connection.begin().await?;
    transaction.execute(&*definitions).await?;
    let revocations = for_each_table(&mut transaction, models, HIDE).await?;
    transaction.execute(&*revocations).await?;
    Ok(transaction.commit().await?)
}

pub(crate) async fn add_indexes(connection: &mut PgConnection, models: &[&ReadModel]) -> sqlx::Result<()> {
    connection.execute(&*with_names(models, |model| model.indexes)).await.map(drop)
}

/// The models' statements, about their new tables and the live ones of the others.
fn with_names(models: &[&ReadModel], statements: fn(&ReadModel) -> &'static str) -> String {
    let new = tables(models.iter().copied());
    tables(READ_MODELS).into_iter().fold(models.iter().copied().map(statements).collect(), |text: String, table| {
        text.replace(&format!("{{{table}}}"), &format!("{}{table}", if new.contains(&table) { NEXT } else { "" }))
    })
}

/// In a transaction. Whoever could read an old table can read the new one.
pub(crate) async fn put_in_place(transaction: &mut PgConnection, models: &[&ReadModel]) -> sqlx::Result<()> {
    // Writers wait behind this, so it does not wait long for a slow reader.
    transaction.execute("SET LOCAL lock_timeout = '500ms'").await?;
    let access = for_each_table(transaction, models, include_str!("sql/carry_access_over.sql")).await?;
    let tables = tables(models.iter().copied());
    let note = sqlx::query("INSERT INTO read_model_tables SELECT unnest($1::text[]) ON CONFLICT DO NOTHING");
    note.bind(&tables).execute(&mut *transaction).await?;
    for table in &tables {
        let renames = format!(
            "ALTER TABLE IF EXISTS {table} RENAME TO {RETIRED}{table}; ALTER TABLE {NEXT}{table} RENAME TO {table}"
        );
        transaction.execute(&*renames).await?;
    }
    transaction.execute(&*format!("{access}; {VIEWS}")).await?;
    if !tables.is_empty() {
        // No CASCADE: someone's own view on an old table must not vanish with it.
        let retired = Vec::from_iter(tables.iter().map(|table| format!("{RETIRED}{table}"))).join(", ");
        transaction.execute(&*format!("DROP TABLE IF EXISTS {retired}")).await?;
    }
    let renames = for_each_table(transaction, models, RENAME_INDEXES).await?;
    transaction.execute(&*renames).await.map(drop)
}

/// The statements that `query` writes, given each table's name and its shadow's.
async fn for_each_table(connection: &mut PgConnection, models: &[&ReadModel], query: &str) -> sqlx::Result<String> {
    let mut statements: Vec<String> = vec![];
    for table in tables(models.iter().copied()) {
        let query = sqlx::query_scalar(query).bind(table).bind(format!("{NEXT}{table}"));
        statements.extend(query.fetch_all(&mut *connection).await?);
    }
    Ok(statements.join(";"))
}
