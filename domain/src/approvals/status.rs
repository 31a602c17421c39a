//! Where articles and steps stand, and the commands that hold or end an article.

use std::sync::Arc;

use super::{Article, ArticleCommand, Ending, Hold, HoldCause, Step, StepId, StepStatus};
use crate::{
    ArticleId, ArticleStatus,
    kernel::{Decided, Subject, SubjectState, UnitOfWork},
};

pub(super) fn live_articles(state: &SubjectState) -> Vec<ArticleId> {
    state.all::<Article>().filter(|(_, article)| article.is_live()).map(|(id, _)| *id).collect()
}

/// An article's steps, in order.
pub fn steps_of(state: &SubjectState, article: ArticleId) -> impl Iterator<Item = (StepId, &Arc<Step>)> {
    (1..).map_while(move |number| {
        let id = StepId { article, number };
        Some((id, state.get::<Step>(&id)?))
    })
}

pub(super) fn pending_steps(state: &SubjectState) -> impl Iterator<Item = (StepId, &Step)> {
    state.all::<Step>().filter(|(_, step)| step.status == StepStatus::Pending).map(|(id, step)| (*id, &**step))
}

pub(super) fn hold(
    unit: &mut UnitOfWork,
    subject: &Subject,
    id: ArticleId,
    cause: HoldCause,
    detail: String,
) -> Decided {
    unit.execute::<Article>(subject, &id, ArticleCommand::Hold(Hold { cause, detail: detail.into() })).map(drop)
}

pub(crate) fn finish(
    unit: &mut UnitOfWork,
    subject: &Subject,
    id: ArticleId,
    status: ArticleStatus,
    reason: Option<&str>,
) -> Decided {
    let ending = Ending { status, at: unit.now(), reason: reason.map(Into::into) };
    unit.execute::<Article>(subject, &id, ArticleCommand::Finish(ending)).map(drop)
}
