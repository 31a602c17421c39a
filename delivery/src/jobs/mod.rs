//! Runs jobs. Each handler has a runner of its own, so a slow or dead one delays no other.

mod call;

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use docket_contracts::nestjs::{Handler, JobQueue};
use docket_domain::{
    Id,
    jobs::{ChangeJob, HandlerCall, JOB_HANDLERS, JobCommand, Outcome, RetryPolicy, Start, StartJob},
    kernel::Subject,
};
use docket_store::{
    CommandEntry, Lease, Rejection, Store, StoreError, causes,
    outbox::{self, Delivery, Share},
};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::{
    SettingsError,
    sender::{DATABASE_PAUSE, POLL},
};

pub struct Runner {
    store: Store,
    share: Share,
    /// Unset for the patterns that have none.
    handler: Option<Handler>,
    dead_letter_queue: Option<Id>,
    http: reqwest::Client,
}

impl Runner {
    /// One for each pattern that has its own handler, and one for all others.
    pub fn all_for(queue: &JobQueue, store: &Store) -> Result<Vec<Self>, SettingsError> {
        // A connection that the handler closes just as it is reused would make the outcome unknown.
        let http = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .pool_idle_timeout(Duration::from_secs(1));
        let http = http.user_agent("docket").build()?;
        let runner = |patterns, only_those, handler| Self {
            store: store.clone(),
            share: Share { destination: JOB_HANDLERS, queue: queue.name.to_string(), patterns, only_those },
            handler,
            dead_letter_queue: queue.dead_letter_queue.clone(),
            http: http.clone(),
        };
        let own = queue
            .patterns
            .iter()
            .map(|(pattern, handler)| runner(vec![pattern.to_string()], true, Some(handler.clone())));
        Ok(own
            .chain([runner(queue.patterns.keys().map(Id::to_string).collect(), false, queue.handler.clone())])
            .collect())
    }

    /// Serves its share while this instance holds the lease. On shutdown it ends the calls it has begun.
    pub async fn run(self, lease: Lease, shutdown: CancellationToken) {
        let (mut running, mut under_way, mut grown) = (JoinSet::new(), BTreeSet::new(), self.store.outbox_signal());
        let (limit, runner) = (self.handler.as_ref().map_or(8, |handler| handler.concurrency), Arc::new(self));
        while !shutdown.is_cancelled() {
            let (free, busy) = (limit - under_way.len(), Vec::from_iter(under_way.iter().copied()));
            if free > 0 && lease.is_held() {
                match outbox::ready(runner.store.pool(), &runner.share, &busy, free as i64).await {
                    Ok(ready) => {
                        under_way.extend(ready.iter().map(|delivery| delivery.number));
                        for delivery in ready {
                            running.spawn(runner.clone().serve(delivery));
                        }
                    }
                    Err(error) => tracing::debug!(queue = runner.share.queue, "jobs wait for the database: {error}"),
                }
            }
            tokio::select! {
                Some(ended) = running.join_next() => {
                    // A task that failed ends the instance, and its job is then found interrupted.
                    let Ok(number) = ended else { return };
                    under_way.remove(&number);
                }
                _ = tokio::time::timeout(POLL, grown.changed()) => {}
            }
        }
        running.join_all().await;
    }

    async fn serve(self: Arc<Self>, delivery: Delivery) -> i64 {
        if let Err(error) = self.attempt(&delivery).await {
            tracing::warn!(thread = delivery.ordering_key, "a job waits for the database: {error}");
            tokio::time::sleep(DATABASE_PAUSE).await;
        }
        delivery.number
    }

    /// The start is committed before the call, so that after a crash it is known that the handler may have acted.
    async fn attempt(&self, &Delivery { number, id, follows, ref effect, .. }: &Delivery) -> Result<(), StoreError> {
        let Some(HandlerCall { job, .. }) = effect.read() else {
            return self.park(number, Rejection::Failed("the call cannot be read".into())).await;
        };
        let sent = causes::first_properties(self.store.database(), &Subject::of(&job)).await?;
        let sent = sent.and_then(|properties| serde_json::from_str(&properties).ok()).unwrap_or_default();
        let start = StartJob { id: job.clone(), token: Uuid::new_v4().to_string().parse()? };
        let (outcome, error_codes) =
            match self.store.enqueue_command(start, |start| CommandEntry::delivery(start, id, follows)).await {
                Ok(Start::Go(order)) => match &self.handler {
                    Some(handler) => call::call(&self.http, handler, &order, &sent).await,
                    None => (Outcome::NoHandler, None),
                },
                Ok(Start::Interrupted) => (Outcome::Unknown("Docket stopped during the call".into()), None),
                Ok(Start::NotWanted) => return outbox::remove(self.store.pool(), vec![number]).await.map(drop),
                Err(rejection) => return self.park(number, rejection).await,
            };
        let retry_policy = self.handler.as_ref().map(|handler| handler.retry_policy.clone()).unwrap_or_else(|| {
            RetryPolicy { dead_letter_queue: self.dead_letter_queue.clone(), ..RetryPolicy::default() }
        });
        let end = ChangeJob(job, JobCommand::End { outcome, error_codes, retry_policy });
        match self.store.enqueue_command(end, |end| CommandEntry::delivery(end, id, follows).delivered(number)).await {
            Ok(()) => Ok(()),
            Err(rejection) => self.park(number, rejection).await,
        }
    }

    async fn park(&self, number: i64, rejection: Rejection) -> Result<(), StoreError> {
        match rejection {
            Rejection::Unavailable => Ok(()),
            _ => outbox::postpone(self.store.pool(), number, rejection.to_string().into(), None).await,
        }
    }
}
