//! The table of work that is too large for one commit.
//!
//! A task is added in the commit that asks for it, and a subject's row is deleted in the commit that runs it. So none
//! is lost in a crash, and no instance needs to know what another has done.

use docket_domain::{
    FEATURES,
    kernel::{Deferred, Targets, TaskCause, Wake},
};
use sqlx::{PgConnection, PgPool};

use crate::{Cause, StoreError};

/// For one commit, which a request may have to wait for.
pub(crate) const AT_ONCE: i64 = 128;

/// The row that wakes every subject.
pub(crate) const FOR_ALL: &str = "(subject, lookup) = ('', '')";

pub(crate) struct NewTask {
    pub deferred: Deferred,
    pub cause: Cause,
    pub follows: Option<i64>,
}

#[derive(sqlx::FromRow)]
pub(crate) struct StoredTask {
    pub number: i64,
    /// Empty if it is for many.
    pub subject: String,
    lookup: String,
    pub task: String,
    last_subject: String,
    pub cause: String,
    pub follows: Option<i64>,
}

/// `finished` are deleted first, so that a task which is asked for again in the same batch runs again.
pub(crate) async fn write(connection: &mut PgConnection, finished: &[i64], new: &[NewTask]) -> Result<(), StoreError> {
    if !finished.is_empty() {
        sqlx::query("DELETE FROM tasks WHERE number = ANY($1)").bind(finished).execute(&mut *connection).await?;
    }
    let (mut subjects, mut tasks, mut delays, mut causes, mut positions) = (vec![], vec![], vec![], vec![], vec![]);
    for task in new {
        match &task.deferred.targets {
            Targets::One(subject) => {
                subjects.push(subject.to_string());
                tasks.push(&*task.deferred.task);
                delays.push(task.deferred.delay.as_secs_f64());
                causes.push(task.cause.to_string());
                positions.push(task.follows);
            }
            Targets::Indexed(lookup) => start_over(connection, &lookup.to_string(), task).await?,
            Targets::All => start_over(connection, "", task).await?,
        }
    }
    if !subjects.is_empty() {
        let query = "INSERT INTO tasks (subject, task, due_at, cause, follows)
            SELECT unnest($1::text[]), unnest($2::text[]), now() + unnest($3::float8[]) * interval '1 second',
                   unnest($4::text[]), unnest($5::bigint[])
            ON CONFLICT DO NOTHING";
        sqlx::query(query)
            .bind(subjects)
            .bind(tasks)
            .bind(delays)
            .bind(causes)
            .bind(positions)
            .execute(connection)
            .await?;
    }
    Ok(())
}

/// The new number keeps whoever is splitting the old row from moving the new one on.
async fn start_over(connection: &mut PgConnection, lookup: &str, task: &NewTask) -> Result<(), StoreError> {
    let query = "INSERT INTO tasks (lookup, task, cause, follows) VALUES ($1, $2, $3, $4)
        ON CONFLICT (subject, lookup, task) DO UPDATE SET (number, last_subject, cause, follows) = (DEFAULT, '', $3, $4)";
    let query = sqlx::query(query).bind(lookup).bind(&task.deferred.task).bind(task.cause.to_string());
    Ok(query.bind(task.follows).execute(connection).await.map(drop)?)
}

/// For the end of an import, a restore or an upgrade.
pub(crate) fn wake_all(cause: Cause) -> Result<NewTask, StoreError> {
    Ok(NewTask { deferred: Deferred::new(&Wake, Targets::All, TaskCause::Deadline)?, cause, follows: None })
}

/// Oldest first.
pub(crate) async fn due(pool: &PgPool) -> Result<Vec<StoredTask>, StoreError> {
    let query = "SELECT * FROM tasks WHERE due_at <= now() ORDER BY due_at, number LIMIT $1";
    Ok(sqlx::query_as(query).bind(AT_ONCE).fetch_all(pool).await?)
}

/// Those of the numbers that have not been run yet.
pub(crate) async fn waiting(connection: &mut PgConnection, numbers: Vec<i64>) -> Result<Vec<i64>, StoreError> {
    if numbers.is_empty() {
        return Ok(numbers);
    }
    Ok(sqlx::query_scalar("SELECT number FROM tasks WHERE number = ANY($1)")
        .bind(numbers)
        .fetch_all(connection)
        .await?)
}

/// Gives the next subjects of a task for many a row each, or deletes it if none is left.
pub(crate) async fn split(pool: &PgPool, task: &StoredTask) -> Result<(), StoreError> {
    let query = match task.lookup.is_empty() {
        true => "SELECT DISTINCT subject FROM events WHERE subject > $1 AND $2 = '' ORDER BY subject LIMIT $3",
        false => "SELECT subject FROM lookups WHERE subject > $1 AND key = $2 ORDER BY subject LIMIT $3",
    };
    let query = sqlx::query_scalar(query).bind(&task.last_subject).bind(&task.lookup).bind(AT_ONCE);
    let mut next: Vec<String> = query.fetch_all(pool).await?;
    let Some(reached) = next.last().cloned() else {
        return Ok(sqlx::query("DELETE FROM tasks WHERE number = $1")
            .bind(task.number)
            .execute(pool)
            .await
            .map(drop)?);
    };
    let is_timed =
        |name: &str| name.split_once(':').is_some_and(|(kind, _)| FEATURES.catalog.timed_kinds().contains(&kind));
    next.retain(|name| !task.lookup.is_empty() || is_timed(name));
    let query = sqlx::query(include_str!("sql/split_task.sql")).bind(task.number).bind(&task.last_subject);
    Ok(query.bind(reached).bind(next).execute(pool).await.map(drop)?)
}

pub(crate) async fn postpone(pool: &PgPool, number: i64) -> Result<(), StoreError> {
    let query = sqlx::query("UPDATE tasks SET due_at = now() + interval '1 minute' WHERE number = $1");
    Ok(query.bind(number).execute(pool).await.map(drop)?)
}
