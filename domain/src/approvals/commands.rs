//! What people ask of articles, other than a decision: to submit, reassign or cancel them.

use std::collections::BTreeSet;

use super::{
    ApprovalRefusal, ApprovalRules, Article, ArticleCommand, ArticleId, Ending, Step, StepCommand, StepId, Submission,
    WORK_ITEM_OBJECT_TYPE,
    access::{Knows, knows, may_refer_to},
    coverage::only_repeats_announcement,
    deciding::{may_decide, require_step},
    finding::{by_id, by_idempotency_key, find_article, live_twin, require_article},
    matching::rematch,
    notifying::{Occasion, tell_assignees},
    planning::submit,
    staffing::cannot_be_named,
};
use crate::{
    ArticleStatus, PersonId, Refusal, Scope, Text, WorkItemId,
    kernel::{Command, Decided, Lookup, Subject, UnitOfWork},
    rules::Section,
    work_items::Charge,
};

/// The asker becomes the submitter. The reply is the article's id.
#[derive(Clone, Debug)]
pub struct SubmitArticle(pub Submission);

impl Command for SubmitArticle {
    type Reply = ArticleId;

    const SCOPES: &[Scope] = &[Scope::Submit];

    fn subject(&self) -> Option<Subject> {
        self.0.work_item_id().as_ref().map(Subject::of)
    }

    fn handle(&self, unit: &mut UnitOfWork) -> Decided<ArticleId> {
        let by = &unit.asker().person;
        let submission = Submission { submitter: Some(by.clone()), ..self.0.clone() };
        if let Some(charge) = Charge::among(&submission.references)
            && ApprovalRules::of(unit).opened_by(charge.kind).is_some()
        {
            return Err(Refusal::invalid(format!("only a rule with opened_by opens an article about {charge}")).into());
        }
        let twin = live_twin(unit, submission.object_type, &submission.references)?;
        may_refer_to(unit, &submission)?;
        if let Some(key) = &submission.idempotency_key {
            let subjects = unit.look_up(by_idempotency_key(by, key))?;
            let same_key = |_, article: &Article| {
                article.submission.submitter == submission.submitter
                    && article.submission.idempotency_key.as_ref() == Some(key)
            };
            if let Some((subject, id)) = find_article(unit, subjects.iter().cloned(), same_key)? {
                let earlier = &unit.get::<Article>(&subject, &id)?.submission;
                let same = *earlier == Submission { parties: earlier.parties.clone(), ..submission };
                return if same { Ok(id) } else { Err(ApprovalRefusal::IdempotencyKeyReused(id).into()) };
            }
        }
        if let Some((subject, twin)) = twin {
            let is_readable = knows(unit, &subject, twin)? == Knows::Everything;
            return Err(ApprovalRefusal::DuplicateArticle { id: is_readable.then_some(twin) }.into());
        }
        let id = unit.new_own_id()?;
        submit(unit, id, submission).map(|()| id)
    }
}

/// With nobody named, the step goes back to its role. Here and below, the article may be named by an alias, and the reply
/// is its own id.
#[derive(Clone, Debug)]
pub struct ReassignStep {
    pub step: StepId,
    pub to: Vec<PersonId>,
    pub reason: Option<Text>,
}

impl Command for ReassignStep {
    type Reply = ArticleId;

    fn lookup(&self) -> Option<Lookup> {
        Some(by_id(self.step.article))
    }

    fn handle(&self, unit: &mut UnitOfWork) -> Decided<ArticleId> {
        let (Self { step, to, reason }, (subject, article)) = (self.clone(), require_article(unit, self.step.article)?);
        let id = StepId { article, ..step };
        require_step(unit, &subject, id)?;
        to.iter().try_for_each(|person| may_decide(unit, &subject, article, person))?;
        let (step, whole) = (unit.get::<Step>(&subject, &id)?, unit.get::<Article>(&subject, &article)?);
        let over = cannot_be_named(unit, &whole, &step)?;
        if let Some(person) = to.iter().find(|person| over.contains(person)) {
            return Err(ApprovalRefusal::OverLimit(person.clone()).into());
        }
        if (1..step.still_needs()).contains(&BTreeSet::from_iter(&to).len()) {
            return Err(Refusal::invalid(format!(
                "the step needs {} more votes, so name as many people",
                step.still_needs()
            ))
            .into());
        }
        unit.execute::<Step>(&subject, &id, StepCommand::HandOver { to, reason }).map(|_| article)
    }
}

#[derive(Clone, Debug)]
pub struct NotifyAssignees(pub StepId);

impl Command for NotifyAssignees {
    type Reply = ArticleId;

    const SCOPES: &[Scope] = &[Scope::Dispatch, Scope::Admin];

    fn lookup(&self) -> Option<Lookup> {
        Some(by_id(self.0.article))
    }

    fn handle(&self, unit: &mut UnitOfWork) -> Decided<ArticleId> {
        let (subject, article) = require_article(unit, self.0.article)?;
        tell_assignees(unit, &subject, StepId { article, ..self.0 }, Occasion::Requested).map(|()| article)
    }
}

#[derive(Clone, Debug)]
pub struct CancelArticle {
    pub id: ArticleId,
    pub reason: Option<Text>,
}

impl Command for CancelArticle {
    type Reply = ArticleId;

    const SCOPES: &[Scope] = &[Scope::Submit, Scope::Admin];

    fn lookup(&self) -> Option<Lookup> {
        Some(by_id(self.id))
    }

    fn handle(&self, unit: &mut UnitOfWork) -> Decided<ArticleId> {
        let (subject, id) = require_article(unit, self.id)?;
        cancel(unit, &subject, id, self.reason.clone()).map(|()| id)
    }
}

fn cancel(unit: &mut UnitOfWork, subject: &Subject, id: ArticleId, reason: Option<Text>) -> Decided {
    let by = unit.asker();
    let submission = &unit.get::<Article>(subject, &id)?.submission;
    if knows(unit, subject, id)? == Knows::Nothing {
        return Err(ApprovalRefusal::ArticleNotFound(id).into());
    }
    if !by.has(Scope::Admin) && (submission.is_demanded() || submission.submitter.as_ref() != Some(&by.person)) {
        return Err(ApprovalRefusal::NotTheSubmitter.into());
    }
    // The answer is the article.
    if !by.has(Scope::Admin) {
        may_refer_to(unit, submission)?;
    }
    let ending = Ending { status: ArticleStatus::Cancelled, at: unit.now(), reason };
    let withdrawn =
        unit.execute::<Article>(subject, &id, ArticleCommand::Withdraw { by: by.person.clone(), ending })?;
    // It may have stood in for an article that the rules require.
    let stood_in = withdrawn
        && !submission.automatic
        && submission.object_type == WORK_ITEM_OBJECT_TYPE
        && !only_repeats_announcement(unit.state(subject)?, submission);
    match subject.id::<WorkItemId>().filter(|_| stood_in) {
        Some(item) => unit.because_of_last_event(|unit| rematch(unit, &item, true)),
        None => Ok(()),
    }
}
