//! Corrects what format 1 recorded about people and approvals.

use std::sync::Arc;

use jiff::Timestamp;

use super::{
    Article, ArticleHeading, ArticleId, ArticleStatus, Delegation, Ending, Person, PersonCommand, StepStatus,
    Submission, WORK_ITEM_OBJECT_TYPE,
    coverage::{Comparison, own_articles},
    finding::locate,
    importing::record_outcome,
    planning::{live_articles, submit},
    progress::{advance, finish},
    rematching::{Request, rematch},
    staffing::{may_bypass, past_deciders},
    steps_of, work_item_among,
};
use crate::{
    Id, PersonId,
    engine::{Decided, Subject, UnitOfWork},
    proposals,
    rules::article_attributes,
    work_items::{ItemState, WorkItem},
};

/// Moves what was kept under another letter case to the person's one record. The later value of each detail wins.
pub(crate) fn merge_spelling(unit: &mut UnitOfWork, spelling: &Id) -> Decided {
    let (person, old_subject) = (PersonId::from(spelling.clone()), Subject::Person(spelling.clone()));
    if person.id() == spelling {
        return Ok(());
    }
    let old = unit.get::<Person>(&old_subject, spelling)?;
    let contact = old.contact_changes().into_iter().map(|(change, at)| PersonCommand::ChangeContact(change, at));
    let lasting = old.delegations.iter().filter(|one| one.until > unit.now() && one.to != person).cloned();
    let delegations =
        lasting.map(|Delegation { to, role, from, until, .. }| PersonCommand::Delegate { to, role, from, until });
    for command in contact.chain(delegations).collect::<Vec<_>>() {
        unit.execute::<Person>(&(&person).into(), person.id(), command)?;
    }
    unit.execute::<Person>(&old_subject, spelling, PersonCommand::MergeInto(person)).map(drop)
}

pub(crate) fn upgrade(unit: &mut UnitOfWork, subject: &Subject) -> Decided {
    let mut may_ask = false;
    for id in live_articles(unit.state(subject)?) {
        if was_swayed(unit, subject, id)? {
            may_ask |= start_over(unit, subject, id)?;
        }
    }
    if let Some(id) = subject.work_item_id() {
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
fn start_over(unit: &mut UnitOfWork, subject: &Subject, id: ArticleId) -> Decided<bool> {
    let submission = unit.get::<Article>(subject, &id)?.submission.clone();
    finish(unit, subject, id, ArticleStatus::Cancelled, Some("its requester had a say in one of its steps"))?;
    if !submission.automatic {
        let successor = unit.new_own_id()?;
        proposals::pass_approval_on(unit, &submission.references, id, successor)?;
        submit(unit, successor, Submission { supersedes: Some(id), idempotency_key: None, ..submission.clone() })?;
    }
    Ok(submission.automatic)
}

/// Format 1 cancelled the article for which an archive had an outcome.
pub(crate) fn restore_outcome(
    unit: &mut UnitOfWork,
    heading: &ArticleHeading,
    outcome: (ArticleStatus, Timestamp),
) -> Decided {
    let (subject, named) = match (locate(unit, heading.id)?, work_item_among(&heading.references)) {
        (Some((subject, id)), _) => (subject, Some(id)),
        (None, Ok(Some(item))) => (Subject::WorkItem(item.clone()), None),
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
fn was_passed_over(unit: &UnitOfWork, subject: &Subject, id: &Id) -> Decided<bool> {
    let (state, rules, published_at) = (unit.state(subject)?, unit.rules(), unit.rule_book()?.published_at);
    let Some(item) = state.only::<WorkItem>() else { return Ok(false) };
    let mut before = ItemState::default();
    item.facts().filter(|dated| dated.recorded_at < published_at).for_each(|dated| before.apply(dated));
    let has_changed = Request::of(&rules, state, id, &before) != Request::of(&rules, state, id, item.state());
    Ok(match own_articles(state).pop() {
        Some((last, article)) => {
            let now = &article_attributes(id, item.state());
            has_changed && !Comparison { rules: &rules, state, id: last, article, now }.is_the_same()
        }
        None => {
            has_changed || state.all::<Article>().any(|(_, one)| one.submission.object_type == WORK_ITEM_OBJECT_TYPE)
        }
    })
}
