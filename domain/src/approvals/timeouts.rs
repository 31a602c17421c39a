//! A step's clock: reminders, timeouts, and the grace that follows an outage.

use jiff::{SignedDuration, Timestamp};

use super::{
    Article, Extension, OnTimeout, Staff, Step, StepCommand, StepId, StepPlan, StepStatus, Timer, status::pending_steps,
};
use crate::{
    calendar::Allowance,
    kernel::{Deadline, DeadlineKind, Decided, Lane, Subject, UnitOfWork},
    rules::Rules,
    service_contracts::{time_after, time_between},
};

pub const LANE: Lane = Lane("Approvals");

/// Nobody has been told of a dormant step, so its time must not run out.
const fn deadline(name: &'static str, sentence: fn(&str) -> String) -> DeadlineKind {
    DeadlineKind { name, lane: LANE, runs_while_dormant: false, sentence }
}

pub const STEP_TIMEOUT: DeadlineKind =
    deadline("StepTimeout", |step| format!("Step {step} will time out unless it is decided first."));
pub(super) const REMINDER: DeadlineKind =
    deadline("Reminder", |step| format!("The assignees of step {step} will be reminded."));
pub(super) const DELEGATION: DeadlineKind =
    deadline("Delegation", |step| format!("A delegation for step {step} will begin or end."));

/// A timeout handled later than this was held up by an outage, of whatever kind.
const OUTAGE_LATENESS: SignedDuration = SignedDuration::from_secs(30);
const DEFAULT_GRACE: SignedDuration = SignedDuration::from_hours(1);

fn after(unit: &UnitOfWork, subject: &Subject, allowance: Allowance) -> Decided<Timestamp> {
    Ok(time_after(&Rules::of(unit), unit.state(subject)?, unit.now(), allowance))
}

/// The timer of a step that starts now.
pub(super) fn timer(unit: &UnitOfWork, subject: &Subject, plan: &StepPlan) -> Decided<Option<Timer>> {
    plan.timeout.map(|timeout| timer_with(unit, subject, plan, timeout)).transpose()
}

/// The same, unless the step was paused and goes on with someone who had it before.
pub(super) fn timer_for(unit: &UnitOfWork, subject: &Subject, id: StepId, staff: &Staff) -> Decided<Option<Timer>> {
    let step = unit.get::<Step>(subject, &id)?;
    let goes_on = step.status == StepStatus::Paused && step.keeps_anyone(staff);
    match step.time_left.filter(|_| goes_on) {
        Some(left) => timer_with(unit, subject, &step.plan, left).map(Some),
        None => timer(unit, subject, &step.plan),
    }
}

fn timer_with(unit: &UnitOfWork, subject: &Subject, plan: &StepPlan, time: Allowance) -> Decided<Timer> {
    let warning = plan.remind_before.map_or(plan.timeout.unwrap_or(time).length / 4, |before| before.length);
    let until_reminder = Some(time.length - warning).filter(|length| length.is_positive() && warning.is_positive());
    let remind_at = until_reminder.map(|length| after(unit, subject, Allowance { length, ..time })).transpose()?;
    Ok(Timer { due_at: after(unit, subject, time)?, remind_at })
}

fn grace(plan: &StepPlan, timeout: Allowance) -> Allowance {
    plan.grace.unwrap_or(Allowance { length: timeout.length.min(DEFAULT_GRACE), ..timeout })
}

/// What a step whose clock stops now gets when it goes on. The submitter chooses that moment, so it is never less than
/// the grace period, and all of the time where silence approves.
pub(super) fn time_left(unit: &UnitOfWork, subject: &Subject, step: &Step) -> Decided<Option<Allowance>> {
    let (Some(timeout), Some(timer)) = (step.plan.timeout, step.timer) else { return Ok(None) };
    let length = match step.plan.on_timeout {
        OnTimeout::Approve => timeout.length,
        _ => time_between(&Rules::of(unit), unit.state(subject)?, (unit.now(), timer.due_at), timeout.business),
    };
    let (left, grace) =
        (Allowance { length: SignedDuration::from_secs(length.as_secs()), ..timeout }, grace(&step.plan, timeout));
    Ok(Some(if left.length < grace.length { grace } else { left }))
}

fn extend(unit: &mut UnitOfWork, subject: &Subject, id: StepId, allowance: Allowance, because: Extension) -> Decided {
    let due_at = after(unit, subject, allowance)?;
    unit.execute::<Step>(subject, &id, StepCommand::Extend { due_at, because }).map(drop)
}

/// Gives assignees who have only now heard of a step the whole of its time.
pub(super) fn resume_if_notified(unit: &mut UnitOfWork, subject: &Subject, id: StepId) -> Decided {
    let step = unit.get::<Step>(subject, &id)?;
    let notified_at_last = step.awaits_notification && step.has_reached_enough();
    match step.plan.timeout {
        Some(timeout) if notified_at_last => extend(unit, subject, id, timeout, Extension::Notified),
        _ => Ok(()),
    }
}

/// Reminds of, extends or times out each pending step, as far as that is due.
pub(super) fn check_timers(unit: &mut UnitOfWork, subject: &Subject) -> Decided {
    for id in pending_steps(unit.state(subject)?).map(|(id, _)| id).collect::<Vec<_>>() {
        let step = unit.get::<Step>(subject, &id)?;
        // Its article may have ended just now, and its policy not yet have cancelled the step.
        let is_live = unit.get::<Article>(subject, &id.article)?.is_live();
        let (Some(timer), Some(timeout), true) = (step.timer, step.plan.timeout, is_live) else {
            continue;
        };
        if !unit.has_passed(subject, &STEP_TIMEOUT, timer.due_at)? {
            if let Some(time) = timer.remind_at
                && unit.has_passed(subject, &REMINDER, time)?
            {
                unit.execute::<Step>(subject, &id, StepCommand::Remind)?;
            }
        } else if timer.due_at < unit.serving_since() || unit.now().duration_since(timer.due_at) > OUTAGE_LATENESS {
            extend(unit, subject, id, grace(&step.plan, timeout), Extension::Outage)?;
        } else {
            unit.execute::<Step>(subject, &id, StepCommand::TimeOut(unit.now()))?;
        }
    }
    Ok(())
}

pub(super) fn deadlines(unit: &mut UnitOfWork, subject: &Subject) -> Decided<Vec<Deadline>> {
    let of_step = |(id, step): (StepId, &Step)| {
        let times = [
            (&STEP_TIMEOUT, step.timer.map(|timer| timer.due_at)),
            (&REMINDER, step.timer.and_then(|timer| timer.remind_at)),
            (&DELEGATION, step.staff.review_at),
        ];
        times
            .into_iter()
            .filter_map(move |(kind, time)| Some(Deadline { kind, name: id.to_string().into(), due_at: time? }))
    };
    Ok(pending_steps(unit.state(subject)?).flat_map(of_step).collect())
}
