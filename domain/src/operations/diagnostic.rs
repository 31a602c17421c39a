use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    Id, Refusal, Text,
    aggregate::{Decider, events, only_if},
};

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

impl Decider for Diagnostic {
    type Key = Id;
    type Command = DiagnosticEvent;
    type Event = DiagnosticEvent;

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
}
