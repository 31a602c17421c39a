//! What an approver can say to a step: yes, no, or a question.

use std::collections::BTreeSet;

use super::{
    ApprovalRefusal, Article, ArticleCommand, ArticleId, Decision, Remark, Step, StepCommand, StepId, StepStatus,
    access::discreet,
    finding::{by_id, require_article},
    progress::advance,
    rematching::match_if_long,
    staffing::{over_limit, past_deciders, roles_for, with_delegates},
};
use crate::{
    Money, PersonId, Refusal, Scope, Text,
    kernel::{Command, Decided, Halt, Lookup, Subject, UnitOfWork},
};

/// A conversation is copied to each article that supersedes its own.
const MAX_REMARKS: usize = 100;
const MAX_REMARK_BYTES: usize = 4000;

/// Here and below, the article may be named by an alias, and the reply is its own id.
#[derive(Clone, Debug)]
pub struct FinishStep {
    pub step: StepId,
    pub decision: Decision,
    pub comment: Option<Text>,
    /// The one that the approver was shown.
    pub amount: Option<Money>,
}

impl Command for FinishStep {
    type Reply = ArticleId;

    const SCOPES: &[Scope] = &[Scope::Approve];

    fn lookup(&self) -> Option<Lookup> {
        Some(by_id(self.step.article))
    }

    fn handle(&self, unit: &mut UnitOfWork) -> Decided<ArticleId> {
        let (by, at) = (unit.asker().person.clone(), unit.now());
        let finish = StepCommand::Finish { by, decision: self.decision, comment: self.comment.clone(), at };
        as_approver(unit, self.step, self.amount, |unit, subject, id| {
            unit.execute::<Step>(subject, &id, finish).map(drop)
        })
    }
}

/// Sends the article back to its submitter.
#[derive(Clone, Debug)]
pub struct ReturnStep {
    pub step: StepId,
    pub question: Text,
    pub amount: Option<Money>,
}

impl Command for ReturnStep {
    type Reply = ArticleId;

    const SCOPES: &[Scope] = &[Scope::Approve];

    fn lookup(&self) -> Option<Lookup> {
        Some(by_id(self.step.article))
    }

    fn handle(&self, unit: &mut UnitOfWork) -> Decided<ArticleId> {
        let (person, comment) = (&unit.asker().person, checked_remark(Some(&self.question))?);
        as_approver(unit, self.step, self.amount, |unit, subject, id| {
            let article = unit.get::<Article>(subject, &id.article)?;
            if article.is_returned && repeats_last_remark(&article, person, &comment) {
                return Ok(());
            }
            let by = unit.get::<Step>(subject, &id)?.acting(person)?.clone();
            if article.owners().next().is_none() {
                return Err(ApprovalRefusal::NoSubmitter.into());
            }
            if article.conversation.len() >= MAX_REMARKS {
                return Err(
                    Refusal::invalid(format!("it has been sent back {} times; decide it", MAX_REMARKS / 2)).into()
                );
            }
            let remark = Remark { by, step: Some(id.number), comment, at: unit.now() };
            unit.execute::<Article>(subject, &id.article, ArticleCommand::Return(remark)).map(drop)
        })
    }
}

pub(super) fn checked_remark(comment: Option<&Text>) -> Result<Option<Text>, Refusal> {
    match comment.is_some_and(|text| text.len() > MAX_REMARK_BYTES) {
        true => Err(Refusal::invalid(format!("a question or an answer can have at most {MAX_REMARK_BYTES} bytes"))),
        false => Ok(comment.cloned()),
    }
}

pub(super) fn repeats_last_remark(article: &Article, by: &PersonId, comment: &Option<Text>) -> bool {
    article.conversation.last().is_some_and(|last| last.by.person == *by && last.comment == *comment)
}

fn as_approver(
    unit: &mut UnitOfWork,
    step: StepId,
    shown: Option<Money>,
    act: impl FnOnce(&mut UnitOfWork, &Subject, StepId) -> Decided,
) -> Decided<ArticleId> {
    let (subject, article) = require_article(unit, step.article)?;
    let id = StepId { article, ..step };
    match check(unit, &subject, id, shown).and_then(|()| act(unit, &subject, id)) {
        Err(Halt::Refused(refusal)) => Err(discreet(unit, &subject, id, refusal)?.into()),
        decided => decided.map(|()| article),
    }
}

/// Brings the step up to date, and makes the refusals that it cannot make by itself.
fn check(unit: &mut UnitOfWork, subject: &Subject, id: StepId, shown: Option<Money>) -> Decided {
    match_if_long(unit, subject)?;
    let (by, article) = (&unit.asker().person, unit.get::<Article>(subject, &id.article)?);
    if let (None, Some(hold)) = (&article.plan, &article.hold) {
        return Err(ApprovalRefusal::ArticleHeld(hold.detail.clone()).into());
    }
    require_step(unit, subject, id)?;
    let step = unit.get::<Step>(subject, &id)?;
    if step.votes.of(by).is_some() {
        return Ok(());
    }
    if let Some(ending) =
        article.ending.as_ref().filter(|_| step.status == StepStatus::Cancelled || !step.is_finished())
    {
        return Err(ending.refusal().into());
    }
    // A delegation may have begun or ended since the step was last looked at.
    advance(unit, subject, id.article)?;
    let step = unit.get::<Step>(subject, &id)?;
    if step.status == StepStatus::Pending {
        may_decide(unit, subject, id.article, by)?;
    }
    match (step.acting(by), shown) {
        (Ok(_), Some(shown)) if Some(shown) != article.amount() => {
            Err(ApprovalRefusal::AmountChanged { shown, now: article.amount() }.into())
        }
        (Err(_), _) if matches!(step.status, StepStatus::Pending | StepStatus::Blocked) => {
            check_limit(unit, &article, &step, by)
        }
        _ => Ok(()),
    }
}

/// Says so if a limit is what keeps the person out: their own, or that of whom they stand in for.
fn check_limit(unit: &UnitOfWork, article: &Article, step: &Step, person: &PersonId) -> Decided {
    for role in roles_for(step) {
        let kept_out = with_delegates(unit, role, over_limit(unit, article, role)?, &BTreeSet::new())?;
        if let Some(one) = kept_out.assignees.iter().find(|one| one.person == *person) {
            return Err(ApprovalRefusal::OverLimit(one.principal().clone()).into());
        }
    }
    Ok(())
}

pub(super) fn require_step(unit: &UnitOfWork, subject: &Subject, id: StepId) -> Decided {
    Ok(unit.state(subject)?.get::<Step>(&id).map(drop).ok_or(ApprovalRefusal::StepNotFound(id.number))?)
}

/// What keeps a person out whatever their roles.
pub(super) fn may_decide(unit: &UnitOfWork, subject: &Subject, id: ArticleId, person: &PersonId) -> Decided {
    if unit.get::<Article>(subject, &id)?.owners().any(|owner| owner == *person) {
        return Err(ApprovalRefusal::OwnArticle(person.clone()).into());
    }
    if past_deciders(unit.state(subject)?, id).any(|decider| decider == *person) {
        return Err(ApprovalRefusal::DecidedEarlierStep(person.clone()).into());
    }
    Ok(())
}
