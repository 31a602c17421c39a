//! What operators send over the bus to Docket's own instances: diagnostic messages and cache flushes.

mod diagnostic;

pub use diagnostic::{Diagnostic, DiagnosticEvent, DiagnosticId};
use serde::{Deserialize, Serialize};

use crate::{
    ANNOUNCEMENTS, Text,
    kernel::{Command, Decided, Effect, Feature, Registry, Routing, Subject, UnitOfWork},
};

pub(crate) struct Diagnostics;

impl Feature for Diagnostics {
    fn aggregates(registry: &mut impl Registry) {
        registry.aggregate::<Diagnostic>();
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum OperatorAnnouncement {
    Diagnostic { id: DiagnosticId, message: Text },
    FlushCaches,
}

impl Effect for OperatorAnnouncement {
    const NAME: &str = "Announce";

    fn routing(&self, subject: &Subject) -> Routing {
        Routing::new(ANNOUNCEMENTS, subject)
    }
}

#[derive(Debug)]
pub struct SendDiagnostic {
    pub id: DiagnosticId,
    pub message: Text,
}

impl Command for SendDiagnostic {
    type Reply = ();

    fn handle(&self, unit: &mut UnitOfWork) -> Decided {
        let (id, message, subject) = (self.id.clone(), self.message.clone(), Subject::of(&self.id));
        if unit.execute::<Diagnostic>(
            &subject,
            &id,
            DiagnosticEvent::Sent { message: message.clone(), at: unit.now() },
        )? {
            unit.send(&subject, OperatorAnnouncement::Diagnostic { id, message })?;
        }
        Ok(())
    }
}

#[derive(Debug)]
pub struct ReceiveDiagnostic {
    pub id: DiagnosticId,
    pub message: Text,
}

impl Command for ReceiveDiagnostic {
    type Reply = ();

    fn subject(&self) -> Option<Subject> {
        Some(Subject::of(&self.id))
    }

    fn handle(&self, unit: &mut UnitOfWork) -> Decided {
        let received = DiagnosticEvent::Received { message: self.message.clone(), at: unit.now() };
        unit.execute::<Diagnostic>(&Subject::of(&self.id), &self.id, received).map(drop)
    }
}

/// Asks every instance, through the bus, to drop its caches.
#[derive(Debug)]
pub struct FlushCaches;

impl Command for FlushCaches {
    type Reply = ();

    fn handle(&self, unit: &mut UnitOfWork) -> Decided {
        unit.send(&Subject::RULES, OperatorAnnouncement::FlushCaches)
    }
}
