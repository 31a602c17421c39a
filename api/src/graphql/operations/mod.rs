//! For operators: dead letters, deliveries, diagnostics and caches.

mod status;

use async_graphql::{ComplexObject, Context, Enum, ID, Object, SimpleObject};
use base64::{Engine, engine::general_purpose::STANDARD};
use docket_domain::{
    Id,
    engine::{Input, Subject},
    operations::{self, OperationsInput},
};
use docket_store::{Original, dead_letters, history, outbox, unrouted};
use jiff::Timestamp;
use status::Status;
use uuid::Uuid;

use super::{
    access::{Access, Needs},
    errors::{Answered, Failure},
    loaders::{OriginalOf, load},
    paging::{Paged, page, page_cost},
    scalars::{self, optional_text},
};
use crate::auth::Scope::{Admin, Audit, Read};

#[derive(Default)]
pub(super) struct OperationQueries;

#[Object]
impl OperationQueries {
    /// Messages that could not be handled, oldest first.
    #[graphql(guard = "Needs([Audit])", complexity = "page_cost(first, child_complexity)")]
    async fn dead_letters(
        &self,
        context: &Context<'_>,
        #[graphql(default_with = "DeadLetterStatus::Waiting")] status: DeadLetterStatus,
        queue: Option<String>,
        first: Option<i32>,
        after: Option<String>,
    ) -> Answered<Paged<DeadLetter>> {
        page(context, dead_letters::list(Some(status.into()), optional_text(queue)), (first, after), DeadLetter::from)
            .await
    }

    /// One of them.
    #[graphql(guard = "Needs([Audit])")]
    async fn dead_letter(&self, context: &Context<'_>, id: ID) -> Answered<Option<DeadLetter>> {
        Ok(dead_letters::find(context.pool(), id.parse().unwrap_or_default()).await?.map(DeadLetter::from))
    }

    /// What is committed and not yet delivered, oldest first.
    #[graphql(guard = "Needs([Admin])", complexity = "page_cost(first, child_complexity)")]
    async fn deliveries(
        &self,
        context: &Context<'_>,
        parked: Option<bool>,
        first: Option<i32>,
        after: Option<String>,
    ) -> Answered<Paged<Delivery>> {
        page(context, outbox::list(parked), (first, after), Delivery::from).await
    }

    /// Messages for which the broker had no queue, oldest first. They are kept for 30 days.
    #[graphql(guard = "Needs([Admin])", complexity = "page_cost(first, child_complexity)")]
    async fn unrouted_deliveries(
        &self,
        context: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
    ) -> Answered<Paged<Delivery>> {
        page(context, unrouted::list(), (first, after), Delivery::from).await
    }

    /// How far the queues have been read, and what waits for an operator.
    #[graphql(guard = "Needs([Admin])", complexity = 5000)]
    async fn status(&self, context: &Context<'_>) -> Answered<Status> {
        let (mut status, services) = (docket_store::status::read(context.pool()).await?, context.services());
        docket_ingest::add_depths(&mut status, &services.intake.wiring, &services.buses).await;
        Ok(status.into())
    }

    /// A diagnostic message, to see whether it has come back.
    #[graphql(guard = "Needs([Read, Admin])")]
    async fn diagnostic(&self, context: &Context<'_>, id: ID) -> Answered<Option<Diagnostic>> {
        Diagnostic::find(context, scalars::id(&id)?).await
    }
}

#[derive(Default)]
pub(super) struct OperationMutations;

#[Object]
impl OperationMutations {
    /// Handles a dead letter again under today's mapping and rules. If that fails, it keeps waiting with the new reason.
    #[graphql(guard = "Needs([Admin])")]
    async fn retry_dead_letter(&self, context: &Context<'_>, id: ID) -> Answered<DeadLetter> {
        let id = id.parse().unwrap_or_default();
        match context.services().intake.retry(id, &context.caller().person).await? {
            Some(Err(unavailable @ docket_store::Rejection::Unavailable)) => Err(unavailable.into()),
            _ => DeadLetter::find(context, id).await,
        }
    }

    /// Takes a dead letter off the list. Its bytes are kept.
    #[graphql(guard = "Needs([Admin])")]
    async fn discard_dead_letter(&self, context: &Context<'_>, id: ID) -> Answered<DeadLetter> {
        let id = id.parse().unwrap_or_default();
        dead_letters::discard(context.pool(), id, &context.caller().person).await?;
        DeadLetter::find(context, id).await
    }

    /// Tries a parked or failing delivery again now. False if it is no longer waiting.
    #[graphql(guard = "Needs([Admin])")]
    async fn retry_delivery(&self, context: &Context<'_>, id: ID) -> Answered<bool> {
        Ok(outbox::retry(context.pool(), id.parse().unwrap_or_default()).await?)
    }

