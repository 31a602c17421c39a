//! Reports, which are SQL views over the read models.

use docket_domain::Scope;
use docket_store::{Session, StoreError};
use serde_json::{Map, Value};
use sqlx::types::Json;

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
    pub async fn read(self, session: &Session) -> Result<Table, StoreError> {
        let (view, pool) = (<&str>::from(self), session.pool_for(&[Scope::Read, Scope::Analyse])?);
        let columns =
            "SELECT attname::text FROM pg_attribute WHERE attrelid = $1::regclass AND attnum > 0 ORDER BY attnum";
        let columns: Vec<String> = sqlx::query_scalar(columns).bind(view).fetch_all(pool).await?;
        let rows: Vec<Json<Map<String, Value>>> =
            sqlx::query_scalar(&format!("SELECT to_json({view}) FROM {view}")).fetch_all(pool).await?;
        let in_order = |Json(mut row): Json<Map<_, _>>| {
            columns.iter().map(|column| row.remove(column).unwrap_or_default()).collect()
        };
        Ok(Table { rows: rows.into_iter().map(in_order).collect(), columns })
    }
}
