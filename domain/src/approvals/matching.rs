//! Brings the articles of a work item, or of one of its extensions or bids, in line with what it asks for now.

use super::{
    ApprovalRules, Article, ArticleCommand, ArticleId, ArticleKind, Submission,
    coverage::{Comparison, Route, articles_about},
    planning::{attributes_of_charge, current_attributes, needs_none, start_over, submit, supersede},
    status::{finish, live_articles},
};
use crate::{
    ArticleStatus, Reference, WorkItemId,
    kernel::{Decided, Subject, UnitOfWork},
    rules::{Attributes, Rules, Section},
    work_items::{Charge, WorkItem, article_attributes},
};

/// Without `may_ask`, an article is opened only in place of one that no longer serves.
pub(super) fn rematch(unit: &mut UnitOfWork, id: &WorkItemId, may_ask: bool) -> Decided {
    let subject = Subject::of(id);
    if unit.get::<WorkItem>(&subject, id)?.state().cancelled() {
        let why = Some("the work item was cancelled");
        let live = live_articles(unit.state(&subject)?);
        return live.into_iter().try_for_each(|article| finish(unit, &subject, article, ArticleStatus::Cancelled, why));
    }
    match_request(unit, id, None, may_ask).map(drop)
}

/// For the work item itself and what was submitted about it, or for one charge. Returns whether an approval is lacking.
pub(super) fn match_request(
    unit: &mut UnitOfWork,
    id: &WorkItemId,
    charge: Option<&Charge>,
    mut may_ask: bool,
) -> Decided<bool> {
    let (subject, rules) = (Subject::of(id), ApprovalRules::of(unit));
    let item = unit.get::<WorkItem>(&subject, id)?;
    let item = item.state();
    if item.created_at.is_none() || item.cancelled() {
        return Ok(false);
    }
    let (kind, now) = match charge {
        Some(charge) => (rules.opened_by(charge.kind), attributes_of_charge(unit, id, item, charge)),
        None => (Some(ArticleKind::WORK_ITEM), article_attributes(id, item, &rules.own_fields)),
    };
    let (covering, has_changed) = review(unit, &subject, charge, &now)?;
    // Nobody is asked about work that was over before an import or an upgrade.
    may_ask = (may_ask || has_changed) && (!item.completed() || unit.may_notify(&subject));
    if covering.is_some() {
        return Ok(false);
    }
    let last = articles_about(unit.state(&subject)?, charge).pop().map(|(id, article)| (id, article.clone()));
    if let Some((_, live)) = last.as_ref().filter(|(_, last)| last.is_live()) {
        return Ok(live.plan.as_ref().is_none_or(|plan| !plan.steps.is_empty()));
    }
    let route = kind.map_or(Route::None, |kind| Route::of(&rules, kind, &now));
    let Some(kind) = kind.filter(|_| route != Route::None) else { return Ok(false) };
    if let Some((last_id, last)) = &last {
        let is_refused =
            matches!(last.status(), ArticleStatus::Denied | ArticleStatus::Expired) || last.withdrawn_by.is_some();
        let is_refused = is_refused && last.ending.as_ref().map(|ending| ending.at) > item.cancelled_at;
        may_ask &= !(is_refused && compare(unit, &subject, *last_id, &now, |comparison| comparison.is_the_same())?);
    }
    let submission = Submission {
        object_type: kind.object_type,
        references: std::iter::once(Reference::to_work_item(id)).chain(charge.map(Charge::reference)).collect(),
        submitter: item.details.requested_by.clone(),
        automatic: true,
        ..Submission::default()
    };
    match last {
        _ if !may_ask => {}
        Some((last_id, last)) => drop(supersede(unit, (last_id, &last), submission)?),
        None => unit.new_own_id().and_then(|article| submit(unit, article, submission))?,
    }
    Ok(route != Route::Steps(vec![]))
}

/// Returns the authorized article that covers the request, and whether any has begun or ceased to serve.
fn review(
    unit: &mut UnitOfWork,
    subject: &Subject,
    charge: Option<&Charge>,
    now: &Attributes,
) -> Decided<(Option<ArticleId>, bool)> {
    let (mut covering, mut has_changed) = (None, false);
    let authorized = articles_about(unit.state(subject)?, charge)
        .into_iter()
        .filter(|(_, one)| one.status() == ArticleStatus::Authorized);
    for id in Vec::from_iter(authorized.map(|(id, _)| id)) {
        let covers = compare(unit, subject, id, now, |comparison| comparison.covers())?;
        covering = covering.or(covers.is_ok().then_some(id));
        has_changed |= unit.execute::<Article>(subject, &id, ArticleCommand::Cover(covers))?;
    }
    for id in live_articles(unit.state(subject)?) {
        let submission = &unit.get::<Article>(subject, &id)?.submission;
        match covering {
            _ if submission.charge().as_ref() != charge => {}
            Some(earlier) if submission.automatic => {
                let what = charge.map_or("the work item".into(), Charge::to_string);
                let why = format!("article {earlier} covers {what} as it is now");
                finish(unit, subject, id, ArticleStatus::Cancelled, Some(&why))?;
            }
            _ => has_changed |= !follow(unit, subject, id)?,
        }
    }
    Ok((covering, has_changed))
}

pub(super) fn compare<T>(
    unit: &UnitOfWork,
    subject: &Subject,
    id: ArticleId,
    now: &Attributes,
    ask: fn(&Comparison) -> T,
) -> Decided<T> {
    let (rules, article) = (ApprovalRules::of(unit), unit.get::<Article>(subject, &id)?);
    Ok(ask(&Comparison {
        rules: &rules,
        book: &Rules::of(unit).book,
        state: unit.state(subject)?,
        id,
        article: &article,
        now,
    }))
}

/// Nobody's decision may stretch to what they did not see, so a live article that asks for too little is cancelled.
/// Returns false if a rule had opened it, and its successor is for the rules to decide.
fn follow(unit: &mut UnitOfWork, subject: &Subject, id: ArticleId) -> Decided<bool> {
    let article = unit.get::<Article>(subject, &id)?;
    let (submission, Some(_)) = (&article.submission, &article.plan) else { return Ok(true) };
    let now = current_attributes(unit, subject, submission)?;
    let cancel = |unit: &mut UnitOfWork, why: &str| {
        finish(unit, subject, id, ArticleStatus::Cancelled, Some(why)).map(|()| false)
    };
    match compare(unit, subject, id, &now, |comparison| comparison.goes_on())? {
        // Nobody can decide it, and resubmitting it looks at all that has changed by then.
        Err(_)
            if article.is_returned
                && submission.automatic
                && Route::of(&ApprovalRules::of(unit), submission.kind(), &now) == Route::None =>
        {
            cancel(unit, &needs_none(submission))
        }
        _ if article.is_returned => Ok(true),
        Ok(attributes) => unit.execute::<Article>(subject, &id, ArticleCommand::Revise(attributes)).map(|_| true),
        Err(why) if submission.automatic => cancel(unit, &why),
        Err(why) => start_over(unit, subject, id, submission.clone(), &why).map(|_| true),
    }
}
