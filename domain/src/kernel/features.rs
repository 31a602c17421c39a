//! Where features plug in. Each registers what it stores and what it reacts to, and the kernel calls that back. So the
//! kernel imports no feature, and a new one changes nothing here.

use std::{any::TypeId, collections::BTreeMap};

use jiff::Timestamp;
use serde_json::value::RawValue;

use super::{
    AnyCommand, Asker, Catalog, CommandContext, CommonRefusal, Deadline, DeadlineKind, Decided, Decider, Dormancy,
    DormancyEvent, Halt, Lookup, NewEvent, Outcome, Refusal, Reply, RulesInForce, RunTask, StateCache, Subject,
    SubjectId, SubjectState, Task, UnitOfWork, Wake,
    unit_of_work::{OnSubject, Policies},
};

pub trait Feature: Sized {
    /// Calls [`Registry::aggregate`] for each.
    fn aggregates(registry: &mut impl Registry);

    /// Adds its policies, deadlines, lookups and tasks.
    fn register(self, _: &mut Features) {}
}

/// What the list of features is read into: [`Features`], or code that needs each aggregate's own type.
pub trait Registry: Sized {
    fn aggregate<A: Decider>(&mut self);

    fn add<F: Feature>(&mut self, _: F) {
        F::aggregates(self);
    }
}

/// What the kernel stores and runs by itself.
pub struct Kernel;

impl Feature for Kernel {
    fn aggregates(registry: &mut impl Registry) {
        registry.aggregate::<Dormancy>();
    }

    fn register(self, features: &mut Features) {
        features.task::<Wake>();
    }
}

type ReadTask = fn(&str, Subject) -> serde_json::Result<AnyCommand>;

#[derive(Default)]
pub struct Features {
    pub catalog: Catalog,
    policies: Policies,
    tasks: BTreeMap<&'static str, ReadTask>,
}

impl Registry for Features {
    fn aggregate<A: Decider>(&mut self) {
        self.catalog.add::<A>();
    }

    fn add<F: Feature>(&mut self, feature: F) {
        F::aggregates(self);
        feature.register(self);
    }
}

/// Registering.
impl Features {
    /// `policy` runs for each event of `A`, after the command and the policies of all earlier events.
    pub fn on<A: Decider>(&mut self, policy: fn(&mut UnitOfWork, &Subject, &A::Key, &A::Event) -> Decided) {
        let on_event = move |unit: &mut UnitOfWork, new: &NewEvent| {
            new.event.of::<A>().map_or(Ok(()), |(key, event)| policy(unit, &new.subject, key, event))
        };
        self.policies.on_event.push((A::TYPE, Box::new(on_event)));
    }

    /// `policy` runs as soon as an `A` has changed, and is given the aggregate as it was before.
    pub fn on_change<A: Decider>(&mut self, policy: fn(&mut UnitOfWork, &Subject, &A) -> Decided) {
        let on_change = move |unit: &mut UnitOfWork, subject: &Subject, before: &dyn std::any::Any| {
            before.downcast_ref().map_or(Ok(()), |before| policy(unit, subject, before))
        };
        self.policies.on_change.push((TypeId::of::<A>(), Box::new(on_change)));
    }

    /// `policy` runs for a subject when one of its deadlines is due, after new rules, and after an import.
    pub fn on_wake(&mut self, policy: OnSubject) {
        self.policies.on_wake.push(policy);
    }

    /// `policy` runs once a subject's dormancy has ended.
    pub fn on_activation(&mut self, policy: OnSubject) {
        let on_event = move |unit: &mut UnitOfWork, new: &NewEvent| match new.event.of::<Dormancy>() {
            Some((_, DormancyEvent::Activated {})) => policy(unit, &new.subject),
            _ => Ok(()),
        };
        self.policies.on_event.push((<Dormancy as cqrs_es::Aggregate>::TYPE, Box::new(on_event)));
    }

    /// `policy` runs just before that.
    pub fn before_activation(&mut self, policy: OnSubject) {
        self.policies.before_activation.push(policy);
    }

    /// What `policy` records is Docket's doing, whoever is asking.
    pub fn before_command(&mut self, policy: fn(&mut UnitOfWork) -> Decided) {
        self.policies.before_command.push(policy);
    }

    /// `deadlines` is asked about each subject that a decision has changed. It must record nothing.
    pub fn deadlines(&mut self, kinds: &[&'static DeadlineKind], deadlines: OnSubject<Vec<Deadline>>) {
        self.catalog.deadline_kinds.extend(kinds);
        self.policies.deadlines.push(deadlines);
    }

    /// `check` is asked about each subject that a decision has changed, and may halt it.
    pub fn check(&mut self, check: OnSubject) {
        self.policies.checks.push(check);
    }

    pub fn lookups(&mut self, lookups: fn(&SubjectState) -> Vec<Lookup>) {
        self.catalog.lookups.push(lookups);
    }

    /// Says that time alone can make Docket act on such a subject. So an import leaves it dormant, and new rules wake it.
    pub fn timed<T: SubjectId>(&mut self) {
        self.catalog.timed_kinds.push(T::KIND);
    }

    pub fn task<T: Task>(&mut self) {
        self.tasks.insert(T::NAME, |json, subject| Ok(RunTask(serde_json::from_str::<T>(json)?, subject).into()));
    }

    /// Keeps a value for [`UnitOfWork::port`].
    pub fn port<P: Send + Sync + 'static>(&mut self, port: P) {
        self.catalog.ports.insert(port);
    }

    /// The same for a value to which several features add.
    pub fn extend_port<P: Clone + Default + Send + Sync + 'static>(&mut self, change: impl FnOnce(&mut P)) {
        self.catalog.ports.update(change);
    }

    pub fn compile_rules_with(&mut self, compile: fn(&Catalog, &SubjectState) -> Result<RulesInForce, Refusal>) {
        self.catalog.compile_rules = Some(compile);
    }
}

/// Deciding.
impl Features {
    /// Works out what `command` leads to, and changes nothing.
    pub fn decide(
        &self,
        cache: &StateCache,
        command: &AnyCommand,
        context: CommandContext,
    ) -> Decided<(Reply, Outcome)> {
        UnitOfWork::new(cache, &self.policies, context).run(|unit| command.run(unit))
    }

    /// The command that runs a stored task for one subject.
    pub fn read_task(&self, stored: &str, subject: Subject) -> Result<AnyCommand, Refusal> {
        let named = serde_json::from_str::<BTreeMap<&str, &RawValue>>(stored).ok().and_then(|mut one| one.pop_first());
        let command = named.and_then(|(name, task)| self.tasks.get(name)?(task.get(), subject).ok());
        Ok(command.ok_or_else(|| CommonRefusal::Failed(format!("the task {stored}").into()))?)
    }

    /// All deadlines of a subject in this state, outside any decision.
    pub fn deadlines_of(
        &'static self,
        subject: &Subject,
        state: SubjectState,
        rules: &RulesInForce,
    ) -> Result<Vec<Deadline>, Refusal> {
        let mut cache = StateCache::new(&self.catalog);
        cache.load(subject.clone(), state)?;
        cache.rules = rules.clone();
        let context = CommandContext::preview(Asker::docket(), Timestamp::MIN);
        UnitOfWork::new(&cache, &self.policies, context).deadlines(subject).map_err(|halt| match halt {
            Halt::Refused(refusal) => refusal,
            Halt::Missing(missing) => CommonRefusal::Failed(format!("deadlines that need {missing:?}").into()).into(),
        })
    }
}
