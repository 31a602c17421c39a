//! Which articles exist, and which steps they get.

use super::{
    ApprovalRules, Article, ArticleCommand, ArticleId, ArticleKind, HoldCause, Plan, ProposalPort, Submission,
    Undecidable, WORK_ITEM_OBJECT_TYPE,
    coverage::Route,
    finding::by_proposal,
    status::{finish, hold, live_articles},
};
use crate::{
    ArticleStatus, ProposalPk, WorkItemId,
    kernel::{Decided, Subject, UnitOfWork},
    rules::{Attributes, Section, Value},
    work_item_among,
    work_items::{Charge, ItemState, WorkItem, article_attributes, attributes_among},
};

pub(crate) fn submit(unit: &mut UnitOfWork, id: ArticleId, submission: Submission) -> Decided {
    file(unit, id, submission).map(drop)
}

/// Returns its subject, which is its work item's if it has one.
fn file(unit: &mut UnitOfWork, id: ArticleId, mut submission: Submission) -> Decided<Subject> {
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
    unit.execute::<Article>(&subject, &id, ArticleCommand::Submit(submission, at)).map(|_| subject)
}

/// Opens an article in place of one that has ended.
pub(super) fn supersede(
    unit: &mut UnitOfWork,
    (id, old): (ArticleId, &Article),
    submission: Submission,
) -> Decided<ArticleId> {
    let new = unit.new_own_id()?;
    let subject = file(unit, new, Submission { supersedes: Some(id), idempotency_key: None, ..submission })?;
    unit.execute::<Article>(&subject, &new, ArticleCommand::TakeOverConversation(old.conversation.clone())).map(|_| new)
}

/// Cancels a live article and opens another, so that no decision carries over.
pub(super) fn start_over(
    unit: &mut UnitOfWork,
    subject: &Subject,
    id: ArticleId,
    submission: Submission,
    why: &str,
) -> Decided<ArticleId> {
    finish(unit, subject, id, ArticleStatus::Cancelled, Some(why))?;
    let old = unit.get::<Article>(subject, &id)?;
    let (successor, replaced) =
        (supersede(unit, (id, &old), submission)?, unit.port::<ProposalPort>()?.article_replaced);
    old.submission.proposals().try_for_each(|pk| replaced(unit, pk, id, successor)).map(|()| successor)
}

/// Starts each live article about the proposal over if someone has joined it, so that they have no say either.
pub(crate) fn follow_people_of(unit: &mut UnitOfWork, pk: ProposalPk) -> Decided {
    let people = (unit.port::<ProposalPort>()?.people)(unit, pk)?;
    for subject in unit.look_up(by_proposal(pk))? {
        for id in live_articles(unit.state(subject)?) {
            let article = unit.get::<Article>(subject, &id)?;
            let has_grown = people.iter().any(|person| article.owners().all(|owner| owner != *person));
            if has_grown && article.submission.proposals().any(|about| about == pk) {
                start_over(unit, subject, id, article.submission.clone(), "someone has joined the proposal")?;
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
    match rules.matching(article.submission.kind(), &attributes) {
        Ok(Some((rule, steps))) => {
            let plan = Plan { rule: rule.clone(), rule_version: unit.rules().version, attributes, steps };
            unit.execute::<Article>(subject, &id, ArticleCommand::Plan(plan)).map(drop)
        }
        Ok(None) if article.submission.automatic => {
            finish(unit, subject, id, ArticleStatus::Cancelled, Some(&needs_none(&article.submission)))
        }
        Ok(None) => hold(unit, subject, id, HoldCause::NoRuleMatches, "no approval rule matches".into()),
        Err(none @ Undecidable::NoStep(_)) => hold(unit, subject, id, HoldCause::NoStepApplies, none.to_string()),
        Err(undecidable) => hold(unit, subject, id, HoldCause::RulesUndecidable, undecidable.to_string()),
    }
}

pub(super) fn needs_none(submission: &Submission) -> String {
    format!("{} needs no approval", submission.charge().map_or("the work item".into(), |charge| charge.to_string()))
}

/// The submitted attributes, overruled by the work item's.
pub(super) fn current_attributes(unit: &UnitOfWork, subject: &Subject, submission: &Submission) -> Decided<Attributes> {
    let mut attributes = submission.attributes.clone();
    if let (Some(id), Some(item)) = (subject.id::<WorkItemId>(), unit.state(subject)?.only::<WorkItem>()) {
        if let Some(charge) = submission.charge() {
            return Ok(attributes_of_charge(unit, &id, item.state(), &charge));
        }
        let own = attributes_for(unit, submission.object_type, &id, item.state());
        // No submitted value may choose the work item's route, or pose as a field that it lacks.
        if submission.object_type == WORK_ITEM_OBJECT_TYPE {
            let is_routed = Route::of(&ApprovalRules::of(unit), ArticleKind::WORK_ITEM, &own) != Route::None;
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

/// The work item's, with the charge's own amount.
pub(super) fn attributes_of_charge(
    unit: &UnitOfWork,
    id: &WorkItemId,
    item: &ItemState,
    charge: &Charge,
) -> Attributes {
    let mut attributes = article_attributes(id, item, &ApprovalRules::of(unit).own_fields);
    for (name, sum) in [("amount", item.charge(charge).amount), ("notToExceed", item.not_to_exceed_without(charge))] {
        attributes.remove(name);
        attributes.extend(sum.map(|sum| (name.into(), Value::Number(sum))));
    }
    attributes
}
