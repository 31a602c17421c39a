//! Which articles exist, and which steps they get.

use super::{
    Article, ArticleCommand, ArticleId, ArticleStatus, HoldCause, Plan, Submission, WORK_ITEM_OBJECT_TYPE,
    coverage::Route,
    progress::{finish, hold},
    work_item_among,
};
use crate::{
    Id,
    engine::{Decided, Subject, SubjectState, UnitOfWork},
    proposals::{Proposal, proposal_among},
    rules::{Attributes, article_attributes, attributes_among},
    work_items::{ItemState, WorkItem},
};

/// An article is filed with its work item, if it has one.
pub(crate) fn submit(unit: &mut UnitOfWork, id: ArticleId, mut submission: Submission) -> Decided {
    // Whoever opens an article about a proposal, the proposal's people have no say in it.
    for pk in submission.references.chunks(1).filter_map(proposal_among) {
        for person in unit.get::<Proposal>(&Subject::Proposal(pk), &pk)?.people() {
            if submission.submitter.as_ref() != Some(person) && !submission.parties.contains(person) {
                submission.parties.push(person.clone());
            }
        }
    }
    let subject = work_item_among(&submission.references)?.cloned().map_or(Subject::Article(id), Subject::WorkItem);
    let at = if unit.is_importing() { unit.occurred_at() } else { unit.now() };
    unit.execute::<Article>(&subject, &id, ArticleCommand::Submit(submission, at)).map(drop)
}

pub(super) fn live_articles(state: &SubjectState) -> Vec<ArticleId> {
    state.all::<Article>().filter(|(_, article)| article.is_live()).map(|(id, _)| *id).collect()
}

/// Gives the article the steps of the first rule that matches, or holds it.
pub(super) fn plan(unit: &mut UnitOfWork, subject: &Subject, id: ArticleId) -> Decided {
    let (article, rules) = (unit.get::<Article>(subject, &id)?, unit.rules());
    let item = unit.state(subject)?.only::<WorkItem>().cloned();
    if item.as_ref().is_some_and(|item| item.state().cancelled()) {
        return finish(unit, subject, id, ArticleStatus::Cancelled, Some("the work item is cancelled"));
    }
    if let Some(item_id) = subject.work_item_id().filter(|_| item.is_none_or(|item| item.state().created_at.is_none()))
    {
        return hold(unit, subject, id, HoldCause::WorkItemUnknown, format!("work item {item_id} is not known yet"));
    }
    let attributes = current_attributes(unit, subject, &article.submission)?;
    match rules.approval_for(article.submission.object_type, &attributes) {
        Ok(Some(rule)) => {
            let rule_version = unit.rule_book()?.version;
            let plan = Plan { rule: rule.name.clone(), rule_version, attributes, steps: rule.steps.clone() };
            unit.execute::<Article>(subject, &id, ArticleCommand::Plan(plan)).map(drop)
        }
        Ok(None) if article.submission.automatic => {
            finish(unit, subject, id, ArticleStatus::Cancelled, Some("the work item needs no approval"))
        }
        Ok(None) => hold(unit, subject, id, HoldCause::NoRuleMatches, "no approval rule matches".into()),
        Err(undecidable) => hold(unit, subject, id, HoldCause::RulesUndecidable, undecidable.to_string()),
    }
}

/// The submitted attributes, overruled by the work item's.
pub(super) fn current_attributes(unit: &UnitOfWork, subject: &Subject, submission: &Submission) -> Decided<Attributes> {
    let mut attributes = submission.attributes.clone();
    if let (Some(id), Some(item)) = (subject.work_item_id(), unit.state(subject)?.only::<WorkItem>()) {
        let own = attributes_for(submission.object_type, id, item.state());
        // No submitted value may choose the work item's route, or pose as a field that it lacks.
        if submission.object_type == WORK_ITEM_OBJECT_TYPE {
            let is_routed = Route::of(&unit.rules(), WORK_ITEM_OBJECT_TYPE, &own) != Route::None;
            let is_field = |name: &str| attributes_among(u64::MAX).any(|field| field.name == name);
            attributes.retain(|name, _| !is_routed && (name == "amount" || !is_field(name)));
        }
        attributes.extend(own);
    }
    Ok(attributes)
}

/// An article of another type, such as an extension, asks for an amount of its own.
pub(super) fn attributes_for(object_type: i32, id: &Id, item: &ItemState) -> Attributes {
    let mut attributes = article_attributes(id, item);
    attributes.retain(|name, _| name != "amount" || object_type == WORK_ITEM_OBJECT_TYPE);
    attributes
}
