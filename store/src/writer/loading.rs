//! Runs one decision, and loads what it halts for. Each halt adds to the cache and nothing leaves it meanwhile, so the
//! decision comes to an end.

use std::panic::{AssertUnwindSafe, catch_unwind};

use docket_domain::{
    FEATURES,
    kernel::{AnyCommand, CommandContext, Halt, Lookup, Missing, Outcome, Reply, StateCache, Subject, SubjectState},
};
use sqlx::PgConnection;

use crate::{Rejection, StoreError, history, lookups};

/// Of long texts in the subjects that one batch loads.
const MAX_TEXT_BYTES: usize = 2 << 20;

pub(super) enum Undecided {
    Rejected(Rejection),
    /// The work item's fields must be filled first.
    Unfilled(Subject),
}

impl From<Undecided> for Rejection {
    fn from(undecided: Undecided) -> Self {
        match undecided {
            Undecided::Rejected(rejection) => rejection,
            Undecided::Unfilled(subject) => Self::Failed(format!("the fields of {subject} cannot be filled").into()),
        }
    }
}

pub(super) async fn decide(
    connection: &mut PgConnection,
    cache: &mut StateCache,
    command: &AnyCommand,
    context: CommandContext<'_>,
) -> Result<Result<(Reply, Outcome), Undecided>, StoreError> {
    loop {
        // Deciding changes nothing, so a bug that one command finds need not stop the others.
        match catch_unwind(AssertUnwindSafe(|| FEATURES.decide(cache, command, context))) {
            Ok(Ok(decided)) => return Ok(Ok(decided)),
            Ok(Err(Halt::Missing(Missing::Subjects(subjects)))) => load(connection, cache, subjects, false).await?,
            Ok(Err(Halt::Missing(Missing::Lookups(keys)))) => drop(look_up(connection, cache, keys).await?),
            Ok(Err(Halt::Refused(refusal))) => return Ok(Err(Undecided::Rejected(Rejection::Refused(refusal)))),
            Ok(Err(Halt::Missing(Missing::Messages(subject)))) => return Ok(Err(Undecided::Unfilled(subject))),
            Err(_) => {
                return Ok(Err(Undecided::Rejected(Rejection::Failed(
                    "Docket failed while deciding on this; see its log".into(),
                ))));
            }
        }
    }
}

/// Loads what the commands are known to need, all at once.
/// With `may_refuse`, very much is not loaded, so that the caller can ask for less.
pub(super) async fn load_for(
    connection: &mut PgConnection,
    cache: &mut StateCache,
    commands: Vec<&AnyCommand>,
    may_refuse: bool,
) -> Result<(), StoreError> {
    let mut subjects =
        look_up(connection, cache, commands.iter().filter_map(|command| command.lookup()).collect()).await?;
    subjects.extend(commands.iter().filter_map(|command| command.subject()).chain([Subject::RULES]));
    load(connection, cache, subjects, may_refuse).await
}

/// Returns the subjects that are indexed under the keys.
async fn look_up(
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

async fn load(
    connection: &mut PgConnection,
    cache: &mut StateCache,
    mut subjects: Vec<Subject>,
    may_refuse: bool,
) -> Result<(), StoreError> {
    subjects.retain(|subject| cache.state(subject).is_none());
    subjects.sort_unstable();
    subjects.dedup();
    if !subjects.is_empty() {
        let max_bytes = if may_refuse { MAX_TEXT_BYTES } else { usize::MAX };
        for history in history::of_subjects_within(connection, &subjects, None, max_bytes).await? {
            cache.load(history.subject.clone(), history.fold()).map_err(StoreError::Rules)?;
            cache.add_text(&history.subject, history.excess_bytes);
        }
        subjects.retain(|subject| cache.state(subject).is_none());
        subjects.into_iter().try_for_each(|new| cache.load(new, SubjectState::default())).map_err(StoreError::Rules)?;
    }
    Ok(())
}
