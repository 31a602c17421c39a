//! A page's query asks for each list with `first: 50, after: $cursor`, or for a second list `$somethingCursor`. The
//! address then says where that list stands, and in which direction it was reached.

use std::collections::BTreeMap;

use serde_json::Value;

/// Marks a cursor that a page ends before.
const BEFORE: &str = "before_";

/// `...Page` stands for what the pager under a list shows.
pub(super) fn expanded(query: &str) -> String {
    query.replace(
        "...Page",
        "quickCount { atLeast isExact } pageInfo { hasPreviousPage hasNextPage startCursor endCursor }",
    )
}

/// Turns each list that was reached backwards to `last` and `before`, and takes the mark off its cursor.
pub(super) fn directed(query: &str, variables: &mut BTreeMap<String, String>) -> String {
    let mut pieces = query.split("first: ");
    let mut directed = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let mut backward = || {
            let (size, rest) = piece.split_once(", after: $").filter(|(size, _)| size.parse::<u32>().is_ok())?;
            let cursor = variables.get_mut(rest.split_once(')')?.0)?;
            *cursor = cursor.strip_prefix(BEFORE)?.into();
            Some(format!("last: {size}, before: ${rest}"))
        };
        directed += &backward().unwrap_or_else(|| format!("first: {piece}"));
    }
    directed
}

/// Whether a list has no row where its cursor points. That says nothing about its other pages.
pub(super) fn has_emptied_page(answer: &Value) -> bool {
    let has_other_page = ["hasPreviousPage", "hasNextPage"].iter().any(|name| answer["pageInfo"][name] == true);
    (has_other_page && answer["nodes"][0].is_null())
        || answer.as_object().is_some_and(|fields| fields.values().any(has_emptied_page))
}

pub(super) fn is_cursor(name: &str) -> bool {
    name == "cursor" || name.ends_with("Cursor")
}
