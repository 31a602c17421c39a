use async_graphql::{Context, ID, Object, SimpleObject};
use docket_projections::catch_up::{Missed, catch_up};
use docket_store::{outbox, unrouted};
use jiff::Timestamp;

use super::{
    access::{Access, Needs},
    errors::{Answered, Failure},
    paging::{Paged, Paging, page, page_cost},
    scalars::shown_id,
};
use docket_domain::Scope::Admin;

#[derive(Default)]
pub(super) struct DeliveryQueries;

#[Object]
impl DeliveryQueries {
    /// What is committed and not yet delivered, oldest first.
    #[graphql(guard = "Needs([Admin])", complexity = "page_cost(first.or(last), child_complexity)")]
    async fn deliveries(
        &self,
        context: &Context<'_>,
        parked: Option<bool>,
        first: Option<i32>,
        after: Option<String>,
        last: Option<i32>,
        before: Option<String>,
    ) -> Answered<Paged<Delivery>> {
        page(context, outbox::list(parked), Paging { first, after, last, before }, Delivery::from).await
    }

    /// Messages for which the broker had no queue, oldest first. They are kept for 30 days.
    #[graphql(guard = "Needs([Admin])", complexity = "page_cost(first.or(last), child_complexity)")]
    async fn unrouted_deliveries(
        &self,
        context: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        last: Option<i32>,
        before: Option<String>,
    ) -> Answered<Paged<Delivery>> {
        page(context, unrouted::list(), Paging { first, after, last, before }, Delivery::from).await
    }
}

#[derive(Default)]
pub(super) struct DeliveryMutations;

#[Object]
impl DeliveryMutations {
    /// Tries a parked or failing delivery again now. False if it is no longer waiting.
    #[graphql(guard = "Needs([Admin])")]
    async fn retry_delivery(&self, context: &Context<'_>, id: ID) -> Answered<bool> {
        Ok(outbox::retry(context.session(), id.parse().unwrap_or_default()).await?)
    }

    /// Gives up on a parked delivery, so that those behind it can go. False if it is not parked.
    #[graphql(guard = "Needs([Admin])")]
    async fn discard_delivery(&self, context: &Context<'_>, id: ID) -> Answered<bool> {
        Ok(outbox::discard(context.session(), id.parse().unwrap_or_default()).await?)
    }

    /// Sends unrouted deliveries again with the message ids that they had; all, if none is named. Returns how many.
    #[graphql(guard = "Needs([Admin])")]
    async fn resend_unrouted(&self, context: &Context<'_>, ids: Option<Vec<ID>>) -> Answered<u64> {
        Ok(unrouted::resend(context.session(), ids.map(|ids| ids.iter().filter_map(|id| id.parse().ok()).collect()))
            .await?)
    }

    /// Sends the tickets and notices that open work missed while delivery was off. With `dryRun`, only lists them.
    #[graphql(guard = "Needs([Admin])", complexity = 10_000)]
    async fn catch_up_deliveries(&self, context: &Context<'_>, dry_run: bool) -> Answered<Vec<MissedDelivery>> {
        let services = context.services();
        if !services.sending.notices {
            return Err(Failure::invalid("delivery is switched off"));
        }
        let missed = catch_up(&services.store, services.sending, dry_run, context.asker()).await??;
        let shown = |Missed { kind, about, person, text }| MissedDelivery {
            kind,
            about,
            person_id: shown_id(&person),
            text: text.to_string(),
        };
        Ok(missed.into_iter().map(shown).collect())
    }
}

/// A ticket or a notice that open work has missed.
#[derive(SimpleObject)]
struct MissedDelivery {
    /// Ticket, Email, Sms or Push.
    kind: &'static str,
    /// The exception's id, or the step as "articleId/stepId".
    about: String,
    /// Whom a notice is for.
    person_id: Option<ID>,
    /// The ticket's comment, or the notice's title.
    text: String,
}

/// Something that Docket still has to send.
#[derive(SimpleObject)]
struct Delivery {
    /// For `retryDelivery`, `discardDelivery` and `resendUnrouted`.
    id: ID,
    /// Such as Announcements, Email or Zendesk.
    destination: String,
    /// What it is about. Deliveries of one destination and thread go in order.
    #[graphql(name = "thread")]
    ordering_key: String,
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
        let outbox::Delivery {
            number,
            destination,
            ordering_key,
            created_at,
            attempts,
            next_attempt_at,
            last_error,
            ..
        } = delivery;
        Self {
            id: number.into(),
            destination: destination.to_string(),
            ordering_key,
            created_at,
            attempts,
            next_attempt_at,
            last_error,
        }
    }
}
