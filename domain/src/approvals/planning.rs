//! Which articles exist, and which steps they get.

use super::{
    ApprovalRules, Article, ArticleCommand, ArticleId, HoldCause, Plan, ProposalPort, Submission,
    WORK_ITEM_OBJECT_TYPE,
    coverage::Route,
    finding::by_proposal,
    status::{finish, hold, live_articles},
};
use crate::{
    ArticleStatus, ProposalPk, WorkItemId,
    kernel::{Decided, Subject, UnitOfWork},
    rules::{Attributes, Section},
    work_item_among,
    work_items::{ItemState, WorkItem, article_attributes, attributes_among},
};

/// An article is filed with its work item, if it has one.
pub(crate) fn submit(unit: &mut UnitOfWork, id: ArticleId, mut submission: Submission) -> Decided {
    // Whoever opens an article about a proposal, the proposal's people have no say in it.
    for pk in Vec::from_iter(submission.proposals()) {
        for person in (unit.port::<ProposalPort>()?.people)(unit, pk)? {
            if submission.submitter.as_ref() != Some(&person) && !submission.parties.contains(&person) {
                submission.parties.push(person);
            }
        }
    }
    let subject = work_item_among(&submission.references)?.as_ref().map_or(Subject::of(&id), Subject::of);
    let at = if unit.is_importing() { unit.occurred_at() } else { unit.now() };
    unit.execute::<Article>(&subject, &id, ArticleCommand::Submit(submission, at)).map(drop)
}

/// Opens an article in place of one that was cancelled. One that a rule opened is for the rules to replace.
pub(super) fn submit_again(unit: &mut UnitOfWork, old: ArticleId, submission: &Submission) -> Decided<ArticleId> {
    let new = unit.new_own_id()?;
    submit(unit, new, Submission { supersedes: Some(old), idempotency_key: None, ..submission.clone() }).map(|()| new)
}

/// Starts each live article about the proposal over if someone has joined it, so that they have no say either.
pub(crate) fn follow_people_of(unit: &mut UnitOfWork, pk: ProposalPk) -> Decided {
    let proposals = unit.port::<ProposalPort>()?;
    let people = (proposals.people)(unit, pk)?;
    for subject in unit.look_up(by_proposal(pk))? {
        for id in live_articles(unit.state(subject)?) {
            let article = unit.get::<Article>(subject, &id)?;
            let has_grown = people.iter().any(|person| article.owners().all(|owner| owner != *person));
            if has_grown && article.submission.proposals().any(|about| about == pk) {
                finish(unit, subject, id, ArticleStatus::Cancelled, Some("someone has joined the proposal"))?;
                let successor = submit_again(unit, id, &article.submission)?;
                (proposals.article_replaced)(unit, pk, id, successor)?;
            }
        }
    }
    Ok(())
}

/// Gives the article the steps of the first rule that matches, or holds it.
pub(super) fn plan(unit: &mut UnitOfWork, subject: &Subject, id: ArticleId) -> Decided {
    let (article, rules) = (unit.get::<Article>(subject, &id)?, ApprovalRules::of(unit));
    let item = unit.state(subject)?.only::<WorkItem>().cloned();
    if item.as_ref().is_some_and(|item| item.state().cancelled()) {
        return finish(unit, subject, id, ArticleStatus::Cancelled, Some("the work item is cancelled"));
    }
    if let Some(item_id) =
        subject.id::<WorkItemId>().filter(|_| item.is_none_or(|item| item.state().created_at.is_none()))
    {
        return hold(unit, subject, id, HoldCause::WorkItemUnknown, format!("work item {item_id} is not known yet"));
    }
    let attributes = current_attributes(unit, subject, &article.submission)?;
    match rules.matching(article.submission.object_type, &attributes) {
        Ok(Some(rule)) => {
            let rule_version = unit.rules().version;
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
    if let (Some(id), Some(item)) = (subject.id::<WorkItemId>(), unit.state(subject)?.only::<WorkItem>()) {
        let own = attributes_for(unit, submission.object_type, &id, item.state());
        // No submitted value may choose the work item's route, or pose as a field that it lacks.
        if submission.object_type == WORK_ITEM_OBJECT_TYPE {
            let is_routed = Route::of(&ApprovalRules::of(unit), WORK_ITEM_OBJECT_TYPE, &own) != Route::None;
            let is_field = |name: &str| attributes_among(u64::MAX).any(|field| field.name == name);
            attributes.retain(|name, _| !is_routed && (name == "amount" || !is_field(name)));
        }
        attributes.retain(|name, _| ApprovalRules::of(unit).own_fields.get(name).is_none());
        attributes.extend(own);
    }
    Ok(attributes)
}

/// An article of another type, such as an extension, asks for an amount of its own.
pub(super) fn attributes_for(unit: &UnitOfWork, object_type: i32, id: &WorkItemId, item: &ItemState) -> Attributes {
    let mut attributes = article_attributes(id, item, &ApprovalRules::of(unit).own_fields);
    attributes.retain(|name, _| name != "amount" || object_type == WORK_ITEM_OBJECT_TYPE);
    attributes
}
