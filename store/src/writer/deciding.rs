//! Runs the domain's decision loop, and loads what it asks for.

use std::panic::{AssertUnwindSafe, catch_unwind};

use docket_domain::engine::{
    CommandContext, Halt, Input, Lookup, Missing, Outcome, Source, StateCache, Subject, SubjectState, Watermarks,
};
use jiff::Timestamp;
use sqlx::PgConnection;

use super::{Rejection, Store};
use crate::{StoreError, history, lookups, now};

/// Of long texts in the subjects that one batch loads.
const MAX_TEXT_BYTES: usize = 2 << 20;

pub(super) async fn decide(
    connection: &mut PgConnection,
    cache: &mut StateCache,
    input: &Input,
    context: CommandContext,
) -> Result<Result<Outcome, Rejection>, StoreError> {
    loop {
        // Deciding changes nothing, so a bug that one input finds need not stop the others.
        match catch_unwind(AssertUnwindSafe(|| cache.decide(input, context))) {
            Ok(Ok(outcome)) => return Ok(Ok(outcome)),
            Ok(Err(Halt::Missing(Missing::Subjects(subjects)))) => load(connection, cache, subjects, false).await?,
            Ok(Err(Halt::Missing(Missing::Lookup(key)))) => drop(look_up(connection, cache, vec![key]).await?),
            Ok(Err(Halt::Refused(refusal))) => return Ok(Err(Rejection::Refused(refusal))),
            Err(_) => return Ok(Err(Rejection::Failed("Docket failed while deciding on this; see its log".into()))),
        }
    }
}

/// Returns the subjects that are filed under the keys.
pub(super) async fn look_up(
    connection: &mut PgConnection,
    cache: &mut StateCache,
    keys: Vec<Lookup>,
) -> Result<Vec<Subject>, StoreError> {
    let mut subjects = vec![];
    for (key, indexed) in lookups::read(connection, keys).await? {
        subjects.extend(indexed.iter().cloned());
        cache.load_lookup(key, indexed);
    }
    Ok(subjects)
}

/// With `may_refuse`, very much is not loaded, so that the caller can ask for less.
pub(super) async fn load(
    connection: &mut PgConnection,
    cache: &mut StateCache,
    mut subjects: Vec<Subject>,
    may_refuse: bool,
) -> Result<(), StoreError> {
    subjects.retain(|subject| cache.state(subject).is_none());
    if !subjects.is_empty() {
        let max_bytes = if may_refuse { MAX_TEXT_BYTES } else { usize::MAX };
        for history in history::of_subjects_within(connection, &subjects, None, max_bytes).await? {
            cache.load(history.subject.clone(), history.fold())?;
            cache.add_text(&history.subject, history.excess_bytes);
        }
        subjects.retain(|subject| cache.state(subject).is_none());
        subjects.into_iter().try_for_each(|new| cache.load(new, SubjectState::default()))?;
    }
    Ok(())
}

impl Store {
    /// Decides each request on one snapshot, beside the writer, and keeps only what `keep` takes from its outcome.
    pub async fn preview<T>(
        &self,
        inputs: &[Input],
        keep: impl Fn(Outcome) -> T,
    ) -> Result<Result<Vec<T>, Rejection>, StoreError> {
        let (mut snapshot, mut cache, now) =
            (self.pool().begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ").await?, StateCache::default(), now());
        cache.next_own_id = sqlx::query_scalar("SELECT next_own_id FROM log_head").fetch_one(&mut *snapshot).await?;
        load(&mut snapshot, &mut cache, inputs.iter().filter_map(Input::subject).collect(), false).await?;
        let watermarks = Watermarks::new(|_| Timestamp::MIN);
        let context = CommandContext { now, occurred_at: now, watermarks, serving_since: now, source: Source::Preview };
        let mut kept = vec![];
        for input in inputs {
            kept.push(decide(&mut snapshot, &mut cache, input, context).await?.map(&keep));
        }
        Ok(kept.into_iter().collect())
    }
}