    /// Gives up on a parked delivery, so that those behind it can go. False if it is not parked.
    #[graphql(guard = "Needs([Admin])")]
    async fn discard_delivery(&self, context: &Context<'_>, id: ID) -> Answered<bool> {
        Ok(outbox::discard(context.pool(), id.parse().unwrap_or_default(), &context.caller().person).await?)
    }

    /// Sends unrouted deliveries again with the message ids that they had; all, if none is named. Returns how many.
    #[graphql(guard = "Needs([Admin])")]
    async fn resend_unrouted(&self, context: &Context<'_>, ids: Option<Vec<ID>>) -> Answered<u64> {
        Ok(unrouted::resend(context.pool(), ids.map(|ids| ids.iter().filter_map(|id| id.parse().ok()).collect()))
            .await?)
    }

    /// Publishes a message that Docket itself consumes, to prove the way through the broker.
    #[graphql(guard = "Needs([Admin])")]
    async fn send_diagnostic(&self, context: &Context<'_>, message: String) -> Answered<Option<Diagnostic>> {
        let id = scalars::id(&Uuid::new_v4().to_string())?;
        context
            .request(Input::Operations(OperationsInput::SendDiagnostic { id: id.clone(), message: message.into() }))
            .await?;
        Diagnostic::find(context, id).await
    }

    /// Makes every instance drop its caches: aggregates, OIDC keys and the Zendesk token.
    #[graphql(guard = "Needs([Admin])")]
    async fn flush_caches(&self, context: &Context<'_>) -> Answered<bool> {
        context.services().store.flush_caches();
        context.request(Input::Operations(OperationsInput::FlushCaches)).await.map(|_| true)
    }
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
        Ok(self.original(context).await?.and_then(|original| String::from_utf8(original.body).ok()))
    }

    /// The body, byte for byte.
    #[graphql(guard = "Needs([Audit])", complexity = 200)]
    async fn body_base64(&self, context: &Context<'_>) -> Answered<Option<String>> {
        Ok(self.original(context).await?.map(|original| STANDARD.encode(original.body)))
    }

    /// The AMQP properties, as JSON text.
    #[graphql(guard = "Needs([Audit])", complexity = 200)]
    async fn properties(&self, context: &Context<'_>) -> Answered<Option<String>> {
        Ok(self.original(context).await?.map(|original| original.properties))
    }
}

impl DeadLetter {
    async fn find(context: &Context<'_>, id: i64) -> Answered<Self> {
        let found = dead_letters::find(context.pool(), id).await?;
        found.map(Self::from).ok_or_else(|| Failure::new("DEAD_LETTER_NOT_FOUND", "there is no such dead letter"))
    }

    async fn original(&self, context: &Context<'_>) -> Answered<Option<Original>> {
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

/// Something that Docket still has to send.
#[derive(SimpleObject)]
struct Delivery {
    /// For `retryDelivery`, `discardDelivery` and `resendUnrouted`.
    id: ID,
    /// Such as Announcements, Email or Zendesk.
    destination: String,
    /// What it is about. Deliveries of one destination and thread go in order.
    thread: String,
    /// When it was committed.
    created_at: Timestamp,
    /// How often it has failed.
    attempts: u32,
    /// Null while it is parked.
    next_attempt_at: Option<Timestamp>,
    /// Why it failed last.
    last_error: Option<String>,
}

impl From<outbox::Delivery> for Delivery {
    fn from(delivery: outbox::Delivery) -> Self {
        let outbox::Delivery { number, destination, thread, created_at, attempts, next_attempt_at, last_error, .. } =
            delivery;
        Self {
            id: number.into(),
            destination: destination.to_string(),
            thread,
            created_at,
            attempts,
            next_attempt_at,
            last_error,
        }
    }
}

/// A message that proves the way through the broker.
#[derive(SimpleObject)]
struct Diagnostic {
    /// For the query `diagnostic`.
    id: ID,
    /// Its text.
    message: String,
    /// Null if another system sent it.
    sent_at: Option<Timestamp>,
    /// Null until it has come back.
    received_at: Option<Timestamp>,
}

impl Diagnostic {
    async fn find(context: &Context<'_>, id: Id) -> Answered<Option<Self>> {
        let dossier = history::dossier(context.pool(), Subject::Diagnostic(id.clone()), None).await?;
        Ok(dossier.only::<operations::Diagnostic>().map(|found| Self {
            id: id.into(),
            message: found.message.to_string(),
            sent_at: found.sent_at,
            received_at: found.received_at,
        }))
    }
}
