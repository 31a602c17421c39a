//! The same change to many exceptions.

use std::collections::HashSet;

use async_graphql::{Context, ID, Object};
use docket_domain::{
    Refusal,
    Scope::Dispatch,
    exceptions::{ChangeException, ExceptionChange, ExceptionId, ExceptionRefusal},
};
use docket_projections::exceptions;
use futures::{StreamExt, TryStreamExt};
use jiff::Timestamp;

use super::filter::ExceptionFilter;
use crate::graphql::{
    access::{Access, Needs},
    bulk_result::BulkResult,
    errors::{Answered, Failure},
    scalars::{self, required_text, time},
};

const MAX_AT_ONCE: usize = 10_000;
/// Each exception gets a copy of a note or a reason.
const MAX_TEXT_BYTES: usize = 20 << 20;

#[derive(Default)]
pub(super) struct BulkMutations;

#[Object]
impl BulkMutations {
    /// As `claimException`, for the `ids` and all that match the `filter`: at most 10,000. A filter needs the scope read.
    #[graphql(guard = "Needs([Dispatch])", complexity = 50_000)]
    async fn claim_exceptions(
        &self,
        context: &Context<'_>,
        ids: Option<Vec<ID>>,
        filter: Option<ExceptionFilter>,
        #[graphql(default)] take_over: bool,
    ) -> Answered<BulkResult> {
        act(context, ids, filter, ExceptionChange::Claim { take_over }).await
    }

    /// The same for `assignException`.
    #[graphql(guard = "Needs([Dispatch])", complexity = 50_000)]
    async fn assign_exceptions(
        &self,
        context: &Context<'_>,
        ids: Option<Vec<ID>>,
        filter: Option<ExceptionFilter>,
        to: ID,
    ) -> Answered<BulkResult> {
        act(context, ids, filter, ExceptionChange::AssignTo(scalars::id(&to)?)).await
    }

    /// The same for `snoozeException`.
    #[graphql(guard = "Needs([Dispatch])", complexity = 50_000)]
    async fn snooze_exceptions(
        &self,
        context: &Context<'_>,
        ids: Option<Vec<ID>>,
        filter: Option<ExceptionFilter>,
        until: Option<Timestamp>,
    ) -> Answered<BulkResult> {
        act(context, ids, filter, ExceptionChange::SnoozeUntil(until.map(time).transpose()?)).await
    }

    /// The same for `noteException`.
    #[graphql(guard = "Needs([Dispatch])", complexity = 50_000)]
    async fn note_exceptions(
        &self,
        context: &Context<'_>,
        ids: Option<Vec<ID>>,
        filter: Option<ExceptionFilter>,
        text: String,
    ) -> Answered<BulkResult> {
        act(context, ids, filter, ExceptionChange::Note(required_text("text", text)?)).await
    }

    /// The same for `solveException`.
    #[graphql(guard = "Needs([Dispatch])", complexity = 50_000)]
    async fn solve_exceptions(
        &self,
        context: &Context<'_>,
        ids: Option<Vec<ID>>,
        filter: Option<ExceptionFilter>,
        reason: String,
    ) -> Answered<BulkResult> {
        act(context, ids, filter, ExceptionChange::Solve { reason: required_text("reason", reason)? }).await
    }
}

async fn act(
    context: &Context<'_>,
    ids: Option<Vec<ID>>,
    filter: Option<ExceptionFilter>,
    change: ExceptionChange,
) -> Answered<BulkResult> {
    let (ids, mut result) = (chosen(context, ids, filter).await?, BulkResult::default());
    if let ExceptionChange::Note(text) | ExceptionChange::Solve { reason: text } = &change
        && text.len() * ids.len() > MAX_TEXT_BYTES
    {
        return Err(Failure::invalid(&format!(
            "for so many exceptions, the text can have at most {} bytes",
            MAX_TEXT_BYTES / ids.len()
        )));
    }
    let (mut known, mut seen) = (vec![], HashSet::new());
    for id in ids {
        match id.parse::<ExceptionId>() {
            Ok(parsed) => known.extend(seen.insert(parsed.clone()).then_some((id, parsed))),
            Err(_) => result.add(id, Err(Refusal::from(ExceptionRefusal::ExceptionNotFound).into())),
        }
    }
    let commands = known.iter().map(|(_, id)| ChangeException(id.clone(), change.clone()).into());
    let results = context.services().store.request_each(commands.collect(), context.asker()).await?;
    std::iter::zip(known, results).for_each(|((id, _), changed)| result.add(id, changed.map_err(Into::into)));
    Ok(result)
}

async fn chosen(context: &Context<'_>, ids: Option<Vec<ID>>, filter: Option<ExceptionFilter>) -> Answered<Vec<ID>> {
    if ids.is_none() && filter.is_none() {
        return Err(Failure::invalid("no exception is chosen; give ids or a filter"));
    }
    let mut all = ids.unwrap_or_default();
    if let Some(filter) = filter {
        // A list ignores what is blank. A change must not thereby reach more exceptions than were meant.
        let parts = filter.given_parts();
        if parts.is_empty() || parts.values().any(|part| part.as_str().is_some_and(|text| text.trim().is_empty())) {
            return Err(Failure::invalid("the filter must have a part, and none of its parts can be blank"));
        }
        let matching = exceptions::ids(filter.checked(context, false).await?);
        let found: Vec<_> = matching.stream(context.session()).take(MAX_AT_ONCE + 1).try_collect().await?;
        all.extend(found.iter().map(ID::from));
    }
    match all.len() > MAX_AT_ONCE {
        true => Err(Failure::invalid(&format!("at most {MAX_AT_ONCE} exceptions can be changed at once"))),
        false => Ok(all),
    }
}
