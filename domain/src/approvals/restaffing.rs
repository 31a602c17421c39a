//! What a change to a role or a person means for the steps that are under way.
//!
//! With many steps, that is done in later commits. Nobody can use the delay, because deciding a step staffs it first.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{
    Announcement, Article, ArticleHeading, Role, Step, StepCommand, StepId, StepStatus,
    notifying::{Occasion, tell_assignees},
    progress::advance,
    status::{pending_steps, steps_of},
};
use crate::{
    PersonId, RoleId,
    directory::{Membership, PersonEvent, PersonKey, Place, RoleEvent},
    kernel::{Decided, Lookup, Source, Subject, SubjectState, Task, UnitOfWork},
};

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Restaff {
    Role { role: RoleId, lost: Option<Membership> },
    Contact(PersonId),
    Delegation,
}

pub(super) fn on_role(unit: &mut UnitOfWork, own: &Subject, role: &RoleId, event: &RoleEvent) -> Decided {
    let lost = if let RoleEvent::MemberRemoved(member) = event { Some(member.clone()) } else { None };
    // At once, because staffing does not ask whether someone who was named for a step has since lost its role.
    if let Some(lost) = &lost {
        for subject in unit.look_up(by_named_person(&lost.person))? {
            take_off(unit, subject, role, lost)?;
        }
    }
    // An import may have changed the role thousands of times, with its removals last.
    match unit.follows_last_event_of(own)? {
        true => unit.run_for_each(Restaff::Role { role: role.clone(), lost }, by_role(role)),
        false => Ok(()),
    }
}

pub(super) fn on_person(unit: &mut UnitOfWork, _: &Subject, key: &PersonKey, event: &PersonEvent) -> Decided {
    let person = PersonId::from(key.id().clone());
    match event {
        // An upgrade goes through every article afterwards.
        _ if unit.source() == Source::Upgrade => Ok(()),
        PersonEvent::ContactChanged { .. } => unit.run_for_each(Restaff::Contact(person.clone()), by_assignee(&person)),
        _ => unit.run_for_each(Restaff::Delegation, by_assignee(&person)),
    }
}

impl Task for Restaff {
    const NAME: &str = "Restaff";

    fn run(&self, unit: &mut UnitOfWork, subject: &Subject) -> Decided {
        let state = unit.state(subject)?;
        let steps: BTreeSet<_> = match self {
            Self::Role { role, .. } => {
                watched_roles(state).filter(|(_, watched)| *watched == role).map(|(id, _)| id).collect()
            }
            Self::Contact(_) | Self::Delegation => pending_steps(state).map(|(id, _)| id).collect(),
        };
        for id in steps {
            let step = unit.get::<Step>(subject, &id)?;
            if matches!(self, Self::Role { role, lost: Some(_) } if step.status == StepStatus::Pending && step.role() == role)
            {
                let article = ArticleHeading::of(id.article, &*unit.get(subject, &id.article)?);
                unit.send(subject, Announcement::EvaluateStep { article, step: id.number })?;
            }
            match self {
                Self::Contact(person) => tell_assignees(unit, subject, id, Occasion::ContactChanged(person))?,
                Self::Role { .. } | Self::Delegation => advance(unit, subject, id.article)?,
            }
        }
        Ok(())
    }
}

/// Whoever has just lost a role must not keep one of its steps by having been named for it.
fn take_off(unit: &mut UnitOfWork, subject: &Subject, role: &RoleId, lost: &Membership) -> Decided {
    let (person, steps) = (&lost.person, unit.state(subject)?.all::<Step>());
    let named = steps.filter(|(_, step)| !step.is_finished() && step.role() == role && step.handed_to.contains(person));
    for (id, step) in Vec::from_iter(named.map(|(id, step)| (*id, step.clone()))) {
        let article = unit.get::<Article>(subject, &id.article)?;
        let place = Place::of(unit, article.facility());
        if lost.covers(&place) && !Role::of(unit, role)?.members_at(&place).contains(person) {
            let to = step.handed_to.iter().filter(|named| *named != person).cloned().collect();
            let reason = Some(format!("{person} was removed from {role}").into());
            unit.execute::<Step>(subject, &id, StepCommand::HandOver { to, reason })?;
        }
    }
    Ok(())
}

/// Each current or reassigned step with the roles that could change its fate: its own, and if it is blocked, those after it.
fn watched_roles(state: &SubjectState) -> impl Iterator<Item = (StepId, &RoleId)> {
    let current = state.all::<Step>().filter(|(_, step)| match step.status {
        StepStatus::Waiting | StepStatus::Paused => !step.handed_to.is_empty(),
        status => matches!(status, StepStatus::Pending | StepStatus::Blocked),
    });
    current.flat_map(move |(id, step)| {
        let matters = move |other: &StepId| other == id || (step.status == StepStatus::Blocked && other > id);
        let steps = steps_of(state, id.article).filter(move |(other, _)| matters(other));
        steps
            .flat_map(|(_, step)| std::iter::once(&step.plan.role).chain(&step.plan.fallback_role))
            .map(|role| (*id, role))
    })
}

fn by_role(role: &RoleId) -> Lookup {
    Lookup::new("role", role)
}

fn by_assignee(person: &PersonId) -> Lookup {
    Lookup::new("assignee", person)
}

fn by_named_person(person: &PersonId) -> Lookup {
    Lookup::new("named", person)
}

pub(super) fn lookups(state: &SubjectState) -> Vec<Lookup> {
    let roles = watched_roles(state).map(|(_, role)| by_role(role));
    let assignees = pending_steps(state).flat_map(|(_, step)| step.assignees()).map(by_assignee);
    let unfinished = state.all::<Step>().filter(|(_, step)| !step.is_finished());
    roles.chain(assignees).chain(unfinished.flat_map(|(_, step)| &step.handed_to).map(by_named_person)).collect()
}
