use std::sync::Arc;

use async_graphql::{ComplexObject, Context, Enum, ID, Object, SimpleObject};
use base64::{Engine, engine::general_purpose::STANDARD};
use docket_store::{Original, dead_letters};
use jiff::Timestamp;

use super::{
    access::{Access, Needs},
    errors::{Answered, Failure},
    loaders::{load, related},
    paging::{Paged, Paging, page, page_cost},
    scalars::optional_text,
};
use docket_domain::{
    Scope::{Admin, Audit},
    Text,
};

related!(OriginalOf(i64) -> Arc<Original> = |session, ids| {
    dead_letters::originals_if_modest(session, &ids).await?.into_iter().map(|(id, original)| (id, original.into(), 0))
});

#[derive(Default)]
pub(super) struct DeadLetterQueries;

#[Object]
impl DeadLetterQueries {
    /// Messages that could not be handled, oldest first.
    #[graphql(guard = "Needs([Audit])", complexity = "page_cost(first.or(last), child_complexity)")]
    async fn dead_letters(
        &self,
        context: &Context<'_>,
        #[graphql(default_with = "DeadLetterStatus::Waiting")] status: DeadLetterStatus,
        queue: Option<String>,
        #[graphql(desc = "As in `deadLetterGroups`.")] cause: Option<String>,
        first: Option<i32>,
        after: Option<String>,
        last: Option<i32>,
        before: Option<String>,
    ) -> Answered<Paged<DeadLetter>> {
        page(
            context,
            dead_letters::list(Some(status.into()), optional_text(queue), cause.map(Into::into)),
            Paging { first, after, last, before },
            DeadLetter::from,
        )
        .await
    }

    /// The waiting ones by their cause, largest group first.
    #[graphql(guard = "Needs([Audit])", complexity = "page_cost(first.or(last), child_complexity)")]
    async fn dead_letter_groups(
        &self,
        context: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        last: Option<i32>,
        before: Option<String>,
    ) -> Answered<Paged<DeadLetterGroup>> {
        let shown = |dead_letters::DeadLetterGroup { cause, count, first_received_at, last_received_at }| {
            DeadLetterGroup { cause, count, first_received_at, last_received_at }
        };
        page(context, dead_letters::groups(), Paging { first, after, last, before }, shown).await
    }

    /// One dead letter.
    #[graphql(guard = "Needs([Audit])")]
    async fn dead_letter(&self, context: &Context<'_>, id: ID) -> Answered<Option<DeadLetter>> {
        Ok(dead_letters::find(context.session(), id.parse().unwrap_or_default()).await?.map(DeadLetter::from))
    }
}

#[derive(Default)]
pub(super) struct DeadLetterMutations;

#[Object]
impl DeadLetterMutations {
    /// Handles a dead letter again under today's mapping and rules. If that fails, it keeps waiting with the new reason.
    #[graphql(guard = "Needs([Admin])")]
    async fn retry_dead_letter(&self, context: &Context<'_>, id: ID) -> Answered<DeadLetter> {
        let id = id.parse().unwrap_or_default();
        context.services().intake.retry(&[id], context.asker()).await?;
        DeadLetter::find(context, id).await
    }

    /// The same for several, for a group's `cause`, or else for all that wait. Returns how many were handled. Prefer it: a work
    /// item's creation that is retried alone is overdue until the letter with its ETA follows.
    #[graphql(guard = "Needs([Admin])")]
    async fn retry_dead_letters(
        &self,
        context: &Context<'_>,
        ids: Option<Vec<ID>>,
        cause: Option<String>,
    ) -> Answered<usize> {
        let ids = match ids {
            Some(_) if cause.is_some() => return Err(Failure::invalid("give either ids or a cause")),
            Some(ids) => ids.iter().filter_map(|id| id.parse().ok()).collect(),
            None => dead_letters::waiting(context.session(), cause.map(Text::from).as_deref()).await?,
        };
        let results = context.services().intake.retry(&ids, context.asker()).await?;
        Ok(results.iter().filter(|(_, result)| result.is_ok()).count())
    }

    /// Takes a dead letter off the list. Its bytes are kept.
    #[graphql(guard = "Needs([Admin])")]
    async fn discard_dead_letter(&self, context: &Context<'_>, id: ID) -> Answered<DeadLetter> {
        let id = id.parse().unwrap_or_default();
        dead_letters::discard(context.session(), id).await?;
        DeadLetter::find(context, id).await
    }
}

/// Waiting dead letters whose reasons differ only in a quoted value or a number.
#[derive(SimpleObject)]
struct DeadLetterGroup {
    /// Their reason, with "…" for each value if they have several.
    cause: String,
    /// How many.
    count: i64,
    /// When the oldest arrived.
    first_received_at: Timestamp,
    /// When the newest did.
    last_received_at: Timestamp,
}

/// A message that could not be handled.
#[derive(SimpleObject)]
#[graphql(complex)]
struct DeadLetter {
    #[graphql(skip)]
    key: i64,
    /// As `docket dead-letters` shows it.
    id: ID,
    /// What has been done about it.
    status: DeadLetterStatus,
    /// Where it arrived.
    queue: String,
    /// Why it could not be handled.
    reason: String,
    /// When it arrived.
    received_at: Timestamp,
    /// When it was retried with success, or discarded.
    closed_at: Option<Timestamp>,
    /// Who retried or discarded it.
    closed_by: Option<String>,
}

#[ComplexObject]
impl DeadLetter {
    /// The body as text; null if it is not UTF-8.
    #[graphql(guard = "Needs([Audit])", complexity = 200)]
    async fn body(&self, context: &Context<'_>) -> Answered<Option<String>> {
        Ok(self.original(context).await?.and_then(|original| str::from_utf8(&original.body).ok().map(Into::into)))
    }

    /// The body, byte for byte.
    #[graphql(guard = "Needs([Audit])", complexity = 200)]
    async fn body_base64(&self, context: &Context<'_>) -> Answered<Option<String>> {
        Ok(self.original(context).await?.map(|original| STANDARD.encode(&original.body)))
    }

    /// The AMQP properties, as JSON text.
    #[graphql(guard = "Needs([Audit])", complexity = 200)]
    async fn properties(&self, context: &Context<'_>) -> Answered<Option<String>> {
        Ok(self.original(context).await?.map(|original| original.properties.clone()))
    }
}

impl DeadLetter {
    async fn find(context: &Context<'_>, id: i64) -> Answered<Self> {
        let found = dead_letters::find(context.session(), id).await?;
        found.map(Self::from).ok_or_else(|| Failure::new("DEAD_LETTER_NOT_FOUND", "there is no such dead letter"))
    }

    async fn original(&self, context: &Context<'_>) -> Answered<Option<Arc<Original>>> {
        Ok(load(context, OriginalOf(self.key)).await?.pop())
    }
}

impl From<dead_letters::DeadLetter> for DeadLetter {
    fn from(letter: dead_letters::DeadLetter) -> Self {
        let dead_letters::DeadLetter { id, status, queue, reason, received_at, closed_at, closed_by } = letter;
        Self { key: id, id: id.into(), status: status.into(), queue, reason, received_at, closed_at, closed_by }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "dead_letters::DeadLetterStatus")]
enum DeadLetterStatus {
    Waiting,
    Retried,
    Discarded,
}
