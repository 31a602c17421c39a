//! Walks a work item's facts in the order in which they occurred, and finds when each rule's condition held.

use std::{collections::BTreeMap, sync::LazyLock};

use jiff::Timestamp;

use super::{ExceptionRule, ExceptionRules, TicketException};
use crate::{
    ExceptionType, Text, WorkItemId,
    calendar::Calendar,
    kernel::SubjectState,
    rules::Rules,
    work_items::{Count, ItemState, MANY_FACTS, Numbered, WorkItem, item_fields},
};

/// Going through so few again is cheaper than the memory for counts in every cached work item.
const FEW_PERIODS: usize = 4;
const MANY_EXCEPTIONS: usize = 500;

/// A function of the facts and the rules alone, kept so that the next fact need not start over.
#[derive(Clone, Debug, Default)]
pub(super) struct Assessment {
    /// The rule version and the order of facts that it was made from.
    basis: (u32, u32),
    facts_seen: usize,
    state: ItemState,
    /// How far each rule that has run has counted, by the rule's place in the book.
    counts: BTreeMap<usize, Count>,
    /// In the order of their starts. Those that need no more judging are dropped.
    pub(super) episodes: Vec<Episode>,
    /// When and why each rule last failed. It does not hold then.
    pub(super) failures: BTreeMap<ExceptionType, (Timestamp, Text)>,
}

/// A stretch of time in which a rule's condition held.
#[derive(Clone, Debug)]
pub(super) struct Episode {
    pub rule: ExceptionType,
    pub start: Moment,
    pub end: Option<Moment>,
    since: Timestamp,
    /// Unset while a hold keeps it from coming.
    pub due_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Moment {
    pub at: Timestamp,
    pub recorded_at: Timestamp,
    /// Of the fact's event.
    pub sequence: usize,
}

impl Episode {
    /// When the breach began, or will if nothing else happens. An answer at the due time is on time.
    pub fn breach(&self) -> Option<Timestamp> {
        self.due_at.filter(|due| self.lasts_past(*due))
    }

    /// Nothing is due before the fact that began it, whatever date that fact names.
    fn set_due(&mut self, due_at: Option<Timestamp>) {
        self.due_at = due_at.map(|due| due.max(self.start.at));
    }

    pub fn lasts_past(&self, time: Timestamp) -> bool {
        self.end.is_none_or(|end| end.at > time)
    }
}

impl Assessment {
    /// As far as it has come.
    pub fn of(state: &SubjectState) -> &Self {
        static EMPTY: LazyLock<Assessment> = LazyLock::new(Assessment::default);
        state.memo().unwrap_or(&EMPTY)
    }

    /// Takes in the facts that it has not seen. A subject that is no work item has none.
    pub fn update(state: &mut SubjectState, rules: &Rules) {
        let item = state
            .all::<WorkItem>()
            .next()
            .filter(|(_, item)| Self::of(state).facts_behind(item, rules.book.version) > 0);
        if let Some((id, item)) = item.map(|(id, item)| (id.clone(), item.clone())) {
            state.update_memo(|assessment: &mut Self| assessment.catch_up(&id, &item, rules));
        }
    }

    /// A late fact or new rules make it start over, and judging any fact goes through all exceptions.
    pub fn is_costly_to_update(state: &SubjectState, rule_version: u32) -> bool {
        let behind = state.only::<WorkItem>().map_or(0, |item| Self::of(state).facts_behind(item, rule_version));
        behind > MANY_FACTS || (behind > 0 && state.count::<TicketException>() > MANY_EXCEPTIONS)
    }

    fn facts_behind(&self, item: &WorkItem, rule_version: u32) -> usize {
        item.fact_count() - if self.basis == (rule_version, item.reorderings()) { self.facts_seen } else { 0 }
    }

    fn catch_up(&mut self, id: &WorkItemId, item: &WorkItem, rules: &Rules) {
        let (basis, section) = ((rules.book.version, item.reorderings()), rules.section::<ExceptionRules>());
        if self.basis != basis {
            *self = Self { basis, ..Self::default() };
        }
        let mut before = item_fields(id, &self.state);
        let mut running: Vec<_> =
            (0..self.episodes.len()).filter(|index| self.episodes[*index].end.is_none()).collect();
        for Numbered(fact, sequence) in item.facts_after(self.facts_seen) {
            let pace = |state: &ItemState| (judged(state), state.clock.changes(), state.details.time_zone.is_some());
            let old_pace = pace(&self.state);
            self.state.apply(fact);
            let fields = item_fields(id, &self.state);
            let (all, changed) = (pace(&self.state) != old_pace, fields.differences(&before));
            let moment = Moment { at: fact.occurred_at, recorded_at: fact.recorded_at, sequence: *sequence };
            for (place, rule) in section.all.iter().enumerate() {
                if rule.active && (all || rule.reads() & changed != 0 || rule.reads_own_change(&before, &fields)) {
                    let since = if judged(&self.state) { rule.running_since(&fields) } else { Ok(None) };
                    let since = since.unwrap_or_else(|cause| {
                        self.failures.insert(rule.name.clone(), (moment.at, Text::excerpt_of(&cause.to_string(), 300)));
                        None
                    });
                    let due_at = since.and_then(|since| {
                        let episode =
                            running.iter().map(|index| &self.episodes[*index]).find(|one| one.rule == rule.name);
                        self.due(&rules.calendar, (place, rule), (since, episode.map_or(moment.at, |one| one.start.at)))
                    });
                    self.follow(&rule.name, moment, since, due_at, &mut running);
                }
            }
            before = fields;
        }
        self.facts_seen = item.fact_count();
    }

    fn due(
        &mut self,
        calendar: &Calendar,
        (place, rule): (usize, &ExceptionRule),
        span: (Timestamp, Timestamp),
    ) -> Option<Timestamp> {
        let (clock, zone) = (&self.state.clock, self.state.details.time_zone.as_ref());
        let due = |count: &mut Count| clock.due(count, span, |priority| rule.allowance(priority), calendar, zone);
        if clock.changes() <= FEW_PERIODS {
            return due(&mut Count::default());
        }
        due(self.counts.entry(place).or_default())
    }

    /// `running` are the indexes of the episodes that have not ended.
    fn follow(
        &mut self,
        rule: &ExceptionType,
        moment: Moment,
        since: Option<Timestamp>,
        due_at: Option<Timestamp>,
        running: &mut Vec<usize>,
    ) {
        let overdue = |due_at: Option<Timestamp>| due_at.is_some_and(|due| due < moment.at);
        if let Some(found) = running.iter().position(|index| self.episodes[*index].rule == *rule) {
            let episode = &mut self.episodes[running[found]];
            match since {
                // The same breach goes on, as when the older of two late bids comes in.
                Some(since) if overdue(episode.due_at) && overdue(due_at) => return episode.since = since,
                Some(since) if since == episode.since => return episode.set_due(due_at),
                _ => episode.end = Some(moment),
            }
            running.swap_remove(found);
        }
        if let Some(since) = since {
            running.push(self.episodes.len());
            let mut episode = Episode { rule: rule.clone(), start: moment, end: None, since, due_at: None };
            episode.set_due(due_at);
            self.episodes.push(episode);
        }
    }
}

/// No rule applies before the creation is known, or to a cancelled item.
fn judged(state: &ItemState) -> bool {
    state.created_at.is_some() && !state.cancelled()
}
