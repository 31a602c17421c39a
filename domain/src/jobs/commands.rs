//! What messages, runners and operators can ask of jobs.

use super::{Job, JobCommand, JobRefusal, JobStatus, Order, Origin};
use crate::{
    Id, JobId,
    kernel::{Command, Decided, Subject, UnitOfWork},
};

#[derive(Clone, Debug)]
pub struct ReceiveJob(pub Order, pub Origin);

/// Whether Docket had not heard of the job before.
#[derive(Debug, PartialEq)]
pub struct IsNew(pub bool);

impl Command for ReceiveJob {
    type Reply = IsNew;

    fn subject(&self) -> Option<Subject> {
        Some(Subject::of(&self.0.id))
    }

    fn handle(&self, unit: &mut UnitOfWork) -> Decided<IsNew> {
        let Self(order, origin) = self.clone();
        let command = match unit.is_importing() {
            true => JobCommand::Receive(Order { caller: None, ..order }, Origin::Import),
            false => JobCommand::Receive(order, origin),
        };
        unit.execute::<Job>(&Subject::of(&self.0.id), &self.0.id, (command, unit.occurred_at())).map(IsNew)
    }
}

/// For a job that has been received.
#[derive(Clone, Debug)]
pub struct ChangeJob(pub JobId, pub JobCommand);

impl Command for ChangeJob {
    type Reply = ();

    fn subject(&self) -> Option<Subject> {
        Some(Subject::of(&self.0))
    }

    fn handle(&self, unit: &mut UnitOfWork) -> Decided {
        let (Self(id, command), subject) = (self.clone(), Subject::of(&self.0));
        match unit.state(&subject)?.only::<Job>() {
            None => Err(JobRefusal::JobNotFound(id).into()),
            // An archive says nothing of how a job went.
            Some(_) if unit.is_importing() => Ok(()),
            Some(_) => unit.execute::<Job>(&subject, &id, (command, unit.occurred_at())).map(drop),
        }
    }
}

/// A runner is about to call the handler. `token` tells this start from one that a crash left behind.
#[derive(Debug)]
pub struct StartJob {
    pub id: JobId,
    pub token: Id,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Start {
    Go(Order),
    /// An earlier start has no result, and never will.
    Interrupted,
    NotWanted,
}

impl Command for StartJob {
    type Reply = Start;

    fn subject(&self) -> Option<Subject> {
        Some(Subject::of(&self.id))
    }

    fn handle(&self, unit: &mut UnitOfWork) -> Decided<Start> {
        ChangeJob(self.id.clone(), JobCommand::Start { token: self.token.clone() }).handle(unit)?;
        let job = unit.get::<Job>(&Subject::of(&self.id), &self.id)?;
        Ok(match job.attempts.last().filter(|_| job.status == JobStatus::Running) {
            Some(attempt) if attempt.token == self.token => Start::Go(job.order.clone()),
            Some(_) => Start::Interrupted,
            None => Start::NotWanted,
        })
    }
}
