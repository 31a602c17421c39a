use super::{DatedFact, Fact, WorkItem};
use crate::{
    WorkItemId,
    kernel::{Command, Decided, Subject, UnitOfWork},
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
    let dated = DatedFact { occurred_at: unit.occurred_at(), fact, recorded_at: unit.now() };
    unit.execute::<WorkItem>(&Subject::of(item), item, dated).map(drop)
}
