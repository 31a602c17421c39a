use std::collections::BTreeMap;

use docket_domain::{
    ArticleStatus, Scope, WorkItemId,
    approvals::{Article, approval_status},
    kernel::SubjectState,
    work_items::{Details, Status, WorkItem},
};
use docket_store::{Listing, Parameter, Progress, Rows, StoreError};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::ReadModel;

pub(crate) const READ_MODEL: ReadModel = ReadModel {
    name: "work_items",
    version: 2,
    tables: &["work_items"],
    definition: include_str!("sql/work_items.sql"),
    project: Some(rows),
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkItemView {
    pub id: WorkItemId,
    pub created_at: Option<Timestamp>,
    pub details: Details,
    pub status: Option<Status>,
    pub open: bool,
    pub on_hold: bool,
    pub is_complex: bool,
    pub eta: Option<Timestamp>,
    pub checked_in_at: Option<Timestamp>,
    pub approval: Option<ArticleStatus>,
}

impl WorkItemView {
    pub fn of(id: &WorkItemId, subject_state: &SubjectState) -> Option<Self> {
        let item = subject_state.only::<WorkItem>()?.state();
        Some(Self {
            id: id.clone(),
            created_at: item.created_at,
            details: Details { not_to_exceed: item.not_to_exceed(), ..item.details.clone() },
            status: item.status,
            open: item.open(),
            on_hold: item.on_hold,
            is_complex: item.is_complex,
            eta: item.visit.standing_eta(),
            checked_in_at: item.visit.checked_in_at,
            approval: approval_status(subject_state),
        })
    }
}

fn rows(progress: &Progress<'_>) -> Result<Vec<Rows>, StoreError> {
    let articles =
        progress.changed::<Article>().into_iter().map(|one| (one.subject, (one.subject_state, one.position)));
    let items = progress.changed::<WorkItem>().into_iter().map(|one| (one.subject, (one.subject_state, one.position)));
    let rows = articles.chain(items).collect::<BTreeMap<_, _>>().into_iter().filter_map(
        |(subject, (subject_state, position))| {
            let id = subject.id::<WorkItemId>()?;
            let view = WorkItemView::of(&id, subject_state)?;
            let texts = [
                view.details.service_provider_id.as_ref().map(ToString::to_string),
                view.status.map(|status| status.to_string()),
            ];
            Some((id, position, view, texts))
        },
    );
    Ok(vec![Rows::documents("work_items", ["provider", "status"], rows)?])
}

pub fn list() -> Listing<WorkItemView> {
    Listing::new(&[Scope::Read], "work_items", "document", "position").only_growing()
}

pub fn with_ids(ids: &[WorkItemId]) -> Listing<WorkItemView> {
    list().filter("id = ANY($?)", Some(Parameter::texts(ids)))
}
