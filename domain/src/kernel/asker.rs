//! Who is asking. Every command and every read takes this one value, whichever way it came in, so a check that is made
//! with it holds for GraphQL, the console and the command line alike.

use std::{collections::BTreeSet, sync::LazyLock};

use serde::Deserialize;
use strum::VariantArray;

use super::Refusal;
use crate::values::PersonId;

/// No scope implies another.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Scope {
    Read,
    Dispatch,
    Approve,
    Submit,
    Audit,
    Analyse,
    Admin,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Asker {
    pub person: PersonId,
    pub scopes: BTreeSet<Scope>,
}

impl Asker {
    pub fn new(person: PersonId, scopes: impl IntoIterator<Item = Scope>) -> Self {
        Self { person, scopes: scopes.into_iter().collect() }
    }

    /// For someone who has the database's URL, and so could do anything.
    pub fn operator(person: PersonId) -> Self {
        Self::new(person, Scope::VARIANTS.iter().copied())
    }

    /// Docket itself: for messages, deadlines, tasks and the results of deliveries.
    pub fn docket() -> &'static Self {
        static DOCKET: LazyLock<Asker> = LazyLock::new(|| Asker::operator(PersonId::fixed("docket")));
        &DOCKET
    }

    pub fn has(&self, scope: Scope) -> bool {
        self.scopes.contains(&scope)
    }

    pub fn require_any(&self, scopes: &[Scope]) -> Result<(), Refusal> {
        if scopes.iter().any(|scope| self.has(*scope)) {
            return Ok(());
        }
        let names: Vec<_> = scopes.iter().map(Scope::to_string).collect();
        Err(Refusal::forbidden(format!("this needs the scope {}", names.join(" or "))))
    }
}
