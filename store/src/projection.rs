use std::{collections::BTreeMap, sync::Arc};

use docket_domain::kernel::{Decider, Event, Subject, SubjectState};

use crate::{Rows, StoreError, history::History};

/// A read model. Its rows are written in the transaction that appends the events, so it is never behind.
pub trait Projection: Send + Sync {
    fn rows(&self, progress: &Progress<'_>) -> Result<Vec<Rows>, StoreError>;
}

/// Some events with their positions, each with its subject's state after the last of them.
pub struct Progress<'a>(pub(crate) Vec<(i64, &'a Event, &'a Subject, &'a SubjectState)>);

pub struct Changed<'a, A: Decider> {
    pub key: &'a A::Key,
    pub state: &'a Arc<A>,
    pub subject: &'a Subject,
    pub subject_state: &'a SubjectState,
    /// Of the aggregate's first event among these.
    pub position: i64,
}

impl<'a> Progress<'a> {
    /// From nothing to the present state. `subject_states` are the histories, folded.
    pub fn whole(histories: &'a [History], subject_states: &'a [SubjectState]) -> Self {
        let each = |(history, subject_state): (&'a History, _)| {
            history.events.iter().map(move |(position, event)| (*position, event, &history.subject, subject_state))
        };
        Self(std::iter::zip(histories, subject_states).flat_map(each).collect())
    }

    /// Those of one aggregate type, each with its position and its aggregate's key.
    pub fn events<A: Decider>(&self) -> impl Iterator<Item = (i64, &'a A::Key, &'a A::Event)> {
        self.0.iter().filter_map(|(position, event, ..)| event.of::<A>().map(|(key, event)| (*position, key, event)))
    }

    /// The aggregates of one type that the events changed, each once.
    pub fn changed<A: Decider>(&self) -> Vec<Changed<'a, A>> {
        self.changed_by(|_, _| true)
    }

    /// The same for some of the events. `matters` gets each with its aggregate as it is after all of them.
    pub fn changed_by<A: Decider>(&self, matters: impl Fn(&A::Event, &A) -> bool) -> Vec<Changed<'a, A>> {
        let mut first = BTreeMap::new();
        for (position, event, subject, subject_state) in &self.0 {
            if let Some((key, event)) = event.of::<A>()
                && let Some(state) = subject_state.get::<A>(key).filter(|state| matters(event, state))
            {
                first.entry(key).or_insert(Changed { key, state, subject, subject_state, position: *position });
            }
        }
        first.into_values().collect()
    }
}
