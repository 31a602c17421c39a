use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    Refusal, Text,
    kernel::{Decider, SubjectId, cqrs_aggregate, events, only_if},
    values::text_ids,
};

text_ids!(DiagnosticId);

impl SubjectId for DiagnosticId {
    const KIND: &str = "diagnostic";
}

/// A message whose only job is to prove that the way through the broker is open.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Diagnostic {
    pub message: Text,
    /// Unset if another system sent it.
    pub sent_at: Option<Timestamp>,
    pub received_at: Option<Timestamp>,
}

events!(DiagnosticEvent of Diagnostic, "Diagnostic" {
    Sent { message: Text, at: Timestamp },
    Received { message: Text, at: Timestamp },
});

cqrs_aggregate!(Diagnostic as "Diagnostic": DiagnosticEvent => DiagnosticEvent);

impl Decider for Diagnostic {
    type Key = DiagnosticId;

    fn decide(&self, event: DiagnosticEvent) -> Result<Vec<DiagnosticEvent>, Refusal> {
        match event {
            DiagnosticEvent::Sent { .. } => only_if(self.sent_at.is_none(), event),
            DiagnosticEvent::Received { .. } => only_if(self.received_at.is_none(), event),
        }
    }

    fn evolve(&mut self, event: &DiagnosticEvent) {
        match event.clone() {
            DiagnosticEvent::Sent { message, at } => (self.message, self.sent_at) = (message, Some(at)),
            DiagnosticEvent::Received { message, at } => (self.message, self.received_at) = (message, Some(at)),
        }
    }

    fn sentence(id: &DiagnosticId, event: &DiagnosticEvent) -> String {
        match event {
            DiagnosticEvent::Sent { .. } => format!("Diagnostic {id} was sent"),
            DiagnosticEvent::Received { .. } => format!("Diagnostic {id} arrived"),
        }
    }
}
