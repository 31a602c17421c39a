//! The policies that walk an article through its steps.

use super::{
    Announcement, Article, ArticleCommand, ArticleEvent, ArticleHeading, ArticleId, ArticleStatus, Ending, Hold,
    HoldCause, Step, StepCommand, StepEvent, StepId, StepStatus,
    importing::awaits_archive,
    notifying::{self, Occasion},
    planning::{live_articles, plan},
    staffing::{may_bypass, staff_for, steps_of},
    timeouts,
};
use crate::{
    FIRST_OWN_ID, Id,
    engine::{Decided, Effect, Subject, UnitOfWork},
    exceptions::{self, Resolution, Solution},
    work_items::Fact,
};

const APPROVAL_BLOCKED: &str = "approval_blocked";

pub(super) fn announce(unit: &mut UnitOfWork, subject: &Subject, announcement: Announcement) {
    unit.send(subject, Effect::Announce(announcement));
}

pub(super) fn hold(
    unit: &mut UnitOfWork,
    subject: &Subject,
    id: ArticleId,
    cause: HoldCause,
    detail: String,
) -> Decided {
    unit.execute::<Article>(subject, &id, ArticleCommand::Hold(Hold { cause, detail: detail.into() })).map(drop)
}

pub(crate) fn finish(
    unit: &mut UnitOfWork,
    subject: &Subject,
    id: ArticleId,
    status: ArticleStatus,
    reason: Option<&str>,
) -> Decided {
    let ending = Ending { status, at: unit.now(), reason: reason.map(Into::into) };
    unit.execute::<Article>(subject, &id, ArticleCommand::Finish(ending)).map(drop)
}

/// Makes the article's next move, whatever that is. It changes nothing if all is as it should be.
pub(super) fn advance(unit: &mut UnitOfWork, subject: &Subject, id: ArticleId) -> Decided {
    let article = unit.get::<Article>(subject, &id)?;
    let planned = match &article.plan {
        _ if !article.is_live() || awaits_archive(unit, subject)? => return Ok(()),
        None => return plan(unit, subject, id),
        Some(plan) => &plan.steps,
    };
    for (number, plan) in (1..).zip(planned) {
        unit.execute::<Step>(subject, &StepId { article: id, number }, StepCommand::Plan(plan.clone()))?;
    }
    let steps: Vec<_> = steps_of(unit.state(subject)?, id).map(|(id, step)| (id, step.clone())).collect();
    let any_step_is = |status| steps.iter().any(|(_, step)| step.status == status);
    let unfinished: Vec<_> = steps.iter().filter(|(_, step)| !step.is_finished()).map(|(id, _)| *id).collect();
    match unfinished[..] {
        _ if any_step_is(StepStatus::Denied) => finish(unit, subject, id, ArticleStatus::Denied, None),
        _ if any_step_is(StepStatus::Expired) => finish(unit, subject, id, ArticleStatus::Expired, None),
        [] => finish(unit, subject, id, ArticleStatus::Authorized, steps.is_empty().then_some("its rule has no steps")),
        [current, ref later @ ..] => staff(unit, subject, current, later, any_step_is(StepStatus::Authorized)),
    }
}

fn staff(unit: &mut UnitOfWork, subject: &Subject, id: StepId, later: &[StepId], any_authorized: bool) -> Decided {
    let at = unit.now();
    let plan = unit.get::<Step>(subject, &id)?.plan.clone();
    if let Some(staff) = staff_for(unit, subject, id)? {
        let timer = timeouts::timer(unit, subject, &plan)?;
        unit.execute::<Step>(subject, &id, StepCommand::Assign { staff, timer, at })?;
        if unit.get::<Step>(subject, &id)?.awaits_notification {
            let detail = format!("step {} would approve on its timeout, but no assignee was notified", id.number);
            return hold(unit, subject, id.article, HoldCause::NobodyNotified, detail);
        }
        return unit.execute::<Article>(subject, &id.article, ArticleCommand::Resume).map(drop);
    }
    let may_bypass = may_bypass(unit, subject, id)?;
    if may_bypass && (any_authorized || any_would_stand(unit, subject, later)?) {
        return unit.execute::<Step>(subject, &id, StepCommand::Bypass(at)).map(drop);
    }
    let nobody = format!("nobody is eligible for step {} ({})", id.number, unit.get::<Step>(subject, &id)?.role());
    let (cause, detail) = match may_bypass {
        true => (HoldCause::EveryStepBypassed, format!("{nobody}, and bypassing it would leave nobody to decide")),
        false => (HoldCause::NobodyEligible, nobody),
    };
    unit.execute::<Step>(subject, &id, StepCommand::Block)?;
    hold(unit, subject, id.article, cause, detail)
}

