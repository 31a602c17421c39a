//! What a change to a role or a person means for the steps that are under way.

use std::{collections::BTreeSet, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{
    Announcement, Article, ArticleHeading, Membership, Person, PersonEvent, Role, RoleEvent, Step, StepCommand, StepId,
    StepStatus,
    notifying::{Occasion, tell_assignees},
    progress::{advance, announce},
    staffing::steps_of,
    timeouts::pending_steps,
};
use crate::{
    Id, PersonId, Refusal,
    engine::{Decided, Effect, Lookup, Subject, SubjectState, UnitOfWork},
};

/// A change that concerns more subjects than this is worked through afterwards, so that it holds up nobody.
const AT_ONCE: usize = 100;

/// A change, and some of the subjects whose steps it concerns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Restaffing {
    change: Change,
    subjects: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Change {
    Role { role: Id, lost: Option<Membership> },
    Contact(PersonId),
    Delegation,
}

impl UnitOfWork<'_> {
    pub fn person(&self, person: &PersonId) -> Decided<Arc<Person>> {
        self.get(&person.into(), person.id())
    }
}

pub(crate) fn on_role(unit: &mut UnitOfWork, role: &Id, event: &RoleEvent) -> Decided {
    let lost = if let RoleEvent::MemberRemoved(member) = event { Some(member.clone()) } else { None };
    // A decision always checks the role first, but not whether someone named for the step has lost it.
    let urgent = lost.as_ref().map(|lost| Lookup::NamedFor(lost.person.clone()));
    spread(
        unit,
        Subject::Role(role.clone()),
        Change::Role { role: role.clone(), lost },
        Lookup::Role(role.clone()),
        urgent,
    )
}

pub(crate) fn on_person(unit: &mut UnitOfWork, id: &Id, event: &PersonEvent) -> Decided {
    // An upgrade goes through every article afterwards.
    if unit.is_upgrading() {
        return Ok(());
    }
    let person = &PersonId::from(id.clone());
    let change = if let PersonEvent::ContactChanged { .. } = event {
        Change::Contact(person.clone())
    } else {
        Change::Delegation
    };
    spread(unit, person.into(), change, Lookup::Assignee(person.clone()), None)
}

fn spread(
    unit: &mut UnitOfWork,
    source: Subject,
    change: Change,
    concerned: Lookup,
    urgent: Option<Lookup>,
) -> Decided {
    let subjects = unit.indexed_under(concerned)?;
    if subjects.len() <= AT_ONCE || unit.is_preview() || unit.is_importing() {
        return change.apply(unit, subjects, false);
    }
    let urgent = urgent.map(|lookup| unit.indexed_under(lookup).cloned()).transpose()?.unwrap_or_default();
    change.apply(unit, &urgent, false)?;
    for chunk in Vec::from_iter(subjects.difference(&urgent)).chunks(AT_ONCE) {
        let subjects = chunk.iter().map(ToString::to_string).collect();
        unit.send(&source, Effect::Restaff(Restaffing { change: change.clone(), subjects }));
    }
    Ok(())
}

impl Restaffing {
    pub(crate) fn carry_out(&self, unit: &mut UnitOfWork) -> Decided {
        let subjects =
            self.subjects.iter().map(|name| name.parse()).collect::<Result<_, _>>().map_err(Refusal::from)?;
        self.change.apply(unit, &subjects, true)
    }
}

impl Change {
    fn apply(&self, unit: &mut UnitOfWork, subjects: &BTreeSet<Subject>, is_late: bool) -> Decided {
        unit.need(subjects.iter().cloned())?;
        for subject in subjects {
            let state = unit.state(subject)?;
            let steps: BTreeSet<_> = match self {
                Self::Role { role, .. } => {
                    watched_roles(state).filter(|(_, watched)| *watched == role).map(|(id, _)| id).collect()
                }
                Self::Contact(_) | Self::Delegation => pending_steps(state).map(|(id, _)| id).collect(),
            };
            for id in steps {
                if let Self::Role { role, lost: Some(member) } = self {
                    take_off(unit, subject, id, (role, member), is_late)?;
                }
                match self {
                    Self::Contact(person) => tell_assignees(unit, subject, id, Occasion::ContactChanged(person))?,
                    Self::Role { .. } | Self::Delegation => advance(unit, subject, id.article)?,
                }
            }
        }
        Ok(())
    }
}

fn take_off(
    unit: &mut UnitOfWork,
    subject: &Subject,
    id: StepId,
    (role, lost): (&Id, &Membership),
    is_late: bool,
) -> Decided {
    let (article, step) = (unit.get::<Article>(subject, &id.article)?, unit.get::<Step>(subject, &id)?);
    let (person, facility) = (&lost.person, article.facility());
    if step.is_finished() || step.role() != role {
        return Ok(());
    }
    if step.status == StepStatus::Pending {
        let article = ArticleHeading::of(id.article, &article);
        announce(unit, subject, Announcement::EvaluateStep { article, step: id.number });
    }
    let elsewhere = lost.facility.is_some() && lost.facility.as_deref() != facility;
    // If they are named for it by now, that was after the removal.
    if is_late
        || elsewhere
        || unit.get::<Role>(&Subject::Role(role.clone()), role)?.members_at(facility).contains(person)
    {
        return Ok(());
    }
    // Whoever has just lost the role must not keep the step by having been named for it.
    let to = step.handed_to.iter().filter(|named| *named != person).cloned().collect();
    let reason = Some(format!("{person} was removed from {role}").into());
    unit.execute::<Step>(subject, &id, StepCommand::HandOver { to, reason }).map(drop)
}

/// Each current or reassigned step with the roles that could change its fate: its own, and if it is blocked, those after it.
fn watched_roles(state: &SubjectState) -> impl Iterator<Item = (StepId, &Id)> {
    let current = state.all::<Step>().filter(|(_, step)| match step.status {
        StepStatus::Waiting => !step.handed_to.is_empty(),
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

pub(crate) fn lookups(state: &SubjectState) -> Vec<Lookup> {
    let mut lookups: Vec<_> = watched_roles(state).map(|(_, role)| Lookup::Role(role.clone())).collect();
    lookups.extend(pending_steps(state).flat_map(|(_, step)| step.assignees()).cloned().map(Lookup::Assignee));
    let unfinished = state.all::<Step>().filter(|(_, step)| !step.is_finished());
    lookups.extend(unfinished.flat_map(|(_, step)| &step.handed_to).cloned().map(Lookup::NamedFor));
    for (id, article) in state.all::<Article>() {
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
