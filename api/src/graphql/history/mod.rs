//! For auditors: the log, timelines, causes and verification.

mod event;
mod why;

use async_graphql::{Context, ID, Object, SimpleObject};
use docket_domain::{
    Scope::{Audit, Read},
    WorkItemId,
    exceptions::why_not,
    kernel::Subject,
};
use docket_store::{
    StoreError,
    audit::{self, AuditError},
    now,
};
pub(super) use event::{Event, EventFilter};
use jiff::Timestamp;
use why::{Why, WhyNot};

use super::{
    access::{Access, Needs},
    errors::{Answered, Failure},
    paging::{Paged, Paging, page_cost, try_page},
    scalars,
};

#[derive(Default)]
pub(super) struct HistoryQueries;

#[Object]
impl HistoryQueries {
    /// The log, in commit order.
    #[graphql(guard = "Needs([Audit])", complexity = "page_cost(first.or(last), child_complexity)")]
    async fn events(
        &self,
        context: &Context<'_>,
        filter: Option<EventFilter>,
        #[graphql(default)] newest_first: bool,
        first: Option<i32>,
        after: Option<String>,
        last: Option<i32>,
        before: Option<String>,
    ) -> Answered<Paged<Event>> {
        let events = audit::events(filter.unwrap_or_default().checked()?);
        try_page(
            context,
            if newest_first { events.reversed() } else { events },
            Paging { first, after, last, before },
            Event::try_from,
        )
        .await
    }

    /// A work item's messages, exceptions, approvals, notifications and tickets as they occurred, and its deadlines.
    #[graphql(guard = "Needs([Audit])", complexity = "page_cost(first.or(last), child_complexity)")]
    async fn timeline(
        &self,
        context: &Context<'_>,
        work_item: ID,
        first: Option<i32>,
        after: Option<String>,
        last: Option<i32>,
        before: Option<String>,
    ) -> Answered<Paged<TimelineEntry>> {
        try_page(
            context,
            audit::timeline(scalars::id(&work_item)?),
            Paging { first, after, last, before },
            TimelineEntry::try_from,
        )
        .await
    }

    /// The causes of an event, back to a message or a person's request.
    #[graphql(guard = "Needs([Audit])", complexity = "5000 + child_complexity")]
    async fn why(&self, context: &Context<'_>, position: i64) -> Answered<Option<Why>> {
        Ok(audit::why(context.session(), position).await?.map(Why::try_from).transpose()?)
    }

    /// Why a rule has raised no exception for a work item, now or as of some time.
    #[graphql(guard = "Needs([Audit, Read])", complexity = "5000 + child_complexity")]
    async fn why_not(
        &self,
        context: &Context<'_>,
        work_item: ID,
        rule: String,
        as_of: Option<Timestamp>,
    ) -> Answered<WhyNot> {
        let (item, as_of) = (scalars::id::<WorkItemId>(&work_item)?, as_of.map(scalars::time).transpose()?);
        let subject_state = context.session().state(Subject::of(&item), as_of).await?;
        let (rules, at) = (context.session().rules(as_of).await?, as_of.map_or(now(), |then| then.min(now())));
        Ok(WhyNot::new(why_not(&item, subject_state, &rules, &scalars::id(&rule)?, at)?, rules.book.version))
    }

    /// The log's last position. Ask for it before a list, and subscribe after it, to miss no change.
    #[graphql(guard = "Needs([Read, Audit])")]
    async fn position(&self, context: &Context<'_>) -> Answered<i64> {
        Ok(context.session().position().await?)
    }

    /// The log's last position and hash. Kept elsewhere, it vouches for all events up to there.
    #[graphql(guard = "Needs([Audit])")]
    async fn checkpoint(&self, context: &Context<'_>) -> Answered<String> {
        Ok(context.session().checkpoint().await?.to_string())
    }

    /// Checks the whole hash chain. A log that takes longer than a request may needs `docket audit verify`.
    #[graphql(guard = "Needs([Audit])", complexity = 200_000)]
    async fn verification(
        &self,
        context: &Context<'_>,
        #[graphql(default)] checkpoints: Vec<String>,
    ) -> Answered<Verification> {
        let checkpoints: Vec<_> =
            checkpoints.iter().map(|kept| kept.parse().map_err(Failure::invalid)).collect::<Answered<_>>()?;
        match context.session().verify(&checkpoints).await {
            Ok(head) => Ok(Verification {
                intact: true,
                position: head.position,
                checkpoint: Some(head.to_string()),
                problem: None,
            }),
            Err(AuditError::Breach { position, what }) => {
                Ok(Verification { intact: false, position, checkpoint: None, problem: Some(what) })
            }
            Err(AuditError::Store(error)) => Err(error.into()),
            Err(other) => Err(Failure::new("FAILED", other)),
        }
    }
}

/// What checking the hash chain found.
#[derive(SimpleObject)]
struct Verification {
    /// Whether nothing was altered.
    intact: bool,
    /// The last position if it is intact, else the first bad one.
    position: i64,
    /// The log's head, if it is intact.
    checkpoint: Option<String>,
    /// What is wrong at that position.
    problem: Option<String>,
}

/// Something that has happened, or will unless it is answered first.
#[derive(SimpleObject)]
struct TimelineEntry {
    /// When it occurred, or falls due.
    at: Timestamp,
    /// In plain words.
    sentence: String,
    /// Null for a deadline.
    event: Option<Event>,
}

impl TryFrom<audit::TimelineEntry> for TimelineEntry {
    type Error = StoreError;

    fn try_from(entry: audit::TimelineEntry) -> Result<Self, StoreError> {
        Ok(match entry {
            audit::TimelineEntry::Deadline(deadline) => {
                Self { at: deadline.due_at, sentence: deadline.sentence(), event: None }
            }
            audit::TimelineEntry::Event(event) => {
                let event = Event::try_from(*event)?;
                Self { at: event.occurred_at, sentence: event.sentence.clone(), event: Some(event) }
            }
        })
    }
}
