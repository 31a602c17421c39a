use prometheus_client::{
    metrics::{
        counter::Counter,
        family::Family,
        gauge::{ConstGauge, Gauge},
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

use crate::{
    Readiness,
    status::{DestinationStatus, QueueStatus, Status, seconds_since},
};

/// What this instance has done since it started.
#[derive(Clone)]
pub struct Metrics {
    pub(crate) events: Counter,
    pub(crate) messages: Counter,
    pub(crate) duplicates: Counter,
    pub ignored: Family<[(&'static str, String); 1], Counter>,
    pub(crate) batches_decided_ahead: Counter,
    pub cache_flushes: Counter,
    pub(crate) commit_seconds: Histogram,
    pub(crate) deadline_lateness: Histogram,
    /// As the broker last told this instance.
    pub queue_depth: Family<[(&'static str, String); 1], Gauge>,
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            events: Counter::default(),
            messages: Counter::default(),
            duplicates: Counter::default(),
            ignored: Family::default(),
            batches_decided_ahead: Counter::default(),
            cache_flushes: Counter::default(),
            commit_seconds: Histogram::new(exponential_buckets(0.001, 2.0, 14)),
            deadline_lateness: Histogram::new(exponential_buckets(0.125, 2.0, 16)),
            queue_depth: Family::default(),
        }
    }
}

impl Metrics {
    /// These counters, and the status if the database has given one.
    pub fn registry(&self, status: Option<&Status>, readiness: &Readiness) -> Registry {
        let mut registry = Registry::with_prefix("docket");
        registry.register("events", "Events appended", self.events.clone());
        registry.register("messages", "Messages that took effect", self.messages.clone());
        registry.register("duplicates", "Messages that had taken effect before", self.duplicates.clone());
        registry.register("ignored", "Messages of a type that the configuration says to ignore", self.ignored.clone());
        registry.register(
            "batches_decided_ahead",
            "Batches that were decided while the last was being written",
            self.batches_decided_ahead.clone(),
        );
        registry.register("cache_flushes", "Requests to drop caches", self.cache_flushes.clone());
        registry.register("commit_seconds", "Time to decide and commit a batch", self.commit_seconds.clone());
        registry.register(
            "ready",
            "1 if connected and consuming or standing by",
            ConstGauge::new(i64::from(readiness.problems().is_empty())),
        );
        registry.register(
            "deadline_lateness_seconds",
            "How long after their time deadlines fired",
            self.deadline_lateness.clone(),
        );
        registry.register("queue_depth", "Messages that wait in a queue", self.queue_depth.clone());
        if let Some(status) = status {
            register_status(&mut registry, status);
        }
        registry
    }
}

fn register_status(registry: &mut Registry, status: &Status) {
    let overdue = ConstGauge::new(status.oldest_due.map_or(0, seconds_since));
    registry.register(
        "deadline_overdue_seconds",
        "The age of the oldest deadline that is due and has not fired",
        overdue,
    );
    let mut gauge = |name, meaning, label: &'static str, values: Vec<(&String, Option<i64>)>| {
        let family = Family::<[(&str, String); 1], Gauge>::default();
        for (labelled, value) in values.into_iter().filter_map(|(labelled, value)| Some((labelled.clone(), value?))) {
            family.get_or_create(&[(label, labelled)]).set(value);
        }
        registry.register(name, meaning, family);
    };
    let failing = status.failing_rules.iter().map(|rule| (&rule.name, Some(rule.work_items))).collect();
    gauge("rule_failures", "Work items for which a rule could not be evaluated", "rule", failing);
    let queues =
        |value: fn(&QueueStatus) -> Option<i64>| status.queues.iter().map(|one| (&one.name, value(one))).collect();
    gauge(
        "watermark_timestamp_seconds",
        "The time up to which a queue has been read",
        "queue",
        queues(|one| one.read_until.map(|time| time.as_second())),
    );
    gauge("queue_lag_seconds", "How long ago that is", "queue", queues(|one| one.read_until.map(seconds_since)));
    gauge("dead_letters", "Dead letters that wait", "queue", queues(|one| Some(one.dead_letters)));
    let destinations = |value: fn(&DestinationStatus) -> Option<i64>| {
        status.destinations.iter().map(|one| (&one.name, value(one))).collect()
    };
    gauge("outbox_waiting", "Deliveries still to be made", "destination", destinations(|one| Some(one.waiting)));
    gauge("outbox_parked", "Deliveries that wait for an operator", "destination", destinations(|one| Some(one.parked)));
    gauge(
        "outbox_age_seconds",
        "The age of the oldest of either",
        "destination",
        destinations(|one| one.oldest.map(seconds_since)),
    );
    gauge("unrouted", "Messages for which no queue was bound", "destination", destinations(|one| Some(one.unrouted)));
}
