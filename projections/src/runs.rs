//! Backtests and rebuilds that run in the background, and are kept with their progress and results.

use std::time::Duration;

use docket_domain::{
    Scope, Text,
    backtest::{Difference, Dimension, Effect, Rerouting},
};
use docket_store::{Listing, Parameter, Session, StoreError, history::Meter};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sqlx::PgPool;
use tokio::sync::Semaphore;

use crate::{ProjectionError, ReadModel, backtest, backtest::Findings, rebuild};

const ANALYSTS: &[Scope] = &[Scope::Analyse];
const HEARTBEAT: Duration = Duration::from_millis(500);
const ROWS_AT_ONCE: usize = 5000;
/// A backtest uses every core, so those of one instance take turns.
static BACKTESTS: Semaphore = Semaphore::const_new(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, strum::Display)]
pub enum Kind {
    Backtest,
    Rebuild,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Status {
    Running,
    Finished,
    Failed,
    Interrupted,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Run {
    pub id: i64,
    pub name: String,
    pub status: Status,
    pub started_by: String,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    pub progress: f64,
    pub error: Option<String>,
    pub result: Option<Kept>,
}

/// A finished backtest, without its lists.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Kept {
    pub source: Text,
    pub findings: Findings,
}

/// Newest first.
pub fn list(kind: Kind, id: Option<i64>) -> Listing<Run> {
    let runs = "(SELECT *, CASE WHEN error IS NOT NULL THEN 'Failed' WHEN ended_at IS NOT NULL THEN 'Finished'
                                WHEN alive_at < now() - interval '30s' THEN 'Interrupted' ELSE 'Running' END AS status
                 FROM runs) AS run";
    Listing::new(ANALYSTS, runs, "to_json(run)", "id")
        .reversed()
        .filter("kind = $?", Some(Text::from(kind.to_string())))
        .filter("id = $?", id)
}

pub fn differences(
    run: i64,
    kind: Option<Text>,
    effect: Option<Effect>,
    group: Option<(Dimension, Text)>,
    field_group: Option<[String; 2]>,
) -> Listing<Difference> {
    let in_group = match group.as_ref().map_or(Dimension::Week, |(dimension, _)| *dimension) {
        Dimension::Week => "document ->> 'week' = $?",
        Dimension::Priority => "lower(document ->> 'priority') = lower($?)",
        Dimension::Facility => "coalesce(document ->> 'facilityId', '') = $?",
        Dimension::Provider => "coalesce(document ->> 'serviceProviderId', '') = $?",
        Dimension::Customer => "coalesce(document ->> 'customerId', '') = $?",
        Dimension::Contract => "coalesce(document -> 'contracts' ->> 1, '') = $?",
        Dimension::Team => "coalesce(document -> 'teams' ->> 1, '') = $?",
    };
    Listing::new(ANALYSTS, "run_rows", "document", "number")
        .filter("run = $? AND list = 'differences'", Some(run))
        .filter("document ->> 'type' = $?", kind)
        .filter("document ->> 'effect' = $?", effect.map(|effect| Text::from(effect.to_string())))
        .filter(in_group, group.map(|(_, name)| name))
        .filter(
            "coalesce(document::jsonb -> 'fields' -> ($?)[1], '[\"\"]') ? ($?)[2]",
            field_group.map(Parameter::texts),
        )
}

pub fn rerouted(run: i64) -> Listing<Rerouting> {
    Listing::new(ANALYSTS, "run_rows", "document", "number").filter("run = $? AND list = 'rerouted'", Some(run))
}

pub async fn delete_backtest(session: &Session, id: i64) -> Result<bool, StoreError> {
    Ok(sqlx::query("DELETE FROM runs WHERE id = $1 AND kind = 'Backtest'")
        .bind(id)
        .execute(session.pool_for(ANALYSTS)?)
        .await?
        .rows_affected()
        > 0)
}

pub async fn start_backtest(session: &Session, name: &str, source: Text) -> Result<i64, StoreError> {
    let (database, by) = (session.database_for(ANALYSTS)?, &session.asker().person);
    let (id, meter, own) =
        (begin(database.pool(), Kind::Backtest, name, by).await?, Meter::default(), database.clone());
    watch(database.pool().clone(), id, meter.clone(), async move {
        let _turn = BACKTESTS.acquire().await;
        let mut findings = backtest::run(&own, &source, &meter).await?;
        keep_rows(own.pool(), id, "differences", &std::mem::take(&mut findings.report.differences)).await?;
        keep_rows(own.pool(), id, "rerouted", &std::mem::take(&mut findings.report.approvals.rerouted)).await?;
        Ok(Some(Kept { source, findings }))
    });
    Ok(id)
}

pub async fn start_rebuild(session: &Session, models: Vec<&'static ReadModel>) -> Result<i64, StoreError> {
    let (database, by) = (session.database_for(ANALYSTS)?, &session.asker().person);
    let name = models.iter().map(|model| model.name).collect::<Vec<_>>().join(", ");
    let (id, meter, own) =
        (begin(database.pool(), Kind::Rebuild, &name, by).await?, Meter::default(), database.clone());
    watch(database.pool().clone(), id, meter.clone(), async move {
        rebuild::rebuild(&own, &models, &meter).await.map(|_| None)
    });
    Ok(id)
}

async fn begin(pool: &PgPool, kind: Kind, name: &str, by: &str) -> Result<i64, StoreError> {
    let query = sqlx::query_scalar("INSERT INTO runs (kind, name, started_by) VALUES ($1, $2, $3) RETURNING id");
    Ok(query.bind(kind.to_string()).bind(name).bind(by).fetch_one(pool).await?)
}

async fn keep_rows(pool: &PgPool, run: i64, list: &str, rows: &[impl Serialize]) -> Result<(), StoreError> {
    let query = "INSERT INTO run_rows SELECT $1, $2, $3 + number, document FROM json_array_elements($4::json) WITH ORDINALITY AS given (document, number)";
    for (before, chunk) in (0i64..).step_by(ROWS_AT_ONCE).zip(rows.chunks(ROWS_AT_ONCE)) {
        sqlx::query(query).bind(run).bind(list).bind(before).bind(serde_json::to_string(chunk)?).execute(pool).await?;
    }
    Ok(())
}

fn watch(
    pool: PgPool,
    id: i64,
    meter: Meter,
    work: impl Future<Output = Result<Option<Kept>, ProjectionError>> + Send + 'static,
) {
    tokio::spawn(async move {
        let heartbeat = async {
            loop {
                tokio::time::sleep(HEARTBEAT).await;
                let query =
                    sqlx::query("UPDATE runs SET alive_at = now(), progress = $2 WHERE id = $1 AND ended_at IS NULL");
                query.bind(id).bind(meter.fraction()).execute(&pool).await.ok();
            }
        };
        let (result, error) = tokio::select! {
            ended = work => ended.map_or_else(|error| (None, Some(error.to_string())), |result| (result, None)),
            never = heartbeat => never,
        };
        let query = "UPDATE runs SET ended_at = now(), result = $2::json, error = $3, progress = CASE WHEN $3 IS NULL THEN 1 ELSE progress END WHERE id = $1";
        let result = result.and_then(|kept| serde_json::to_string(&kept).ok());
        if let Err(error) = sqlx::query(query).bind(id).bind(result).bind(error).execute(&pool).await {
            tracing::error!("the end of run {id} cannot be recorded: {error}");
        }
    });
}
