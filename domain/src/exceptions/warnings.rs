//! The Warnings aggregate: a work item's team is told before a target is missed.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{assessment::Assessment, episode::Episode, lane::LANE, unrecorded::UnrecordedBreaches};
use crate::{
    ExceptionType, PersonId, Refusal, RoleId, WorkItemId,
    directory::{self, NoticeLine, who_was_told},
    kernel::{DeadlineKind, Decided, Decider, Subject, SubjectState, UnitOfWork, cqrs_aggregate, events},
    rules::RuleBook,
    work_items::facility_of,
};

pub(super) const WARNING: DeadlineKind = DeadlineKind {
    name: "Warning",
    lane: LANE,
    runs_while_dormant: false,
    sentence: |kind| format!("The team will be warned of {kind} unless its condition ends first."),
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Warnings {
    /// When each rule's last was owed.
    last: BTreeMap<ExceptionType, Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Warning {
    #[serde(rename = "type")]
    pub kind: ExceptionType,
    pub team: RoleId,
    /// In a backlog, `at` is later.
    pub owed_at: Timestamp,
    pub at: Timestamp,
    pub due_at: Timestamp,
    pub told: Vec<PersonId>,
}

events!(WarningEvent of Warnings, "Warning" {
    Given(Warning),
    Missed(Warning),
});

cqrs_aggregate!(Warnings as "Warnings": Warning => WarningEvent);

impl Decider for Warnings {
    type Key = WorkItemId;

    fn decide(&self, warning: Warning) -> Result<Vec<WarningEvent>, Refusal> {
        Ok(vec![match warning.at < warning.due_at {
            true => WarningEvent::Given(warning),
            false => WarningEvent::Missed(Warning { told: vec![], ..warning }),
        }])
    }

    fn evolve(&mut self, (WarningEvent::Given(warning) | WarningEvent::Missed(warning)): &WarningEvent) {
        self.last.insert(warning.kind.clone(), warning.owed_at);
    }

    fn sentence(_: &WorkItemId, event: &WarningEvent) -> String {
        match event {
            WarningEvent::Given(Warning { kind, team, due_at, told, .. }) => {
                format!("The team {team} was warned that {kind} falls due at {due_at:.0}. {}", who_was_told(told))
            }
            WarningEvent::Missed(Warning { kind, team, .. }) => {
                format!("The team {team} was not warned of {kind}, which was due before Docket had caught up")
            }
        }
    }
}

/// The episodes whose team is still to be warned, each with the time for that and its due time.
pub(super) fn owed<'s>(
    state: &'s SubjectState,
    book: &'s RuleBook,
) -> impl Iterator<Item = (&'s Episode, Timestamp, Timestamp)> {
    let mut unrecorded = UnrecordedBreaches::default();
    Assessment::of(state).episodes.iter().filter_map(move |episode| {
        let warn_at = episode.warn_at.filter(|_| episode.end.is_none() && episode.team.is_some())?;
        let last = state.only::<Warnings>().and_then(|warnings| warnings.last.get(&episode.rule));
        let due_at =
            unrecorded.breach(episode, state, book).filter(|_| last.is_none_or(|last| *last < episode.start.at))?;
        Some((episode, warn_at, due_at))
    })
}

pub(super) fn give(unit: &mut UnitOfWork, subject: &Subject, book: &RuleBook) -> Decided {
    let (state, at, mut warnings) = (unit.state(subject)?, unit.now(), vec![]);
    for (episode, warn_at, due_at) in owed(state, book) {
        if let Some(team) = episode.team.clone()
            && unit.has_passed(subject, &WARNING, warn_at)?
        {
            let told = directory::reachable_in(unit, &team, facility_of(state))?;
            warnings.push(Warning { kind: episode.rule.clone(), team, owed_at: warn_at, at, due_at, told });
        }
    }
    let Some(item) = subject.id::<WorkItemId>() else { return Ok(()) };
    warnings.into_iter().try_for_each(|warning| unit.execute::<Warnings>(subject, &item, warning).map(drop))
}

pub(super) fn on_warning(unit: &mut UnitOfWork, subject: &Subject, item: &WorkItemId, event: &WarningEvent) -> Decided {
    let WarningEvent::Given(Warning { kind, due_at, told, .. }) = event else { return Ok(()) };
    let text = format!("Warning: {kind} on {item} falls due at {}", due_at.strftime("%Y-%m-%d %H:%M UTC"));
    directory::tell(unit, subject, told, &NoticeLine::new(&text, "work-item", item))
}
