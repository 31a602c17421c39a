//! The loop that serves one destination.

use std::time::Duration;

use docket_domain::{
    approvals::Notification,
    exceptions::{TicketAction, TicketCreated, TicketOrder},
    kernel::{AnyCommand, Destination},
};
use docket_store::{
    Cause, CommandEntry, Lease, Store, StoreError, now,
    outbox::{self, Delivery},
    unrouted,
};
use futures::StreamExt;
use jiff::SignedDuration;
use tokio_util::sync::CancellationToken;

use crate::digests::Digests;

/// Other instances' rows, and the ends of back-offs, are found by looking.
pub(crate) const POLL: Duration = Duration::from_millis(250);

pub(crate) const DATABASE_PAUSE: Duration = Duration::from_secs(2);

#[async_trait::async_trait]
pub trait OutboxSender: Send + Sync {
    /// How many rows it may be given at once, and in one round.
    fn capacity(&self) -> (usize, i64);

    /// False if it only drops what it is given.
    fn is_configured(&self) -> bool {
        true
    }

    /// Runs beside the deliveries, for a destination that has changes of its own.
    async fn watch(&self, _lease: Lease) {
        std::future::pending().await
    }

    /// Reads what a round's attempts will need, for all of them at once.
    async fn prepare(&self, _store: &Store, _round: &[Delivery]) -> Result<(), StoreError> {
        Ok(())
    }

    async fn attempt(&self, delivery: &Delivery) -> Attempt;
}

pub enum Attempt {
    /// With what the domain must be told.
    Done(Option<AnyCommand>),
    /// The broker has it. `returned` is a route that leads nowhere, which may be that of another in the same round.
    Published {
        route: String,
        returned: Option<String>,
    },
    Retry {
        error: String,
        after: Duration,
    },
    /// Trying again is pointless until an operator has done something.
    Park(String),
}

impl Attempt {
    /// Waits `first` after the first failure, and twice as long after each further one.
    pub(crate) fn back_off(error: impl ToString, delivery: &Delivery, first: Duration, longest: Duration) -> Self {
        let after = first.saturating_mul(1 << delivery.attempts.min(20)).min(longest.max(first));
        Self::Retry { error: error.to_string(), after }
    }

    pub(crate) fn notified(notification: &Notification, result: Result<(), String>) -> Self {
        Self::Done(Some(notification.report(result.map_err(Into::into)).into()))
    }

    pub(crate) fn misrouted() -> Self {
        Self::Park("this effect belongs to another destination".into())
    }
}

