//! Reads events as any cqrs-es program does: through postgres-es, and with cqrs-es's own deserializing.

use std::collections::HashMap;

use cqrs_es::persist::{EventUpcaster, PersistedEventRepository, SerializedEvent};
use docket_domain::{
    kernel::{Decider, Event, Registry, UnreadableEvent, Upcaster, upcasters_after},
    wiring,
};
use futures::{FutureExt, future::BoxFuture};
use postgres_es::PostgresEventRepository;
use serde_json::Value;
use sqlx::PgPool;

use super::AuditError;

/// Each aggregate's events in order, by its id.
type Streams = HashMap<String, Vec<Event>>;

/// The events at these positions, which are all of one aggregate type. It may return too few: postgres-es ends a stream
/// without an error when its connection is cut.
pub(super) async fn read(pool: &PgPool, kind: &str, positions: &[i64]) -> Result<Streams, AuditError> {
    // It reads either one aggregate or a whole table with each query, so it is given a table of the right size.
    let table = format!("(SELECT * FROM events WHERE position = ANY(ARRAY{positions:?})) AS events");
    let repository = PostgresEventRepository::new(pool.clone()).with_tables(&table, "");
    let mut reading = Reading { repository: &repository, kind, streams: None };
    wiring::add_features(&mut reading);
    reading.streams.ok_or_else(|| failure(kind, UnreadableEvent::AggregateType(kind.into())))?.await
}

fn failure(aggregate: &str, cause: impl ToString) -> AuditError {
    AuditError::Replay { aggregate: aggregate.into(), cause: cause.to_string() }
}

/// Finds the aggregate whose type has this name.
struct Reading<'a> {
    repository: &'a PostgresEventRepository,
    kind: &'a str,
    streams: Option<BoxFuture<'a, Result<Streams, AuditError>>>,
}

impl Registry for Reading<'_> {
    fn aggregate<A: Decider>(&mut self) {
        if A::TYPE == self.kind {
            self.streams = Some(streams::<A>(self.repository).boxed());
        }
    }
}

async fn streams<A: Decider>(repository: &PostgresEventRepository) -> Result<Streams, AuditError> {
    let mut stream = repository.stream_all_events::<A>().await.map_err(|cause| failure(A::TYPE, cause))?;
    let (upcasters, mut streams): ([Box<dyn EventUpcaster>; 1], _) =
        ([Box::new(Upcasters(A::UPCASTERS))], Streams::new());
    while let Some(envelope) = stream.next::<A>(&upcasters).await {
        let envelope = envelope.map_err(|cause| failure(A::TYPE, cause))?;
        let id = envelope.aggregate_id;
        let key = id.parse().map_err(|_| failure(A::TYPE, UnreadableEvent::AggregateId(id.clone())))?;
        let due = streams.get(&id).map_or(0, Vec::len) + 1;
        if envelope.sequence != due {
            return Err(failure(&format!("{} {id}", A::TYPE), format!("its event {due} is missing")));
        }
        streams.entry(id).or_default().push(Event::new::<A>(key, envelope.payload));
    }
    Ok(streams)
}

struct Upcasters(&'static [Upcaster]);

impl EventUpcaster for Upcasters {
    fn can_upcast(&self, _: &str, _: &str) -> bool {
        true
    }

    /// It cannot fail, so an unknown version leaves a payload that no event has.
    fn upcast(&self, event: SerializedEvent) -> SerializedEvent {
        let later = upcasters_after(self.0, &event.event_version);
        let payload =
            later.map_or(Value::Null, |later| later.iter().flatten().fold(event.payload, |old, upcast| upcast(old)));
        SerializedEvent { payload, ..event }
    }
}
