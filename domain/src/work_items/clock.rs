use jiff::{SignedDuration, Timestamp};
use rpds::VectorSync;
use serde::{Deserialize, Serialize};

use super::Priority;
use crate::calendar::{Allowance, Calendar, Countdown, Zone};

/// How time has counted for a work item: its priority and its holds, period by period.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Clock {
    /// The first period also covers all earlier time, and the last has no end.
    periods: VectorSync<Period>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Period {
    from: Timestamp,
    priority: Priority,
    on_hold: bool,
}

impl Clock {
    pub(super) fn set(&mut self, from: Timestamp, priority: Priority, on_hold: bool) {
        if self.periods.last().is_none_or(|last| (last.priority, last.on_hold) != (priority, on_hold)) {
            self.periods.push_back_mut(Period { from, priority, on_hold });
        }
    }

    pub(crate) fn changes(&self) -> usize {
        self.periods.len()
    }

    /// The first moment at which the time counted from `since` reaches the allowance then in force.
    /// There is none if a hold stopped the clock before that.
    pub(crate) fn due(
        &self,
        since: Timestamp,
        allowance_for: impl Fn(Priority) -> Allowance,
        calendar: &Calendar,
        zone: Option<&Zone>,
    ) -> Option<Timestamp> {
        let first = self.periods.iter().rposition(|period| period.from <= since).unwrap_or(0);
        let mut used = SignedDuration::ZERO;
        for index in first..self.periods.len() {
            let period = self.periods[index];
            if period.on_hold {
                continue;
            }
            let from = if index == first { since } else { period.from };
            let until = self.periods.get(index + 1).map_or(Timestamp::MAX, |next| next.from);
            let allowance = allowance_for(period.priority);
            let countdown = match allowance.length - used {
                left if !left.is_positive() => Countdown::RanOutAt(from),
                left if allowance.business && period.priority != Priority::Critical => {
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
