//! Brings a log of format 1 in line with today's rules by appending events. Each part may be run again.

use jiff::Timestamp;
use sha2::{Digest, Sha256};

use crate::{
    ArticleStatus, DEFAULT_RULES,
    approvals::{self, ArticleHeading},
    directory,
    kernel::{Command, Decided, Subject, UnitOfWork},
    rules,
    rules::{Publish, RuleBookCommand, Rules},
};

/// Of the database, the rule book and exports.
pub const FORMAT: u32 = 2;

const FORMAT_1_DEFAULTS_SHA256: &str = "eb011b5499fc90edc5f349910e654ed5c98dab6d492b2d4fb710bc0cbaa98486";

#[derive(Clone, Debug)]
pub enum Upgrade {
    /// Comes first.
    Rules { judged_until: Timestamp },
    /// An archive's outcome, read again from its message. These come next.
    Outcome(ArticleHeading, ArticleStatus, Timestamp),
    /// People come before the subjects whose steps they decide.
    Subject(Subject),
}

impl Command for Upgrade {
    type Reply = ();

    fn subject(&self) -> Option<Subject> {
        if let Self::Subject(subject) = self { Some(subject.clone()) } else { None }
    }

    fn handle(&self, unit: &mut UnitOfWork) -> Decided {
        match self {
            Self::Rules { judged_until } => upgrade_rules(unit, *judged_until),
            Self::Outcome(heading, status, at) => approvals::restore_outcome(unit, heading, (*status, *at)),
            Self::Subject(subject) => match subject.id() {
                Some(person) => directory::merge_spelling(unit, &person),
                None => approvals::upgrade(unit, subject),
            },
        }
    }
}

fn upgrade_rules(unit: &mut UnitOfWork, judged_until: Timestamp) -> Decided {
    let book = &Rules::of(unit).book;
    if book.is_upgraded {
        return Ok(());
    }
    let new_defaults = format!("{:x}", Sha256::digest(book.source.replace("\r\n", "\n"))) == FORMAT_1_DEFAULTS_SHA256;
    if new_defaults {
        let reason = Some("Docket's new default rules".into());
        rules::publish(unit, Publish { source: DEFAULT_RULES.into(), reason, ..Publish::default() })?;
    }
    let upgrade = RuleBookCommand::Upgrade { format: FORMAT, judged_until, new_defaults };
    rules::change_book(unit, upgrade).map(drop)
}
