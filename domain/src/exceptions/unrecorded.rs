//! Which of a work item's breaches have no exception yet.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use jiff::Timestamp;

use super::{Resolution, TicketException, episode::Episode, rules::last_change};
use crate::{ExceptionType, kernel::SubjectState, rules::RuleBook};

/// Must be asked about episodes in the order of their starts, which lets it go through the exceptions only once.
#[derive(Default)]
pub(super) struct UnrecordedBreaches {
    /// For each type, the exceptions that could stand for an episode still to come, earliest last.
    ahead: BTreeMap<ExceptionType, Vec<Arc<TicketException>>>,
}

impl UnrecordedBreaches {
    /// When the episode's breach begins, if it has one for which an exception is still owed.
    pub fn breach(&mut self, episode: &Episode, state: &SubjectState, book: &RuleBook) -> Option<Timestamp> {
        let began_at = episode.breach()?;
        // What was over before the rule came is for backtests, not for the record.
        if episode.end.is_some_and(|end| end.recorded_at < last_change(book, &episode.rule, state).at) {
            return None;
        }
        let is_recorded = state.only::<TicketException>().is_some() && self.is_recorded(episode, state);
        (!is_recorded).then_some(began_at)
    }

    fn is_recorded(&mut self, episode: &Episode, state: &SubjectState) -> bool {
        let ahead = self.ahead.entry(episode.rule.clone()).or_insert_with(|| of_type(state, &episode.rule));
        while ahead.pop_if(|one| one.solution.as_ref().is_some_and(|how| how.at < episode.start.at)).is_some() {}
        let mut begun = ahead.iter().rev().take_while(|one| episode.lasts_past(one.raised.began_at));
        begun.any(|one| stands_for(one, episode))
    }

    /// Takes in an exception that was raised for the last episode.
    pub fn raised(&mut self, exception: Arc<TicketException>) {
        if let Some(ahead) = self.ahead.get_mut(&exception.raised.kind) {
            let place = ahead.partition_point(|one| one.raised.began_at > exception.raised.began_at);
            ahead.insert(place, exception);
        }
    }
}

fn of_type(state: &SubjectState, kind: &ExceptionType) -> Vec<Arc<TicketException>> {
    let all = state.all::<TicketException>().rev().map(|(_, one)| one);
    let mut found: Vec<_> = all.filter(|one| one.raised.kind == *kind && one.stands()).cloned().collect();
    found.sort_by_key(|one| Reverse(one.raised.began_at));
    found
}

/// For an exception of the episode's type that began before the episode ended.
fn stands_for(exception: &TicketException, episode: &Episode) -> bool {
    exception.solution.as_ref().is_none_or(|solution| match solution.resolution {
        Resolution::ByPerson | Resolution::ByMessage | Resolution::InZendesk => solution.at >= episode.start.at,
        // If the episode goes on, a late fact has shown that it was solved too early.
        Resolution::ConditionEnded | Resolution::Cancelled => episode.end.is_some() && solution.at > episode.start.at,
        Resolution::Retracted | Resolution::Withdrawn => false,
    })
}
