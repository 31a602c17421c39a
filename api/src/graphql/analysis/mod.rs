//! For analysts: backtests, rebuilds and reports.

mod backtest;
mod run_status;

use async_graphql::{Context, Enum, ID, Json, Object, SimpleObject};
use backtest::Backtest;
use docket_domain::{
    RULE_READER, Refusal,
    Scope::{Analyse, Read},
    rules::RulesRefusal,
};
use docket_projections::{
    READ_MODELS,
    fields::Values,
    rebuild, reports,
    runs::{self, Kind, Run},
};
use jiff::Timestamp;
use run_status::RunStatus;

use super::{
    access::{Access, Needs},
    errors::{Answered, Failure},
    paging::{Paged, Paging, page, page_cost},
    scalars::required_text,
};

#[derive(Default)]
pub(super) struct AnalysisQueries;

#[Object]
impl AnalysisQueries {
    /// One backtest, with its progress or its findings.
    #[graphql(guard = "Needs([Analyse])")]
    async fn backtest(&self, context: &Context<'_>, id: ID) -> Answered<Option<Backtest>> {
        Ok(find(context, Kind::Backtest, id.parse().unwrap_or_default()).await?.map(Backtest))
    }

    /// Stored backtests, newest first.
    #[graphql(guard = "Needs([Analyse])", complexity = "page_cost(first.or(last), child_complexity)")]
    async fn backtests(
        &self,
        context: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        last: Option<i32>,
        before: Option<String>,
    ) -> Answered<Paged<Backtest>> {
        page(context, runs::list(Kind::Backtest, None), Paging { first, after, last, before }, Backtest).await
    }

    /// The read models, and when each was last built from the log.
    #[graphql(guard = "Needs([Analyse])")]
    async fn projections(&self, context: &Context<'_>) -> Answered<Vec<Projection>> {
        let built = rebuild::built().all(context.session()).await?;
        let known = READ_MODELS.iter().filter_map(|model| built.iter().find(|one| one.name == model.name));
        Ok(known
            .map(|one| Projection {
                name: one.name.clone(),
                built_at: one.built_at,
                position: one.position,
                rule_version: one.rule_version,
            })
            .collect())
    }

    /// The rebuilds that were started through GraphQL, newest first.
    #[graphql(guard = "Needs([Analyse])", complexity = "page_cost(first.or(last), child_complexity)")]
    async fn rebuilds(
        &self,
        context: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        last: Option<i32>,
        before: Option<String>,
    ) -> Answered<Paged<Rebuild>> {
        page(context, runs::list(Kind::Rebuild, None), Paging { first, after, last, before }, Rebuild::from).await
    }

    /// A report. The SQL view of the same name has the same rows. With `fields`, it is only about the work items that
    /// have those values in their own fields.
    #[graphql(guard = "Needs([Read, Analyse])", complexity = 20_000)]
    async fn report(&self, context: &Context<'_>, name: ReportName, fields: Option<Json<Values>>) -> Answered<Report> {
        let fields = super::fields::filter(context, fields).await?;
        let reports::Table { columns, rows } = reports::ReportName::from(name).read(context.session(), &fields).await?;
        Ok(Report { columns, rows: Json(rows) })
    }
}

#[derive(Default)]
pub(super) struct AnalysisMutations;

#[Object]
impl AnalysisMutations {
    /// Starts trying a draft of the rules on all of history. It changes and sends nothing. `basedOn` is the version that
    /// was edited; if another is in force, the draft may undo it, and is refused.
    #[graphql(guard = "Needs([Analyse])", complexity = "50_000 + child_complexity")]
    async fn start_backtest(
        &self,
        context: &Context<'_>,
        name: String,
        source: String,
        based_on: Option<u32>,
    ) -> Answered<Backtest> {
        RULE_READER.parse_draft(&source).map_err(Refusal::from)?;
        let current = super::rules::RuleBook::find(context, None).await?.version;
        if let Some(expected) = based_on.filter(|expected| *expected != current) {
            return Err(Refusal::from(RulesRefusal::RulesChanged { expected, current }).into());
        }

        let id = runs::start_backtest(context.session(), &required_text("name", name)?, source.into()).await?;
        started(context, Kind::Backtest, id).await.map(Backtest)
    }

    /// Deletes a stored backtest. False if there is none.
    #[graphql(guard = "Needs([Analyse])")]
    async fn delete_backtest(&self, context: &Context<'_>, id: ID) -> Answered<bool> {
        Ok(runs::delete_backtest(context.session(), id.parse().unwrap_or_default()).await?)
    }

    /// Starts building one projection again, or all. The old tables serve until the new ones take over.
    #[graphql(guard = "Needs([Analyse])", complexity = "50_000 + child_complexity")]
    async fn start_rebuild(&self, context: &Context<'_>, projection: Option<String>) -> Answered<Rebuild> {
        let id = runs::start_rebuild(context.session(), rebuild::named(projection.as_deref())?).await?;
        started(context, Kind::Rebuild, id).await.map(Rebuild::from)
    }
}

async fn find(context: &Context<'_>, kind: Kind, id: i64) -> Answered<Option<Run>> {
    context.find(runs::list(kind, Some(id))).await
}

async fn started(context: &Context<'_>, kind: Kind, id: i64) -> Answered<Run> {
    find(context, kind, id).await?.ok_or_else(|| Failure::new("FAILED", "the run was deleted at once"))
}

/// A read model.
#[derive(SimpleObject)]
struct Projection {
    /// For `startRebuild`.
    name: String,
    /// When it was last built. All but `restated` have been kept current since.
    built_at: Timestamp,
    /// The log's position then.
    position: i64,
    /// The version of the rules then.
    rule_version: u32,
}

/// Projections being built again.
#[derive(SimpleObject)]
struct Rebuild {
    /// Opaque.
    id: ID,
    /// Their names.
    projections: String,
    /// Where it stands.
    status: RunStatus,
    /// From 0 to 1.
    progress: f64,
    /// Who started it.
    started_by: String,
    /// When.
    started_at: Timestamp,
    /// Null until it has finished or failed.
    ended_at: Option<Timestamp>,
    /// Why it failed.
    error: Option<String>,
}

impl From<Run> for Rebuild {
    fn from(Run { id, name, status, started_by, started_at, ended_at, progress, error, .. }: Run) -> Self {
        Self {
            id: id.into(),
            projections: name,
            status: status.into(),
            progress,
            started_by,
            started_at,
            ended_at,
            error,
        }
    }
}

#[derive(SimpleObject)]
struct Report {
    /// Their names.
    columns: Vec<String>,
    /// A list of rows, each a list of values in the order of the columns.
    rows: Json<Vec<Vec<serde_json::Value>>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "reports::ReportName")]
enum ReportName {
    ExceptionsByWeek,
    TimeToSolve,
    ProviderScorecard,
    ApprovalCycleTime,
    SlowestRoles,
}
