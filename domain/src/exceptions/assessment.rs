//! Walks a work item's facts in the order in which they occurred, and finds when each rule's condition held.

use jiff::Timestamp;

use crate::{
    Id,
    rules::{ExceptionRule, ItemFields, Rules},
    work_items::{ItemState, WorkItem},
};

/// A function of the facts and the rules alone, kept so that the next fact need not start over.
#[derive(Clone, Debug, Default)]
pub(crate) struct Assessment {
    /// The rule version and the order of facts that it was made from.
    basis: (u32, u32),
    facts_seen: usize,
    state: ItemState,
    /// In the order of their starts. Those that need no more judging are dropped.
    pub(super) episodes: Vec<Episode>,
}

/// A stretch of time in which a rule's condition held.
#[derive(Clone, Debug)]
pub(super) struct Episode {
    pub rule: Id,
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
        self.due_at.map(|due| due.max(self.start.at)).filter(|began| self.lasts_past(*began))
    }

    pub fn lasts_past(&self, time: Timestamp) -> bool {
        self.end.is_none_or(|end| end.at > time)
    }
}

impl Assessment {
    /// How many facts `catch_up` would have to go through.
    pub fn arrears(&self, item: &WorkItem, rule_version: u32) -> usize {
        item.fact_count() - if self.basis == (rule_version, item.reorderings()) { self.facts_seen } else { 0 }
    }

    pub fn catch_up(&mut self, id: &Id, item: &WorkItem, rules: &Rules, rule_version: u32) {
        let basis = (rule_version, item.reorderings());
        if self.basis != basis {
            *self = Self { basis, ..Self::default() };
        }
        if self.facts_seen == item.fact_count() {
            return;
        }
        let mut before = ItemFields::of(id, &self.state);
        for (fact, sequence) in item.facts_after(self.facts_seen) {
            let pace = |state: &ItemState| (judged(state), state.clock.changes(), state.details.time_zone.is_some());
            let old_pace = pace(&self.state);
            self.state.apply(fact);
            let fields = ItemFields::of(id, &self.state);
            let (all, changed) = (pace(&self.state) != old_pace, fields.differences(&before));
            for rule in rules.exceptions.iter().filter(|rule| rule.active && (all || rule.reads() & changed != 0)) {
                self.follow(
                    rule,
                    rules,
                    Moment { at: fact.occurred_at, recorded_at: fact.recorded_at, sequence: *sequence },
                    &fields,
                );
            }
            before = fields;
        }
        self.facts_seen = item.fact_count();
    }

    fn follow(&mut self, rule: &ExceptionRule, rules: &Rules, moment: Moment, fields: &ItemFields) {
        let since = judged(&self.state).then(|| rule.running_since(fields)).flatten();
        let zone = self.state.details.time_zone.as_ref();
        let due = |since| self.state.clock.due(since, |priority| rule.allowance(priority), &rules.calendar, zone);
        let due_at = since.and_then(due);
        let overdue = |due_at: Option<Timestamp>| due_at.is_some_and(|due| due < moment.at);

        if let Some(episode) =
            self.episodes.iter_mut().rfind(|episode| episode.end.is_none() && episode.rule == rule.name)
        {
            match since {
                // The same breach goes on, as when the older of two late bids comes in.
                Some(since) if overdue(episode.due_at) && overdue(due_at) => return episode.since = since,
                Some(since) if since == episode.since => return episode.due_at = due_at,
                _ => episode.end = Some(moment),
            }
        }
        if let Some(since) = since {
            self.episodes.push(Episode { rule: rule.name.clone(), start: moment, end: None, since, due_at });
        }
    }
}

/// No rule applies before the creation is known, or to a cancelled item.
fn judged(state: &ItemState) -> bool {
    state.created_at.is_some() && !state.cancelled()
}
