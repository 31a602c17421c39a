//! Walks a work item's facts in the order in which they occurred, and finds when each rule's condition held.

use std::{collections::BTreeMap, sync::LazyLock};

use jiff::Timestamp;

use super::{
    ExceptionRule, ExceptionRules, ROUTES, Routes, Terms, TicketException,
    episode::{Episode, Moment, Outlook},
};
use crate::{
    ExceptionType, Text, WorkItemId,
    calendar::{Allowance, Calendar},
    kernel::SubjectState,
    rules::{FieldValues, Rules},
    service_contracts::{CONTRACTS, Contract, Contracts, business_hours},
    work_items::{Clock, Count, ItemState, MANY_FACTS, Numbered, WorkItem, item_fields},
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
    /// The place of the contract that covers it, and since when.
    contract: (Option<usize>, Timestamp),
    /// How far each rule that has run has counted, by the rule's place in the book: to its target, and to a warning.
    counts: BTreeMap<usize, [Count; 2]>,
    /// Of the rules that have a pause of their own, by their places.
    clocks: BTreeMap<usize, Clock>,
    /// In the order of their starts. Those that need no more judging are dropped.
    pub(super) episodes: Vec<Episode>,
    /// When and why each rule last failed. It does not hold then.
    pub(super) failures: BTreeMap<ExceptionType, (Timestamp, Text)>,
}

/// What holds for all rules at one fact.
struct Occasion<'r> {
    general: &'r Calendar,
    contract: Option<&'r Contract>,
    routes: &'r Routes,
    moment: Moment,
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

    /// Also those that need no more judging.
    pub fn all_episodes(state: &SubjectState, rules: &Rules) -> Vec<Episode> {
        let mut whole = Self::default();
        state.all::<WorkItem>().for_each(|(id, item)| whole.catch_up(id, item, rules));
        whole.episodes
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
        let (contracts, routes, general) = (rules.section::<Contracts>(), rules.section::<Routes>(), &rules.calendar);
        let mut before = item_fields(id, &self.state);
        let mut running: Vec<_> =
            (0..self.episodes.len()).filter(|index| self.episodes[*index].end.is_none()).collect();
        for Numbered(fact, sequence) in item.facts_after(self.facts_seen) {
            let pace = |state: &ItemState| (judged(state), state.clock.changes(), state.details.time_zone.is_some());
            let old_pace = pace(&self.state);
            self.state.apply(fact);
            let mut fields = item_fields(id, &self.state);
            let moment = Moment { at: fact.occurred_at, recorded_at: fact.recorded_at, sequence: *sequence };
            let changed = fields.differences(&before);
            let mut has_new_terms = routes.reads.any_differs(changed, [&before, &fields]);
            if contracts.reads.any_differs(changed, [&before, &fields]) {
                let found = contracts.matching(general, (&self.state, &fields), |cause| {
                    fail(&mut self.failures, CONTRACTS, moment, &cause)
                });
                if found != self.contract.0 {
                    (self.contract, has_new_terms) = ((found, moment.at), true);
                }
            }
            if has_new_terms {
                self.counts.clear();
            }
            let all = has_new_terms || pace(&self.state) != old_pace;
            let occasion = Occasion {
                general,
                contract: self.contract.0.and_then(|place| contracts.all.get(place)),
                routes: &routes,
                moment,
            };
            for (place, rule) in section.all.iter().enumerate().filter(|(_, rule)| rule.active) {
                if self.follow_pause((place, rule), &fields, moment)
                    || all
                    || rule.reads.any_differs(changed, [&before, &fields])
                {
                    let found = running.iter().position(|index| self.episodes[*index].rule == rule.name);
                    let began = found.map_or(moment.at, |found| self.episodes[running[found]].start.at);
                    let outlook = self.outlook((place, rule), &mut fields, &occasion, began);
                    self.follow(&rule.name, moment, outlook, (&mut running, found));
                }
            }
            before = fields;
        }
        self.facts_seen = item.fact_count();
    }

    /// Returns whether the rule has a clock of its own, and that has changed its pace.
    fn follow_pause(
        &mut self,
        (place, rule): (usize, &ExceptionRule),
        fields: &FieldValues<ItemState>,
        moment: Moment,
    ) -> bool {
        let Some(pause) = &rule.pause else { return false };
        let is_paused = pause
            .holds_for(fields)
            .inspect_err(|cause| fail(&mut self.failures, &rule.name, moment, &format!("its pause: {cause}")));
        let clock = self.clocks.entry(place).or_default();
        let changes = clock.changes();
        clock.follow(&self.state.clock, moment.at, is_paused.unwrap_or(false));
        clock.changes() != changes
    }

    /// `None` unless the rule's condition holds, which it has since `began`.
    fn outlook(
        &mut self,
        (place, rule): (usize, &ExceptionRule),
        fields: &mut FieldValues<ItemState>,
        &Occasion { general, contract, routes, moment }: &Occasion,
        began: Timestamp,
    ) -> Option<Outlook> {
        if !judged(&self.state) || rule.is_off_under(contract) {
            return None;
        }
        let since = rule
            .running_since(fields)
            .inspect_err(|cause| fail(&mut self.failures, &rule.name, moment, &cause.to_string()))
            .ok()??;
        let route = routes.matching(&rule.name, fields, |cause| fail(&mut self.failures, ROUTES, moment, &cause));
        let (clock, zone) =
            (self.clocks.get(&place).unwrap_or(&self.state.clock), self.state.details.time_zone.as_ref());
        let [to_target, to_warning] = match clock.changes() <= FEW_PERIODS {
            true => &mut <[Count; 2]>::default(),
            false => self.counts.entry(place).or_default(),
        };
        let time = |count: &mut Count, part: &dyn Fn(Allowance) -> Allowance| {
            let allowance = |priority| part(rule.allowance(contract, priority));
            clock.due(count, (since, began), allowance, business_hours(contract, general), zone)
        };
        let target = Some(rule.allowance(contract, self.state.priority()));
        Some(Outlook {
            since,
            // A shorter target counts from the start, but was not missed before it applied.
            due_at: time(to_target, &|whole| whole).map(|due| due.max(self.contract.1)),
            warn_at: route.and_then(|route| time(to_warning, &route.warning()?)),
            contract: contract.map(|contract| Terms { name: contract.name.clone(), target }),
            team: route.map(|route| route.team.clone()),
        })
    }

    /// `running` are the indexes of the episodes that have not ended, and `found` is the place of the rule's among them.
    fn follow(
        &mut self,
        rule: &ExceptionType,
        moment: Moment,
        outlook: Option<Outlook>,
        (running, found): (&mut Vec<usize>, Option<usize>),
    ) {
        if let Some(found) = found {
            if self.episodes[running[found]].goes_on(moment, outlook.as_ref()) {
                return;
            }
            running.swap_remove(found);
        }
        if let Some(outlook) = outlook {
            running.push(self.episodes.len());
            self.episodes.push(Episode::begin(rule.clone(), moment, &outlook));
        }
    }
}

fn fail(failures: &mut BTreeMap<ExceptionType, (Timestamp, Text)>, rule: &str, moment: Moment, cause: &str) {
    failures.extend(rule.parse().map(|rule| (rule, (moment.at, Text::excerpt_of(cause, 300)))));
}

/// No rule applies before the creation is known, or to a cancelled item.
fn judged(state: &ItemState) -> bool {
    state.created_at.is_some() && !state.cancelled()
}
