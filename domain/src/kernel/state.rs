//! The aggregates of one subject. They change only by applying events, so folding the subject's log gives the same
//! state again.

use std::{any::Any, collections::BTreeMap, sync::Arc};

use super::{Decider, TypeMap};

#[derive(Clone, Debug, Default)]
pub struct SubjectState {
    parts: TypeMap,
    event_count: i64,
}

/// Every aggregate of one type, by id.
#[derive(Clone)]
struct Streams<A: Decider>(BTreeMap<A::Key, Stream<A>>);

impl<A: Decider> Default for Streams<A> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

#[derive(Clone, Default)]
struct Stream<A> {
    length: i64,
    /// Shared, so that copying a subject's state copies only the aggregates that then change.
    state: Arc<A>,
}

impl SubjectState {
    fn stream<A: Decider>(&self, key: &A::Key) -> Option<&Stream<A>> {
        self.parts.get::<Streams<A>>()?.0.get(key)
    }

    pub fn get<A: Decider>(&self, key: &A::Key) -> Option<&Arc<A>> {
        self.stream(key).map(|stream| &stream.state)
    }

    /// How many events an aggregate has.
    pub(crate) fn version<A: Decider>(&self, key: &A::Key) -> i64 {
        self.stream::<A>(key).map_or(0, |stream| stream.length)
    }

    /// In the order of their ids.
    pub fn all<A: Decider>(&self) -> impl DoubleEndedIterator<Item = (&A::Key, &Arc<A>)> {
        let streams = self.parts.get::<Streams<A>>().map(|streams| streams.0.iter()).unwrap_or_default();
        streams.map(|(key, stream)| (key, &stream.state))
    }

    /// The aggregate of a type of which a subject has at most one.
    pub fn only<A: Decider>(&self) -> Option<&Arc<A>> {
        self.all::<A>().next().map(|(_, state)| state)
    }

    /// How many aggregates of the type it has.
    pub fn count<A: Decider>(&self) -> usize {
        self.parts.get::<Streams<A>>().map_or(0, |streams| streams.0.len())
    }

    pub fn event_count(&self) -> i64 {
        self.event_count
    }

    /// Returns the event's sequence number in its aggregate.
    pub(super) fn apply<A: Decider>(&mut self, key: &A::Key, event: &A::Event) -> i64 {
        self.event_count += 1;
        self.parts.update(|streams: &mut Streams<A>| {
            let stream = streams.0.entry(key.clone()).or_default();
            Arc::make_mut(&mut stream.state).evolve(event);
            stream.length += 1;
            stream.length
        })
    }

    /// What a feature has worked out from the aggregates, and keeps to save time. It is lost when the state leaves the
    /// cache, so no outcome may depend on it being there.
    pub(crate) fn memo<T: Any>(&self) -> Option<&T> {
        self.parts.get()
    }

    pub(crate) fn update_memo<T: Any + Clone + Default + Send + Sync, R>(
        &mut self,
        change: impl FnOnce(&mut T) -> R,
    ) -> R {
        self.parts.update(change)
    }
}
