//! A stretch of time in which a rule's condition held.

use jiff::Timestamp;

use super::Terms;
use crate::{ExceptionType, RoleId};

#[derive(Clone, Debug)]
pub(super) struct Episode {
    pub rule: ExceptionType,
    pub start: Moment,
    pub end: Option<Moment>,
    since: Timestamp,
    /// Unset while a hold or a pause keeps it from coming.
    pub due_at: Option<Timestamp>,
    /// When the team is to be warned. It is before what was then the due time.
    pub warn_at: Option<Timestamp>,
    /// That under which it falls or fell due.
    pub contract: Option<Terms>,
    pub team: Option<RoleId>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Moment {
    pub at: Timestamp,
    pub recorded_at: Timestamp,
    /// Of the fact's event.
    pub sequence: usize,
}

/// What a rule whose condition holds will lead to, if no other fact comes.
pub(super) struct Outlook {
    pub since: Timestamp,
    pub due_at: Option<Timestamp>,
    pub warn_at: Option<Timestamp>,
    pub contract: Option<Terms>,
    pub team: Option<RoleId>,
}

impl Episode {
    pub fn begin(rule: ExceptionType, start: Moment, outlook: &Outlook) -> Self {
        let team = outlook.team.clone();
        let mut new =
            Self { rule, start, end: None, since: outlook.since, due_at: None, warn_at: None, contract: None, team };
        new.expect(start.at, outlook);
        new
    }

    /// Takes in a later fact's outlook, or ends.
    pub fn goes_on(&mut self, moment: Moment, outlook: Option<&Outlook>) -> bool {
        let overdue = |due_at: Option<Timestamp>| due_at.is_some_and(|due| due < moment.at);
        let name = |terms: &Option<Terms>| terms.as_ref().map(|terms| terms.name.clone());
        match outlook {
            // The same breach goes on, as when the older of two late bids comes in.
            Some(new) if overdue(self.due_at) && overdue(new.due_at) => self.since = new.since,
            // A target that was missed stays missed under another contract, and under the first one again.
            Some(new)
                if new.since == self.since
                    && overdue(self.due_at)
                    && (name(&new.contract) != name(&self.contract) || new.due_at == Some(moment.at)) => {}
            Some(new) if new.since == self.since => self.expect(moment.at, new),
            _ => {
                self.end = Some(moment);
                return false;
            }
        }
        self.team = outlook.and_then(|new| new.team.clone());
        true
    }

    /// Nothing is due before the fact that began it, whatever date that fact names.
    fn expect(&mut self, now: Timestamp, outlook: &Outlook) {
        (self.due_at, self.contract) = (outlook.due_at.map(|due| due.max(self.start.at)), outlook.contract.clone());
        if self.warn_at.is_none_or(|time| time >= now) {
            self.warn_at = outlook.warn_at.map(|time| time.max(now)).filter(|time| Some(*time) < self.due_at);
        }
    }

    /// When the breach began, or will if nothing else happens. An answer at the due time is on time.
    pub fn breach(&self) -> Option<Timestamp> {
        self.due_at.filter(|due| self.lasts_past(*due))
    }

    pub fn lasts_past(&self, time: Timestamp) -> bool {
        self.end.is_none_or(|end| end.at > time)
    }
}
