//! What a simulated work item would have given the teams to do.

use std::sync::Arc;

use jiff::Timestamp;

use super::{
    ExceptionEvent, Resolution, Routes, TicketException, assessment::Assessment, episode::Episode, escalation,
};
use crate::{
    Id, RoleId,
    kernel::{Decider, SubjectState},
    rules::Rules,
};

/// An exception that was really raised, and what happened to it when.
pub(crate) struct Recorded<'e> {
    pub exception: TicketException,
    pub events: Vec<(Timestamp, &'e ExceptionEvent)>,
}

/// Of one exception or warning.
#[derive(Default)]
pub(crate) struct Load {
    pub contract: Option<Id>,
    pub team: Option<RoleId>,
    pub is_warning: bool,
    pub escalations: u64,
    /// Of those, the ones of an exception that was never really raised, so that nobody could claim it.
    pub unclaimable: u64,
}

/// `exceptions` are those of the simulated `state`.
pub(crate) fn load_of<'s>(
    (rules, state): (&Rules, &SubjectState),
    exceptions: impl Iterator<Item = &'s Arc<TicketException>>,
    recorded: &[Recorded],
    until: Timestamp,
) -> Vec<Load> {
    let episodes =
        if rules.section::<Routes>().all.is_empty() { vec![] } else { Assessment::all_episodes(state, rules) };
    let warned =
        episodes.iter().filter(|episode| episode.warn_at.is_some_and(|time| time <= until && episode.lasts_past(time)));
    let warnings = warned.map(|episode| Load {
        contract: episode.contract.as_ref().map(|terms| terms.name.clone()),
        team: episode.team.clone(),
        is_warning: true,
        ..Load::default()
    });
    let exceptions = exceptions.map(|exception| {
        let (raised, time) = (&exception.raised, exception.raised.began_at);
        let covers = |episode: &Episode, time| episode.start.at <= time && episode.lasts_past(time);
        let episode = episodes.iter().find(|episode| episode.rule == raised.kind && covers(episode, time));
        let real = recorded.iter().find(|real| {
            let theirs = &real.exception.raised;
            theirs.kind == raised.kind
                && (theirs.began_at == time || episode.is_some_and(|episode| covers(episode, theirs.began_at)))
        });
        let escalations = count_escalations((rules, state), exception, real.map_or(&[], |real| &real.events), until);
        let (contract, team) = (raised.contract.as_ref().map(|terms| terms.name.clone()), raised.team.clone());
        Load {
            contract,
            team,
            is_warning: false,
            escalations,
            unclaimable: if real.is_none() { escalations } else { 0 },
        }
    });
    exceptions.chain(warnings).collect()
}

/// As if it had been recorded on time, and people had done to it what they really did.
fn count_escalations(
    (rules, state): (&Rules, &SubjectState),
    simulated: &TicketException,
    real: &[(Timestamp, &ExceptionEvent)],
    until: Timestamp,
) -> u64 {
    if simulated.raised.team.is_none() {
        return 0;
    }
    let (mut exception, end) = (TicketException::default(), simulated.solution.as_ref().map_or(until, |how| how.at));
    exception.raised = simulated.raised.clone();
    (exception.raised.recorded_at, exception.raised.wants_ticket) = (simulated.raised.began_at, true);
    let mut count = 0;
    for (time, event) in
        real.iter().filter(|(time, _)| *time < end).map(|(time, event)| (*time, Some(*event))).chain([(end, None)])
    {
        while let Some(next) = escalation::next(rules, state, &exception).filter(|next| next.due_at < time) {
            exception.escalations.push(next.level);
            count += 1;
        }
        match event {
            Some(ExceptionEvent::Released { by, .. }) => {
                exception.evolve(&ExceptionEvent::Released { by: by.clone(), at: Some(time) })
            }
            Some(solved @ ExceptionEvent::Solved(how))
                if matches!(how.resolution, Resolution::ByPerson | Resolution::InZendesk) =>
            {
                exception.evolve(solved)
            }
            Some(
                done @ (ExceptionEvent::Claimed { .. }
                | ExceptionEvent::Assigned { .. }
                | ExceptionEvent::Snoozed { .. }
                | ExceptionEvent::Reopened { .. }),
            ) => exception.evolve(done),
            _ => {}
        }
    }
    count
}
