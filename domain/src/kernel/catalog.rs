//! What the features have declared about stored data: their aggregates, deadlines and lookups. It is filled once, and
//! all code that reads the log asks the same one, so the writer, a rebuild and an audit agree on what an event means.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    DeadlineKind, Decider, Event, EventTypes, Lookup, Refusal, RulesInForce, SubjectState, TypeMap, UnreadableEvent,
};

type CompileRules = fn(&Catalog, &SubjectState) -> Result<RulesInForce, Refusal>;

#[derive(Debug, Default)]
pub struct Catalog {
    aggregates: BTreeMap<&'static str, AggregateType>,
    pub(super) deadline_kinds: Vec<&'static DeadlineKind>,
    pub(super) lookups: Vec<fn(&SubjectState) -> Vec<Lookup>>,
    pub(super) timed_kinds: Vec<&'static str>,
    pub(super) compile_rules: Option<CompileRules>,
    pub(super) ports: TypeMap,
}

#[derive(Debug)]
struct AggregateType {
    decode: fn(&str, &str, &str) -> Result<Event, UnreadableEvent>,
    event_types: Vec<String>,
}

impl Catalog {
    pub(super) fn add<A: Decider>(&mut self) {
        let known = AggregateType { decode: Event::decode::<A>, event_types: A::Event::all_types() };
        assert!(self.aggregates.insert(A::TYPE, known).is_none(), "two aggregates are stored as {}", A::TYPE);
    }

    pub fn decode(
        &self,
        aggregate_type: &str,
        id: &str,
        version: &str,
        payload: &str,
    ) -> Result<Event, UnreadableEvent> {
        let known = self.aggregates.get(aggregate_type);
        (known.ok_or_else(|| UnreadableEvent::AggregateType(aggregate_type.into()))?.decode)(id, version, payload)
    }

    pub fn event_types(&self) -> impl Iterator<Item = &str> {
        self.aggregates.values().flat_map(|known| &known.event_types).map(String::as_str)
    }

    pub fn deadline_kind(&self, name: &str) -> Option<&'static DeadlineKind> {
        self.deadline_kinds.iter().find(|kind| kind.name == name).copied()
    }

    pub fn deadline_kinds(&self) -> &[&'static DeadlineKind] {
        &self.deadline_kinds
    }

    /// See [`Features::timed`](super::Features::timed).
    pub fn timed_kinds(&self) -> &[&'static str] {
        &self.timed_kinds
    }

    /// The keys under which a subject in this state is indexed.
    pub fn lookups(&self, state: &SubjectState) -> BTreeSet<Lookup> {
        self.lookups.iter().flat_map(|lookups| lookups(state)).collect()
    }

    /// `book` is the state of the rule book's subject.
    pub fn compile_rules(&self, book: &SubjectState) -> Result<RulesInForce, Refusal> {
        self.compile_rules.map_or_else(|| Ok(RulesInForce::default()), |compile| compile(self, book))
    }

    pub(crate) fn port<P: 'static>(&self) -> Result<&P, Refusal> {
        Ok(self.ports.get().ok_or_else(|| super::CommonRefusal::Failed(std::any::type_name::<P>().into()))?)
    }
}
