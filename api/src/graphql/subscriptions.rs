//! Live updates. Each subscription reads the log from its own position, at its reader's pace, so none can miss an event
//! or hold up another, on whichever instance it runs.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use async_graphql::{ComplexObject, Context, ID, SimpleObject, Subscription};
use docket_domain::{
    Scope::{Approve, Audit, Read},
    exceptions::ExceptionId,
};
use docket_projections::{approvals, exceptions};
use docket_store::{
    Listing, Session, StoreError,
    audit::{self, LoggedEvent},
};
use futures::{Stream, StreamExt, TryStreamExt, future::ready, stream};
use tokio::sync::Mutex;

use super::{
    access::{Access, Needs},
    approvals::Step,
    errors::{Answered, Failure},
    exceptions::Exception,
    history::{Event, EventFilter},
    paging::page_cost,
    scalars::optional_id,
};

const POLL: Duration = Duration::from_millis(100);
const PAGE: usize = 200;
/// How many positions one statement looks through.
const STRIDE: i64 = 50_000;
const MAX_STEPS: usize = 100;

#[derive(Default)]
pub(crate) struct Subscription {
    /// The log's head, and when it was read: one statement serves all who wait.
    head: Arc<Mutex<Option<(Instant, i64)>>>,
}

#[Subscription]
impl Subscription {
    /// Each event after a position; by default, from now on. To resume, give the last position that you got.
    #[graphql(guard = "Needs([Audit])")]
    async fn events(
        &self,
        context: &Context<'_>,
        filter: Option<EventFilter>,
        after: Option<i64>,
    ) -> Result<impl Stream<Item = Result<Event, Failure>> + use<>, Failure> {
        let pages = self.feed(context, audit::events(filter.unwrap_or_default().checked()?), after).await?.pages();
        Ok(pages.map_ok(|page| stream::iter(page).map(Event::try_from)).try_flatten().err_into())
    }

    /// Each change of an exception after a position; by default, from now on. To resume, give the last position that you got.
    #[graphql(guard = "Needs([Read])")]
    async fn exception_changes(
        &self,
        context: &Context<'_>,
        work_item_id: Option<ID>,
        after: Option<i64>,
    ) -> Result<impl Stream<Item = Result<ExceptionChange, Failure>> + use<>, Failure> {
        let change = |event: LoggedEvent| {
            Ok::<_, StoreError>(ExceptionChange {
                position: event.position,
                key: event.aggregate_id.parse()?,
                change: event.event_type,
            })
        };
        Ok(self
            .feed(context, exceptions::changes(optional_id(work_item_id)?), after)
            .await?
            .pages()
            .map_ok(move |page| stream::iter(page).map(change))
            .try_flatten()
            .err_into())
    }

    /// The steps that the caller may decide: at once, and again whenever the list changes. So resuming needs no position.
    #[graphql(guard = "Needs([Approve, Read])", complexity = "page_cost(None, child_complexity)")]
    async fn my_pending_steps(
        &self,
        context: &Context<'_>,
    ) -> Result<impl Stream<Item = Result<PendingSteps, Failure>> + use<>, Failure> {
        let feed = self.feed(context, approvals::changes(), None).await?;
        let (session, mut last) = (feed.session.clone(), None);
        let occasions = stream::iter([Ok(vec![])]).chain(feed.pages());
        let lists = occasions.and_then(move |_| pending_steps(session.clone()));
        let news = lists
            .try_filter(move |(fingerprint, _)| ready(last.replace(fingerprint.clone()).as_ref() != Some(fingerprint)));
        Ok(news.map_ok(|(_, list)| list).err_into())
    }
}

async fn pending_steps(session: Session) -> Result<(String, PendingSteps), StoreError> {
    let listing = approvals::pending_steps(session.asker().person.clone(), None);
    let (steps, total_count) = (listing.page(&session, None, MAX_STEPS).await?.rows, listing.count(&session).await?);
    let fingerprint = serde_json::to_string(&(total_count, Vec::from_iter(steps.iter().map(|(_, step)| step))))?;
    let nodes = steps.into_iter().map(|(_, step)| step.into()).collect();
    Ok((fingerprint, PendingSteps { total_count, nodes }))
}

impl Subscription {
    async fn feed(&self, context: &Context<'_>, events: Listing<LoggedEvent>, after: Option<i64>) -> Answered<Feed> {
        let head = context.session().position().await?;
        match after.unwrap_or(head) {
            read if (0..=head).contains(&read) => {
                Ok(Feed { session: context.session().clone(), head: self.head.clone(), events, read })
            }
            _ => Err(Failure::invalid(&format!("after must be from 0 to {head}, where the log ends"))),
        }
    }
}

struct Feed {
    session: Session,
    head: Arc<Mutex<Option<(Instant, i64)>>>,
    events: Listing<LoggedEvent>,
    read: i64,
}

impl Feed {
    /// It ends after an error, so that nothing is passed over.
    fn pages(self) -> impl Stream<Item = Result<Vec<LoggedEvent>, StoreError>> {
        stream::try_unfold(self, async |mut feed| feed.next_page().await.map(|page| Some((page, feed))))
    }

    async fn next_page(&mut self) -> Result<Vec<LoggedEvent>, StoreError> {
        loop {
            let until = self.head().await?.min(self.read + STRIDE);
            if until <= self.read {
                tokio::time::sleep(POLL).await;
                continue;
            }
            let events = self.events.clone().between(self.read, until);
            let page = events.page(&self.session, None, PAGE).await?;
            self.read = page.rows.last().filter(|_| page.has_more).map_or(until, |(_, last)| last.position);
            if !page.rows.is_empty() {
                return Ok(page.rows.into_iter().map(|(_, event)| event).collect());
            }
        }
    }

    async fn head(&self) -> Result<i64, StoreError> {
        let mut head = self.head.lock().await;
        match *head {
            Some((read_at, position)) if read_at.elapsed() < POLL => Ok(position),
            _ => Ok(head.insert((Instant::now(), self.session.position().await?)).1),
        }
    }
}

/// Something that happened to an exception.
#[derive(SimpleObject)]
#[graphql(complex)]
struct ExceptionChange {
    #[graphql(skip)]
    key: ExceptionId,
    /// In the log.
    position: i64,
    /// Such as ExceptionRaised, ExceptionClaimed or ExceptionSolved.
    change: String,
}

#[ComplexObject]
impl ExceptionChange {
    /// As it is now, which may be after later changes.
    async fn exception(&self, context: &Context<'_>) -> Answered<Option<Exception>> {
        Exception::find(context, &self.key).await
    }
}

#[derive(SimpleObject)]
struct PendingSteps {
    /// How many there are.
    total_count: i64,
    /// The first 100.
    nodes: Vec<Step>,
}
