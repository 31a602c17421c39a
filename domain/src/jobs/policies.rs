//! What follows from a job's events: calls, replies and dead letters.

use super::{HandlerCall, JOB_HANDLERS, Job, JobEvent, JobMessage, Origin, Outcome};
use crate::{
    JobId,
    kernel::{Decided, Routing, Subject, UnitOfWork},
};

pub(super) fn on_job(unit: &mut UnitOfWork, subject: &Subject, id: &JobId, event: &JobEvent) -> Decided {
    let job = unit.get::<Job>(subject, id)?;
    let order = &job.order;
    let call = |unit: &mut UnitOfWork, not_before| {
        let (queue, pattern) = (order.queue.clone(), order.pattern.clone());
        unit.send(subject, HandlerCall { job: id.clone(), queue, pattern, not_before })
    };
    // A caller is answered once, by the first thing that ends the job.
    let reply = |unit: &mut UnitOfWork, outcome: &Outcome, earlier_interventions: usize| {
        let Some(caller) = order.caller.clone().filter(|_| earlier_interventions == 0) else { return Ok(()) };
        let codes = job.error_codes.clone().filter(|_| job.last_outcome() == Some(outcome));
        unit.send(subject, JobMessage::Reply(caller, outcome.clone(), codes))
    };
    match event {
        JobEvent::Received { origin: Origin::Queue | Origin::Person, .. } | JobEvent::Released {} => call(unit, None),
        JobEvent::Received { origin: Origin::PersonWithDelay, .. } => {
            unit.send(subject, JobMessage::Delay(order.clone()))
        }
        JobEvent::RetryPlanned { at } => call(unit, Some(*at)),
        JobEvent::Replayed(_) => {
            // A job that was discarded during a back-off still has that call waiting.
            unit.retry_now(Routing::new(JOB_HANDLERS, subject));
            call(unit, None)
        }
        JobEvent::AttemptEnded { outcome: outcome @ Outcome::Succeeded(_), .. } => {
            reply(unit, outcome, job.interventions.len())
        }
        JobEvent::GivenUp { dead_letter_queue } => {
            reply(unit, job.last_outcome().unwrap_or(&Outcome::NoHandler), job.interventions.len())?;
            let copy = dead_letter_queue.clone().map(|queue| JobMessage::DeadLetter { order: order.clone(), queue });
            copy.map_or(Ok(()), |copy| unit.send(subject, copy))
        }
        JobEvent::Discarded(_) if !job.was_given_up && !job.from_dead_letters => {
            reply(unit, &Outcome::Rejected("the job was discarded".into()), job.interventions.len() - 1)
        }
        JobEvent::Received { origin: Origin::Import | Origin::DeadLetterQueue, .. }
        | JobEvent::Discarded(_)
        | JobEvent::AttemptStarted { .. }
        | JobEvent::ErrorCoded { .. }
        | JobEvent::AttemptEnded { .. } => Ok(()),
    }
}