/// Stands in for a destination that is not configured or is switched off. It says so, once.
pub struct NotConfigured(pub &'static str);

#[async_trait::async_trait]
impl OutboxSender for NotConfigured {
    fn capacity(&self) -> (usize, i64) {
        (1, 256)
    }

    fn is_configured(&self) -> bool {
        false
    }

    async fn attempt(&self, delivery: &Delivery) -> Attempt {
        match (delivery.effect.read(), delivery.effect.read()) {
            (Some(notification), _) => Attempt::notified(&notification, Err(self.0.into())),
            (_, Some(TicketOrder { exception, action: TicketAction::Create { .. }, .. })) => {
                Attempt::Done(Some(TicketCreated { id: exception, ticket_id: None }.into()))
            }
            _ => Attempt::Done(None),
        }
    }
}

/// Serves the destination while this instance holds its lease. On shutdown it ends the attempts it has begun.
pub async fn deliver(
    store: Store,
    destination: Destination,
    sender: Box<dyn OutboxSender>,
    digest_interval: SignedDuration,
    mut lease: Lease,
    shutdown: CancellationToken,
) {
    let mut digests = Digests::new(if sender.is_configured() { digest_interval } else { SignedDuration::ZERO });
    let (mut grown, watching) = (store.outbox_signal(), sender.watch(lease.clone()));
    let rounds = async {
        while shutdown.run_until_cancelled(lease.acquired()).await.is_some() {
            let may_go_on = || lease.is_held() && !shutdown.is_cancelled();
            match round(&store, destination, &*sender, &mut digests, may_go_on).await {
                Ok(0) => drop(tokio::time::timeout(POLL, grown.changed()).await),
                Ok(_) => {}
                Err(error) => {
                    tracing::warn!(destination = destination.0, "delivery waits for the database: {error}");
                    shutdown.run_until_cancelled(tokio::time::sleep(DATABASE_PAUSE)).await;
                }
            }
        }
    };
    tokio::select! { () = rounds => {} () = watching => {} }
}

/// Returns how many rows it tried.
async fn round(
    store: &Store,
    destination: Destination,
    sender: &dyn OutboxSender,
    digests: &mut Digests,
    may_go_on: impl Fn() -> bool,
) -> Result<usize, StoreError> {
    let (at_once, limit) = sender.capacity();
    let ready = outbox::ready(store.pool(), &destination.into(), &[], limit).await?;
    if ready.is_empty() {
        return Ok(0);
    }
    let ready = digests.gather(store, ready).await?;
    sender.prepare(store, &ready).await?;
    let ready = ready.into_iter().take_while(|_| may_go_on());
    let attempts = ready.map(|delivery| async move { (sender.attempt(&delivery).await, delivery) });
    let attempts: Vec<_> = futures::stream::iter(attempts).buffer_unordered(at_once).collect().await;
    let tried = attempts.len();

    let nowhere: Vec<_> = attempts
        .iter()
        .filter_map(
            |(attempt, _)| if let Attempt::Published { returned, .. } = attempt { returned.clone() } else { None },
        )
        .collect();
    let mut unrouted = (vec![], vec![]);
    let (mut delivered, mut reported, mut results) = (vec![], vec![], vec![]);
    for (attempt, Delivery { number, id, follows, ordering_key, .. }) in attempts {
        let correlation_id = Cause::Delivery(id).to_string();
        match attempt {
            Attempt::Published { route, .. } if nowhere.contains(&route) => unrouted.extend([(number, route)]),
            Attempt::Done(None) | Attempt::Published { .. } => delivered.push(number),
            Attempt::Done(Some(result)) => {
                reported.push(number);
                results.push(CommandEntry::delivery(result, id, follows).delivered(number).into());
            }
            Attempt::Retry { error, after } => {
                tracing::warn!(
                    correlation_id,
                    destination = destination.0,
                    thread = ordering_key,
                    ?after,
                    "a delivery will be tried again: {error}"
                );
                record(|| outbox::postpone(store.pool(), number, error.as_str().into(), now().checked_add(after).ok()))
                    .await;
            }
            Attempt::Park(error) => {
                tracing::error!(
                    correlation_id,
                    destination = destination.0,
                    thread = ordering_key,
                    "a delivery is parked: {error}"
                );
                record(|| outbox::postpone(store.pool(), number, error.as_str().into(), None)).await;
            }
        }
    }
    record(|| outbox::remove(store.pool(), delivered.clone())).await;
    record(|| unrouted::keep(store.pool(), unrouted.0.clone(), unrouted.1.clone())).await;
    for (number, result) in std::iter::zip(reported, store.enqueue(results).await.unwrap_or_default()) {
        if let Err(rejection) = result {
            tracing::error!(destination = destination.0, "a delivery's result cannot be recorded: {rejection}");
            outbox::postpone(store.pool(), number, rejection.to_string().into(), None).await?;
        }
    }
    Ok(tried)
}

/// Waits out an outage. Giving up would have what was sent be sent again.
async fn record<T, F: Future<Output = Result<T, StoreError>>>(write: impl Fn() -> F) {
    while let Err(error) = write().await {
        tracing::warn!("a delivery's result waits for the database: {error}");
        tokio::time::sleep(DATABASE_PAUSE).await;
    }
}
