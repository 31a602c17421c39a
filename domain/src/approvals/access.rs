//! Who may learn about an article, also through a refusal.

use std::sync::Arc;

use super::{Article, ArticleId, Reference, Role, Step, StepId, steps_of, work_item_among};
use crate::{
    Asker, PersonId, Refusal,
    engine::{Decided, Subject, UnitOfWork},
    proposals::{proposal_among, visible_proposal},
};

/// Who besides user officers may read an article about a proposal. `None` for any other, which needs only the scope.
pub fn private_to<'a>(article: &Article, steps: impl Iterator<Item = &'a Arc<Step>>) -> Option<Vec<PersonId>> {
    proposal_among(&article.submission.references)?;
    Some(article.owners().chain(steps.flat_map(|step| step.assignees()).cloned()).collect())
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Knows {
    Everything,
    /// That there is such an article, but not where it stands.
    OnlyThatItExists,
    Nothing,
}

pub(super) fn knows(unit: &UnitOfWork, subject: &Subject, id: ArticleId, asker: &Asker) -> Decided<Knows> {
    let (article, state) = (unit.get::<Article>(subject, &id)?, unit.state(subject)?);
    let steps = || steps_of(state, id).map(|(_, step)| step);
    let is_approver = steps().any(|step| step.assignees().any(|person| *person == asker.person));
    Ok(match private_to(&article, steps()) {
        Some(readers) if readers.contains(&asker.person) || unit.is_officer(asker)? => Knows::Everything,
        Some(_) if steps().any(|step| step.was_assigned_to(&asker.person)) => Knows::OnlyThatItExists,
        Some(_) => Knows::Nothing,
        None if asker.may_read || is_approver => Knows::Everything,
        None if !article.submission.automatic && article.submission.submitter.as_ref() == Some(&asker.person) => {
            Knows::Everything
        }
        None => Knows::OnlyThatItExists,
    })
}

/// What someone who may not read the article is told in place of `refusal`, when they try to decide a step.
pub(super) fn discreet(
    unit: &UnitOfWork,
    subject: &Subject,
    id: StepId,
    asker: &Asker,
    refusal: Refusal,
) -> Decided<Refusal> {
    let (article, step) = (unit.get::<Article>(subject, &id.article)?, unit.get::<Step>(subject, &id)?);
    let person = asker.person.clone();
    let role = unit.get::<Role>(&Subject::Role(step.plan.role.clone()), &step.plan.role)?;
    let has_a_part = step.was_assigned_to(&person) || role.members_at(article.facility()).contains(&person);
    Ok(match (knows(unit, subject, id.article, asker)?, refusal) {
        (Knows::Everything, refusal) => refusal,
        (Knows::Nothing, _) => Refusal::ArticleNotFound(id.article),
        _ if article.owners().any(|owner| owner == person) => Refusal::OwnArticle(person),
        // That it is too early or too late is their business. Who decided, and how, is not.
        (_, refusal @ Refusal::StepEscalated(_)) if has_a_part => refusal,
        (_, refusal @ Refusal::StepNotPending(_)) if has_a_part && !step.is_finished() => refusal,
        _ => Refusal::NotAnAssignee(person),
    })
}

/// An article shows the attributes of what it refers to, and its refusals show what awaits approval.
pub(super) fn may_refer_to(unit: &UnitOfWork, references: &[Reference], asker: &Asker) -> Decided {
    if work_item_among(references)?.is_some() && !asker.may_read {
        return Err(Refusal::Forbidden("referring to a work item needs the scope read").into());
    }
    let mut proposals = references.chunks(1).filter_map(proposal_among);
    proposals.try_for_each(|pk| visible_proposal(unit, asker, pk).map(drop))
}
