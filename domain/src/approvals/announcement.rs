use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Article, ArticleId, WORK_ITEM_OBJECT_TYPE};
use crate::{
    ANNOUNCEMENTS, ArticleStatus, NotificationOutcome, Reference,
    kernel::{Effect, Routing, Subject},
};

/// What Docket publishes about approvals.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Announcement {
    ArticleCreated(ArticleHeading),
    StepPending { article: ArticleHeading, step: i32, minutes_to_approve: i64 },
    StepTimeout { article: ArticleHeading, step: i32, due_at: Timestamp },
    EvaluateStep { article: ArticleHeading, step: i32 },
    ArticleFinished { article: ArticleHeading, status: ArticleStatus },
    NotificationOutcome { references: Vec<Reference>, outcome: NotificationOutcome },
}

impl Effect for Announcement {
    const NAME: &str = "Announce";

    fn routing(&self, subject: &Subject) -> Routing {
        Routing::new(ANNOUNCEMENTS, subject)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ArticleHeading {
    pub id: ArticleId,
    pub object_type: i32,
    pub references: Vec<Reference>,
}

impl ArticleHeading {
    /// An outcome that names a work item and no type is about that work item.
    pub(super) fn object_type_said(&self) -> i32 {
        let names_item = self.references.iter().any(|reference| reference.work_item_id().is_some());
        if self.object_type == 0 && names_item { WORK_ITEM_OBJECT_TYPE } else { self.object_type }
    }

    pub(super) fn of(id: ArticleId, article: &Article) -> Self {
        Self { id, object_type: article.submission.object_type, references: article.submission.references.clone() }
    }
}
