//! The work items for which an exception rule could not be evaluated.

use docket_domain::{
    ExceptionType, Text, WorkItemId,
    exceptions::{ExceptionRules, RuleFailures},
};
use docket_store::{
    Progress, Rows, StoreError, history,
    status::{self, Status},
};
use jiff::Timestamp;
use jiff_sqlx::ToSqlx;
use serde::Serialize;
use sqlx::{PgPool, types::Json};

#[derive(Serialize)]
struct Row<'a> {
    id: String,
    work_item_id: &'a WorkItemId,
    rule: &'a ExceptionType,
    rule_changed_at: Timestamp,
    cause: &'a Text,
}

pub(crate) fn rows(progress: &Progress<'_>) -> Result<Vec<Rows>, StoreError> {
    let rows = progress.changed::<RuleFailures>().into_iter().flat_map(|item| {
        item.state.by_rule.values().map(move |failure| Row {
            id: format!("{}\t{}", item.key, failure.rule),
            work_item_id: item.key,
            rule: &failure.rule,
            rule_changed_at: failure.rule_changed_at,
            cause: &failure.cause,
        })
    });
    Ok(vec![Rows::of("rule_failures", &["rule_changed_at", "cause"], rows.collect())?])
}

/// The store's status, with the rules that fail in their present form.
pub async fn status(pool: &PgPool) -> Result<Status, StoreError> {
    let mut status = status::read(pool).await?;
    // Reading the rules costs more than all the rest.
    if sqlx::query_scalar("SELECT EXISTS (SELECT FROM rule_failures)").fetch_one(pool).await? {
        let rules = history::compiled_rules(pool, None).await?;
        let (book, section) = (&rules.book, rules.section::<ExceptionRules>());
        let active = section.all.iter().filter(|rule| rule.active);
        let (names, changes): (Vec<_>, Vec<_>) =
            active.map(|rule| (rule.name.to_string(), book.last_change(rule.name.id()).at.to_sqlx())).unzip();
        let query = sqlx::query_scalar(include_str!("sql/failing_rules.sql")).bind(names).bind(changes);
        status.failing_rules = query.fetch_all(pool).await?.into_iter().map(|Json(rule)| rule).collect();
    }
    Ok(status)
}
