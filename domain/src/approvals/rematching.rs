//! Matches a work item against the approval rules again when its request changes.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    ApprovalRules, Article, ArticleCommand, ArticleId, Submission, WORK_ITEM_OBJECT_TYPE,
    coverage::{Comparison, Route, own_articles, request_fields},
    planning::{current_attributes, submit, submit_again},
    status::{finish, live_articles},
};
use crate::{
    ArticleStatus, Reference, WorkItemId,
    kernel::{Decided, Subject, SubjectState, Task, UnitOfWork},
    rules::{Attributes, Rules, Section, Value},
    work_items::{ItemState, LONG_ITEM_DELAY, MANY_FACTS, WorkItem, article_attributes, attributes_among},
};

/// All that approvals depend on in a work item. Nothing is matched again while it stays the same.
#[derive(Default, PartialEq)]
pub(crate) struct Request {
    /// With the latest reopening. Unset before the creation, and while the work is cancelled.
    own: Option<(Vec<Option<Value>>, Option<Timestamp>)>,
    /// What the rules for live articles of other object types read.
    others: Vec<Option<Value>>,
    cancelled: bool,
}

impl Request {
    pub fn of(rules: &ApprovalRules, state: &SubjectState, id: &WorkItemId, item: &ItemState) -> Self {
        let values = |object_type, built_in| {
            let own = rules.own_fields_read(object_type).into_iter().map(|name| item.own_value(name).cloned());
            attributes_among(built_in).map(|field| field.read(id.id(), item)).chain(own)
        };
        let live = state.all::<Article>().filter(|(_, article)| article.is_live());
        let others = live.map(|(_, article)| article.submission.object_type);
        let is_wanted = item.created_at.is_some() && !item.cancelled();
        let own = || values(WORK_ITEM_OBJECT_TYPE, request_fields(rules, WORK_ITEM_OBJECT_TYPE)).collect();
        Self {
            own: is_wanted.then(|| (own(), item.reopened_at)),
            others: others.flat_map(|object_type| values(object_type, rules.fields_read(object_type))).collect(),
            cancelled: item.cancelled(),
        }
    }
}

/// Matches the work item again if the fact that was just recorded changed its request.
pub(super) fn on_change(unit: &mut UnitOfWork, subject: &Subject, before: &WorkItem) -> Decided {
    let (state, rules) = (unit.state(subject)?, ApprovalRules::of(unit));
    let Some((id, after)) = state.all::<WorkItem>().next() else { return Ok(()) };
    // An import is matched when it ends. Reading old messages for a new field changes no request.
    if before.fact_count() == after.fact_count()
        || (rules.is_empty() && state.only::<Article>().is_none())
        || unit.awaits_import(subject)?
    {
        return Ok(());
    }
    if before.is_costly_to_read() || after.is_costly_to_read() {
        return unit.defer(Rematch, subject, LONG_ITEM_DELAY);
    }
    match [before, after].map(|item| Request::of(&rules, state, id, item.state())) {
        [before, after] if before != after => rematch(unit, &id.clone(), before.own != after.own),
        _ => Ok(()),
    }
}

/// Matches a long work item whose facts were recorded without that.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Rematch;

impl Task for Rematch {
    const NAME: &str = "Rematch";

    fn run(&self, unit: &mut UnitOfWork, subject: &Subject) -> Decided {
        subject.id().map_or(Ok(()), |id| rematch(unit, &id, true))
    }
}

/// Makes up for any facts that were recorded without being matched. Rules that came after them do not reach back.
pub(super) fn match_latest_facts(unit: &mut UnitOfWork, subject: &Subject) -> Decided {
    let published_at = Rules::of(unit).book.published_at;
    match unit.state(subject)?.only::<WorkItem>().is_some_and(|item| item.last_recorded_at >= published_at) {
        true => Rematch.run(unit, subject),
        false => Ok(()),
    }
}

