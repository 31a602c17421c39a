use docket_domain::{
    Id,
    approvals::{ArticleId, ArticleStatus},
    work_items::{Details, ItemState, Status, WorkItem},
};
use docket_store::{Listing, Progress, Projection, StoreError};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sqlx::PgConnection;

use crate::upsert::{Keyed, upsert};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkItemView {
    pub id: Id,
    pub created_at: Option<Timestamp>,
    pub details: Details,
    pub status: Option<Status>,
    pub open: bool,
    pub on_hold: bool,
    pub is_complex: bool,
    pub eta: Option<Timestamp>,
    pub checked_in_at: Option<Timestamp>,
    pub approval: Option<(ArticleId, ArticleStatus)>,
}

impl WorkItemView {
    fn of(id: &Id, item: &ItemState) -> Self {
        Self {
            id: id.clone(),
            created_at: item.created_at,
            details: Details { not_to_exceed: item.not_to_exceed(), ..item.details.clone() },
            status: item.status,
            open: item.open(),
            on_hold: item.on_hold,
            is_complex: item.is_complex,
            eta: item.visit.eta,
            checked_in_at: item.visit.checked_in_at,
            approval: item.approval,
        }
    }
}

pub(crate) struct WorkItems;

#[async_trait::async_trait]
impl Projection for WorkItems {
    async fn apply(&self, connection: &mut PgConnection, progress: &Progress<'_>) -> Result<(), StoreError> {
        let changed = progress.changed::<WorkItem>().into_iter();
        let rows = changed.map(|item| Keyed {
            id: item.key,
            position: item.position,
            document: WorkItemView::of(item.key, item.state.state()),
        });
        upsert(connection, "work_items", &["document"], rows.collect()).await
    }
}

pub fn list() -> Listing<WorkItemView> {
    Listing::new("work_items", "document", "position")
}

pub fn with_ids(ids: &[Id]) -> Listing<WorkItemView> {
    list().filter("id = ANY($?)", Some(ids))
}
