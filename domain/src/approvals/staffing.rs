//! Who may decide a step.

use std::collections::BTreeSet;

use super::{Article, ArticleId, Assignee, OnEmpty, Person, Role, Staff, Step, StepId, steps_of};
use crate::{
    PersonId, RoleId,
    directory::{Membership, Place},
    kernel::{Decided, Subject, SubjectState, UnitOfWork},
    work_items::facility_of,
};

/// Those who decided or voted on a step of the article, and those in whose name they did.
pub(super) fn past_deciders(state: &SubjectState, article: ArticleId) -> impl Iterator<Item = PersonId> {
    steps_of(state, article).flat_map(|(_, step)| step.verdicts()).flat_map(|verdict| verdict.by.people().cloned())
}

/// The role's members at the article's facility whose limits do not allow its amount.
pub(super) fn over_limit(unit: &UnitOfWork, article: &Article, role: &RoleId) -> Decided<BTreeSet<PersonId>> {
    Ok(Role::of(unit, role)?.over_limit(&Place::of(unit, article.facility()), article.amount()))
}

/// Those who could have the step now: its own role unless it was escalated, and then its fallback role.
pub(super) fn roles_for(step: &Step) -> impl Iterator<Item = &RoleId> {
    (!step.escalated).then_some(&step.plan.role).into_iter().chain(&step.plan.fallback_role)
}

/// The named people, else the role's members, else the fallback role's. If they are too few, the error is their number.
pub(super) fn staff_for(unit: &UnitOfWork, subject: &Subject, id: StepId) -> Decided<Result<Staff, usize>> {
    let (article, step) = (unit.get::<Article>(subject, &id.article)?, unit.get::<Step>(subject, &id)?);
    let barred: BTreeSet<PersonId> = article.owners().chain(past_deciders(unit.state(subject)?, id.article)).collect();
    let eligible =
        |people: BTreeSet<PersonId>, role| over_limit(unit, &article, role).map(|over| &(&people - &barred) - &over);

    if let Some(role) = roles_for(&step).next().filter(|_| !step.handed_to.is_empty()) {
        let named = eligible(step.handed_to.iter().cloned().collect(), role)?;
        if named.len() >= step.still_needs() {
            return with_delegates(unit, role, named, &barred).map(Ok);
        }
    }
    for role in roles_for(&step) {
        let members = eligible(Role::of(unit, role)?.members_at(&Place::of(unit, article.facility())), role)?;
        match members.len() {
            0 => {}
            few if few < step.still_needs() => return Ok(Err(few)),
            _ => return with_delegates(unit, role, members, &barred).map(Ok),
        }
    }
    Ok(Err(0))
}

/// Whether the step is passed over if nobody is eligible. No timeout, limit or requester can bring that about.
pub(super) fn may_bypass(unit: &UnitOfWork, subject: &Subject, id: StepId) -> Decided<bool> {
    let (article, step) = (unit.get::<Article>(subject, &id.article)?, unit.get::<Step>(subject, &id)?);
    // Any other facility is the submitter's word, or was left out.
    let place = facility_of(unit.state(subject)?).map(|facility| Place::of(unit, Some(facility)));
    let is_kept_out = |member: &Membership| match &place {
        None if !member.is_for_every_facility() => true,
        Some(place) if !member.covers(place) => false,
        _ => !member.allows(article.amount()) || article.owners().any(|owner| owner == member.person),
    };
    for role in std::iter::once(&step.plan.role).chain(&step.plan.fallback_role) {
        if Role::of(unit, role)?.memberships.iter().any(is_kept_out) {
            return Ok(false);
        }
    }
    Ok(step.plan.on_empty == OnEmpty::Bypass && !step.escalated && step.votes.0.is_empty())
}

/// A delegate has only the right of someone who is eligible, and cannot pass it on.
pub(super) fn with_delegates(
    unit: &UnitOfWork,
    role: &RoleId,
    principals: BTreeSet<PersonId>,
    barred: &BTreeSet<PersonId>,
) -> Decided<Staff> {
    unit.need(principals.iter().map(Subject::of))?;
    let assignees = principals.iter().map(|person| Assignee { person: person.clone(), on_behalf_of: None }).collect();
    let (mut staff, now) = (Staff { role: role.clone(), assignees, review_at: None }, unit.now());
    for principal in &principals {
        for delegation in &Person::of(unit, principal)?.delegations {
            let other_role = delegation.role.as_ref().is_some_and(|only| only != role);
            if other_role || delegation.until <= now || barred.contains(&delegation.to) {
                continue;
            }
            let begun = delegation.from <= now;
            let next_change = if begun { delegation.until } else { delegation.from };
            staff.review_at = Some(staff.review_at.map_or(next_change, |known| known.min(next_change)));
            if begun && staff.assignees.iter().all(|assignee| assignee.person != delegation.to) {
                staff.assignees.push(Assignee { person: delegation.to.clone(), on_behalf_of: Some(principal.clone()) });
            }
        }
    }
    Ok(staff)
}