/// Whether any of the steps would not be bypassed as things are.
fn any_would_stand(unit: &UnitOfWork, subject: &Subject, steps: &[StepId]) -> Decided<bool> {
    for id in steps {
        if !may_bypass(unit, subject, *id)? || staff_for(unit, subject, *id)?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Any fact may be the one that a held article's rules were missing.
pub(crate) fn on_fact(unit: &mut UnitOfWork, subject: &Subject, fact: &Fact) -> Decided {
    for id in live_articles(unit.state(subject)?) {
        if unit.get::<Article>(subject, &id)?.plan.is_none() {
            advance(unit, subject, id)?;
        }
    }
    match fact {
        Fact::ApproverNotified(outcome) => notifying::review_unreached(unit, subject, Some(outcome)),
        Fact::ApprovalFinished { .. } | Fact::OtherApprovalFinished { .. } => {
            notifying::review_unreached(unit, subject, None)
        }
        _ => Ok(()),
    }
}

pub(crate) fn on_article(unit: &mut UnitOfWork, subject: &Subject, id: ArticleId, event: &ArticleEvent) -> Decided {
    let article = unit.get::<Article>(subject, &id)?;
    let heading = ArticleHeading::of(id, &article);
    match event {
        ArticleEvent::Submitted { .. } => {
            if id >= FIRST_OWN_ID {
                announce(unit, subject, Announcement::ArticleCreated(heading));
            }
            advance(unit, subject, id)
        }
        ArticleEvent::Planned(_) | ArticleEvent::Revised { .. } => advance(unit, subject, id),
        ArticleEvent::Held(hold) if article.hold.is_some() => {
            exceptions::raise_on_demand(unit, subject, Id::fixed(APPROVAL_BLOCKED), &hold.detail, Some(id))
        }
        ArticleEvent::Resumed {} => solve_unless_any_held(unit, subject),
        ArticleEvent::Finished(ending) => {
            cancel_steps(unit, subject, id)?;
            announce(unit, subject, Announcement::ArticleFinished { article: heading.clone(), status: ending.status });
            solve_unless_any_held(unit, subject)?;
            if let Some(item) = subject.work_item_id() {
                unit.record_fact(item, Fact::ApprovalFinished { article_id: id, status: ending.status })?;
            }
            let submitter = article.owners().next();
            submitter
                .map_or(Ok(()), |person| notifying::tell_submitter(unit, subject, &heading, &person, ending.status))
        }
        ArticleEvent::Imported(_) => {
            cancel_steps(unit, subject, id).and_then(|()| solve_unless_any_held(unit, subject))
        }
        ArticleEvent::Held(_)
        | ArticleEvent::Aliased { .. }
        | ArticleEvent::AmountLowered { .. }
        | ArticleEvent::Withdrawn { .. }
        | ArticleEvent::Exceeded { .. }
        | ArticleEvent::Reinstated {}
        | ArticleEvent::SubmitterNotified(_) => Ok(()),
    }
}

fn cancel_steps(unit: &mut UnitOfWork, subject: &Subject, id: ArticleId) -> Decided {
    let steps: Vec<_> = steps_of(unit.state(subject)?, id).map(|(step, _)| step).collect();
    steps.iter().try_for_each(|step| unit.execute::<Step>(subject, step, StepCommand::Cancel(unit.now())).map(drop))
}

fn solve_unless_any_held(unit: &mut UnitOfWork, subject: &Subject) -> Decided {
    if unit.state(subject)?.all::<Article>().any(|(_, article)| article.hold.is_some()) {
        return Ok(());
    }
    let solution = Solution::automatic(unit.now(), Resolution::ConditionEnded);
    exceptions::solve_open(unit, subject, &Id::fixed(APPROVAL_BLOCKED), solution)
}

pub(crate) fn on_step(unit: &mut UnitOfWork, subject: &Subject, id: StepId, event: &StepEvent) -> Decided {
    let article = ArticleHeading::of(id.article, &*unit.get(subject, &id.article)?);
    match event {
        StepEvent::Activated { timer, at, .. } => {
            let seconds = timer.map_or(0, |timer| timer.due_at.duration_since(*at).as_secs());
            let minutes_to_approve = (seconds + 59) / 60;
            announce(unit, subject, Announcement::StepPending { article, step: id.number, minutes_to_approve });
            notifying::tell_assignees(unit, subject, id, Occasion::Assigned)?;
        }
        StepEvent::Reassigned(_) => {
            notifying::tell_assignees(unit, subject, id, Occasion::Assigned)?;
            timeouts::resume_if_notified(unit, subject, id)?;
        }
        StepEvent::Reminded {} | StepEvent::Extended { .. } => {
            notifying::tell_assignees(unit, subject, id, Occasion::Reminder)?;
            advance(unit, subject, id.article)?;
        }
        StepEvent::TimedOut { due_at, .. } | StepEvent::Escalated { due_at } => {
            announce(unit, subject, Announcement::StepTimeout { article, step: id.number, due_at: *due_at });
            advance(unit, subject, id.article)?;
        }
        StepEvent::Decided { .. }
        | StepEvent::Bypassed { .. }
        | StepEvent::HandedOver { .. }
        | StepEvent::TimeoutWithheld {} => advance(unit, subject, id.article)?,
        StepEvent::NotificationEnded(outcome) => {
            timeouts::resume_if_notified(unit, subject, id)?;
            return notifying::review_unreached(unit, subject, Some(outcome));
        }
        StepEvent::Planned(_) | StepEvent::NotificationRequested { .. } => return Ok(()),
        StepEvent::Blocked {} | StepEvent::Cancelled { .. } => {}
    }
    notifying::review_unreached(unit, subject, None)
}
