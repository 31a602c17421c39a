//! Marks a subject that is known only from an import. The mark is an event, so it survives restarts and rebuilds, and a
//! timeline shows why nothing was sent. The unit of work is the only code that sets, ends or enforces it.

use serde::{Deserialize, Serialize};

use super::{Decider, Refusal, Subject, SubjectState, cqrs_aggregate, events, only_if};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Dormancy {
    dormant: bool,
}

cqrs_aggregate!(Dormancy as "Dormancy": DormancyEvent => DormancyEvent);

events!(DormancyEvent of Dormancy, "Subject" {
    Imported {},
    #[serde(rename = "Roused")]
    #[strum(serialize = "Roused")]
    Activated {},
});

impl Decider for Dormancy {
    type Key = Subject;

    fn decide(&self, event: DormancyEvent) -> Result<Vec<DormancyEvent>, Refusal> {
        only_if(self.dormant != (event == DormancyEvent::Imported {}), event)
    }

    fn evolve(&mut self, event: &DormancyEvent) {
        self.dormant = *event == DormancyEvent::Imported {};
    }

    fn sentence(subject: &Subject, event: &DormancyEvent) -> String {
        match event {
            DormancyEvent::Imported {} => format!("{subject} came from an import, so nothing is sent about it"),
            DormancyEvent::Activated {} => format!("Something live concerned {subject}, which was imported"),
        }
    }
}

impl SubjectState {
    /// Whether it was imported, and no live command has concerned it since.
    pub fn is_dormant(&self) -> bool {
        self.only::<Dormancy>().is_some_and(|dormancy| dormancy.dormant)
    }
}
