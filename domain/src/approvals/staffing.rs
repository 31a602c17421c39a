//! Who may decide a step.

use std::collections::BTreeSet;

use super::{Article, ArticleId, Assignee, OnEmpty, Person, Role, Staff, Step, StepId, steps_of};
use crate::{
    PersonId, RoleId,
    directory::Membership,
    kernel::{Decided, Subject, SubjectState, UnitOfWork},
    work_items::WorkItem,
};

/// Those who decided a step of the article, and those in whose name they did.
pub(super) fn past_deciders(state: &SubjectState, article: ArticleId) -> impl Iterator<Item = PersonId> {
    let deciders =
        steps_of(state, article).filter_map(|(_, step)| step.verdict.as_ref().map(|verdict| verdict.by.clone()));
    deciders.flat_map(|by| std::iter::once(by.person).chain(by.on_behalf_of))
}

/// The named people, else the role's members, else the fallback role's. `None` if nobody is eligible.
pub(super) fn staff_for(unit: &UnitOfWork, subject: &Subject, id: StepId) -> Decided<Option<Staff>> {
    let (article, step) = (unit.get::<Article>(subject, &id.article)?, unit.get::<Step>(subject, &id)?);
    let barred: BTreeSet<PersonId> = article.owners().chain(past_deciders(unit.state(subject)?, id.article)).collect();
    let eligible = |people: BTreeSet<PersonId>| Some(&people - &barred).filter(|people| !people.is_empty());

    let mut roles = (!step.escalated).then_some(&step.plan.role).into_iter().chain(&step.plan.fallback_role).peekable();
    if let (Some(named), Some(role)) = (eligible(step.handed_to.iter().cloned().collect()), roles.peek()) {
        return with_delegates(unit, role, named, &barred).map(Some);
    }
    for role in roles {
        if let Some(members) = eligible(Role::of(unit, role)?.members_at(article.facility())) {
            return with_delegates(unit, role, members, &barred).map(Some);
        }
    }
    Ok(None)
}

/// Whether the step is passed over if nobody is eligible. Neither a timeout nor the requester can bring that about.
pub(super) fn may_bypass(unit: &UnitOfWork, subject: &Subject, id: StepId) -> Decided<bool> {
    let (article, step) = (unit.get::<Article>(subject, &id.article)?, unit.get::<Step>(subject, &id)?);
    let item = unit.state(subject)?.only::<WorkItem>();
    // Any other facility is the submitter's word, or was left out.
    let facility = item.and_then(|item| item.state().details.facility_id.as_ref());
    let is_kept_out = |member: &Membership| match (&member.facility, facility) {
        (Some(_), None) => true,
        (Some(theirs), Some(ours)) if theirs != ours => false,
        _ => article.owners().any(|owner| owner == member.person),
    };
    for role in std::iter::once(&step.plan.role).chain(&step.plan.fallback_role) {
        if Role::of(unit, role)?.memberships.iter().any(is_kept_out) {
            return Ok(false);
        }
    }
    Ok(step.plan.on_empty == OnEmpty::Bypass && !step.escalated)
}

/// A delegate has only the right of someone who is eligible, and cannot pass it on.
fn with_delegates(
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
