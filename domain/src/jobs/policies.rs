//! What follows from a job's events: calls, replies, dead letters and the exception.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Caller, Job, JobCommand, JobEvent, JobStatus, Order, Origin, Outcome};
use crate::{
    Id, Refusal, Text,
    engine::{Answer, Decided, Destination, Effect, Subject, UnitOfWork},
    exceptions::{self, Resolution, Solution},
};

const JOB_FAILED: &str = "job_failed";

#[derive(Clone, Debug)]
pub struct JobInput {
    pub id: Id,
    pub command: JobCommand,
}

/// What a runner learns when it asks to start a job.
#[derive(Clone, Debug, PartialEq)]
pub enum Start {
    Go(Arc<Job>),
    /// An earlier start has no result, and never will.
    Interrupted,
    NotWanted,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HandlerCall {
    pub job: Id,
    pub queue: Id,
    pub pattern: Id,
    pub not_before: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum JobMessage {
    /// With the codes of the handler's error.
    Reply(Caller, Outcome, #[serde(default)] Option<Text>),
    Delay(Order),
    DeadLetter {
        order: Order,
        queue: Id,
    },
}

pub(crate) fn handle(unit: &mut UnitOfWork, JobInput { id, command }: &JobInput) -> Decided<Answer> {
    let subject = Subject::Job(id.clone());
    if !matches!(command, JobCommand::Receive(..)) && unit.state(&subject)?.only::<Job>().is_none() {
        return Err(Refusal::JobNotFound(id.clone()).into());
    }
    let given = match command.clone() {
        JobCommand::Receive(order, _) if unit.is_importing() => {
            JobCommand::Receive(Order { caller: None, ..order }, Origin::Import)
        }
        _ if unit.is_importing() => return Ok(Answer::Done),
        other => other,
    };
    if unit.execute::<Job>(&subject, id, (given, unit.occurred_at()))? && matches!(command, JobCommand::Receive(..)) {
        return Ok(Answer::NewJob);
    }
    let (JobCommand::Start { token }, job) = (command, unit.get::<Job>(&subject, id)?) else { return Ok(Answer::Done) };
    Ok(Answer::JobStart(match job.attempts.last().filter(|_| job.status == JobStatus::Running) {
        Some(attempt) if attempt.token == *token => Start::Go(job),
        Some(_) => Start::Interrupted,
        None => Start::NotWanted,
    }))
}

pub(crate) fn on_job(unit: &mut UnitOfWork, id: &Id, event: &JobEvent) -> Decided {
    let (subject, kind) = (Subject::Job(id.clone()), Id::fixed(JOB_FAILED));
    let job = unit.get::<Job>(&subject, id)?;
    let order = &job.order;
    let call = |unit: &mut UnitOfWork, not_before| {
        let (queue, pattern) = (order.queue.clone(), order.pattern.clone());
        unit.send(&subject, Effect::CallHandler(HandlerCall { job: id.clone(), queue, pattern, not_before }));
    };
    // A caller is answered once, by the first thing that ends the job.
    let reply = |unit: &mut UnitOfWork, outcome: &Outcome, earlier_interventions: usize| {
        if let Some(caller) = order.caller.clone().filter(|_| earlier_interventions == 0) {
            let codes = job.error_codes.clone().filter(|_| job.last_outcome() == Some(outcome));
            unit.send(&subject, Effect::SendForJob(JobMessage::Reply(caller, outcome.clone(), codes)));
        }
    };
    let raise = |unit: &mut UnitOfWork, error: &str| {
        let reason = format!("{} on {}: {error}", order.pattern, order.queue);
        exceptions::raise_on_demand(unit, &subject, kind.clone(), &reason.into(), None)
    };
    match event {
        JobEvent::Received { origin: Origin::Queue | Origin::Person, .. } | JobEvent::Released {} => call(unit, None),
        JobEvent::Received { origin: Origin::PersonWithDelay, .. } => {
            unit.send(&subject, Effect::SendForJob(JobMessage::Delay(order.clone())));
        }
        JobEvent::Received { origin: Origin::DeadLetterQueue, .. } => raise(unit, job.error().unwrap_or_default())?,
        JobEvent::RetryPlanned { at } => call(unit, Some(*at)),
        JobEvent::Replayed(_) => {
            // A job that was discarded during a back-off still has that call waiting.
            unit.retry_now(&subject, Destination::JobHandlers);
            call(unit, None);
        }
        JobEvent::AttemptEnded { outcome: outcome @ Outcome::Succeeded(_), at } => {
            reply(unit, outcome, job.interventions.len());
            exceptions::solve_open(unit, &subject, &kind, Solution::automatic(*at, Resolution::ConditionEnded))?;
        }
        JobEvent::GivenUp { dead_letter_queue } => {
            let outcome = job.last_outcome().unwrap_or(&Outcome::NoHandler);
            reply(unit, outcome, job.interventions.len());
            if let Some(queue) = dead_letter_queue.clone() {
                unit.send(&subject, Effect::SendForJob(JobMessage::DeadLetter { order: order.clone(), queue }));
            }
            raise(unit, outcome.error().unwrap_or_default())?;
        }
        JobEvent::Discarded(discard) => {
            let was_answered = unit.state(&subject)?.only::<exceptions::TicketException>().is_some();
            if !was_answered {
                reply(unit, &Outcome::Rejected("the job was discarded".into()), job.interventions.len() - 1);
            }
            let (by, reason) = (discard.by.parse().ok(), Some(discard.reason.clone()));
            exceptions::solve_open(
                unit,
                &subject,
                &kind,
                Solution { at: discard.at, resolution: Resolution::ByPerson, by, reason },
            )?;
        }
        JobEvent::Received { origin: Origin::Import, .. }
        | JobEvent::AttemptStarted { .. }
        | JobEvent::ErrorCoded { .. }
        | JobEvent::AttemptEnded { .. } => {}
    }
    Ok(())
}
