//! What people ask of articles: to submit, decide, reassign or cancel them.

use super::{
    Article, ArticleCommand, ArticleId, ArticleStatus, Decision, Ending, Step, StepCommand, StepId, StepStatus,
    Submission, WORK_ITEM_OBJECT_TYPE,
    access::{Knows, discreet, knows, may_refer_to},
    coverage::only_repeats_announcement,
    finding::{find_article, live_twin},
    planning::submit,
    progress::advance,
    rematching::rematch,
    staffing::past_deciders,
};
use crate::{
    Asker, PersonId, Refusal, Text,
    engine::{Decided, Halt, Lookup, Subject, UnitOfWork},
    proposals::proposal_among,
};

pub(super) fn submit_once(unit: &mut UnitOfWork, by: &Asker, submission: Submission) -> Decided<ArticleId> {
    let submission = Submission { submitter: Some(by.person.clone()), ..submission };
    let twin = live_twin(unit, submission.object_type, &submission.references)?;
    may_refer_to(unit, &submission.references, by)?;
    if let Some(key) = &submission.idempotency_key {
        let subjects = unit.look_up(Lookup::Submission { by: by.person.clone(), idempotency_key: key.clone() })?;
        let same_key = |_, article: &Article| {
            article.submission.submitter == submission.submitter
                && article.submission.idempotency_key.as_ref() == Some(key)
        };
        if let Some((subject, id)) = find_article(unit, subjects.iter().cloned(), same_key)? {
            let earlier = &unit.get::<Article>(&subject, &id)?.submission;
            let same = *earlier == Submission { parties: earlier.parties.clone(), ..submission };
            return if same { Ok(id) } else { Err(Refusal::IdempotencyKeyReused(id).into()) };
        }
    }
    if let Some((subject, twin)) = twin {
        let is_readable = knows(unit, &subject, twin, by)? == Knows::Everything;
        return Err(Refusal::DuplicateArticle(is_readable.then_some(twin)).into());
    }
    let id = unit.new_own_id()?;
    submit(unit, id, submission).map(|()| id)
}

pub(super) fn finish_step(
    unit: &mut UnitOfWork,
    subject: &Subject,
    id: StepId,
    by: &Asker,
    verdict: (Decision, Option<Text>),
) -> Decided {
    match decide(unit, subject, id, by.person.clone(), verdict) {
        Err(Halt::Refused(refusal)) => Err(discreet(unit, subject, id, by, refusal)?.into()),
        decided => decided,
    }
}

fn decide(
    unit: &mut UnitOfWork,
    subject: &Subject,
    id: StepId,
    by: PersonId,
    (decision, comment): (Decision, Option<Text>),
) -> Decided {
    let article = unit.get::<Article>(subject, &id.article)?;
    if let (None, Some(hold)) = (&article.plan, &article.hold) {
        return Err(Refusal::ArticleHeld(hold.detail.clone()).into());
    }
    require_step(unit, subject, id)?;
    if let (Some(ending), StepStatus::Cancelled) = (&article.ending, unit.get::<Step>(subject, &id)?.status) {
        return Err(ending.refusal().into());
    }
    // A delegation may have begun or ended since the step was last looked at.
    advance(unit, subject, id.article)?;
    if unit.get::<Step>(subject, &id)?.status == StepStatus::Pending {
        may_decide(unit, subject, id.article, &by)?;
    }
    unit.execute::<Step>(subject, &id, StepCommand::Finish { by, decision, comment, at: unit.now() }).map(drop)
}

pub(super) fn hand_over(
    unit: &mut UnitOfWork,
    subject: &Subject,
    id: StepId,
    to: Vec<PersonId>,
    reason: Option<Text>,
) -> Decided {
    require_step(unit, subject, id)?;
    to.iter().try_for_each(|person| may_decide(unit, subject, id.article, person))?;
    unit.execute::<Step>(subject, &id, StepCommand::HandOver { to, reason }).map(drop)
}

pub(super) fn cancel(
    unit: &mut UnitOfWork,
    subject: &Subject,
    id: ArticleId,
    by: Asker,
    reason: Option<Text>,
) -> Decided {
    let submission = &unit.get::<Article>(subject, &id)?.submission;
    if knows(unit, subject, id, &by)? == Knows::Nothing {
        return Err(Refusal::ArticleNotFound(id).into());
    }
    // What the rules demand of a work item or a proposal is not for its owners to withdraw.
    let is_demanded = submission.automatic || proposal_among(&submission.references).is_some();
    if !by.is_admin && (is_demanded || submission.submitter.as_ref() != Some(&by.person)) {
        return Err(Refusal::NotTheSubmitter.into());
    }
    // The answer is the article.
    if !by.is_admin {
        may_refer_to(unit, &submission.references, &by)?;
    }
    let ending = Ending { status: ArticleStatus::Cancelled, at: unit.now(), reason };
    let withdrawn = unit.execute::<Article>(subject, &id, ArticleCommand::Withdraw { by: by.person, ending })?;
    // It may have stood in for an article that the rules require.
    let stood_in = withdrawn
        && !submission.automatic
        && submission.object_type == WORK_ITEM_OBJECT_TYPE
        && !only_repeats_announcement(unit.state(subject)?, submission);
    match subject.work_item_id().filter(|_| stood_in) {
        Some(item) => unit.because_of_last_event(|unit| rematch(unit, item, true)),
        None => Ok(()),
    }
}

fn require_step(unit: &UnitOfWork, subject: &Subject, id: StepId) -> Decided {
    Ok(unit.state(subject)?.get::<Step>(&id).map(drop).ok_or(Refusal::StepNotFound(id.number))?)
}

/// The limits that hold for a person whatever their roles.
fn may_decide(unit: &UnitOfWork, subject: &Subject, id: ArticleId, person: &PersonId) -> Decided {
    if unit.get::<Article>(subject, &id)?.owners().any(|owner| owner == *person) {
        return Err(Refusal::OwnArticle(person.clone()).into());
    }
    if past_deciders(unit.state(subject)?, id).any(|decider| decider == *person) {
        return Err(Refusal::DecidedEarlierStep(person.clone()).into());
    }
    Ok(())
}
