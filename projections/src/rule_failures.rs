//! The work items for which an exception rule could not be evaluated.

use docket_domain::{
    ExceptionType, Id, Scope, Text, WorkItemId,
    exceptions::{ExceptionRules, ROUTES, RuleFailures},
    service_contracts::CONTRACTS,
};
use docket_store::{
    Progress, Rows, Session, StoreError,
    status::{self, Status},
};
use jiff::Timestamp;
use jiff_sqlx::ToSqlx;
use serde::Serialize;
use sqlx::types::Json;

use crate::ReadModel;

pub(crate) const READ_MODEL: ReadModel = ReadModel {
    name: "rule_failures",
    version: 1,
    tables: &["rule_failures"],
    definition: include_str!("sql/rule_failures.sql"),
    indexes: "",
    project: Some(rows),
};

#[derive(Serialize)]
struct Row<'a> {
    id: String,
    work_item_id: &'a WorkItemId,
    rule: &'a ExceptionType,
    rule_changed_at: Timestamp,
    cause: &'a Text,
}

fn rows(progress: &Progress<'_>) -> Result<Vec<Rows>, StoreError> {
    let rows = progress.changed::<RuleFailures>().into_iter().flat_map(|item| {
        item.state.by_rule.values().map(move |failure| Row {
            id: format!("{}\t{}", item.key, failure.rule),
            work_item_id: item.key,
            rule: &failure.rule,
            rule_changed_at: failure.rule_changed_at,
            cause: &failure.cause,
        })
    });
    Ok(vec![Rows::of("rule_failures", rows.collect())?])
}

/// The store's status, with the rules that fail in their present form.
pub async fn status(session: &Session) -> Result<Status, StoreError> {
    let (mut status, pool) = (status::read(session).await?, session.pool_for(&[Scope::Admin])?);
    // Reading the rules costs more than all the rest.
    if sqlx::query_scalar("SELECT EXISTS (SELECT FROM rule_failures)").fetch_one(pool).await? {
        let rules = session.rules(None).await?;
        let (book, section) = (&rules.book, rules.section::<ExceptionRules>());
        let active = section.all.iter().filter(|rule| rule.active);
        let all = active.map(|rule| rule.name.id().clone()).chain([CONTRACTS, ROUTES].map(Id::fixed));
        let (names, changes): (Vec<_>, Vec<_>) =
            all.map(|name| (name.to_string(), book.last_change(&name).at.to_sqlx())).unzip();
        let query = sqlx::query_scalar(include_str!("sql/failing_rules.sql")).bind(names).bind(changes);
        status.failing_rules = query.fetch_all(pool).await?.into_iter().map(|Json(rule)| rule).collect();
    }
    Ok(status)
}
