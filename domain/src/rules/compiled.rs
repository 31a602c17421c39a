//! A rule book, ready to be run.

use std::{any::Any, fmt::Debug, sync::Arc};

use super::{Document, Mistake, RuleBook, RuleError, calendar_section::CalendarSection};
use crate::{
    Id,
    calendar::Calendar,
    kernel::{Features, RulesInForce, UnitOfWork},
};

#[derive(Debug, Default)]
pub struct Rules {
    /// Empty for a draft.
    pub book: RuleBook,
    pub calendar: Calendar,
    sections: Vec<Arc<dyn Section>>,
    /// For simulations that only count, and so need no template filled in.
    pub(crate) wordless: bool,
}

/// A feature's part of the book. It is added with [`RuleReader::add_section`].
pub(crate) trait Section: Any + Debug + Send + Sync {
    /// Takes its keys from the document. `earlier` has the sections that were added before this one.
    fn compile(document: &mut Document, earlier: &Rules) -> Result<Self, Mistake>
    where
        Self: Sized;

    fn is_empty(&self) -> bool;

    /// How `new`, which it is part of, differs from `old`, in a line for each change.
    fn changes(&self, new: &Rules, old: &Rules) -> Vec<String>;

    /// The names of its rules that could judge the past differently than in `old`.
    fn changed_rules(&self, _new: &Rules, _old: &Rules) -> Vec<Id> {
        vec![]
    }

    /// The one in force.
    fn of(unit: &UnitOfWork) -> Arc<Self>
    where
        Self: Sized + Default,
    {
        Rules::of(unit).section()
    }
}

impl Rules {
    /// Those in force.
    pub(crate) fn of(unit: &UnitOfWork) -> Arc<Self> {
        Self::in_force(unit.rules())
    }

    pub(crate) fn in_force(rules: &RulesInForce) -> Arc<Self> {
        rules.compiled.clone().downcast().unwrap_or_default()
    }

    pub fn section<S: Any + Default + Send + Sync>(&self) -> Arc<S> {
        let found = self.sections.iter().find(|section| (&***section as &dyn Any).is::<S>());
        found.and_then(|section| (section.clone() as Arc<dyn Any + Send + Sync>).downcast().ok()).unwrap_or_default()
    }

    /// What differs from `old`, in a line for each rule.
    pub fn changes_from(&self, old: &Self) -> Vec<String> {
        let calendar =
            self.calendar.differences(&old.calendar).map(|what| format!("changes the general calendar ({what})"));
        calendar.into_iter().chain(self.sections.iter().flat_map(|section| section.changes(self, old))).collect()
    }

    /// The rules that are new here, or could judge the past differently than in `old`.
    pub fn changed_since(&self, old: &Self) -> Vec<Id> {
        self.sections.iter().flat_map(|section| section.changed_rules(self, old)).collect()
    }
}

impl From<Rules> for RulesInForce {
    fn from(rules: Rules) -> Self {
        Arc::new(rules).into()
    }
}

impl From<Arc<Rules>> for RulesInForce {
    fn from(rules: Arc<Rules>) -> Self {
        Self { version: rules.book.version, compiled: rules }
    }
}

type CompileSection = fn(&mut Document, &Rules) -> Result<Arc<dyn Section>, Mistake>;

/// Knows every feature's section.
#[derive(Clone, Default)]
pub struct RuleReader {
    sections: Vec<CompileSection>,
}

impl RuleReader {
    pub(crate) fn add_section<S: Section>(features: &mut Features) {
        features.extend_port(|reader: &mut Self| {
            reader.sections.push(|document, earlier| Ok(Arc::new(S::compile(document, earlier)?)))
        });
    }

    pub fn parse(&self, source: &str) -> Result<Rules, RuleError> {
        Document::read(source, |document| {
            let calendar = document.take::<CalendarSection>("calendar")?.compile()?;
            let mut rules = Rules { calendar, ..Rules::default() };
            for compile in &self.sections {
                rules.sections.push(compile(document, &rules)?);
            }
            Ok(rules)
        })
    }

    /// For a book that is to be published. An empty one is what a failed `rules show > FILE` leaves.
    pub fn parse_draft(&self, source: &str) -> Result<Rules, RuleError> {
        let rules = self.parse(source)?;
        match rules.sections.iter().all(|section| section.is_empty()) {
            true => Err(RuleError { line: 1, cause: "it has no rules; to switch one off, set active = false".into() }),
            false => Ok(rules),
        }
    }

    pub fn compile(&self, book: RuleBook) -> Result<Rules, RuleError> {
        let rules = self.parse(&book.source)?;
        Ok(Rules { book, ..rules })
    }
}
