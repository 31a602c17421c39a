use std::collections::BTreeMap;

use docket_contracts::Properties;
use docket_domain::{
    Asker, Id, JobId,
    jobs::{Order, Origin, ReceiveJob},
    kernel::AnyCommand,
};
use docket_ingest::Intake;
use docket_store::{CommandEntry, Entry};
use jiff::{SignedDuration, Timestamp};
use rand::{Rng, rngs::StdRng, seq::IndexedRandom};
use serde_json::{Value, json};

/// The person whose token `docket dev` prints.
pub const VISITOR: &str = "demo";
pub(super) const DAYS: i64 = 90;
/// People look at what waits for them once in this time.
pub(super) const SHIFT: SignedDuration = SignedDuration::from_hours(8);

/// What is still to happen, in order.
pub(super) struct Script {
    pub entries: BTreeMap<(Timestamp, usize), Entry>,
    pub written: usize,
    pub random: StdRng,
    pub intake: std::sync::Arc<Intake>,
    pub start: Timestamp,
    pub end: Timestamp,
}

impl Script {
    pub fn add(&mut self, at: Timestamp, entry: Entry) {
        self.written += 1;
        self.entries.extend((at < self.end).then_some(((at, self.written), entry)));
    }

    pub fn request(&mut self, at: Timestamp, by: &Asker, command: impl Into<AnyCommand>) {
        let mut entry = CommandEntry::request(command, by, uuid::Uuid::new_v4());
        entry.asked_at = at;
        self.add(at, entry.into());
    }

    pub fn message(&mut self, at: Timestamp, queue: &str, properties: Properties, body: Value) {
        if let Some(entry) = self.intake.entry_for(queue, &properties, format!("{body:#}").into_bytes(), at) {
            self.add(at, entry);
        }
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.random).unwrap_or(&choices[0])
    }

    pub fn chance(&mut self, share: f64) -> bool {
        self.random.random_bool(share)
    }

    /// Mostly near `usual` minutes, and now and then several times that.
    pub fn about(&mut self, usual: i64) -> SignedDuration {
        let spread: f64 = (0..3).map(|_| self.random.random_range(-0.7..0.7)).sum();
        SignedDuration::from_secs((usual as f64 * 60.0 * spread.exp()) as i64)
    }

    pub fn job(&mut self, at: Timestamp, (queue, pattern): (&'static str, &'static str), data: Value) -> ReceiveJob {
        let id: JobId =
            uuid::Builder::from_random_bytes(self.random.random()).into_uuid().to_string().parse().unwrap_or_default();
        let (queue, pattern, data) =
            (Id::fixed(queue), Id::fixed(pattern), json!({ "at": at, "order": data["order"], "fail": data["fail"] }));
        let order = Order { id, queue, pattern, data: data.to_string().into(), ..Order::default() };
        ReceiveJob(order, Origin::Person)
    }
}
