//! Runs a work item's recorded facts through the decision loop, under any rules and without what people did.
//!
//! To the loop, the facts are a backlog in the order in which they occurred. So it is called only for those that a
//! policy answers at once, and at the end, when it records every breach with its true times.

use std::{collections::BTreeSet, sync::Arc};

use jiff::{SignedDuration, Timestamp};

use crate::{
    Asker, FEATURES, RULE_READER, Refusal, WorkItemId,
    approvals::{ApprovalRules, Article, Request},
    exceptions::{ExceptionId, TicketException},
    kernel::{
        AnyCommand, CommandContext, Event, Halt, Missing, RunTask, Source, StateCache, Subject, SubjectState, Wake,
    },
    rules::{RuleBook, RuleError, Rules},
    work_items::{Charge, DatedFact, Fact, ItemState, RecordAgain, WorkItem},
};

/// Cheap to clone, for use on several threads.
#[derive(Clone)]
pub struct Simulation {
    cache: StateCache,
    pub(super) approvals: Arc<ApprovalRules>,
    until: Timestamp,
}

pub struct Simulated(SubjectState);

impl Simulation {
    /// Without `words`, exceptions get no subjects and comments from their templates.
    pub fn new(source: &str, until: Timestamp, words: bool) -> Result<Self, RuleError> {
        let book = RuleBook { version: 1, source: source.into(), published_at: Timestamp::MIN, ..RuleBook::default() };
        let (mut rules, mut cache) = (RULE_READER.compile(book)?, StateCache::new(&FEATURES.catalog));
        rules.wordless = !words;
        let approvals = rules.section();
        cache.rules = rules.into();
        Ok(Self { cache, approvals, until })
    }

    pub fn rules(&self) -> Arc<Rules> {
        Rules::in_force(&self.cache.rules)
    }

    /// The facts among a work item's events that no rule or person of Docket's brought about, as they occurred.
    pub fn facts_among<'e>(events: impl Iterator<Item = &'e Event>) -> Vec<Event> {
        let mut facts: Vec<Event> = vec![];
        for event in events {
            let Some((item, dated)) = event.of::<WorkItem>() else { continue };
            facts.push(event.clone());
            let Fact::FieldsRead { facts: corrections } = &dated.fact else { continue };
            for correction in corrections {
                if let Some(earlier) = facts.get_mut(correction.sequence.wrapping_sub(1))
                    && let Some(mut dated) = earlier.of::<WorkItem>().map(|(_, dated)| dated.clone())
                {
                    correction.apply_to(&mut dated);
                    *earlier = Event::new::<WorkItem>(item.clone(), dated);
                }
            }
        }
        let is_ours = |fact: &Fact| {
            matches!(
                fact,
                Fact::ApprovalFinished { .. }
                    | Fact::OtherApprovalFinished { .. }
                    | Fact::ApproverNotified(_)
                    | Fact::FieldsRead { .. }
            )
        };
        facts.retain(|event| event.of::<WorkItem>().is_some_and(|(_, dated)| !is_ours(&dated.fact)));
        facts.sort_by_key(|event| event.of::<WorkItem>().map(|(_, dated)| dated.order()));
        facts
    }

    pub fn run(&mut self, subject: &Subject, facts: &[Event]) -> Result<Simulated, Refusal> {
        let (mut state, mut tasks) = (SubjectState::default(), BTreeSet::new());
        for event in facts {
            match event.of::<WorkItem>() {
                Some((item, dated)) if self.is_answered_at_once(item, dated, &state) => {
                    let (command, at) = (RecordAgain(item.clone(), dated.clone()).into(), dated.occurred_at);
                    // Other facts of the same instant may follow.
                    tasks.extend(self.decide(
                        subject,
                        &mut state,
                        &command,
                        at,
                        at - SignedDuration::from_micros(1),
                    )?);
                }
                _ => drop(event.apply_to(&mut state)),
            }
        }
        let mut next = Some(RunTask(Wake, subject.clone()).into());
        while let Some(command) = next {
            tasks.extend(self.decide(subject, &mut state, &command, self.until, self.until)?);
            next = tasks.pop_first().map(|task| FEATURES.read_task(&task, subject.clone())).transpose()?;
        }
        Ok(Simulated(state))
    }

    fn is_answered_at_once(&self, id: &WorkItemId, dated: &DatedFact, state: &SubjectState) -> bool {
        let changes_request = |rules: &ApprovalRules| {
            let mut item = state.only::<WorkItem>().map(|item| item.state().clone()).unwrap_or_default();
            let before = Request::of(rules, state, id, &item);
            item.apply(dated);
            Request::of(rules, state, id, &item) != before
        };
        matches!(dated.fact, Fact::NotificationFailed { .. })
            || Charge::of(&dated.fact).is_some_and(|charge| self.approvals.opened_by(charge.kind).is_some())
            || (!self.approvals.all.is_empty() && changes_request(&self.approvals))
    }

    /// Returns the tasks that it leaves for later.
    fn decide(
        &mut self,
        subject: &Subject,
        state: &mut SubjectState,
        command: &AnyCommand,
        now: Timestamp,
        read_until: Timestamp,
    ) -> Result<impl Iterator<Item = String> + use<>, Refusal> {
        let (asker, source, watermarks) = (Asker::docket(), Source::Docket, &read_until);
        let context = CommandContext {
            asker,
            source,
            now,
            occurred_at: now,
            watermarks,
            serving_since: Timestamp::MIN,
            message: None,
        };
        self.cache.load(subject.clone(), std::mem::take(state))?;
        let outcome = loop {
            // Roles have no members here, so no step is ever decided.
            match FEATURES.decide(&self.cache, command, context) {
                Ok((_, outcome)) => break outcome,
                Err(Halt::Refused(refusal)) => return Err(refusal),
                Err(Halt::Missing(Missing::Messages(_))) => {
                    return Err(Refusal::invalid("a simulation reads no messages"));
                }
                Err(Halt::Missing(Missing::Lookups(keys))) => {
                    keys.into_iter().for_each(|key| self.cache.load_lookup(key, []))
                }
                Err(Halt::Missing(Missing::Subjects(others))) => {
                    others.into_iter().try_for_each(|other| self.cache.load(other, SubjectState::default()))?;
                }
            }
        };
        self.cache.next_own_id += outcome.ids_taken;
        let unchanged = self.cache.forget(subject);
        *state = outcome.state(subject).cloned().or(unchanged).unwrap_or_default();
        Ok(outcome.deferred.into_iter().map(|deferred| deferred.task))
    }
}

impl Simulated {
    pub fn state(&self) -> &SubjectState {
        &self.0
    }

    pub(super) fn item(&self) -> Option<&ItemState> {
        self.0.only::<WorkItem>().map(|item| item.state())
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
