//! Fills shadow tables while the old ones serve, then takes the head lock only to apply the tail and swap.

use std::time::Duration;

use docket_domain::{Asker, Refusal, Scope, Text};
use docket_store::{
    Database, LOCK_KEY, Listing, Progress, Projection, Rows, Session, StoreError,
    history::{self, Basis, History, Meter},
    indexes, log,
};
use futures::TryStreamExt;
use jiff::Timestamp;
use jiff_sqlx::ToSqlx;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use sqlx::{Connection, Executor, PgConnection};

use crate::{
    ProjectionError, Projections, READ_MODELS, ReadModel,
    restated::Restated,
    shadow::{self, NEXT, VIEWS},
};

/// Raise it when deadlines or lookups follow differently from the log.
const INDEXES_VERSION: &str = "3";
/// The timeout frees the head lock if this process freezes. The search path keeps it to the log's own schema.
const SETTINGS: &str = "SET idle_in_transaction_session_timeout = '15s';
    SELECT set_config('search_path', relnamespace::regnamespace::text, false) FROM pg_class WHERE oid = 'log_head'::regclass";
const SHORT_TAIL: i64 = 2000;
const SUBJECTS_AT_ONCE: usize = 500;
const SWAP_ATTEMPTS: usize = 60;

#[derive(Debug, Deserialize)]
pub struct Built {
    pub name: String,
    version: String,
    pub position: i64,
    pub rule_version: u32,
    pub built_at: Timestamp,
}

pub fn built() -> Listing<Built> {
    Listing::new(&[Scope::Analyse, Scope::Read], "derived", "to_json(derived)", "hashtext(name)::bigint")
}

/// Of all read models, with commas.
pub fn names() -> String {
    Vec::from_iter(READ_MODELS.iter().map(|model| model.name)).join(", ")
}

/// All of them if none is named.
pub fn named(name: Option<&str>) -> Result<Vec<&'static ReadModel>, Refusal> {
    let is_named =
        |model: &&ReadModel| name.is_none_or(|name| model.name.eq_ignore_ascii_case(&name.replace('-', "_")));
    match READ_MODELS.iter().filter(is_named).collect::<Vec<_>>() {
        none if none.is_empty() => {
            let (name, known) = (Text::excerpt(name.unwrap_or_default()), names());
            Err(Refusal::invalid(format!("there is no projection {name:?}; there are {known}")))
        }
        models => Ok(models),
    }
}

fn fingerprint(version: u32, definition: &str) -> String {
    format!("{version}-{:.8x}", Sha256::digest(definition))
}

impl ReadModel {
    fn fingerprint(&self) -> String {
        fingerprint(self.version, &[self.definition, self.indexes].concat())
    }
}

/// Makes whatever is missing, or was made by another version of the code.
pub async fn bring_up_to_date(database: &Database, meter: &Meter) -> Result<(), ProjectionError> {
    let stale = async || {
        let built = built().all(&Session::new(database, Asker::docket())).await?;
        let is_stale = |name, version: &str| built.iter().all(|one| (&*one.name, &*one.version) != (name, version));
        let models: Vec<_> = READ_MODELS.iter().filter(|model| is_stale(model.name, &model.fingerprint())).collect();
        let tables = !models.is_empty() || is_stale("views", &fingerprint(1, VIEWS));
        Ok::<_, StoreError>((is_stale("indexes", INDEXES_VERSION), tables.then_some(models)))
    };
    if matches!(stale().await?, (false, None)) {
        return Ok(());
    }
    let mut connection = database.own_connection(SETTINGS).await?;
    connection.execute(&*lock("pg_advisory_lock")).await?;
    let ((indexes, models), basis) = (stale().await?, Basis::now(database).await?);
    if basis.position > 0 && (indexes || models.is_some()) {
        tracing::info!("deriving read models and indexes from {} events", basis.position);
    }
    if indexes {
        indexes::rederive(database, meter).await?;
        note_built(&mut connection, "indexes", INDEXES_VERSION, &basis).await?;
    }
    if let Some(models) = models {
        build(database, &mut connection, &models, basis, meter).await?;
    }
    Ok(connection.close().await?)
}

