//! Keeps an open exception with its team, and tells the next role when it lies too long.

use jiff::{SignedDuration, Timestamp};

use super::{
    ExceptionCommand, ExceptionEvent, ExceptionId, Level, Postponement, ROUTES, Routes, TicketException, Unless,
    lane::LANE,
};
use crate::{
    Id,
    calendar::Allowance,
    directory::{self, NoticeLine},
    kernel::{DeadlineKind, Decided, Subject, SubjectState, UnitOfWork},
    rules::{Rules, Section},
    service_contracts::{counts_round_the_clock, time_after},
    to_stored_time,
    work_items::facility_of,
};

pub(super) const ESCALATION: DeadlineKind = DeadlineKind {
    name: "Escalation",
    lane: LANE,
    runs_while_dormant: false,
    sentence: |kind| format!("{kind} will be escalated unless someone takes care of it first."),
};

/// An escalation that is later than this was held up, so its team may have had no chance.
const LATENESS: SignedDuration = SignedDuration::from_secs(30);
const GRACE: SignedDuration = SignedDuration::from_mins(15);

pub(super) struct Next {
    pub level: Level,
    pub due_at: Timestamp,
    /// What that would be without a snooze.
    counted: Timestamp,
}

/// The earliest that is still to come, if nobody acts.
pub(super) fn next(rules: &Rules, state: &SubjectState, exception: &TicketException) -> Option<Next> {
    // What exists only because a rule reaches into the past is quiet.
    if !exception.is_open()
        || exception.raised.team.is_none()
        || !(exception.raised.wants_ticket || exception.reopened_at.is_some())
    {
        return None;
    }
    let (routes, start) = (rules.section::<Routes>(), exception.reopened_at.unwrap_or(exception.raised.recorded_at));
    let levels = routes.of_subject(state, &exception.raised.kind)?.escalate.iter();
    let pending = levels.filter(|level| !exception.escalations.contains(level)).filter_map(|level| {
        let Postponement { since_start, since_release, .. } = exception.postponement;
        let (from, delay) = match level.unless {
            Unless::Claimed if exception.claimed_by.is_some() => return None,
            Unless::Claimed => (exception.released_at.map_or(start, |released| released.max(start)), since_release),
            Unless::Solved => (start, since_start),
        };
        let after =
            Allowance { business: level.after.business && !counts_round_the_clock(rules, state), ..level.after };
        let counted = time_after(rules, state, from, after).checked_add(delay).ok()?;
        Some(Next {
            level: level.clone(),
            counted,
            due_at: exception.snoozed_until.map_or(counted, |end| end.max(counted)),
        })
    });
    let routes_changed_at = rules.book.last_change(&Id::fixed(ROUTES)).at;
    pending.filter(|next| next.due_at >= routes_changed_at).min_by_key(|next| (next.due_at, next.counted))
}

fn route(unit: &mut UnitOfWork, id: &ExceptionId) -> Decided {
    let kind = &unit.get::<TicketException>(&id.subject, id)?.raised.kind;
    let team = Routes::of(unit).of_subject(unit.state(&id.subject)?, kind).map(|route| route.team.clone());
    unit.execute::<TicketException>(&id.subject, id, ExceptionCommand::Route(team)).map(drop)
}

pub(super) fn attend(unit: &mut UnitOfWork, id: &ExceptionId, rules: &Rules) -> Decided {
    let subject = &id.subject;
    route(unit, id)?;
    loop {
        let (state, exception, now) = (unit.state(subject)?, unit.get::<TicketException>(subject, id)?, unit.now());
        let Some(Next { level, due_at, counted }) = next(rules, state, &exception) else { return Ok(()) };
        if !unit.has_passed(subject, &ESCALATION, due_at)? {
            return Ok(());
        }
        // Only once, or a lasting backlog would put it off for ever.
        let is_late = now.duration_since(due_at) > LATENESS && !exception.postponement.is_next_postponed;
        let command = match due_at < unit.serving_since() || is_late {
            true => {
                let until = now.max(unit.serving_since()).checked_add(level.after.length.min(GRACE));
                ExceptionCommand::PostponeEscalation {
                    from: counted,
                    until: to_stored_time(until.unwrap_or(Timestamp::MAX)),
                }
            }
            false => ExceptionCommand::Escalate {
                told: directory::reachable_in(unit, &level.to, facility_of(state))?,
                level,
            },
        };
        unit.execute::<TicketException>(subject, id, command)?;
    }
}

pub(super) fn on_exception(
    unit: &mut UnitOfWork,
    subject: &Subject,
    id: &ExceptionId,
    event: &ExceptionEvent,
) -> Decided {
    let (people, words) = match event {
        ExceptionEvent::Escalated { level, told } => (&told[..], format!("Escalated, because {}", level.cause())),
        ExceptionEvent::Assigned { to, by } if to != by => {
            (std::slice::from_ref(to), format!("Assigned to you by {by}"))
        }
        // The routes may have changed while it was solved.
        ExceptionEvent::Reopened { .. } => return route(unit, id),
        _ => return Ok(()),
    };
    let text = format!("{words}: {}", unit.get::<TicketException>(subject, id)?.raised.subject);
    directory::tell(unit, subject, people, &NoticeLine::new(&text, "exception", id))
}
