//! Walks an article through its steps.

use super::{
    Article, ArticleCommand, ArticleId, HoldCause, Step, StepCommand, StepId, StepStatus,
    planning::plan,
    staffing::{may_bypass, staff_for},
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
        _ if !article.is_live() || unit.awaits_import(subject)? => return Ok(()),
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