/// Returns the position at which the new tables took over.
pub async fn rebuild(
    database: &Database,
    models: &[&'static ReadModel],
    meter: &Meter,
) -> Result<i64, ProjectionError> {
    let mut connection = database.own_connection(SETTINGS).await?;
    if !sqlx::query_scalar(&lock("pg_try_advisory_lock")).fetch_one(&mut connection).await? {
        return Err(ProjectionError::Busy);
    }
    let position = build(database, &mut connection, models, Basis::now(database).await?, meter).await?;
    connection.execute("SELECT pg_advisory_unlock_all()").await?;
    Ok(position)
}

fn lock(function: &str) -> String {
    format!("SELECT {function}({LOCK_KEY}) FROM (VALUES ('rebuild')) AS lock (name)")
}

async fn build(
    database: &Database,
    connection: &mut PgConnection,
    models: &[&'static ReadModel],
    basis: Basis,
    meter: &Meter,
) -> Result<i64, ProjectionError> {
    shadow::create(connection, models).await?;

    let (live, restated) =
        (Projections::of(models.iter().copied()), models.iter().any(|model| model.project.is_none()));
    let (projections, restated) = (live.clone(), restated.then(|| Restated::new(database, &basis)).transpose()?);
    let work = move |histories: Vec<History>| {
        let restated = restated.as_ref().map(|restated| restated.rows(&histories)).transpose()?;
        Ok::<Vec<_>, ProjectionError>(rows_of(&projections, &histories)?.into_iter().chain(restated).collect())
    };
    let mut chunks = std::pin::pin!(history::scan(database, basis.position, meter, work));
    while let Some(chunk) = chunks.try_next().await? {
        for rows in chunk {
            rows.insert(connection, NEXT).await?;
        }
    }
    shadow::add_indexes(connection, models).await?;

    let (mut position, mut attempts) = (basis.position, 0);
    loop {
        let head: i64 = sqlx::query_scalar("SELECT position FROM log_head").fetch_one(&mut *connection).await?;
        let tail = head - position;
        catch_up(connection, &live, std::mem::replace(&mut position, head)).await?;
        attempts += 1;
        if tail > SHORT_TAIL && attempts < SWAP_ATTEMPTS / 2 {
            continue;
        }
        match swap(connection, models, (&live, position), &basis).await {
            Err(ProjectionError::Swap(error)) if is_contention(&error) && attempts < SWAP_ATTEMPTS => {
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
            swapped => return swapped,
        }
    }
}

fn rows_of(projections: &Projections, histories: &[History]) -> Result<Vec<Rows>, StoreError> {
    let subject_states: Vec<_> = histories.iter().filter(|_| !projections.0.is_empty()).map(History::fold).collect();
    projections.rows(&Progress::whole(histories, &subject_states))
}

/// Writes the rows of every subject that has changed after `position` again.
async fn catch_up(connection: &mut PgConnection, projections: &Projections, position: i64) -> Result<(), StoreError> {
    for subjects in log::subjects_after(connection, position).await?.chunks(SUBJECTS_AT_ONCE) {
        for rows in rows_of(projections, &history::of_subjects(&mut *connection, subjects, None).await?)? {
            rows.write(connection, NEXT).await?;
        }
    }
    Ok(())
}

async fn swap(
    connection: &mut PgConnection,
    models: &[&ReadModel],
    (live, position): (&Projections, i64),
    basis: &Basis,
) -> Result<i64, ProjectionError> {
    let mut transaction = connection.begin().await?;
    let head = log::lock_head(&mut transaction).await?;
    catch_up(&mut transaction, live, position).await?;
    if let Err(error) = shadow::put_in_place(&mut transaction, models).await {
        transaction.rollback().await?;
        return Err(ProjectionError::Swap(error));
    }
    for model in models {
        let basis = Basis { position: if model.project.is_some() { head } else { basis.position }, ..basis.clone() };
        note_built(&mut transaction, model.name, &model.fingerprint(), &basis).await?;
    }
    note_built(&mut transaction, "views", &fingerprint(1, VIEWS), basis).await?;
    transaction.commit().await?;
    Ok(head)
}

fn is_contention(error: &sqlx::Error) -> bool {
    const LOCK_TIMEOUT_AND_DEADLOCK: [&str; 2] = ["55P03", "40P01"];
    error
        .as_database_error()
        .and_then(|error| error.code())
        .is_some_and(|code| LOCK_TIMEOUT_AND_DEADLOCK.contains(&&*code))
}

async fn note_built(connection: &mut PgConnection, name: &str, version: &str, basis: &Basis) -> Result<(), StoreError> {
    let query = "INSERT INTO derived VALUES ($1, $2, $3, $4, $5) ON CONFLICT (name) DO UPDATE
                 SET (version, position, rule_version, built_at) = ($2, $3, $4, $5)";
    let query = sqlx::query(query).bind(name).bind(version).bind(basis.position).bind(i64::from(basis.rules.version));
    query.bind(basis.at.to_sqlx()).execute(connection).await?;
    Ok(())
}
