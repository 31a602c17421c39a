//! The answer to a request about many things at once.

use async_graphql::{ID, SimpleObject};

use super::errors::{Answered, Failure};

/// Each is either done or refused. A refusal does not undo the others.
#[derive(Default, SimpleObject)]
pub(super) struct BulkResult {
    /// The ids of those that are now as asked.
    done: Vec<ID>,
    /// Those of them that were so already, such as one that a colleague had solved.
    unchanged: Vec<ID>,
    /// The others.
    refused: Vec<Refused>,
}

#[derive(SimpleObject)]
struct Refused {
    /// That of the exception or the step.
    id: ID,
    /// The `extensions.code` that a request for it alone would have had.
    code: &'static str,
    /// For people.
    message: String,
}

impl BulkResult {
    pub fn add(&mut self, id: ID, changed: Answered<bool>) {
        match changed {
            Ok(changed) => {
                self.unchanged.extend((!changed).then(|| id.clone()));
                self.done.push(id);
            }
            Err(Failure { code, message }) => self.refused.push(Refused { id, code, message }),
        }
    }
}
