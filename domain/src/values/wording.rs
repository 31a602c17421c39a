//! Pieces of the sentences that describe events.

use std::fmt::Display;

/// `lead` and the value, if there is one.
pub(crate) fn with(lead: &str, value: &Option<impl Display>) -> String {
    value.as_ref().map(|value| format!("{lead}{value}")).unwrap_or_default()
}

pub(crate) fn listed(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

pub(crate) fn lower(name: impl Display) -> String {
    name.to_string().to_lowercase()
}
