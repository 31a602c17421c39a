//! What people ask of articles: to submit, decide, reassign or cancel them.

use super::{
    ApprovalRefusal, Article, ArticleCommand, ArticleId, Decision, Ending, Step, StepCommand, StepId, StepStatus,
    Submission, WORK_ITEM_OBJECT_TYPE,
    access::{Knows, discreet, knows, may_refer_to},
    coverage::only_repeats_announcement,
    finding::{by_id, by_idempotency_key, find_article, live_twin, locate},
    notifying::{Occasion, tell_assignees},
    planning::submit,
    progress::advance,
    rematching::{match_if_long, rematch},
    staffing::past_deciders,
};
use crate::{
    ArticleStatus, PersonId, Scope, Text, WorkItemId,
    kernel::{Command, Decided, Halt, Lookup, Subject, UnitOfWork},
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

/// Here and below, the article may be named by an alias, and the reply is its own id.
#[derive(Clone, Debug)]
pub struct FinishStep {
    pub step: StepId,
    pub decision: Decision,
    pub comment: Option<Text>,
}

impl Command for FinishStep {
    type Reply = ArticleId;

    const SCOPES: &[Scope] = &[Scope::Approve];

    fn lookup(&self) -> Option<Lookup> {
        Some(by_id(self.step.article))
    }

    fn handle(&self, unit: &mut UnitOfWork) -> Decided<ArticleId> {
        let (subject, article) = require_article(unit, self.step.article)?;
        let id = StepId { article, ..self.step };
        match decide(unit, &subject, id, self.decision, self.comment.clone()) {
            Err(Halt::Refused(refusal)) => Err(discreet(unit, &subject, id, refusal)?.into()),
            decided => decided.map(|()| article),
        }
    }
}

/// With nobody named, the step goes back to its role.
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

fn require_article(unit: &mut UnitOfWork, id: ArticleId) -> Decided<(Subject, ArticleId)> {
    let (subject, id) = locate(unit, id)?.ok_or(ApprovalRefusal::ArticleNotFound(id))?;
    unit.activate(&subject).map(|()| (subject, id))
}

fn cancel(unit: &mut UnitOfWork, subject: &Subject, id: ArticleId, reason: Option<Text>) -> Decided {
    let by = unit.asker();
    let submission = &unit.get::<Article>(subject, &id)?.submission;
    if knows(unit, subject, id)? == Knows::Nothing {
        return Err(ApprovalRefusal::ArticleNotFound(id).into());
    }
    // What the rules demand of a work item or a proposal is not for its owners to withdraw.
    let is_demanded = submission.automatic || submission.proposals().next().is_some();
    if !by.has(Scope::Admin) && (is_demanded || submission.submitter.as_ref() != Some(&by.person)) {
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

fn decide(unit: &mut UnitOfWork, subject: &Subject, id: StepId, decision: Decision, comment: Option<Text>) -> Decided {
    match_if_long(unit, subject)?;
    let by = unit.asker().person.clone();
    let article = unit.get::<Article>(subject, &id.article)?;
    if let (None, Some(hold)) = (&article.plan, &article.hold) {
        return Err(ApprovalRefusal::ArticleHeld(hold.detail.clone()).into());
    }
    require_step(unit, subject, id)?;
    let step = unit.get::<Step>(subject, &id)?;
    if let Some(ending) =
        article.ending.as_ref().filter(|_| step.status == StepStatus::Cancelled || !step.is_finished())
    {
        return Err(ending.refusal().into());
    }
    // A delegation may have begun or ended since the step was last looked at.
    advance(unit, subject, id.article)?;
    if unit.get::<Step>(subject, &id)?.status == StepStatus::Pending {
        may_decide(unit, subject, id.article, &by)?;
    }
    unit.execute::<Step>(subject, &id, StepCommand::Finish { by, decision, comment, at: unit.now() }).map(drop)
}

fn require_step(unit: &UnitOfWork, subject: &Subject, id: StepId) -> Decided {
    Ok(unit.state(subject)?.get::<Step>(&id).map(drop).ok_or(ApprovalRefusal::StepNotFound(id.number))?)
}

/// The limits that hold for a person whatever their roles.
fn may_decide(unit: &UnitOfWork, subject: &Subject, id: ArticleId, person: &PersonId) -> Decided {
    if unit.get::<Article>(subject, &id)?.owners().any(|owner| owner == *person) {
        return Err(ApprovalRefusal::OwnArticle(person.clone()).into());
    }
    if past_deciders(unit.state(subject)?, id).any(|decider| decider == *person) {
        return Err(ApprovalRefusal::DecidedEarlierStep(person.clone()).into());
    }
    Ok(())
}
