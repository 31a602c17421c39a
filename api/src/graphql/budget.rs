//! Bounds the work that one answer really takes. The cost of a query is only an estimate, made before any list is seen.

use std::{
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use async_graphql::{
    Response, ServerResult, Value,
    extensions::{Extension, ExtensionContext, ExtensionFactory, NextExecute, NextResolve, ResolveInfo},
};
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};

use super::errors::{TOO_LARGE, refusal};

pub(super) const TIMEOUT: Duration = Duration::from_secs(30);
/// All amounts are roughly bytes of memory.
const LIMIT: usize = 50_000_000;
/// Past this an answer is heavy, and only a few such are made or held at a time.
const HEAVY: usize = 5_000_000;
pub(super) const HEAVY_AT_ONCE: usize = 2;
pub(super) const PER_VALUE: usize = 100;
pub(super) const PER_LOOKUP: usize = 2000;
pub(super) const PER_ROW: usize = 500;

/// A client that is slower loses its heavy answer, or it would keep others from theirs.
pub(crate) const HEAVY_SENDING: Duration = Duration::from_secs(20);

/// Whoever holds a heavy answer keeps this until the answer is sent.
pub(crate) type Permit = Option<OwnedSemaphorePermit>;

/// One for each request. A subscription gets it anew for each answer.
pub(super) struct Budget {
    spent: AtomicUsize,
    /// [`HEAVY`] until it has a permit, and then [`LIMIT`].
    allowed: AtomicUsize,
    used_up: Notify,
    raised: Notify,
    /// For what is answered without a resolver.
    per_object: usize,
    heavy: Arc<Semaphore>,
    permit: Mutex<Permit>,
    answering: tokio::sync::Mutex<()>,
}

impl Budget {
    pub fn new(heavy: Arc<Semaphore>, per_object: usize) -> Arc<Self> {
        let (spent, allowed, used_up, raised, permit, answering) = Default::default();
        Arc::new(Self { spent, allowed, used_up, raised, per_object, heavy, permit, answering })
    }

    /// Past the limit it never returns, and the whole answer is given up.
    pub async fn spend(&self, amount: usize) {
        self.spent.fetch_add(amount, Relaxed);
        while self.spent.load(Relaxed) > self.allowed.load(Relaxed) {
            self.used_up.notify_one();
            self.raised.notified().await;
        }
    }

    /// Gets a permit when the answer turns out heavy, and ends when it turns out too large. It runs in the answer's task.
    async fn supervise(&self) {
        self.spent.store(0, Relaxed);
        self.allow(HEAVY).await;
        // Pages that are already being read still arrive meanwhile.
        let permit = tokio::select! {
            permit = self.heavy.clone().acquire_owned() => permit.ok(),
            () = self.passes(LIMIT) => return,
        };
        *self.permit.lock().unwrap_or_else(PoisonError::into_inner) = permit;
        self.allow(LIMIT).await;
    }

    async fn allow(&self, amount: usize) {
        self.allowed.store(amount, Relaxed);
        self.raised.notify_waiters();
        self.passes(amount).await;
    }

    async fn passes(&self, amount: usize) {
        while self.spent.load(Relaxed) <= amount {
            self.used_up.notified().await;
        }
    }

    pub fn take_permit(&self) -> Permit {
        self.permit.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

/// Charges each request's [`Budget`].
pub(super) struct Metering;

impl ExtensionFactory for Metering {
    fn create(&self) -> Arc<dyn Extension> {
        Arc::new(Self)
    }
}

#[async_trait::async_trait]
impl Extension for Metering {
    async fn execute(
        &self,
        context: &ExtensionContext<'_>,
        operation: Option<&str>,
        next: NextExecute<'_>,
    ) -> Response {
        let budget = context.data_unchecked::<Arc<Budget>>();
        let _alone = budget.answering.lock().await;
        tokio::select! {
            biased;
            () = budget.supervise() => refusal("ANSWER_TOO_LARGE", TOO_LARGE.into()),
            response = next.run(context, operation) => response,
            () = tokio::time::sleep(TIMEOUT) => refusal("TIMEOUT", Timeout.to_string()),
        }
    }

    async fn resolve(
        &self,
        context: &ExtensionContext<'_>,
        info: ResolveInfo<'_>,
        next: NextResolve<'_>,
    ) -> ServerResult<Option<Value>> {
        let budget = context.data_unchecked::<Arc<Budget>>();
        let is_leaf = info.field.selection_set.node.items.is_empty();
        budget
            .spend(PER_VALUE + info.alias.unwrap_or(info.name).len() + if is_leaf { 0 } else { budget.per_object })
            .await;
        let resolved = next.run(context, info).await;
        match &resolved {
            Ok(Some(value)) if is_leaf => budget.spend(size_inside(value)).await,
            Err(error) => budget.spend(PER_ROW + error.message.len()).await,
            Ok(_) => {}
        }
        resolved
    }
}

pub(super) fn size_inside(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::List(list) => list.iter().map(|element| PER_VALUE + size_inside(element)).sum(),
        Value::Object(fields) => fields.iter().map(|(name, value)| PER_VALUE + name.len() + size_inside(value)).sum(),
        _ => 0,
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the request took more than {TIMEOUT:?}")]
pub(crate) struct Timeout;
