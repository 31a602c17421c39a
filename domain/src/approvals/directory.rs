//! What a change to a role or a person means for the steps that are under way.

use super::{
    Announcement, Article, ArticleHeading, Membership, PersonEvent, Role, RoleEvent, Step, StepCommand, StepId,
    StepStatus,
    notifying::{Occasion, tell_assignees},
    progress::{advance, announce},
    staffing::steps_of,
    timeouts::pending_steps,
};
use crate::{
    Id,
    engine::{Decided, Dossier, Lookup, Subject, Turn},
};

pub(crate) fn on_role(turn: &mut Turn, role: &Id, event: &RoleEvent) -> Decided {
    for subject in turn.look_up(Lookup::Role(role.clone()))? {
        let concerned = watched_roles(turn.dossier(subject)?).filter(|(_, watched)| *watched == role);
        let mut steps: Vec<_> = concerned.map(|(id, _)| id).collect();
        steps.dedup();
        for id in steps {
            if let RoleEvent::MemberRemoved(member) = event {
                take_off(turn, subject, id, role, member)?;
            }
            advance(turn, subject, id.article)?;
        }
    }
    Ok(())
}

fn take_off(turn: &mut Turn, subject: &Subject, id: StepId, role: &Id, lost: &Membership) -> Decided {
    let (article, step) = (turn.get::<Article>(subject, &id.article)?, turn.get::<Step>(subject, &id)?);
    let (person, facility) = (&lost.person, article.facility());
    if step.is_finished() || step.role() != role {
        return Ok(());
    }
    if step.status == StepStatus::Pending {
        let article = ArticleHeading::of(id.article, &article);
        announce(turn, subject, Announcement::EvaluateStep { article, step: id.number });
    }
    let elsewhere = lost.facility.is_some() && lost.facility.as_deref() != facility;
    if elsewhere || turn.get::<Role>(&Subject::Role(role.clone()), role)?.members_at(facility).contains(person) {
        return Ok(());
    }
    // Whoever has just lost the role must not keep the step by having been named for it.
    let to = step.handed_to.iter().filter(|named| *named != person).cloned().collect();
    let reason = Some(format!("{person} was removed from {role}").into());
    turn.execute::<Step>(subject, &id, StepCommand::HandOver { to, reason }).map(drop)
}

pub(crate) fn on_person(turn: &mut Turn, person: &Id, event: &PersonEvent) -> Decided {
    for subject in turn.look_up(Lookup::Assignee(person.clone()))? {
        for id in pending_steps(turn.dossier(subject)?).map(|(id, _)| id).collect::<Vec<_>>() {
            match event {
                PersonEvent::ContactChanged { .. } => {
                    tell_assignees(turn, subject, id, Occasion::ContactChanged(person))?
                }
                PersonEvent::Delegated(_) | PersonEvent::DelegationEnded { .. } => advance(turn, subject, id.article)?,
            }
        }
    }
    Ok(())
}

/// Each current or reassigned step with the roles that could change its fate: its own, and if it is blocked, those after it.
fn watched_roles(dossier: &Dossier) -> impl Iterator<Item = (StepId, &Id)> {
    let current = dossier.all::<Step>().filter(|(_, step)| match step.status {
        StepStatus::Waiting => !step.handed_to.is_empty(),
        status => matches!(status, StepStatus::Pending | StepStatus::Blocked),
    });
    current.flat_map(move |(id, step)| {
        let matters = move |other: &StepId| other == id || (step.status == StepStatus::Blocked && other > id);
        let steps = steps_of(dossier, id.article).filter(move |(other, _)| matters(other));
        steps
            .flat_map(|(_, step)| std::iter::once(&step.plan.role).chain(&step.plan.fallback_role))
            .map(|role| (*id, role))
    })
}

pub(crate) fn lookups(dossier: &Dossier) -> Vec<Lookup> {
    let mut lookups: Vec<_> = watched_roles(dossier).map(|(_, role)| Lookup::Role(role.clone())).collect();
    lookups.extend(pending_steps(dossier).flat_map(|(_, step)| step.assignees()).cloned().map(Lookup::Assignee));
    for (id, article) in dossier.all::<Article>() {
        let submission = &article.submission;
        lookups.extend(article.aliases.iter().chain([id]).copied().map(Lookup::Article));
        // An article of a work item is found through the work item.
        let others =
            submission.references.iter().filter(|reference| article.is_live() && reference.work_item_id().is_none());
        lookups.extend(others.cloned().map(Lookup::Reference));
        if let (Some(by), Some(key)) = (&submission.submitter, &submission.idempotency_key) {
            lookups.push(Lookup::Submission { by: by.clone(), idempotency_key: key.clone() });
        }
    }
    lookups
}
