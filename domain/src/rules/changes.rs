//! How one rule book differs from another, in words.

use std::collections::BTreeMap;

use crate::Id;

const MAX_CHANGES_NAMED: usize = 20;

pub(crate) fn changes_among<T>(
    noun: &str,
    [new, old]: [&BTreeMap<Id, T>; 2],
    differences: impl Fn(&T, &T) -> Option<String>,
) -> Vec<String> {
    let changed = new.iter().filter_map(|(name, one)| match old.get(name) {
        None => Some(format!("adds the {noun} {name}")),
        Some(old) => differences(one, old).map(|words| format!("changes the {noun} {name} ({words})")),
    });
    let removed = old.keys().filter(|name| !new.contains_key(name)).map(|name| format!("removes the {noun} {name}"));
    let mut all = Vec::from_iter(changed.chain(removed));
    if all.len() > MAX_CHANGES_NAMED + 1 {
        let more = all.split_off(MAX_CHANGES_NAMED).len();
        all.push(format!("adds, changes or removes {more} more {noun}s"));
    }
    all
}
