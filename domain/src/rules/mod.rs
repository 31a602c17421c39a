//! The rule book: one TOML document, checked and compiled when it is published. This is its language and its frame;
//! each feature compiles its own [`Section`].

mod arithmetic;
mod book;
mod calendar_section;
mod changes;
mod compiled;
mod document;
mod expression;
mod fields;
mod publishing;
mod requester;
mod template;
mod vetting;

pub(crate) use book::FIELD_CHANGE;
pub use book::{Publish, RuleBook, RuleBookCommand, RuleBookEvent, RuleChange, RulesRefusal};
pub(crate) use calendar_section::{CalendarSection, date};
pub(crate) use changes::changes_among;
pub(crate) use compiled::Section;
pub use compiled::{RuleReader, Rules};
pub use document::RuleError;
pub(crate) use document::{Document, Located, Mistake, Written, read_id, read_id_or_number, read_name};
pub(crate) use expression::{Bindings, Expression, Reads, Unanswered};
pub(crate) use fields::{Accessor, FieldValues, Variable};
pub use fields::{Attributes, Field, OwnValues, Value};
pub use publishing::EndFilling;
pub(crate) use publishing::{RuleBooks, change_book, publish};
pub(crate) use template::{TemplateValues, Templates};
pub(crate) use vetting::{Expected, nearest, vet};
