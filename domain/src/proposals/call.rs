//! The Call aggregate: a period in which proposals are taken.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    Id, Refusal, Text,
    kernel::{Decider, SubjectId, cqrs_aggregate, events, only_if},
    values::{number_ids, vocabulary},
};

number_ids!(CallId);

impl SubjectId for CallId {
    const KIND: &str = "call";
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Call {
    pub details: Option<CallDetails>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CallDetails {
    pub short_code: Id,
    pub title: Option<Text>,
    pub description: Option<Text>,
    pub opens_at: Timestamp,
    pub closes_at: Timestamp,
    /// The period in which the time is used.
    pub cycle_starts_at: Option<Timestamp>,
    pub cycle_ends_at: Option<Timestamp>,
    pub time_unit: TimeUnit,
}

vocabulary!(TimeUnit { Day, Hour, Week });

events!(CallEvent of Call, "Call" {
    Created(CallDetails),
    Rescheduled { closes_at: Timestamp },
});

impl Call {
    pub fn is_open(&self, at: Timestamp) -> bool {
        self.details.as_ref().is_some_and(|details| (details.opens_at..details.closes_at).contains(&at))
    }
}

cqrs_aggregate!(Call as "Call": CallEvent => CallEvent);

impl Decider for Call {
    type Key = CallId;

    fn decide(&self, event: CallEvent) -> Result<Vec<CallEvent>, Refusal> {
        match (&event, &self.details) {
            (CallEvent::Created(details), known) => only_if(known.as_ref() != Some(details), event),
            (CallEvent::Rescheduled { closes_at }, Some(known)) if *closes_at > known.opens_at => {
                only_if(*closes_at != known.closes_at, event)
            }
            (CallEvent::Rescheduled { .. }, _) => Err(Refusal::invalid("a call must close after it opens")),
        }
    }

    fn evolve(&mut self, event: &CallEvent) {
        match event {
            CallEvent::Created(details) => self.details = Some(details.clone()),
            CallEvent::Rescheduled { closes_at } => {
                self.details.iter_mut().for_each(|call| call.closes_at = *closes_at)
            }
        }
    }

    fn sentence(id: &CallId, event: &CallEvent) -> String {
        let words = match event {
            CallEvent::Created(details) => {
                format!("was created as {}, to close at {:.0}", details.short_code, details.closes_at)
            }
            CallEvent::Rescheduled { closes_at } => format!("now closes at {closes_at:.0}"),
        };
        format!("Call {id} {words}")
    }

    fn number(id: &CallId) -> Option<i32> {
        Some(id.0)
    }
}
