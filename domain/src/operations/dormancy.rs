use serde::{Deserialize, Serialize};

use crate::{
    Refusal,
    aggregate::{Decider, events, only_if},
    engine::Subject,
};

/// Nothing is sent about an imported subject until something live concerns it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Dormancy {
    pub dormant: bool,
}

events!(DormancyEvent of Dormancy, "Subject" {
    Imported {},
    Roused {},
});

impl Decider for Dormancy {
    type Key = Subject;
    type Command = DormancyEvent;
    type Event = DormancyEvent;

    fn decide(&self, event: DormancyEvent) -> Result<Vec<DormancyEvent>, Refusal> {
        only_if(self.dormant != (event == DormancyEvent::Imported {}), event)
    }

    fn evolve(&mut self, event: &DormancyEvent) {
        self.dormant = *event == DormancyEvent::Imported {};
    }
}
