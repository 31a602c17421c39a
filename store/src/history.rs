//! Reads the log subject by subject: a few, or all of them on every core.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
};

use docket_domain::{
    DEFAULT_RULES, FEATURES, RULE_READER,
    kernel::{Event, Subject, SubjectState},
    rules::{RuleBook, Rules},
    work_items::WorkItem,
};
use futures::{Stream, TryStreamExt};
use jiff::Timestamp;
use jiff_sqlx::ToSqlx;
use sqlx::{PgExecutor, Row, postgres::PgRow};
use tokio::{sync::mpsc, task::JoinHandle};

use crate::{Database, StoreError, bounded::size_of_row, now};

const CHUNK: usize = 4000;
const CHUNK_BYTES: usize = 4 << 20;
/// Few events are larger, unless they hold someone's long text.
const USUAL_EVENT_BYTES: usize = 1024;
const SELECT: &str = "SELECT position, subject, aggregate_type, aggregate_id, event_version, payload::text FROM events";
/// The index gives the order; sorting the whole log first would not do.
const SCAN_SETTINGS: &str = "SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off";

/// A subject's events, with their positions.
pub struct History {
    pub subject: Subject,
    pub events: Vec<(i64, Event)>,
    /// By how much its events exceed the usual size.
    pub excess_bytes: usize,
}

/// What counting an event as one of usual size leaves out.
pub(crate) fn excess_bytes(event_bytes: usize) -> usize {
    event_bytes.saturating_sub(USUAL_EVENT_BYTES)
}

impl History {
    pub fn fold(&self) -> SubjectState {
        let mut subject_state = SubjectState::default();
        for (_, event) in &self.events {
            event.apply_to(&mut subject_state);
        }
        subject_state
    }
}

/// `rows` are in the order of subject and position.
fn histories(rows: &[PgRow]) -> Result<Vec<History>, StoreError> {
    let event = |row: &PgRow| {
        let position = row.try_get(0)?;
        let event = FEATURES.catalog.decode(row.try_get(2)?, row.try_get(3)?, row.try_get(4)?, row.try_get(5)?);
        Ok((position, event.map_err(|cause| StoreError::Event { position, cause })?))
    };
    let history = |rows: &[PgRow]| {
        Ok(History {
            subject: subject_of(&rows[0]).parse()?,
            excess_bytes: rows.iter().map(size_of_row).map(excess_bytes).sum(),
            events: rows.iter().map(event).collect::<Result<_, StoreError>>()?,
        })
    };
    rows.chunk_by(|one, next| subject_of(one) == subject_of(next)).map(history).collect()
}

fn subject_of(row: &PgRow) -> &str {
    row.try_get_unchecked(1).unwrap_or_default()
}

/// By position. It blocks, so it is for the work of a [`scan`].
pub fn recording_times(database: &Database, positions: Vec<i64>) -> Result<BTreeMap<i64, Timestamp>, StoreError> {
    if positions.is_empty() {
        return Ok(BTreeMap::new());
    }
    let query = sqlx::query_as("SELECT position, recorded_at FROM events WHERE position = ANY($1)").bind(positions);
    let rows: Vec<(i64, jiff_sqlx::Timestamp)> =
        tokio::runtime::Handle::current().block_on(query.fetch_all(database.pool()))?;
    Ok(rows.into_iter().map(|(position, time)| (position, time.to_jiff())).collect())
}

/// How many of the subjects have any events.
pub async fn count_known(executor: impl PgExecutor<'_>, subjects: &[Subject]) -> Result<usize, StoreError> {
    let query =
        "SELECT count(*) FROM unnest($1::text[]) AS name WHERE EXISTS (SELECT FROM events WHERE subject = name)";
    let names = Vec::from_iter(subjects.iter().map(Subject::to_string));
    Ok(sqlx::query_scalar::<_, i64>(query).bind(names).fetch_one(executor).await? as usize)
}

/// Of those subjects that have any events recorded by `as_of`.
pub async fn of_subjects(
    executor: impl PgExecutor<'_>,
    subjects: &[Subject],
    as_of: Option<Timestamp>,
) -> Result<Vec<History>, StoreError> {
    of_subjects_within(executor, subjects, as_of, usize::MAX).await
}

pub(crate) async fn of_subjects_within(
    executor: impl PgExecutor<'_>,
    subjects: &[Subject],
    as_of: Option<Timestamp>,
    max_bytes: usize,
) -> Result<Vec<History>, StoreError> {
    let query = format!(
        "{SELECT} WHERE subject = ANY($1) AND ($2::timestamptz IS NULL OR recorded_at <= $2) ORDER BY subject, position"
    );
    let names: Vec<_> = subjects.iter().map(Subject::to_string).collect();
    let mut stream = sqlx::query(&query).bind(names).bind(as_of.map(ToSqlx::to_sqlx)).fetch(executor);
    let (mut rows, mut all, mut current, mut largest) = (Vec::<PgRow>::new(), 0, 0, 0);
    while let Some(row) = stream.try_next().await? {
        let bytes = excess_bytes(size_of_row(&row));
        current = bytes + if is_next_subject(&rows, &row) { 0 } else { current };
        (all, largest) = (all + bytes, current.max(largest));
        if all - largest > max_bytes {
            return Err(StoreError::TooLarge);
        }
        rows.push(row);
    }
    histories(&rows)
}

fn is_next_subject(rows: &[PgRow], row: &PgRow) -> bool {
    rows.last().is_some_and(|last| subject_of(last) != subject_of(row))
}

