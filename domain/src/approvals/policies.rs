//! What follows from the events of work items, articles and steps, and from the passing of time.

use super::{
    Announcement, Article, ArticleCommand, ArticleEvent, ArticleHeading, Step, StepCommand, StepEvent, StepId,
    notifying::{self, Occasion},
    progress::advance,
    status::{live_articles, steps_of},
    timeouts,
};
use crate::{
    ArticleId, IdOrigin, WorkItemId,
    kernel::{Decided, Subject, UnitOfWork},
    work_items::{DatedFact, Fact, record_fact},
};

pub(super) fn wake(unit: &mut UnitOfWork, subject: &Subject) -> Decided {
    for article in live_articles(unit.state(subject)?) {
        advance(unit, subject, article)?;
    }
    timeouts::check_timers(unit, subject)
}

/// Any fact may be the one that a held article's rules were missing.
pub(super) fn on_fact(unit: &mut UnitOfWork, subject: &Subject, _: &WorkItemId, _: &DatedFact) -> Decided {
    for id in live_articles(unit.state(subject)?) {
        if unit.get::<Article>(subject, &id)?.plan.is_none() {
            advance(unit, subject, id)?;
        }
    }
    Ok(())
}

pub(super) fn on_article(unit: &mut UnitOfWork, subject: &Subject, &id: &ArticleId, event: &ArticleEvent) -> Decided {
    let article = unit.get::<Article>(subject, &id)?;
    let heading = ArticleHeading::of(id, &article);
    match event {
        ArticleEvent::Submitted { .. } => {
            if id.origin() == IdOrigin::Docket {
                unit.send(subject, Announcement::ArticleCreated(heading))?;
            }
            advance(unit, subject, id)
        }
        ArticleEvent::Planned(_)
        | ArticleEvent::Revised { .. }
        | ArticleEvent::AmountLowered { .. }
        | ArticleEvent::Resubmitted(_) => advance(unit, subject, id),
        ArticleEvent::Returned(question) => {
            for (step, known) in Vec::from_iter(steps_of(unit.state(subject)?, id).map(|(id, step)| (id, step.clone())))
            {
                unit.execute::<Step>(subject, &step, StepCommand::Pause(timeouts::time_left(unit, subject, &known)?))?;
            }
            unit.execute::<Article>(subject, &id, ArticleCommand::Resume)?;
            article
                .owners()
                .next()
                .map_or(Ok(()), |person| notifying::ask_submitter(unit, subject, &heading, &person, question))
        }
        ArticleEvent::Finished(ending) => {
            cancel_steps(unit, subject, id)?;
            unit.send(subject, Announcement::ArticleFinished { article: heading.clone(), status: ending.status })?;
            if let Some(item) = subject.id::<WorkItemId>() {
                record_fact(unit, &item, Fact::ApprovalFinished { article_id: id, status: ending.status })?;
            }
            let submitter = article.owners().next();
            submitter
                .map_or(Ok(()), |person| notifying::tell_submitter(unit, subject, &heading, &person, ending.status))
        }
        ArticleEvent::Imported(_) => cancel_steps(unit, subject, id),
        ArticleEvent::Held(_)
        | ArticleEvent::Resumed {}
        | ArticleEvent::Aliased { .. }
        | ArticleEvent::ConversationTakenOver { .. }
        | ArticleEvent::ApprovedElsewhere { .. }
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

pub(super) fn on_step(unit: &mut UnitOfWork, subject: &Subject, &id: &StepId, event: &StepEvent) -> Decided {
    let article = ArticleHeading::of(id.article, &*unit.get(subject, &id.article)?);
    match event {
        StepEvent::Activated { timer, at, .. } => {
            let seconds = timer.map_or(0, |timer| timer.due_at.duration_since(*at).as_secs());
            let minutes_to_approve = (seconds + 59) / 60;
            unit.send(subject, Announcement::StepPending { article, step: id.number, minutes_to_approve })?;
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
            unit.send(subject, Announcement::StepTimeout { article, step: id.number, due_at: *due_at })?;
            advance(unit, subject, id.article)?;
        }
        StepEvent::Decided { .. }
        | StepEvent::VoteEnded { .. }
        | StepEvent::Bypassed { .. }
        | StepEvent::HandedOver { .. }
        | StepEvent::TimeoutWithheld {} => advance(unit, subject, id.article)?,
        // The end of the vote is the next event, and then the cause of what follows.
        StepEvent::Voted(_) if unit.get::<Step>(subject, &id)?.is_finished() => {}
        StepEvent::Voted(_) => {
            timeouts::resume_if_notified(unit, subject, id)?;
            advance(unit, subject, id.article)?;
        }
        StepEvent::NotificationEnded(_) => timeouts::resume_if_notified(unit, subject, id)?,
        StepEvent::Planned(_)
        | StepEvent::NotificationRequested { .. }
        | StepEvent::Blocked {}
        | StepEvent::Paused { .. }
        | StepEvent::Cancelled { .. } => {}
    }
    Ok(())
}
