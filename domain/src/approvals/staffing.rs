//! Who may decide a step.

use std::collections::BTreeSet;

use super::{Article, ArticleId, Assignee, OnEmpty, Person, Role, Staff, Step, StepId, Submission, steps_of};
use crate::{
    PersonId, RoleId,
    directory::{Membership, Place, Regions},
    kernel::{Decided, Subject, SubjectState, UnitOfWork},
    rules::Section,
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

/// Naming someone lifts no limit that they have in the step's roles, unless one of those allows the amount.
pub(super) fn cannot_be_named(unit: &UnitOfWork, article: &Article, step: &Step) -> Decided<BTreeSet<PersonId>> {
    let (mut over, mut within) = (BTreeSet::new(), BTreeSet::new());
    for role in std::iter::once(&step.plan.role).chain(&step.plan.fallback_role) {
        let here = over_limit(unit, article, role)?;
        within.extend(&Role::of(unit, role)?.members_at(&Place::of(unit, article.facility())) - &here);
        over.extend(here);
    }
    Ok(&over - &within)
}

/// A member who has a veto, and is kept out only by a submitter's word that they are the requester.
pub(super) fn silenced_veto(unit: &UnitOfWork, article: &Article, step: &Step) -> Decided<Option<PersonId>> {
    let Submission { attributes, submitter, .. } = &article.submission;
    let is_submitted = attributes.get("requestedBy") == article.attributes().get("requestedBy");
    let named = article.text_attribute("requestedBy").filter(|_| is_submitted && step.plan.has_veto());
    let Some(named) = named.and_then(|id| id.parse().ok()).filter(|named| Some(named) != submitter.as_ref()) else {
        return Ok(None);
    };
    Ok(Role::of(unit, step.role())?.includes(&named).then_some(named))
}

/// The named people, else the role's members, else the fallback role's. If they are too few, the error is their number.
pub(super) fn staff_for(unit: &UnitOfWork, subject: &Subject, id: StepId) -> Decided<Result<Staff, usize>> {
    let (article, step) = (unit.get::<Article>(subject, &id.article)?, unit.get::<Step>(subject, &id)?);
    let barred: BTreeSet<PersonId> = article.owners().chain(past_deciders(unit.state(subject)?, id.article)).collect();
    let eligible = |people: BTreeSet<PersonId>, over: BTreeSet<PersonId>| &(&people - &barred) - &over;

    if let Some(role) = roles_for(&step).next().filter(|_| !step.handed_to.is_empty()) {
        let named = eligible(step.handed_to.iter().cloned().collect(), cannot_be_named(unit, &article, &step)?);
        if named.len() >= step.still_needs() {
            return with_delegates(unit, role, named, &barred).map(Ok);
        }
    }
    if silenced_veto(unit, &article, &step)?.is_some() {
        return Ok(Err(0));
    }
    for role in roles_for(&step) {
        let members = eligible(
            Role::of(unit, role)?.members_at(&Place::of(unit, article.facility())),
            over_limit(unit, &article, role)?,
        );
        match members.len() {
            0 => {}
            few if few < step.still_needs() => return Ok(Err(few)),
            _ => return with_delegates(unit, role, members, &barred).map(Ok),
        }
    }
    Ok(Err(0))
}

/// Whether the step is passed over if nobody is eligible. No timeout, limit, renamed region or requester can bring
/// that about.
pub(super) fn may_bypass(unit: &UnitOfWork, subject: &Subject, id: StepId) -> Decided<bool> {
    let (article, step) = (unit.get::<Article>(subject, &id.article)?, unit.get::<Step>(subject, &id)?);
    // Any other facility is the submitter's word, or was left out.
    let place = facility_of(unit.state(subject)?).map(|facility| Place::of(unit, Some(facility)));
    let (regions, steps) = (Regions::of(unit), Vec::from_iter(steps_of(unit.state(subject)?, id.article)));
    // Someone with two roles side by side must not get rid of one step by choosing the other.
    let stage =
        steps.chunk_by(|_, (_, next)| next.plan.with_previous).find(|stage| stage.iter().any(|(one, _)| *one == id));
    let beside =
        stage.into_iter().flatten().flat_map(|(_, step)| step.verdicts()).flat_map(|verdict| verdict.by.people());
    let involved = BTreeSet::from_iter(article.owners().chain(beside.cloned()));
    let is_kept_out = |member: &Membership| match &place {
        _ if member.region.as_ref().is_some_and(|region| !regions.0.contains_key(region)) => true,
        None if !member.is_for_every_facility() => true,
        Some(place) if !member.covers(place) => false,
        _ => !member.allows(article.amount()) || involved.contains(&member.person),
    };
    for role in std::iter::once(&step.plan.role).chain(&step.plan.fallback_role) {
        if Role::of(unit, role)?.memberships.iter().any(is_kept_out) {
            return Ok(false);
        }
    }
    Ok(step.plan.on_empty == OnEmpty::Bypass && !step.escalated && step.plan.vote.is_none())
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
