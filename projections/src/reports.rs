//! Reports, which are SQL views over the read models.

use docket_domain::Scope;
use docket_store::{Session, StoreError};
use serde_json::{Map, Value};
use sqlx::types::Json;

use crate::fields::FieldFilter;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum ReportName {
    ExceptionsByWeek,
    TimeToSolve,
    ProviderScorecard,
    ApprovalCycleTime,
    SlowestRoles,
}

#[derive(Debug, Default)]
pub struct Table {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Value>>,
}

impl ReportName {
    /// With a filter, only of the work items that match it.
    pub async fn read(self, session: &Session, fields: &FieldFilter) -> Result<Table, StoreError> {
        let (view, pool) = (<&str>::from(self), session.pool_for(&[Scope::Read, Scope::Analyse])?);
        let columns =
            "SELECT attname::text FROM pg_attribute WHERE attrelid = $1::regclass AND attnum > 0 ORDER BY attnum";
        let columns: Vec<String> = sqlx::query_scalar(columns).bind(view).fetch_all(pool).await?;
        let source = match fields.json() {
            None => view.into(),
            Some(_) => {
                let definition = sqlx::query_scalar("SELECT rtrim(pg_get_viewdef($1::regclass), ';')").bind(view);
                format!(
                    "({} ({}))",
                    include_str!("sql/matching_work.sql"),
                    definition.fetch_one(pool).await.map(|text: String| text)?
                )
            }
        };
        let query = format!("SELECT to_json(report) FROM {source} AS report");
        let rows: Vec<Json<Map<String, Value>>> =
            sqlx::query_scalar(&query).bind(fields.json().as_deref()).fetch_all(pool).await?;
        let in_order = |Json(mut row): Json<Map<_, _>>| {
            columns.iter().map(|column| row.remove(column).unwrap_or_default()).collect()
        };
        Ok(Table { rows: rows.into_iter().map(in_order).collect(), columns })
    }
}
