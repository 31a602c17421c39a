//! Corrects what format 1 recorded about approvals.

use std::sync::Arc;

use jiff::Timestamp;

use super::{
    ApprovalRules, Article, ArticleHeading, ArticleId, Ending, StepStatus, Submission, WORK_ITEM_OBJECT_TYPE,
    coverage::{Comparison, own_articles},
    finding::locate,
    importing::record_outcome,
    matching::rematch,
    planning::start_over,
    progress::advance,
    rematching::Request,
    staffing::{may_bypass, past_deciders},
    status::{finish, live_articles},
    steps_of,
};
use crate::{
    ArticleStatus, WorkItemId,
    kernel::{Decided, Subject, UnitOfWork},
    rules::{Rules, Section},
    work_item_among,
    work_items::{ItemState, WorkItem, article_attributes},
};

pub(crate) fn upgrade(unit: &mut UnitOfWork, subject: &Subject) -> Decided {
    let mut may_ask = false;
    for id in live_articles(unit.state(subject)?) {
        if was_swayed(unit, subject, id)? {
            may_ask |= cancel_swayed(unit, subject, id)?;
        }
    }
    if let Some(id) = &subject.id::<WorkItemId>() {
        may_ask |= was_passed_over(unit, subject, id)?;
        rematch(unit, id, may_ask)?;
    }
    live_articles(unit.state(subject)?).into_iter().try_for_each(|article| advance(unit, subject, article))
}

/// Whether one of the article's owners decided a step, or got one bypassed.
fn was_swayed(unit: &UnitOfWork, subject: &Subject, id: ArticleId) -> Decided<bool> {
    let (state, article) = (unit.state(subject)?, unit.get::<Article>(subject, &id)?);
    for (step, _) in steps_of(state, id).filter(|(_, step)| step.status == StepStatus::Bypassed) {
        if !may_bypass(unit, subject, step)? {
            return Ok(true);
        }
    }
    Ok(past_deciders(state, id).any(|decider| article.owners().any(|owner| owner == decider)))
}

/// Returns true if a rule had opened it, and its successor is for the rules to decide.
fn cancel_swayed(unit: &mut UnitOfWork, subject: &Subject, id: ArticleId) -> Decided<bool> {
    let (submission, why) =
        (unit.get::<Article>(subject, &id)?.submission.clone(), "its requester had a say in one of its steps");
    match submission.automatic {
        true => finish(unit, subject, id, ArticleStatus::Cancelled, Some(why)).map(|()| true),
        false => start_over(unit, subject, id, submission, why).map(|_| false),
    }
}

/// Format 1 cancelled the article for which an archive had an outcome.
pub(crate) fn restore_outcome(
    unit: &mut UnitOfWork,
    heading: &ArticleHeading,
    outcome: (ArticleStatus, Timestamp),
) -> Decided {
    let (subject, named) = match (locate(unit, heading.id)?, work_item_among(&heading.references)) {
        (Some((subject, id)), _) => (subject, Some(id)),
        (None, Ok(Some(item))) => (Subject::of(&item), None),
        (None, _) => return Ok(()),
    };
    let state = unit.state(&subject)?;
    let awaits_it = |(id, article): &(&ArticleId, &Arc<Article>)| {
        let Submission { object_type, automatic, .. } = article.submission;
        let is_replaceable = |ending: &Ending| match article.imported {
            Some(_) => ending.at < outcome.1 && (named.is_none() || ending.status != outcome.0),
            None => ending.reason.as_deref().is_some_and(|why| why.ends_with(" before the import")),
        };
        named.map_or(automatic && object_type == heading.object_type_said(), |named| named == **id)
            && article.ending.as_ref().is_some_and(is_replaceable)
            && past_deciders(state, **id).next().is_none()
    };
    let found = state.all::<Article>().rfind(awaits_it).map(|(id, article)| (*id, article.submission.clone()));
    match found {
        Some((id, submission)) => record_outcome(unit, &subject, id, submission, outcome).map(drop),
        None => Ok(()),
    }
}

/// Whether the request changed under the rules in force without an article, or only one cancelled by hand stood for it.
fn was_passed_over(unit: &UnitOfWork, subject: &Subject, id: &WorkItemId) -> Decided<bool> {
    let (state, rules, published_at) =
        (unit.state(subject)?, ApprovalRules::of(unit), Rules::of(unit).book.published_at);
    let Some(item) = state.only::<WorkItem>() else { return Ok(false) };
    let mut before = ItemState::default();
    item.facts().filter(|dated| dated.recorded_at < published_at).for_each(|dated| before.apply(dated));
    let has_changed = Request::of(&rules, state, id, &before) != Request::of(&rules, state, id, item.state());
    Ok(match own_articles(state).pop() {
        Some((last, article)) => {
            let now = &article_attributes(id, item.state(), &rules.own_fields);
            has_changed
                && !Comparison { rules: &rules, book: &Rules::of(unit).book, state, id: last, article, now }
                    .is_the_same()
        }
        None => {
            has_changed || state.all::<Article>().any(|(_, one)| one.submission.object_type == WORK_ITEM_OBJECT_TYPE)
        }
    })
}
