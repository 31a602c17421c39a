//! Puts a rule book in force.

use super::{Publish, RuleBook, RuleBookCommand, RuleReader, Rules};
use crate::{
    Id, Refusal,
    kernel::{
        Catalog, Command, Decided, Feature, Features, Registry, RulesInForce, Subject, SubjectState, TaskCause,
        UnitOfWork, Wake,
    },
};

#[derive(Clone, Copy)]
pub(crate) struct RuleBooks {
    /// The book that a new log starts with.
    pub defaults: &'static str,
}

impl Feature for RuleBooks {
    fn aggregates(registry: &mut impl Registry) {
        registry.aggregate::<RuleBook>();
    }

    fn register(self, features: &mut Features) {
        features.port(self);
        features.compile_rules_with(compile);
        features.before_command(publish_defaults);
    }
}

fn compile(catalog: &Catalog, state: &SubjectState) -> Result<RulesInForce, Refusal> {
    let book = state.only::<RuleBook>().map(|book| (**book).clone()).unwrap_or_default();
    Ok(catalog.port::<RuleReader>()?.compile(book)?.into())
}

/// The defaults go into the log, so that history does not change when a later Docket changes them.
fn publish_defaults(unit: &mut UnitOfWork) -> Decided {
    if unit.rules().version == 0 {
        let (source, reason) = (unit.port::<RuleBooks>()?.defaults.into(), Some("Docket's default rules".into()));
        publish(unit, Publish { source, reason, ..Publish::default() })?;
    }
    Ok(())
}

impl Command for Publish {
    type Reply = ();

    fn handle(&self, unit: &mut UnitOfWork) -> Decided {
        match publish(unit, self.clone())? {
            true => unit.defer_for_all(Wake, TaskCause::Rules(unit.rules().version)),
            false => Ok(()),
        }
    }
}

/// Every work item has been woken since this version changed its fields.
#[derive(Clone, Debug)]
pub struct EndFilling(pub u32);

impl Command for EndFilling {
    type Reply = ();

    fn handle(&self, unit: &mut UnitOfWork) -> Decided {
        change_book(unit, RuleBookCommand::EndFilling(self.0)).map(drop)
    }
}

/// Returns whether that made a new version.
pub(crate) fn publish(unit: &mut UnitOfWork, publish: Publish) -> Decided<bool> {
    let old = Rules::of(unit);
    if !old.book.would_change(&publish)? {
        return Ok(false);
    }
    let changed = unit.port::<RuleReader>()?.parse_draft(&publish.source)?.changed_since(&old);
    change_book(unit, RuleBookCommand::Publish { publish, changed, at: unit.now() })
}

pub(crate) fn change_book(unit: &mut UnitOfWork, command: RuleBookCommand) -> Decided<bool> {
    unit.execute::<RuleBook>(&Subject::RULES, &Id::fixed("rules"), command)
}
