//! How a list of exceptions is narrowed, ordered and grouped.

use async_graphql::{Context, Enum, ID, InputObject, InputType, Json};
use docket_projections::{
    exceptions::{self, teams::Memberships},
    fields::Values,
};
use jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::types::ExceptionStatus;
use crate::graphql::{
    access::Access,
    errors::Answered,
    fields,
    scalars::{optional_id, optional_text, search, time},
    work_items::Priority,
};

#[derive(Clone, Default, InputObject)]
pub(super) struct ExceptionFilter {
    /// Of this work item.
    work_item_id: Option<ID>,
    /// Of this type.
    #[graphql(name = "type")]
    kind: Option<String>,
    /// In this status.
    status: Option<ExceptionStatus>,
    /// The work item's present priority.
    priority: Option<Priority>,
    /// The work item's facility.
    facility_id: Option<ID>,
    /// The work item's present provider.
    service_provider_id: Option<ID>,
    /// The work item's customer.
    customer_id: Option<ID>,
    /// Under the contract of this name.
    contract: Option<String>,
    /// Of this team.
    team: Option<ID>,
    /// If true: those of the caller's teams or escalated to them, and those that have no team. For a caller in no team, all.
    my_teams: Option<bool>,
    /// Escalated to anyone, or to no one.
    escalated: Option<bool>,
    /// Recorded before this time. With it, work on all that match spares those that have come since.
    raised_before: Option<Timestamp>,
    /// Claimed by this person.
    claimed_by: Option<ID>,
    /// Claimed by anyone, or by no one.
    claimed: Option<bool>,
    /// Snoozed right now, or not.
    snoozed: Option<bool>,
    /// Due at or after this time.
    due_from: Option<Timestamp>,
    /// Due before this time.
    due_before: Option<Timestamp>,
    /// Words that must all occur, in any letter case, in its type, subject, comment, notes, reason for solving, ticket id,
    /// team or dispatcher's id or name, or in the work item's id, description, facility or priority.
    search: Option<String>,
    /// Own fields with the values that its work item must have, as in {region: "West"}. A list must include the given ones.
    fields: Option<Json<Values>>,
}

impl ExceptionFilter {
    /// As a variable would give them.
    pub fn given_parts(&self) -> Map<String, Value> {
        let mut parts = json!(self.to_value());
        parts["fields"] = json!(self.fields);
        let mut parts = parts.as_object_mut().map(std::mem::take).unwrap_or_default();
        parts.retain(|_, value| !value.is_null());
        parts
    }

    pub async fn checked(self, context: &Context<'_>, restated: bool) -> Answered<exceptions::ExceptionFilter> {
        Ok(exceptions::ExceptionFilter {
            fields: fields::filter(context, self.fields).await?,
            restated,
            work_item_id: optional_id(self.work_item_id)?,
            kind: optional_text(self.kind),
            open: self.status.map(|status| status == ExceptionStatus::Open),
            priority: self.priority.map(Into::into),
            facility_id: optional_id(self.facility_id)?,
            service_provider_id: optional_id(self.service_provider_id)?,
            customer_id: optional_id(self.customer_id)?,
            contract: optional_text(self.contract),
            team: optional_id(self.team)?,
            teams: if self.my_teams == Some(true) {
                Memberships::of_asker(context.session()).await?
            } else {
                Memberships::default()
            },
            escalated: self.escalated,
            raised_before: self.raised_before.map(time).transpose()?,
            claimed_by: optional_id(self.claimed_by)?,
            claimed: self.claimed,
            snoozed: self.snoozed,
            due_from: self.due_from.map(time).transpose()?,
            due_before: self.due_before.map(time).transpose()?,
            search: exceptions::Search::new(context.session(), &search(self.search)?).await?,
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "exceptions::ExceptionOrder")]
pub(super) enum ExceptionOrder {
    /// In the order in which they were recorded. The default.
    Oldest,
    Newest,
    DueFirst,
    DueLast,
    /// Critical first, and then oldest first.
    Priority,
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "exceptions::ExceptionGrouping")]
pub(super) enum ExceptionGrouping {
    Type,
    Status,
    Priority,
    Facility,
    ServiceProvider,
    ClaimedBy,
    Customer,
    Contract,
    Team,
}
