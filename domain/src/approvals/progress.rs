//! Walks an article through its steps.

use super::{
    Article, ArticleCommand, ArticleId, HoldCause, Step, StepCommand, StepId, StepStatus,
    planning::plan,
    staffing::{may_bypass, over_limit, silenced_veto, staff_for},
    status::{finish, hold},
    steps_of, timeouts,
};
use crate::{
    ArticleStatus,
    kernel::{Decided, Subject, UnitOfWork},
};

/// Makes the article's next move, whatever that is. It changes nothing if all is as it should be.
pub(super) fn advance(unit: &mut UnitOfWork, subject: &Subject, id: ArticleId) -> Decided {
    let article = unit.get::<Article>(subject, &id)?;
    let planned = match &article.plan {
        _ if !article.is_live() || article.is_returned || unit.awaits_import(subject)? => return Ok(()),
        None => return plan(unit, subject, id),
        Some(plan) => &plan.steps,
    };
    for (number, plan) in (1..).zip(planned) {
        unit.execute::<Step>(subject, &StepId { article: id, number }, StepCommand::Plan(plan.clone()))?;
    }
    let steps: Vec<_> = steps_of(unit.state(subject)?, id).map(|(id, step)| (id, step.clone())).collect();
    let any_step_is = |status| steps.iter().any(|(_, step)| step.status == status);
    let unfinished: Vec<_> = steps.iter().filter(|(_, step)| !step.is_finished()).map(|(id, _)| *id).collect();
    if any_step_is(StepStatus::Denied) {
        return finish(unit, subject, id, ArticleStatus::Denied, None);
    }
    if any_step_is(StepStatus::Expired) {
        return finish(unit, subject, id, ArticleStatus::Expired, None);
    }
    let mut stages = steps.chunk_by(|_, (_, next)| next.plan.with_previous);
    let Some(stage) = stages.find(|stage| stage.iter().any(|(_, step)| !step.is_finished())) else {
        return finish(
            unit,
            subject,
            id,
            ArticleStatus::Authorized,
            steps.is_empty().then_some("its rule has no steps"),
        );
    };
    let (mut first_hold, mut is_any_bypassed) = (None, false);
    for (step, _) in stage.iter().filter(|(_, step)| !step.is_finished()) {
        match staff(unit, subject, *step, &unfinished, any_step_is(StepStatus::Authorized))? {
            Staffed::Pending => {}
            Staffed::Bypassed => is_any_bypassed = true,
            Staffed::Held(cause, detail) => first_hold = first_hold.or(Some((cause, detail))),
        }
    }
    match first_hold {
        // That event leads here again.
        _ if is_any_bypassed => Ok(()),
        Some((cause, detail)) => hold(unit, subject, id, cause, detail),
        None => unit.execute::<Article>(subject, &id, ArticleCommand::Resume).map(drop),
    }
}

enum Staffed {
    Pending,
    Bypassed,
    Held(HoldCause, String),
}

fn staff(
    unit: &mut UnitOfWork,
    subject: &Subject,
    id: StepId,
    unfinished: &[StepId],
    any_authorized: bool,
) -> Decided<Staffed> {
    let at = unit.now();
    let eligible = match staff_for(unit, subject, id)? {
        Ok(staff) => {
            let timer = timeouts::timer_for(unit, subject, id, &staff)?;
            unit.execute::<Step>(subject, &id, StepCommand::Assign { staff, timer, at })?;
            let step = unit.get::<Step>(subject, &id)?;
            if !step.awaits_notification {
                return Ok(Staffed::Pending);
            }
            let who = if step.still_needs() > 1 { "too few assignees were" } else { "no assignee was" };
            let detail = format!("step {} would approve on its timeout, but {who} notified", id.number);
            return Ok(Staffed::Held(HoldCause::NobodyNotified, detail));
        }
        Err(eligible) => eligible,
    };
    let may_bypass = eligible == 0 && may_bypass(unit, subject, id)?;
    if may_bypass && (any_authorized || any_would_stand(unit, subject, unfinished)?) {
        return unit.execute::<Step>(subject, &id, StepCommand::Bypass(at)).map(|_| Staffed::Bypassed);
    }
    let shortage = shortage(unit, subject, id, eligible)?;
    unit.execute::<Step>(subject, &id, StepCommand::Block)?;
    Ok(match may_bypass {
        true => Staffed::Held(
            HoldCause::EveryStepBypassed,
            format!("{shortage}, and bypassing it would leave nobody to decide"),
        ),
        false => Staffed::Held(HoldCause::NobodyEligible, shortage),
    })
}

fn shortage(unit: &UnitOfWork, subject: &Subject, id: StepId, eligible: usize) -> Decided<String> {
    let (article, step) = (unit.get::<Article>(subject, &id.article)?, unit.get::<Step>(subject, &id)?);
    let (name, over) = (format!("step {} ({})", id.number, step.role()), over_limit(unit, &article, step.role())?);
    if let Some(member) = silenced_veto(unit, &article, &step)? {
        return Ok(format!("the submitter names {member} as the requester, who would then have no veto in {name}"));
    }
    let limits = if over.is_empty() { "" } else { ", given its members' spending limits" };
    Ok(match eligible {
        0 => format!("nobody is eligible for {name}{limits}"),
        few => format!("{name} needs {} more votes, and only {few} can be cast{limits}", step.still_needs()),
    })
}

/// Whether any of the steps would not be bypassed as things are.
fn any_would_stand(unit: &UnitOfWork, subject: &Subject, steps: &[StepId]) -> Decided<bool> {
    for id in steps {
        if !may_bypass(unit, subject, *id)? || staff_for(unit, subject, *id)? != Err(0) {
            return Ok(true);
        }
    }
    Ok(false)
}