/// Adds to each history what has been read from its messages since, so that a field has its values at all times.
pub(crate) async fn add_later_fields(
    executor: impl PgExecutor<'_>,
    pasts: &mut [History],
    as_of: Timestamp,
) -> Result<(), StoreError> {
    let query = format!(
        "{SELECT} WHERE subject = ANY($1) AND recorded_at > $2 AND event_type = 'WorkItemFieldsRead' ORDER BY subject, position"
    );
    let has_facts = |past: &&mut History| past.events.iter().any(|(_, event)| event.of::<WorkItem>().is_some());
    let mut items = BTreeMap::from_iter(pasts.iter_mut().filter(has_facts).map(|past| (past.subject.clone(), past)));
    let names = Vec::from_iter(items.keys().map(Subject::to_string));
    for later in histories(&sqlx::query(&query).bind(names).bind(as_of.to_sqlx()).fetch_all(executor).await?)? {
        items.entry(later.subject).and_modify(|past| past.events.extend(later.events));
    }
    Ok(())
}

/// A subject's state, straight from the log.
pub async fn state(
    executor: impl PgExecutor<'_>,
    subject: Subject,
    as_of: Option<Timestamp>,
) -> Result<SubjectState, StoreError> {
    Ok(of_subjects(executor, &[subject], as_of).await?.first().map(History::fold).unwrap_or_default())
}

/// An empty log has the defaults, which its first command will record as version 1.
pub async fn rules(executor: impl PgExecutor<'_>, as_of: Option<Timestamp>) -> Result<RuleBook, StoreError> {
    let recorded = state(executor, Subject::RULES, as_of).await?.only::<RuleBook>().map(|book| (**book).clone());
    Ok(recorded.unwrap_or_else(|| RuleBook { version: 1, source: DEFAULT_RULES.into(), ..RuleBook::default() }))
}

/// The same, compiled.
pub async fn compiled_rules(executor: impl PgExecutor<'_>, as_of: Option<Timestamp>) -> Result<Rules, StoreError> {
    Ok(RULE_READER.compile(rules(executor, as_of).await?)?)
}

/// One fixed position and time, and the rules then in force.
#[derive(Clone, Debug)]
pub struct Basis {
    pub position: i64,
    pub at: Timestamp,
    pub rules: RuleBook,
}

impl Basis {
    pub async fn now(database: &Database) -> Result<Self, StoreError> {
        let mut snapshot = database.pool().begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ").await?;
        let head = sqlx::query_as("SELECT position, recorded_at FROM log_head").fetch_one(&mut *snapshot).await?;
        let (position, recorded_at): (i64, jiff_sqlx::Timestamp) = head;
        Ok(Self { position, at: now().max(recorded_at.to_jiff()), rules: rules(&mut *snapshot, None).await? })
    }
}

/// How far a long job has come, for whoever watches it.
#[derive(Clone, Default)]
pub struct Meter(Arc<[AtomicI64; 2]>);

impl Meter {
    pub fn start(&self, total: i64) {
        self.0[0].store(0, Ordering::Relaxed);
        self.0[1].store(total, Ordering::Relaxed);
    }

    pub fn advance(&self, done: usize) {
        self.0[0].fetch_add(done as i64, Ordering::Relaxed);
    }

    /// From 0 to 1.
    pub fn fraction(&self) -> f64 {
        let [done, total] = self.0.each_ref().map(|number| number.load(Ordering::Relaxed) as f64);
        (done / total.max(1.0)).min(1.0)
    }
}

/// Gives every subject's history up to `position` to `work`, a chunk at a time and on all cores, and yields the results
/// in order. It fails unless it has read exactly that many events.
pub fn scan<T, E>(
    database: &Database,
    position: i64,
    meter: &Meter,
    work: impl Fn(Vec<History>) -> Result<T, E> + Send + Sync + 'static,
) -> impl Stream<Item = Result<T, E>> + Send + 'static
where
    T: Send + 'static,
    E: From<StoreError> + Send + 'static,
{
    let (sender, receiver) =
        mpsc::channel::<JoinHandle<Result<T, E>>>(std::thread::available_parallelism().map_or(2, usize::from));
    let (database, meter, work) = (database.clone(), meter.clone(), Arc::new(work));
    tokio::spawn(async move {
        let read = async {
            let mut connection = database.own_connection(SCAN_SETTINGS).await?;
            let query = format!("{SELECT} WHERE position <= $1 ORDER BY subject, position");
            let mut stream = sqlx::query(&query).bind(position).fetch(&mut connection);
            let (mut chunk, mut bytes, mut read) = (vec![], 0, 0);
            meter.start(position);
            loop {
                let (row, is_full) = (stream.try_next().await?, chunk.len() >= CHUNK || bytes >= CHUNK_BYTES);
                // A chunk holds whole subjects only.
                if row.as_ref().is_none_or(|row| is_full && is_next_subject(&chunk, row)) {
                    let (rows, work) = (std::mem::take(&mut chunk), work.clone());
                    (read, bytes) = (read + rows.len() as i64, 0);
                    meter.advance(rows.len());
                    if sender.send(tokio::task::spawn_blocking(move || work(histories(&rows)?))).await.is_err() {
                        return Ok(());
                    }
                }
                let Some(row) = row else { break };
                bytes += size_of_row(&row);
                chunk.push(row);
            }
            if read == position { Ok(()) } else { Err(StoreError::Incomplete { read, head: position }) }
        };
        if let Err(error) = read.await {
            sender.send(tokio::spawn(async { Err(error.into()) })).await.ok();
        }
    });
    futures::stream::unfold(receiver, async |mut receiver| {
        let result = receiver.recv().await?.await.unwrap_or_else(|failure| Err(StoreError::from(failure).into()));
        Some((result, receiver))
    })
}
