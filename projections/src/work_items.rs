use std::collections::BTreeMap;

use docket_domain::{
    ArticleStatus, CustomerId, FacilityId, Money, PersonId, ProviderId, Scope, Text, WorkItemId,
    approvals::{Article, approval_status},
    calendar::Zone,
    kernel::SubjectState,
    work_items::{Priority, Status, WorkItem, Workflow},
};
use docket_store::{Columns, Listing, Parameter, Progress, Rows, StoreError, event_counts::EventSelection};
use jiff::Timestamp;
use jiff_sqlx::ToSqlx;
use serde::Deserialize;
use sqlx::types::Json;

use crate::{
    ReadModel,
    fields::{self, FieldFilter, Values},
};

pub(crate) const READ_MODEL: ReadModel = ReadModel {
    name: "work_items",
    version: 5,
    tables: &["work_items"],
    definition: include_str!("sql/work_items.sql"),
    indexes: include_str!("sql/work_item_indexes.sql"),
    project: Some(rows),
};

#[derive(Clone, Debug, Deserialize)]
pub struct WorkItemView {
    pub id: WorkItemId,
    pub created_at: Option<Timestamp>,
    pub status: Option<Status>,
    pub open: bool,
    pub on_hold: bool,
    pub is_complex: bool,
    pub eta: Option<Timestamp>,
    pub checked_in_at: Option<Timestamp>,
    pub approval: Option<ArticleStatus>,
    pub priority: Option<Priority>,
    pub workflow: Option<Workflow>,
    pub category: Option<Text>,
    pub customer_id: Option<CustomerId>,
    pub facility_id: Option<FacilityId>,
    pub provider: Option<ProviderId>,
    pub requested_by: Option<PersonId>,
    pub time_zone: Option<Zone>,
    pub amount: Option<Money>,
    pub not_to_exceed: Option<Money>,
    pub description: Option<Text>,
    pub fields: Option<Values>,
    unreadable: Option<Values>,
}

impl WorkItemView {
    pub fn of(id: WorkItemId, subject_state: &SubjectState) -> Option<Self> {
        let item = subject_state.only::<WorkItem>()?.state();
        let details = item.details.clone();
        Some(Self {
            id,
            created_at: item.created_at,
            status: item.status,
            open: item.open(),
            on_hold: item.on_hold,
            is_complex: item.is_complex,
            eta: item.visit.standing_eta(),
            checked_in_at: item.visit.checked_in_at,
            approval: approval_status(subject_state),
            priority: details.priority,
            workflow: details.workflow,
            category: details.category,
            customer_id: details.customer_id,
            facility_id: details.facility_id,
            provider: details.service_provider_id,
            requested_by: details.requested_by,
            time_zone: details.time_zone,
            amount: details.amount,
            not_to_exceed: item.not_to_exceed(),
            description: details.description,
            fields: fields::values(&item.own),
            unreadable: fields::causes(&item.own),
        })
    }
}

fn rows(progress: &Progress<'_>) -> Result<Vec<Rows>, StoreError> {
    let articles =
        progress.changed::<Article>().into_iter().map(|one| (one.subject, (one.subject_state, one.position)));
    let items = progress.changed::<WorkItem>().into_iter().map(|one| (one.subject, (one.subject_state, one.position)));
    let changed: BTreeMap<_, _> = articles.chain(items).collect();
    let rows = Vec::from_iter(changed.into_iter().filter_map(|(subject, (subject_state, position))| {
        Some((position, WorkItemView::of(subject.id()?, subject_state)?))
    }));
    let columns = Columns::new("work_items", &rows)
        .with("position", |(position, _)| *position)
        .with("id", |(_, item)| &*item.id)
        .with("created_at", |(_, item)| item.created_at.map(ToSqlx::to_sqlx))
        .with("eta", |(_, item)| item.eta.map(ToSqlx::to_sqlx))
        .with("checked_in_at", |(_, item)| item.checked_in_at.map(ToSqlx::to_sqlx))
        .with("open", |(_, item)| item.open)
        .with("completed", |(_, item)| item.status == Some(Status::Completed))
        .with("on_hold", |(_, item)| item.on_hold)
        .with("is_complex", |(_, item)| item.is_complex)
        .with("status", |(_, item)| item.status.map(<&str>::from))
        .with("approval", |(_, item)| item.approval.map(<&str>::from))
        .with("priority", |(_, item)| item.priority.map(<&str>::from))
        .with("workflow", |(_, item)| item.workflow.map(<&str>::from))
        .with("category", |(_, item)| item.category.as_deref())
        .with("customer_id", |(_, item)| item.customer_id.as_deref())
        .with("facility_id", |(_, item)| item.facility_id.as_deref())
        .with("provider", |(_, item)| item.provider.as_deref())
        .with("requested_by", |(_, item)| item.requested_by.as_deref())
        .with("time_zone", |(_, item)| item.time_zone.as_ref().map(Zone::name))
        .with("amount", |(_, item)| item.amount.map(String::from))
        .with("not_to_exceed", |(_, item)| item.not_to_exceed.map(String::from))
        .with("description", |(_, item)| item.description.as_deref())
        .with("fields", |(_, item)| item.fields.as_ref().map(Json))
        .with("unreadable", |(_, item)| item.unreadable.as_ref().map(Json));
    Ok(vec![columns.finish()?])
}

pub fn list() -> Listing<WorkItemView> {
    let first_facts =
        EventSelection { aggregate_type: Some("WorkItem".into()), only_first: true, ..Default::default() };
    Listing::new(&[Scope::Read], "work_items", "to_json(work_items)", "position").counted_like(first_facts)
}

pub fn with_fields(fields: FieldFilter) -> Listing<WorkItemView> {
    list().filter("fields @> $?::jsonb", fields.json())
}

pub fn with_ids(ids: &[WorkItemId]) -> Listing<WorkItemView> {
    list().filter("id = ANY($?)", Some(Parameter::texts(ids)))
}
