//! Runs the upgrade of a log of format 1 through the writer. If it is interrupted, the next start does it again.

use docket_domain::upgrade::Upgrade;
use futures::{TryStreamExt, future::ready};
use jiff::Timestamp;
use jiff_sqlx::ToSqlx;
use sqlx::{Connection, PgConnection};

use crate::{
    Cause, CommandEntry, Database, Environment, LaneQueues, Original, Projection, Store, StoreError,
    inbox::Decompressor, log::parse_subjects, tasks,
};

const BATCH: i64 = 256;

/// The time up to which the log was judged, if it is waiting for its upgrade.
pub async fn owed(database: &Database) -> Result<Option<Timestamp>, StoreError> {
    let owed = sqlx::query_scalar("SELECT judged_until FROM upgrade").fetch_optional(database.pool()).await?;
    Ok(owed.map(jiff_sqlx::Timestamp::to_jiff))
}

/// `outcome_in` reads an imported message again.
pub async fn finish(
    database: &Database,
    projections: Box<dyn Projection>,
    judged_until: Timestamp,
    outcome_in: impl Fn(&Original) -> Option<Upgrade>,
) -> Result<(), StoreError> {
    tracing::info!("upgrading the log");
    let (store, writer) = Store::new(database.clone(), LaneQueues::default(), projections, Environment::LIVE);
    let run = async move {
        commit(&store, vec![Upgrade::Rules { judged_until }]).await?;
        restore_outcomes(&store, outcome_in).await?;
        correct_subjects(&store).await
    };
    tokio::join!(run, writer).0?;
    let mut connection = database.pool().acquire().await?;
    let mut transaction = connection.begin().await?;
    tasks::write(&mut transaction, &[], &[tasks::wake_all(Cause::Deadline)?]).await?;
    sqlx::query("DELETE FROM upgrade").execute(&mut *transaction).await?;
    Ok(transaction.commit().await?)
}

async fn restore_outcomes(store: &Store, outcome_in: impl Fn(&Original) -> Option<Upgrade>) -> Result<(), StoreError> {
    let mut connection = store.database().own_connection("").await?;
    let mut decompressor = Decompressor::new(store.database(), &mut connection, None).await?;
    let query = format!(
        "SELECT {} FROM inbox WHERE queue = 'archive' OR frame IS NOT NULL",
        Decompressor::columns(store.database())
    );
    let outcomes = sqlx::query(&query).fetch(&mut connection).try_filter_map(|row| {
        ready(
            decompressor
                .original(&row, 0)
                .map(|original| (&*original.queue == "archive").then(|| outcome_in(&original)).flatten()),
        )
    });
    let mut batches = std::pin::pin!(outcomes.try_chunks(BATCH as usize));
    while let Some(batch) = batches.try_next().await.map_err(|failed| failed.1)? {
        commit(store, batch).await?;
    }
    Ok(())
}

async fn correct_subjects(store: &Store) -> Result<(), StoreError> {
    for kind in ["person", "article", "workitem"] {
        // A semicolon is the character after the colon.
        let (mut last, end) = (format!("{kind}:"), format!("{kind};"));
        loop {
            let query =
                "SELECT DISTINCT subject FROM events WHERE subject > $1 AND subject < $2 ORDER BY subject LIMIT $3";
            let query = sqlx::query_scalar(query).bind(last).bind(&end).bind(BATCH);
            let names: Vec<String> = query.fetch_all(store.pool()).await?;
            let Some(reached) = names.last().cloned() else { break };
            commit(store, parse_subjects(names)?.into_iter().map(Upgrade::Subject).collect()).await?;
            last = reached;
        }
    }
    Ok(())
}

async fn commit(store: &Store, parts: Vec<Upgrade>) -> Result<(), StoreError> {
    let results = store.enqueue(parts.iter().cloned().map(|part| CommandEntry::upgrade(part).into()).collect()).await;
    for (part, result) in parts.into_iter().zip(results.ok_or(StoreError::Timeout)?) {
        result.map_err(|cause| StoreError::Upgrade { part: format!("{part:?}"), cause })?;
    }
    Ok(())
}

/// For a restored export of format 1.
pub(crate) async fn owe(connection: &mut PgConnection, judged_until: Timestamp) -> Result<(), StoreError> {
    let query = sqlx::query("INSERT INTO upgrade (judged_until) VALUES ($1)").bind(judged_until.to_sqlx());
    Ok(query.execute(connection).await.map(drop)?)
}

/// Also true before the migrations have run.
pub(crate) async fn is_owed(connection: &mut PgConnection) -> Result<bool, StoreError> {
    let is_migrated =
        sqlx::query_scalar("SELECT to_regclass('upgrade') IS NOT NULL").fetch_one(&mut *connection).await?;
    Ok(match is_migrated {
        true => sqlx::query_scalar("SELECT EXISTS (SELECT FROM upgrade)").fetch_one(connection).await?,
        false => true,
    })
}
