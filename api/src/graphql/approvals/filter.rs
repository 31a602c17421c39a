//! How a list of articles is narrowed and ordered.

use async_graphql::{Context, Enum, ID, InputObject, Json};
use docket_domain::Scope::Read;
use docket_projections::{approvals, fields::Values};
use jiff::Timestamp;

use crate::graphql::{
    access::Access,
    errors::Answered,
    fields,
    scalars::{self, Decimal, optional_id},
    work_items::ArticleStatus,
};

/// Of a list, one value is enough, so an empty one matches nothing.
#[derive(Default, InputObject)]
pub(super) struct ArticleFilter {
    /// As "domain~~type~~id".
    reference: Option<String>,
    /// In this status.
    status: Option<ArticleStatus>,
    /// In one of these.
    statuses: Option<Vec<ArticleStatus>>,
    /// Of these object types.
    object_type_id: Option<Vec<i32>>,
    /// Planned by a rule with one of these names.
    rule: Option<Vec<String>>,
    /// As in `Article.submittedBy`.
    submitted_by: Option<ID>,
    /// With a pending step that this person may decide.
    assignee: Option<ID>,
    /// With a decision or a vote by one of these people, or in their name.
    decided_by: Option<Vec<ID>>,
    /// For this amount or more.
    amount_from: Option<Decimal>,
    /// For this amount or less.
    amount_to: Option<Decimal>,
    /// Submitted at or after this time.
    submitted_from: Option<Timestamp>,
    /// Submitted before this time.
    submitted_before: Option<Timestamp>,
    /// Ended at or after this time.
    finished_from: Option<Timestamp>,
    /// Ended before this time.
    finished_before: Option<Timestamp>,
    /// Own fields with the values that its work item must have, as in {region: "West"}. A list must include the given ones.
    /// It needs the scope read.
    fields: Option<Json<Values>>,
}

impl ArticleFilter {
    pub async fn checked(self, context: &Context<'_>) -> Answered<approvals::ArticleFilter> {
        self.fields.as_ref().map_or(Ok(()), |_| context.asker().require_any(&[Read]))?;
        let time = |given: Option<Timestamp>| given.map(scalars::time).transpose();
        let statuses = self.statuses.or(self.status.map(|only| vec![only]));
        let fits = |status: &ArticleStatus| self.status.is_none_or(|only| only == *status);
        Ok(approvals::ArticleFilter {
            reference: self.reference.map(|reference| reference.parse()).transpose()?,
            statuses: statuses.map(|all| all.into_iter().filter(fits).map(Into::into).collect()),
            object_types: self.object_type_id,
            rules: self.rule.map(|names| names.into_iter().map(Into::into).collect()),
            submitter: optional_id(self.submitted_by)?,
            assignee: optional_id(self.assignee)?,
            deciders: self
                .decided_by
                .map(|people| people.iter().map(|person| scalars::id(person)).collect())
                .transpose()?,
            amount_from: self.amount_from.map(|amount| amount.0),
            amount_to: self.amount_to.map(|amount| amount.0),
            submitted_from: time(self.submitted_from)?,
            submitted_before: time(self.submitted_before)?,
            finished_from: time(self.finished_from)?,
            finished_before: time(self.finished_before)?,
            fields: fields::filter(context, self.fields).await?,
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "approvals::ArticleOrder")]
pub(super) enum ArticleOrder {
    /// The default.
    Oldest,
    Newest,
    /// One without an amount counts as the lowest.
    AmountHighest,
    AmountLowest,
}
