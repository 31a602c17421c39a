use jiff::{SignedDuration, Timestamp};
use rpds::VectorSync;

use super::Priority;
use crate::calendar::{Allowance, Calendar, Countdown, Zone};

/// How time has counted for a work item: its priority and its holds, period by period.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Clock {
    /// The first period also covers all earlier time, and the last has no end.
    periods: VectorSync<Period>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Period {
    from: Timestamp,
    priority: Priority,
    pace: Pace,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Pace {
    Running,
    /// On hold or cancelled.
    Stopped,
    /// Counts only for a condition that holds meanwhile, such as a document that is still owed.
    Completed,
}

/// How far a countdown has come, so that it need not go through the same periods again.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Count {
    /// Its start, and whether the item's own zone was known.
    basis: Option<(Timestamp, bool)>,
    period: usize,
    /// Before that period.
    used: SignedDuration,
}

/// How business hours count for a work item.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct BusinessHours<'r> {
    pub calendar: &'r Calendar,
    pub critical_round_the_clock: bool,
}

impl Clock {
    /// Goes on as `other` does, but stands still while it is paused.
    pub(crate) fn follow(&mut self, other: &Self, from: Timestamp, is_paused: bool) {
        if let Some(present) = other.periods.last() {
            self.set(from, present.priority, if is_paused { Pace::Stopped } else { present.pace });
        }
    }

    pub(super) fn set(&mut self, from: Timestamp, priority: Priority, pace: Pace) {
        if self.periods.last().is_none_or(|last| (last.priority, last.pace) != (priority, pace)) {
            self.periods.push_back_mut(Period { from, priority, pace });
        }
    }

    pub(crate) fn changes(&self) -> usize {
        self.periods.len()
    }

    /// The first moment at which the time counted from `since` reaches the allowance then in force.
    /// There is none if a hold stopped the clock before that. The rule's condition has held since `began`.
    pub(crate) fn due(
        &self,
        count: &mut Count,
        (since, began): (Timestamp, Timestamp),
        allowance_for: impl Fn(Priority) -> Allowance,
        BusinessHours { calendar, critical_round_the_clock }: BusinessHours,
        zone: Option<&Zone>,
    ) -> Option<Timestamp> {
        let basis = Some((since, zone.is_some()));
        if count.basis != basis {
            let period = self.periods.iter().rposition(|period| period.from <= since).unwrap_or(0);
            *count = Count { basis, period, used: SignedDuration::ZERO };
        }
        let mut used = count.used;
        for index in count.period..self.periods.len() {
            (count.period, count.used) = (index, used);
            let period = self.periods[index];
            let from = if index == 0 { since } else { period.from.max(since) };
            let until = self.periods.get(index + 1).map_or(Timestamp::MAX, |next| next.from);
            if until <= since || period.pace == Pace::Stopped || (period.pace == Pace::Completed && until <= began) {
                continue;
            }
            let allowance = allowance_for(period.priority);
            let countdown = match allowance.length - used {
                left if !left.is_positive() => Countdown::RanOutAt(from),
                left if allowance.business && !(critical_round_the_clock && period.priority == Priority::Critical) => {
                    calendar.count_down(zone, left, from, until)
                }
                left => Countdown::round_the_clock(left, from, until),
            };
            match countdown {
                Countdown::RanOutAt(due) => return Some(due),
                Countdown::Left(left) => used = allowance.length - left,
            }
        }
        None
    }
}
