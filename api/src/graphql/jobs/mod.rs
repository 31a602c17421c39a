mod types;

use async_graphql::{Context, ID, InputObject, Json, Object};
use docket_contracts::nestjs::pattern_name;
use docket_domain::Scope::{Admin, Read};
use docket_domain::jobs::Action;
use docket_projections::jobs;
use types::{Job, JobQueue, JobStatus};

use super::{
    access::{Access, Needs},
    errors::{Answered, Failure},
    paging::{Paged, Paging, list_cost, page, page_cost},
    scalars::{self, optional_text},
};
use crate::Selection;

#[derive(Default)]
pub(super) struct JobQueries;

#[Object]
impl JobQueries {
    /// One job.
    #[graphql(guard = "Needs([Read])")]
    async fn job(&self, context: &Context<'_>, id: ID) -> Answered<Option<Job>> {
        Ok(context.find(jobs::with_ids(&[scalars::id(&id)?])).await?.map(Job))
    }

    /// The jobs that match all parts of the filter, oldest first.
    #[graphql(guard = "Needs([Read])", complexity = "page_cost(first.or(last), child_complexity)")]
    async fn jobs(
        &self,
        context: &Context<'_>,
        filter: Option<JobFilter>,
        #[graphql(default)] newest_first: bool,
        first: Option<i32>,
        after: Option<String>,
        last: Option<i32>,
        before: Option<String>,
    ) -> Answered<Paged<Job>> {
        let jobs = jobs::list(filter.unwrap_or_default().checked()?);
        page(context, if newest_first { jobs.reversed() } else { jobs }, Paging { first, after, last, before }, Job)
            .await
    }

    /// The configured queues, and those that once had jobs.
    #[graphql(guard = "Needs([Read])", complexity = "10_000 + list_cost(child_complexity)")]
    async fn job_queues(&self, context: &Context<'_>) -> Answered<Vec<JobQueue>> {
        Ok(context.services().job_service.queues(context.asker()).await?.into_iter().map(JobQueue).collect())
    }
}

#[derive(Default, InputObject)]
struct JobFilter {
    /// On this queue.
    queue: Option<String>,
    /// With this pattern, as `Job.pattern` shows it.
    pattern: Option<String>,
    /// In this status.
    status: Option<JobStatus>,
}

impl JobFilter {
    fn checked(self) -> Answered<jobs::JobFilter> {
        let queue = optional_text(self.queue).map(|name| scalars::id(&name)).transpose()?;
        let pattern = optional_text(self.pattern).map(|typed| pattern_name(&typed)).transpose()?;
        Ok(jobs::JobFilter { queue, pattern, status: self.status.map(Into::into) })
    }
}

#[derive(Default)]
pub(super) struct JobMutations;

#[Object]
impl JobMutations {
    /// Makes a job, as an event on the queue would.
    #[graphql(guard = "Needs([Admin])")]
    async fn enqueue_job(&self, context: &Context<'_>, input: EnqueueJobInput) -> Answered<Job> {
        let (service, data) = (&context.services().job_service, input.data.unwrap_or_default().0.to_string().into());
        let id = service.enqueue(&input.queue, input.pattern.0, data, input.delayed, context.asker()).await?;
        Ok(Job(service.find(&id, context.asker()).await?))
    }

    /// Runs a failed or discarded job again, with all its attempts. Success solves its exception.
    #[graphql(guard = "Needs([Admin])")]
    async fn replay_job(&self, context: &Context<'_>, id: ID, reason: String) -> Answered<Job> {
        intervene(context, &id, Action::Replayed, &reason).await
    }

    /// Gives up on a job that has failed or is waiting, and solves its exception.
    #[graphql(guard = "Needs([Admin])")]
    async fn discard_job(&self, context: &Context<'_>, id: ID, reason: String) -> Answered<Job> {
        intervene(context, &id, Action::Discarded, &reason).await
    }

    /// Replays the failed jobs of a queue, or of one of its patterns, or those with the given ids. Returns how many.
    #[graphql(guard = "Needs([Admin])")]
    async fn replay_jobs(
        &self,
        context: &Context<'_>,
        queue: Option<String>,
        pattern: Option<String>,
        ids: Option<Vec<ID>>,
        reason: String,
    ) -> Answered<usize> {
        let filter = JobFilter { queue, pattern, status: None }.checked()?;
        let selection = match (ids, filter.queue, filter.pattern) {
            (Some(ids), None, None) => Selection::Ids(ids.iter().map(|id| scalars::id(id)).collect::<Answered<_>>()?),
            (None, Some(queue), pattern) => Selection::Failed { queue, pattern },
            _ => return Err(Failure::invalid("give either queue or ids")),
        };
        Ok(context
            .services()
            .job_service
            .intervene_in_all(selection, Action::Replayed, context.asker(), &reason)
            .await?)
    }

    /// Empties a queue's dead-letter queue. Each message that Docket does not know becomes a failed job. Returns how many.
    #[graphql(guard = "Needs([Admin])")]
    async fn take_in_dead_letters(&self, context: &Context<'_>, queue: String) -> Answered<usize> {
        Ok(context.services().job_service.take_in(&queue, context.asker()).await?)
    }
}

async fn intervene(context: &Context<'_>, id: &str, action: Action, reason: &str) -> Answered<Job> {
    let (service, id) = (&context.services().job_service, scalars::id::<docket_domain::JobId>(id)?);
    service.intervene(id.clone(), action, context.asker(), reason).await?;
    Ok(Job(service.find(&id, context.asker()).await?))
}

#[derive(InputObject)]
struct EnqueueJobInput {
    /// A queue that has a handler.
    queue: String,
    /// A string or an object.
    pattern: Json<serde_json::Value>,
    /// For the handler.
    data: Option<Json<serde_json::Value>>,
    /// Whether it first waits in the delay queue. By default, the queue's `delayed_patterns` do.
    delayed: Option<bool>,
}