/// Before a step is decided or times out, because a [`Rematch`] that would cancel its article may still be waiting.
pub(super) fn match_if_long(unit: &mut UnitOfWork, subject: &Subject) -> Decided {
    let is_long = unit.state(subject)?.only::<WorkItem>().is_some_and(|item| item.fact_count() > MANY_FACTS);
    if is_long && !unit.awaits_import(subject)? { match_latest_facts(unit, subject) } else { Ok(()) }
}

/// Without `may_ask`, an article is opened only in place of one that no longer serves.
pub(super) fn rematch(unit: &mut UnitOfWork, id: &WorkItemId, mut may_ask: bool) -> Decided {
    let subject = Subject::of(id);
    let item = unit.get::<WorkItem>(&subject, id)?;
    if item.state().cancelled() {
        let why = Some("the work item was cancelled");
        let live = live_articles(unit.state(&subject)?);
        return live.into_iter().try_for_each(|article| finish(unit, &subject, article, ArticleStatus::Cancelled, why));
    }
    if item.state().created_at.is_none() {
        return Ok(());
    }
    let (now, mut covering) = (article_attributes(id, item.state(), &ApprovalRules::of(unit).own_fields), None);
    for article in with_status(unit.state(&subject)?, ArticleStatus::Authorized) {
        let covers = compare(unit, &subject, article, &now, |comparison| comparison.covers())?;
        covering = covering.or(covers.is_ok().then_some(article));
        may_ask |= unit.execute::<Article>(&subject, &article, ArticleCommand::Cover(covers))?;
    }
    for article in live_articles(unit.state(&subject)?) {
        match covering {
            Some(earlier) if unit.get::<Article>(&subject, &article)?.submission.automatic => {
                let why = format!("article {earlier} covers the work item as it is now");
                finish(unit, &subject, article, ArticleStatus::Cancelled, Some(&why))?;
            }
            _ => may_ask |= !follow(unit, &subject, article)?,
        }
    }
    // Nobody is asked about work that was over before an import or an upgrade.
    may_ask &= !item.state().completed() || unit.may_notify(&subject);
    if !may_ask || covering.is_some() || Route::of(&ApprovalRules::of(unit), WORK_ITEM_OBJECT_TYPE, &now) == Route::None
    {
        return Ok(());
    }
    let last = own_articles(unit.state(&subject)?).pop().map(|(id, article)| (id, article.clone()));
    if let Some((last_id, last)) = &last {
        let is_refused =
            matches!(last.status(), ArticleStatus::Denied | ArticleStatus::Expired) || last.withdrawn_by.is_some();
        let is_refused = is_refused && last.ending.as_ref().map(|ending| ending.at) > item.state().cancelled_at;
        if last.is_live()
            || (is_refused && compare(unit, &subject, *last_id, &now, |comparison| comparison.is_the_same())?)
        {
            return Ok(());
        }
    }
    let submission = Submission {
        object_type: WORK_ITEM_OBJECT_TYPE,
        references: vec![Reference::to_work_item(id)],
        submitter: item.state().details.requested_by.clone(),
        automatic: true,
        supersedes: last.map(|(id, _)| id),
        ..Submission::default()
    };
    let article = unit.new_own_id()?;
    submit(unit, article, submission)
}

fn with_status(state: &SubjectState, status: ArticleStatus) -> Vec<ArticleId> {
    own_articles(state).into_iter().filter(|(_, article)| article.status() == status).map(|(id, _)| id).collect()
}

fn compare<T>(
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
    match compare(unit, subject, id, &now, |comparison| comparison.goes_on())? {
        Ok(attributes) => {
            return unit.execute::<Article>(subject, &id, ArticleCommand::Revise(attributes)).map(|_| true);
        }
        Err(why) => finish(unit, subject, id, ArticleStatus::Cancelled, Some(&why))?,
    }
    if !submission.automatic {
        submit_again(unit, id, submission)?;
    }
    Ok(!submission.automatic)
}
