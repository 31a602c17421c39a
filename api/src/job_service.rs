//! What operators do with jobs, through GraphQL and the command line alike.

use std::sync::Arc;

use docket_broker::{Broker, BrokerError};
use docket_contracts::nestjs::{JobQueue, pattern_of};
use docket_domain::{
    Asker, Id, JobId, Refusal, Scope, Text, ValueError,
    jobs::{Action, ChangeJob, JobCommand, JobRefusal, JobStatus, Order, Origin, ReceiveJob},
};
use docket_ingest::Intake;
use docket_projections::jobs::{self, JobFilter, JobView, Tally};
use docket_store::{Rejection, Store, StoreError};
use futures::{StreamExt, TryStreamExt};
use serde_json::Value;
use uuid::Uuid;

const AT_ONCE: usize = 256;

pub struct JobService {
    pub store: Store,
    pub intake: Arc<Intake>,
    /// Only the dead-letter queues need it.
    pub broker: Option<Broker>,
}

#[derive(Debug, thiserror::Error)]
pub enum JobError {
    #[error("{0}")]
    Rejected(#[from] Rejection),
    #[error("{0}")]
    Store(#[from] StoreError),
    #[error("{0}")]
    Broker(#[from] BrokerError),
}

impl From<Refusal> for JobError {
    fn from(refusal: Refusal) -> Self {
        Rejection::Refused(refusal).into()
    }
}

impl From<ValueError> for JobError {
    fn from(error: ValueError) -> Self {
        Refusal::from(error).into()
    }
}

pub enum Selection {
    Ids(Vec<JobId>),
    Failed { queue: Id, pattern: Option<Id> },
}

pub struct QueueSummary {
    pub name: Id,
    pub owner: Option<String>,
    pub dead_letter_queue: Option<Id>,
    pub patterns: Vec<Tally>,
}

impl QueueSummary {
    pub fn sum(&self, count: fn(&Tally) -> i64) -> i64 {
        self.patterns.iter().map(count).sum()
    }
}

impl JobService {
    fn queue(&self, name: &str) -> Result<&JobQueue, Refusal> {
        let missing = || Refusal::invalid(format!("no handler is configured for the queue {}", Text::excerpt(name)));
        self.intake.wiring.jobs.get(name).ok_or_else(missing)
    }

    pub async fn find(&self, id: &JobId, by: &Asker) -> Result<JobView, JobError> {
        let found = jobs::with_ids(std::slice::from_ref(id)).all(&self.store.session(by)).await?.pop();
        Ok(found.ok_or_else(|| Refusal::from(JobRefusal::JobNotFound(id.clone())))?)
    }

    /// Unless `delayed` says otherwise, the queue's `delayed_patterns` go through its delay queue.
    pub async fn enqueue(
        &self,
        queue: &str,
        pattern: Value,
        data: Text,
        delayed: Option<bool>,
        by: &Asker,
    ) -> Result<JobId, JobError> {
        let (queue, (pattern, pattern_is_json)) = (self.queue(queue)?, pattern_of(pattern)?);
        let origin = match (delayed, &queue.delay_queue) {
            (Some(true), None) => return Err(Refusal::invalid(format!("{} has no delay_queue", queue.name)).into()),
            (_, Some(_)) if delayed.unwrap_or(queue.delayed_patterns.contains(&pattern)) => Origin::PersonWithDelay,
            _ => Origin::Person,
        };
        let id: JobId = Uuid::new_v4().to_string().parse()?;
        let order =
            Order { id: id.clone(), queue: queue.name.clone(), pattern, pattern_is_json, data, ..Order::default() };
        self.store.request(ReceiveJob(order, origin), by).await?;
        Ok(id)
    }

    /// Nothing would run a job that is replayed on a queue without a handler.
    async fn check(&self, id: &JobId, action: Action, by: &Asker) -> Result<(), JobError> {
        let job = self.find(id, by).await?;
        if action == Action::Replayed {
            self.queue(&job.queue)?;
        }
        Ok(())
    }

    pub async fn intervene(&self, id: JobId, action: Action, by: &Asker, reason: &str) -> Result<(), JobError> {
        if reason.trim().is_empty() {
            return Err(Refusal::invalid("reason cannot be empty").into());
        }
        self.check(&id, action, by).await?;
        let command = JobCommand::Intervene { action, by: by.person.clone().into(), reason: reason.into() };
        Ok(self.store.request(ChangeJob(id, command), by).await?)
    }

    /// Returns how many it acted on. One whose status does not allow it, as when someone else was quicker, is passed over.
    pub async fn intervene_in_all(
        &self,
        selection: Selection,
        action: Action,
        by: &Asker,
        reason: &str,
    ) -> Result<usize, JobError> {
        let ids = match selection {
            Selection::Ids(ids) => {
                for id in &ids {
                    self.check(id, action, by).await?;
                }
                ids
            }
            Selection::Failed { queue, pattern } => {
                if self.queues(by).await?.iter().all(|known| known.name != queue) {
                    self.queue(&queue)?;
                }
                let filter = JobFilter { queue: Some(queue), pattern, status: Some(JobStatus::Failed) };
                jobs::ids(filter).all(&self.store.session(by)).await?
            }
        };
        let one = async |id| match self.intervene(id, action, by, reason).await {
            Err(JobError::Rejected(Rejection::Refused(refusal)))
                if matches!(refusal.reason(), Some(JobRefusal::JobNotEligible(..))) =>
            {
                Ok(0)
            }
            result => result.map(|()| 1),
        };
        let counts: Vec<usize> =
            futures::stream::iter(ids.into_iter().map(one).collect::<Vec<_>>()).buffered(AT_ONCE).try_collect().await?;
        Ok(counts.iter().sum())
    }

    pub async fn take_in(&self, queue: &str, by: &Asker) -> Result<usize, JobError> {
        by.require_any(&[Scope::Admin])?;
        let mut queues = self.intake.wiring.jobs.iter();
        let by_either_name = queues
            .find(|known| known.dead_letter_queue.as_deref() == Some(queue))
            .map_or_else(|| self.queue(queue), Ok)?;
        match (&by_either_name.dead_letter_queue, &self.broker) {
            (Some(name), Some(broker)) => Ok(self.intake.take_in(broker, name).await?),
            (Some(_), None) => Err(Refusal::invalid("AMQP_URL is not set").into()),
            (None, _) => Err(Refusal::invalid(format!("{queue} has no dead_letter_queue")).into()),
        }
    }

    /// `None` if the broker does not say.
    pub async fn dead_letter_depth(&self, queue: &QueueSummary) -> Option<u32> {
        self.broker.as_ref()?.depth(queue.dead_letter_queue.as_ref()?).await.ok()
    }

    /// The configured queues, and those that once had jobs.
    pub async fn queues(&self, by: &Asker) -> Result<Vec<QueueSummary>, StoreError> {
        let (configured, tallies) = (&self.intake.wiring.jobs, jobs::tallies(&self.store.session(by)).await?);
        let names = configured.iter().map(|queue| &queue.name).chain(tallies.iter().map(|tally| &tally.queue));
        let summary = |name: &Id| QueueSummary {
            name: name.clone(),
            owner: configured.get(name).and_then(|queue| queue.owner.clone()),
            dead_letter_queue: configured.get(name).and_then(|queue| queue.dead_letter_queue.clone()),
            patterns: tallies.iter().filter(|tally| tally.queue == *name).cloned().collect(),
        };
        Ok(names.collect::<std::collections::BTreeSet<_>>().into_iter().map(summary).collect())
    }
}
