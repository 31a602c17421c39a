//! Refuses a query that is costly even to check, and weighs what async-graphql does for it without asking the budget.
//! That follows every spread of a fragment anew, so a few lines can stand for billions of fields.

use async_graphql::{
    Request, ServerResult,
    parser::types::{ExecutableDocument, OperationType, Selection, SelectionSet},
};

use super::{
    budget::{PER_VALUE, size_inside},
    errors::coded,
};

/// Enough for the largest rule book, as a form encodes it.
pub(crate) const MAX_REQUEST_BYTES: usize = 3 * 1024 * 1024;

const MAX_SELECTIONS: usize = 10_000;
/// Each is a query of its own.
const MAX_ROOT_FIELDS: usize = 1000;
/// Each polls the log by itself.
const MAX_SUBSCRIBED_FIELDS: usize = 10;
/// A subscription keeps its query and variables for as long as it lasts.
const MAX_SUBSCRIPTION_SIZE: usize = 32 << 10;
const PER_FRAGMENT: usize = 10;

fn too_costly<T>(cause: String) -> ServerResult<T> {
    Err(coded("QUERY_TOO_COSTLY", cause))
}

/// Returns the most that one object of the answer can cost in `__typename`s and fragments.
pub(super) fn check(request: &mut Request) -> ServerResult<usize> {
    let variables = request.variables.iter().map(|(name, value)| PER_VALUE + name.len() + size_inside(value));
    let size = request.query.len() + variables.sum::<usize>();
    let mut walk = Walk { document: request.parsed_query()?, selections: 0, per_object: 0 };
    for (_, operation) in walk.document.operations.iter() {
        let is_subscription = operation.node.ty == OperationType::Subscription;
        let most = if is_subscription { MAX_SUBSCRIBED_FIELDS } else { MAX_ROOT_FIELDS };
        if walk.through(&operation.node.selection_set.node)? > most {
            return too_costly(format!("this operation can have at most {most} root fields"));
        }
        if is_subscription && size > MAX_SUBSCRIPTION_SIZE {
            return too_costly(format!(
                "a subscription can have at most {MAX_SUBSCRIPTION_SIZE} bytes, with {PER_VALUE} for each value in its variables"
            ));
        }
    }
    // Unused ones are checked too.
    for fragment in walk.document.fragments.values() {
        walk.through(&fragment.node.selection_set.node)?;
    }
    Ok(walk.per_object)
}

struct Walk<'d> {
    document: &'d ExecutableDocument,
    selections: usize,
    per_object: usize,
}

impl<'d> Walk<'d> {
    /// Returns how many fields `start` has itself.
    fn through(&mut self, start: &'d SelectionSet) -> ServerResult<usize> {
        // Each set is of one object, for which `costs` has an entry.
        let (mut ahead, mut costs, mut own_fields) = (vec![(start, 0)], vec![0], 0);
        while let Some((set, object)) = ahead.pop() {
            self.selections += set.items.len();
            if self.selections > MAX_SELECTIONS {
                return too_costly(format!(
                    "with its fragments spread, the query has over {MAX_SELECTIONS} fields, or no end"
                ));
            }
            for selection in &set.items {
                let fragment = match &selection.node {
                    Selection::Field(field) => {
                        own_fields += usize::from(object == 0);
                        if field.node.name.node == "__typename" {
                            costs[object] += PER_VALUE + field.node.response_key().node.len();
                        }
                        ahead.push((&field.node.selection_set.node, costs.len()));
                        costs.push(0);
                        continue;
                    }
                    Selection::InlineFragment(fragment) => Some(&fragment.node.selection_set),
                    Selection::FragmentSpread(spread) => {
                        self.document.fragments.get(&spread.node.fragment_name.node).map(|one| &one.node.selection_set)
                    }
                };
                costs[object] += PER_FRAGMENT;
                ahead.extend(fragment.map(|set| (&set.node, object)));
            }
        }
        self.per_object = costs.into_iter().fold(self.per_object, usize::max);
        Ok(own_fields)
    }
}
