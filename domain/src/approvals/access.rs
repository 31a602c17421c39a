//! Who may learn about an article, also through a refusal.

use super::{ApprovalRefusal, Article, ArticleId, ProposalPort, Role, Step, StepId, Submission, steps_of};
use crate::{
    Refusal, Scope,
    directory::{Place, Reader, asker_is_among},
    kernel::{Decided, Subject, SubjectState, UnitOfWork},
    work_item_among,
};

/// Its approvers always may. One about a proposal is otherwise only for its people and for user officers.
pub fn readers(state: &SubjectState, id: ArticleId) -> Vec<Reader> {
    let Some(article) = state.get::<Article>(&id) else { return vec![] };
    let voters = steps_of(state, id).flat_map(|(_, step)| &step.votes.0).flat_map(|vote| vote.verdict.by.people());
    let approvers =
        steps_of(state, id).flat_map(|(_, step)| step.assignees()).chain(voters).cloned().map(Reader::Person);
    if article.submission.proposals().next().is_some() {
        return article.owners().map(Reader::Person).chain(approvers).chain(Reader::user_officers()).collect();
    }
    let submitter = article.submission.submitter.clone().filter(|_| !article.submission.automatic).map(Reader::Person);
    // They must see what they are asked about.
    let asked = article.owners().filter(|_| !article.conversation.is_empty()).map(Reader::Person);
    std::iter::once(Reader::Scope(Scope::Read)).chain(submitter).chain(asked).chain(approvers).collect()
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Knows {
    Everything,
    /// That there is such an article, but not where it stands.
    OnlyThatItExists,
    Nothing,
}

pub(super) fn knows(unit: &UnitOfWork, subject: &Subject, id: ArticleId) -> Decided<Knows> {
    let (article, state) = (unit.get::<Article>(subject, &id)?, unit.state(subject)?);
    let was_approver = || steps_of(state, id).any(|(_, step)| step.was_assigned_to(&unit.asker().person));
    Ok(match asker_is_among(unit, &readers(state, id))? {
        true => Knows::Everything,
        false if article.submission.proposals().next().is_none() || was_approver() => Knows::OnlyThatItExists,
        false => Knows::Nothing,
    })
}

/// What someone who may not read the article is told in place of `refusal`, when they try to decide a step.
pub(super) fn discreet(unit: &UnitOfWork, subject: &Subject, id: StepId, refusal: Refusal) -> Decided<Refusal> {
    let (article, step) = (unit.get::<Article>(subject, &id.article)?, unit.get::<Step>(subject, &id)?);
    let person = unit.asker().person.clone();
    let is_member = Role::of(unit, &step.plan.role)?.members_at(&Place::of(unit, article.facility())).contains(&person);
    let has_a_part = step.was_assigned_to(&person) || is_member;
    Ok(match (knows(unit, subject, id.article)?, refusal.reason()) {
        (Knows::Everything, _) => refusal,
        (Knows::Nothing, _) => ApprovalRefusal::ArticleNotFound(id.article).into(),
        _ if article.owners().any(|owner| owner == person) => ApprovalRefusal::OwnArticle(person).into(),
        // That it is too early or too late is their business. Who decided, and how, is not.
        (_, Some(ApprovalRefusal::OverLimit(_))) => refusal,
        (_, Some(ApprovalRefusal::StepEscalated(_) | ApprovalRefusal::ArticleReturned)) if has_a_part => refusal,
        (_, Some(ApprovalRefusal::StepNotPending(_))) if has_a_part && !step.is_finished() => refusal,
        _ => ApprovalRefusal::NotAnAssignee(person).into(),
    })
}

/// An article shows the attributes of what it refers to, and its refusals show what awaits approval.
pub(super) fn may_refer_to(unit: &UnitOfWork, submission: &Submission) -> Decided {
    if work_item_among(&submission.references)?.is_some() && !unit.asker().has(Scope::Read) {
        return Err(Refusal::forbidden("referring to a work item needs the scope read").into());
    }
    submission.proposals().try_for_each(|pk| (unit.port::<ProposalPort>()?.require_readable)(unit, pk))
}
