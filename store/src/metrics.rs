use prometheus_client::{
    metrics::{
        counter::Counter,
        family::Family,
        gauge::{ConstGauge, Gauge},
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};
use sqlx::PgPool;

use crate::Readiness;

/// What this instance has done since it started.
#[derive(Clone)]
pub struct Metrics {
    pub(crate) events: Counter,
    pub(crate) messages: Counter,
    pub(crate) duplicates: Counter,
    pub cache_flushes: Counter,
    pub(crate) commit_seconds: Histogram,
}

/// Name, meaning, label, and the query for each label's value.
const GAUGES: [(&str, &str, &str, &str); 4] = [
    (
        "watermark_timestamp_seconds",
        "The time up to which a queue has been read",
        "queue",
        "SELECT queue, extract(epoch FROM read_until)::bigint FROM watermarks",
    ),
    (
        "dead_letters",
        "Dead letters that wait",
        "queue",
        "SELECT queue, count(*) FROM dead_letters WHERE status = 'Waiting' GROUP BY 1",
    ),
    (
        "outbox_waiting",
        "Effects not yet delivered",
        "destination",
        "SELECT destination, count(*) FROM outbox GROUP BY 1",
    ),
    (
        "outbox_parked",
        "Effects that wait for an operator",
        "destination",
        "SELECT destination, count(*) FROM outbox WHERE next_attempt_at IS NULL GROUP BY 1",
    ),
];

impl Default for Metrics {
    fn default() -> Self {
        Self {
            events: Counter::default(),
            messages: Counter::default(),
            duplicates: Counter::default(),
            cache_flushes: Counter::default(),
            commit_seconds: Histogram::new(exponential_buckets(0.001, 2.0, 14)),
        }
    }
}

impl Metrics {
    /// These counters, and the state of the shared tables as it is now, as far as the database answers.
    pub async fn registry(&self, pool: &PgPool, readiness: &Readiness) -> Registry {
        let mut registry = Registry::with_prefix("docket");
        registry.register("events", "Events appended", self.events.clone());
        registry.register("messages", "Messages that took effect", self.messages.clone());
        registry.register("duplicates", "Messages that had taken effect before", self.duplicates.clone());
        registry.register("cache_flushes", "Requests to drop caches", self.cache_flushes.clone());
        registry.register("commit_seconds", "Time to decide and commit a batch", self.commit_seconds.clone());
        registry.register(
            "ready",
            "1 if connected and consuming or standing by",
            ConstGauge::new(i64::from(readiness.problems().is_empty())),
        );
        for (name, meaning, label, query) in GAUGES {
            let Ok(rows) = sqlx::query_as::<_, (String, i64)>(query).fetch_all(pool).await else { break };
            let family = Family::<[(&str, String); 1], Gauge>::default();
            for (labelled, value) in rows {
                family.get_or_create(&[(label, labelled)]).set(value);
            }
            registry.register(name, meaning, family);
        }
        registry
    }
}
