//! Which articles exist, and which steps they get.

use super::{
    Article, ArticleCommand, ArticleId, ArticleStatus, HoldCause, Plan, Reference, Submission, WORK_ITEM_OBJECT_TYPE,
    progress::{finish, hold},
    work_item_among,
};
use crate::{
    Id,
    engine::{Decided, Dossier, Subject, Turn},
    rules::{Attributes, article_attributes},
    work_items::WorkItem,
};

/// An article is filed with its work item, if it has one.
pub(crate) fn submit(turn: &mut Turn, id: ArticleId, submission: Submission) -> Decided {
    let subject = work_item_among(&submission.references)?.cloned().map_or(Subject::Article(id), Subject::WorkItem);
    turn.execute::<Article>(&subject, &id, ArticleCommand::Submit(submission, turn.now())).map(drop)
}

pub(super) fn live_articles(dossier: &Dossier) -> Vec<ArticleId> {
    dossier.all::<Article>().filter(|(_, article)| article.is_live()).map(|(id, _)| *id).collect()
}

/// Gives the article the steps of the first rule that matches, or holds it.
pub(super) fn plan(turn: &mut Turn, subject: &Subject, id: ArticleId) -> Decided {
    let (article, rules) = (turn.get::<Article>(subject, &id)?, turn.rules());
    let item = turn.dossier(subject)?.only::<WorkItem>().cloned();
    if item.as_ref().is_some_and(|item| item.state().cancelled()) {
        return finish(turn, subject, id, ArticleStatus::Cancelled, Some("the work item is cancelled"));
    }
    if let Some(item_id) = subject.work_item_id().filter(|_| item.is_none_or(|item| item.state().created_at.is_none()))
    {
        return hold(turn, subject, id, HoldCause::WorkItemUnknown, format!("work item {item_id} is not known yet"));
    }
    let attributes = current_attributes(turn, subject, &article.submission)?;
    match rules.approval_for(article.submission.object_type, &attributes) {
        Ok(Some(rule)) => {
            let rule_version = turn.rule_book()?.version;
            let plan = Plan { rule: rule.name.clone(), rule_version, attributes, steps: rule.steps.clone() };
            turn.execute::<Article>(subject, &id, ArticleCommand::Plan(plan)).map(drop)
        }
        Ok(None) if article.submission.automatic => {
            finish(turn, subject, id, ArticleStatus::Cancelled, Some("the work item needs no approval"))
        }
        Ok(None) => hold(turn, subject, id, HoldCause::NoRuleMatches, "no approval rule matches".into()),
        Err(undecidable) => hold(turn, subject, id, HoldCause::RulesUndecidable, undecidable.to_string()),
    }
}

/// The submitted attributes, overruled by the work item's.
fn current_attributes(turn: &Turn, subject: &Subject, submission: &Submission) -> Decided<Attributes> {
    let mut attributes = submission.attributes.clone();
    if let (Some(id), Some(item)) = (subject.work_item_id(), turn.dossier(subject)?.only::<WorkItem>()) {
        attributes.extend(article_attributes(id, item.state()));
    }
    Ok(attributes)
}

/// The work item has been created, cancelled or reopened, or its amount has changed.
pub(crate) fn reconsider(turn: &mut Turn, item_id: &Id) -> Decided {
    let subject = Subject::WorkItem(item_id.clone());
    let item = turn.get::<WorkItem>(&subject, item_id)?;
    for id in live_articles(turn.dossier(&subject)?) {
        match item.state().cancelled() {
            true => finish(turn, &subject, id, ArticleStatus::Cancelled, Some("the work item was cancelled"))?,
            false => follow_amount(turn, &subject, id, &item)?,
        }
    }
    let articles = turn.dossier(&subject)?.all::<Article>();
    let earlier: Vec<_> =
        articles.filter(|(_, article)| article.submission.object_type == WORK_ITEM_OBJECT_TYPE).collect();
    if item.state().cancelled() || earlier.iter().any(|(_, article)| article.is_live() || covers(article, &item)) {
        return Ok(());
    }
    if matches!(turn.rules().approval_for(WORK_ITEM_OBJECT_TYPE, &article_attributes(item_id, item.state())), Ok(None))
    {
        return Ok(());
    }
    let submission = Submission {
        object_type: WORK_ITEM_OBJECT_TYPE,
        references: vec![Reference::to_work_item(item_id)],
        submitter: item.state().details.requested_by.clone(),
        automatic: true,
        supersedes: earlier.last().map(|(id, _)| **id),
        ..Submission::default()
    };
    let id = turn.new_own_id()?;
    submit(turn, id, submission)
}

fn covers(article: &Article, item: &WorkItem) -> bool {
    article.status() == ArticleStatus::Authorized && article.amount() >= item.state().details.amount
}

/// Where a work item's spending stands, at its present amount. Another system's word counts only if Docket has none.
pub fn approval_status(dossier: &Dossier) -> Option<ArticleStatus> {
    let item = dossier.only::<WorkItem>()?;
    let articles = dossier.all::<Article>().map(|(_, article)| article);
    let own: Vec<_> = articles.filter(|article| article.submission.object_type == WORK_ITEM_OBJECT_TYPE).collect();
    let Some(last) = own.iter().max_by_key(|article| (article.is_live(), article.submitted_at)) else {
        return item.state().approval.filter(|(id, _)| dossier.get::<Article>(id).is_none()).map(|(_, status)| status);
    };
    match last.is_live() || !own.iter().any(|article| covers(article, item)) {
        true => Some(last.status()).filter(|status| *status != ArticleStatus::Authorized),
        false => Some(ArticleStatus::Authorized),
    }
}

/// A higher amount, or another route, needs a new article: nobody's decision may stretch to what they did not see.
fn follow_amount(turn: &mut Turn, subject: &Subject, id: ArticleId, item: &WorkItem) -> Decided {
    let (article, rules) = (turn.get::<Article>(subject, &id)?, turn.rules());
    let (Some(plan), Some(amount)) = (&article.plan, item.state().details.amount) else { return Ok(()) };
    let submission = &article.submission;
    let same_route = match rules.approval_for(submission.object_type, &current_attributes(turn, subject, submission)?) {
        _ if turn.rule_book()?.version != plan.rule_version => true,
        Ok(Some(rule)) => rule.steps == plan.steps,
        Ok(None) => !submission.automatic,
        Err(_) => true,
    };
    if Some(amount) == article.amount() || (Some(amount) < article.amount() && same_route) {
        return turn.execute::<Article>(subject, &id, ArticleCommand::LowerAmount(amount)).map(drop);
    }
    finish(turn, subject, id, ArticleStatus::Cancelled, Some(&format!("the amount changed to {amount}")))?;
    if !submission.automatic {
        let successor = turn.new_own_id()?;
        submit(turn, successor, Submission { supersedes: Some(id), idempotency_key: None, ..submission.clone() })?;
    }
    Ok(())
}
