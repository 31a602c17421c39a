use super::{DatedFact, Fact, OwnFields, WorkItem};
use crate::{
    WorkItemId,
    kernel::{Command, Decided, Subject, UnitOfWork},
    rules::Section,
};

#[derive(Clone, Debug)]
pub struct RecordFact {
    pub item: WorkItemId,
    pub fact: Fact,
}

impl Command for RecordFact {
    type Reply = ();

    fn subject(&self) -> Option<Subject> {
        Some(Subject::of(&self.item))
    }

    fn handle(&self, unit: &mut UnitOfWork) -> Decided {
        record_fact(unit, &self.item, self.fact.clone())
    }
}

pub(crate) fn record_fact(unit: &mut UnitOfWork, item: &WorkItemId, fact: Fact) -> Decided {
    let (own, occurred_at) = (OwnFields::of(unit), unit.occurred_at());
    let fields =
        fact.message_type().map(|message| own.read(message, occurred_at, || unit.payload())).unwrap_or_default();
    let dated = DatedFact { occurred_at, fact, recorded_at: unit.now(), fields };
    unit.execute::<WorkItem>(&Subject::of(item), item, dated).map(drop)
}

/// For a simulation, which has the fact's fields and not its message.
#[derive(Clone, Debug)]
pub(crate) struct RecordAgain(pub WorkItemId, pub DatedFact);

impl Command for RecordAgain {
    type Reply = ();

    fn handle(&self, unit: &mut UnitOfWork) -> Decided {
        let dated = DatedFact { recorded_at: unit.now(), ..self.1.clone() };
        unit.execute::<WorkItem>(&Subject::of(&self.0), &self.0, dated).map(drop)
    }
}
