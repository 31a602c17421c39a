//! Runs a work item's recorded facts through the decision loop, under any rules and without what people did.
//!
//! To the loop, the facts are a backlog in the order in which they occurred. So it is called only for those that a
//! policy answers at once, and at the end, when it records every breach with its true times.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::{CommandContext, Event, Halt, Input, Missing, Source, StateCache, Subject, SubjectState, Watermarks};
use crate::{
    Id, Refusal,
    approvals::{Article, Request},
    exceptions::{ExceptionId, MAX_BREACHES_AT_ONCE, TicketException},
    rules::{RuleBookEvent, RuleError, Rules},
    work_items::{DatedFact, Fact, WorkItem},
};

/// Cheap to clone, for use on several threads.
#[derive(Clone)]
pub struct Simulation {
    cache: StateCache,
    until: Timestamp,
}

pub struct Simulated(SubjectState);

impl Simulation {
    /// Without `words`, exceptions get no subjects and comments from their templates.
    pub fn new(source: &str, until: Timestamp, words: bool) -> Result<Self, RuleError> {
        let (source, at, mut book, mut cache) =
            (source.into(), Timestamp::MIN, SubjectState::default(), StateCache::default());
        let always = RuleBookEvent::Published {
            version: 1,
            source,
            reason: None,
            working_copy: None,
            changed: vec![],
            backfill: false,
            at,
        };
        book.apply(&Event::RuleBook(Id::fixed("rules"), always));
        cache.load(Subject::Rules, book)?;
        Arc::get_mut(&mut cache.rules).into_iter().for_each(|rules| rules.wordless = !words);
        Ok(Self { cache, until })
    }

    pub fn rules(&self) -> &Rules {
        &self.cache.rules
    }

    /// The facts among a work item's events that no rule or person of Docket's brought about, as they occurred.
    pub fn facts_among<'e>(events: impl Iterator<Item = &'e Event>) -> Vec<&'e Event> {
        let fact = |event: &'e Event| match event {
            Event::WorkItem(
                _,
                DatedFact {
                    fact: Fact::ApprovalFinished { .. } | Fact::OtherApprovalFinished { .. } | Fact::ApproverNotified(_),
                    ..
                },
            ) => None,
            Event::WorkItem(_, dated) => Some((dated, event)),
            _ => None,
        };
        let mut facts: Vec<_> = events.filter_map(fact).collect();
        facts.sort_by_key(|(dated, _)| dated.order());
        facts.into_iter().map(|(_, event)| event).collect()
    }

    pub fn run(&mut self, subject: &Subject, facts: &[&Event]) -> Result<Simulated, Refusal> {
        let mut state = SubjectState::default();
        for event in facts {
            match event {
                Event::WorkItem(item, dated) if self.is_answered_at_once(item, dated, &state) => {
                    // Other facts of the same instant may follow.
                    let (input, read_until) = (
                        Input::Fact { item: item.clone(), fact: dated.fact.clone() },
                        dated.occurred_at - SignedDuration::from_micros(1),
                    );
                    state = self.decide(subject, state, &input, dated.occurred_at, read_until)?;
                }
                _ => drop(state.apply(event)),
            }
        }
        loop {
            let before = state.all::<TicketException>().count();
            state = self.decide(subject, state, &Input::Wake(subject.clone()), self.until, self.until)?;
            if state.all::<TicketException>().count() < before + MAX_BREACHES_AT_ONCE {
                return Ok(Simulated(state));
            }
        }
    }

    fn is_answered_at_once(&self, id: &Id, dated: &DatedFact, state: &SubjectState) -> bool {
        let changes_request = || {
            let mut item = state.only::<WorkItem>().map(|item| item.state().clone()).unwrap_or_default();
            let before = Request::of(self.rules(), state, id, &item);
            item.apply(dated);
            Request::of(self.rules(), state, id, &item) != before
        };
        matches!(dated.fact, Fact::NotificationFailed { .. })
            || (!self.rules().approvals.is_empty() && changes_request())
    }

    fn decide(
        &mut self,
        subject: &Subject,
        state: SubjectState,
        input: &Input,
        now: Timestamp,
        read_until: Timestamp,
    ) -> Result<SubjectState, Refusal> {
        let watermarks = Watermarks::new(|_| read_until);
        let context =
            CommandContext { now, occurred_at: now, watermarks, serving_since: Timestamp::MIN, source: Source::Docket };
        self.cache.load(subject.clone(), state)?;
        let outcome = loop {
            // Roles have no members here, so no step is ever decided.
            match self.cache.decide(input, context) {
                Ok(outcome) => break outcome,
                Err(Halt::Refused(refusal)) => return Err(refusal),
                Err(Halt::Missing(Missing::Lookup(key))) => self.cache.load_lookup(key, []),
                Err(Halt::Missing(Missing::Subjects(others))) => {
                    others.into_iter().try_for_each(|other| self.cache.load(other, SubjectState::default()))?;
                }
            }
        };
        self.cache.next_own_id = outcome.next_own_id;
        let unchanged = self.cache.forget(subject);
        let changed = outcome.states.into_iter().find(|(changed, ..)| changed == subject).map(|(_, state, _)| state);
        Ok(changed.or(unchanged).unwrap_or_default())
    }
}

impl Simulated {
    pub fn state(&self) -> &SubjectState {
        &self.0
    }

    /// Not those about articles, which would only say that nobody has a role here.
    pub fn exceptions(&self) -> impl Iterator<Item = (&ExceptionId, &Arc<TicketException>)> {
        self.0
            .all::<TicketException>()
            .filter(|(_, exception)| exception.stands() && exception.raised.article_id.is_none())
    }

    pub fn articles(&self) -> impl Iterator<Item = &Arc<Article>> {
        self.0.all::<Article>().map(|(_, article)| article)
    }
}
