//! What Docket does for the bus itself: MassTransit's scheduler, diagnostics, cache flushes and imports.

mod diagnostic;
mod dormancy;
mod scheduled_message;

pub use diagnostic::{Diagnostic, DiagnosticEvent};
pub use dormancy::{Dormancy, DormancyEvent};
pub use scheduled_message::{ScheduleCommand, ScheduleEvent, ScheduledDelivery, ScheduledMessage};

use crate::{
    Id, Text,
    approvals::Announcement,
    engine::{Decided, Effect, Lane, Subject, UnitOfWork},
};

/// What a deployment is set up to send.
#[derive(Clone, Copy, Debug)]
pub struct Sending {
    pub notices: bool,
    pub tickets: bool,
}

#[derive(Clone, Debug)]
pub enum OperationsInput {
    Schedule(ScheduledDelivery),
    CancelSchedule {
        token: Id,
    },
    SendDiagnostic {
        id: Id,
        message: Text,
    },
    DiagnosticArrived {
        id: Id,
        message: Text,
    },
    /// Asks every instance, through the bus, to drop its caches.
    FlushCaches,
}

impl OperationsInput {
    pub(crate) fn subject(&self) -> Option<Subject> {
        match self {
            Self::Schedule(ScheduledDelivery { token, .. }) | Self::CancelSchedule { token } => {
                Some(Subject::Schedule(token.clone()))
            }
            Self::SendDiagnostic { id, .. } | Self::DiagnosticArrived { id, .. } => {
                Some(Subject::Diagnostic(id.clone()))
            }
            Self::FlushCaches => None,
        }
    }
}

pub(crate) fn handle(unit: &mut UnitOfWork, input: &OperationsInput) -> Decided {
    let at = unit.now();
    match input.clone() {
        OperationsInput::Schedule(scheduled) => {
            let token = scheduled.token.clone();
            unit.execute::<ScheduledMessage>(
                &Subject::Schedule(token.clone()),
                &token,
                ScheduleCommand::Schedule(scheduled),
            )?;
        }
        OperationsInput::CancelSchedule { token } => {
            unit.execute::<ScheduledMessage>(&Subject::Schedule(token.clone()), &token, ScheduleCommand::Cancel)?;
        }
        OperationsInput::SendDiagnostic { id, message } => {
            let (subject, sent) =
                (Subject::Diagnostic(id.clone()), DiagnosticEvent::Sent { message: message.clone(), at });
            if unit.execute::<Diagnostic>(&subject, &id, sent)? {
                unit.send(&subject, Effect::Announce(Announcement::Diagnostic { id, message }));
            }
        }
        OperationsInput::DiagnosticArrived { id, message } => {
            unit.execute::<Diagnostic>(
                &Subject::Diagnostic(id.clone()),
                &id,
                DiagnosticEvent::Received { message, at },
            )?;
        }
        OperationsInput::FlushCaches if unit.is_importing() => {}
        OperationsInput::FlushCaches => unit.send(&Subject::Rules, Effect::Announce(Announcement::FlushCaches)),
    }
    Ok(())
}

pub(crate) fn wake(unit: &mut UnitOfWork, subject: &Subject) -> Decided {
    let Subject::Schedule(token) = subject else { return Ok(()) };
    let pending = unit.get::<ScheduledMessage>(subject, token)?.pending.clone();
    if let Some(scheduled) = pending.filter(|scheduled| unit.has_passed(scheduled.due_at, Lane::Scheduler)) {
        unit.execute::<ScheduledMessage>(subject, token, ScheduleCommand::Fire)?;
        unit.send(subject, Effect::Forward(scheduled));
    }
    Ok(())
}
