//! A step's clock: reminders, timeouts, and the grace that follows an outage.

use jiff::{SignedDuration, Timestamp};

use super::{
    Extension, Step, StepCommand, StepId, StepPlan, StepStatus, Timer, planning::live_articles, progress::advance,
};
use crate::{
    calendar::Allowance,
    engine::{Deadline, DeadlineKind, Decided, Dossier, Lane, Subject, Turn},
    to_stored_time,
    work_items::WorkItem,
};

/// A timeout handled later than this was held up by an outage, of whatever kind.
const OUTAGE_LATENESS: SignedDuration = SignedDuration::from_secs(30);
const DEFAULT_GRACE: SignedDuration = SignedDuration::from_hours(1);

fn after(turn: &Turn, subject: &Subject, allowance: Allowance) -> Decided<Timestamp> {
    let item = turn.dossier(subject)?.only::<WorkItem>();
    let zone = item.and_then(|item| item.state().details.time_zone.as_ref());
    Ok(to_stored_time(turn.rules().calendar.after(zone, turn.now(), allowance)))
}

/// The timer of a step that starts now.
pub(super) fn timer(turn: &Turn, subject: &Subject, plan: &StepPlan) -> Decided<Option<Timer>> {
    let Some(timeout) = plan.timeout else { return Ok(None) };
    let warning = plan.remind_before.map_or(timeout.length / 4, |before| before.length);
    let remind_at = after(turn, subject, Allowance { length: timeout.length - warning, ..timeout })?;
    Ok(Some(Timer { due_at: after(turn, subject, timeout)?, remind_at: warning.is_positive().then_some(remind_at) }))
}

fn extend(turn: &mut Turn, subject: &Subject, id: StepId, allowance: Allowance, because: Extension) -> Decided {
    let due_at = after(turn, subject, allowance)?;
    turn.execute::<Step>(subject, &id, StepCommand::Extend { due_at, because }).map(drop)
}

/// Gives assignees who have only now heard of a step the whole of its time.
pub(super) fn resume_if_notified(turn: &mut Turn, subject: &Subject, id: StepId) -> Decided {
    let step = turn.get::<Step>(subject, &id)?;
    let notified_at_last = step.awaits_notification && step.assignees().any(|person| step.has_reached(person));
    match step.plan.timeout {
        Some(timeout) if notified_at_last => extend(turn, subject, id, timeout, Extension::Notified),
        _ => Ok(()),
    }
}

pub(crate) fn wake(turn: &mut Turn, subject: &Subject) -> Decided {
    for article in live_articles(turn.dossier(subject)?) {
        advance(turn, subject, article)?;
    }
    for id in pending_steps(turn.dossier(subject)?).map(|(id, _)| id).collect::<Vec<_>>() {
        let step = turn.get::<Step>(subject, &id)?;
        let (Some(timer), Some(timeout), false) = (step.timer, step.plan.timeout, turn.dossier(subject)?.is_dormant())
        else {
            continue;
        };
        if !turn.has_passed(timer.due_at, Lane::Approvals) {
            if timer.remind_at.is_some_and(|time| turn.has_passed(time, Lane::Approvals)) {
                turn.execute::<Step>(subject, &id, StepCommand::Remind)?;
            }
        } else if timer.due_at < turn.serving_since() || turn.now().duration_since(timer.due_at) > OUTAGE_LATENESS {
            let usual = Allowance { length: timeout.length.min(DEFAULT_GRACE), ..timeout };
            extend(turn, subject, id, step.plan.grace.unwrap_or(usual), Extension::Outage)?;
        } else {
            turn.execute::<Step>(subject, &id, StepCommand::TimeOut(turn.now()))?;
        }
    }
    Ok(())
}

pub(super) fn pending_steps(dossier: &Dossier) -> impl Iterator<Item = (StepId, &Step)> {
    dossier.all::<Step>().filter(|(_, step)| step.status == StepStatus::Pending).map(|(id, step)| (*id, &**step))
}

pub(crate) fn deadlines(dossier: &Dossier) -> impl Iterator<Item = Deadline> {
    pending_steps(dossier).flat_map(|(id, step)| {
        let times = [
            (DeadlineKind::StepTimeout, step.timer.map(|timer| timer.due_at)),
            (DeadlineKind::Reminder, step.timer.and_then(|timer| timer.remind_at)),
            (DeadlineKind::Delegation, step.staff.review_at),
        ];
        times
            .into_iter()
            .filter_map(move |(kind, time)| Some(Deadline { kind, name: id.to_string().into(), due_at: time? }))
    })
}
