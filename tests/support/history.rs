use jiff::Timestamp;
use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use super::*;

const STATUSES: [&str; 14] = [
    "Unassigned",
    "Assigned",
    "EtaProvided",
    "EtaProvided",
    "CheckedIn",
    "PartsNeeded",
    "PartsOrdered",
    "BidNeeded",
    "CheckedOut",
    "OnHold",
    "Resumed",
    "WorkDone",
    "Completed",
    "Cancelled",
];

/// Messages about work items that behave at random, in the order in which they were sent. It is all long past, so
/// nothing more falls due while a test runs.
pub fn random_history(seed: u64, items: usize) -> Vec<Message> {
    let (mut random, start) = (StdRng::seed_from_u64(seed), "2025-03-03T00:00:00Z".parse::<Timestamp>().unwrap());
    let mut dated = vec![];
    for item in (0..items).map(|item| format!("{seed}-{item}")) {
        let (mut at, priority) = (
            plus_minutes(start, random.random_range(0..30_000)),
            ["Critical", "High", "Normal", "Low"].choose(&mut random),
        );
        let details = json!({
            "priority": priority, "amount": random.random_range(100..5000), "serviceProviderId": random.random_range(1..4),
            "facilityId": random.random_range(1..3), "workflow": (["Service", "C2Q", "D2Q"].choose(&mut random)),
        });
        dated.push((at, new_work_item(&item, details)));
        for _ in 0..random.random_range(0..9) {
            at = plus_minutes(at, *[20, 100, 110, 400, 3000].choose(&mut random).unwrap());
            dated.push((
                at,
                match *STATUSES.choose(&mut random).unwrap() {
                    "EtaProvided" => eta(&item, plus_minutes(at, random.random_range(30..600))),
                    "BidNeeded" if random.random() => {
                        about(&item, "IBidStatusChanged", json!({ "bidId": 1, "status": "Requested" }))
                    }
                    other => status(&item, other),
                },
            ));
        }
    }
    dated.sort_by_key(|(at, _)| *at);
    dated.into_iter().map(|(at, message)| message.sent_at(at).to(EXCEPTIONS_QUEUE)).collect()
}

impl App {
    pub async fn live_through(&self, history: &[Message]) {
        let before = self.count("inbox").await;
        self.bus.publish_all(history).await;
        becomes(before + history.len() as i64, || self.count("inbox")).await;
        self.delivered().await;
    }
}

impl Site {
    /// The rows of a query, as text and sorted.
    pub async fn rows(&self, query: &str) -> Vec<String> {
        let query = format!("SELECT to_jsonb(one)::text FROM ({query}) AS one ORDER BY 1");
        sqlx::query_scalar(&query).fetch_all(&self.pool).await.unwrap()
    }

    pub async fn read_models(&self) -> Vec<Vec<String>> {
        let mut all = vec![];
        let kept_current = docket_projections::READ_MODELS.iter().filter(|model| model.name != "restated");
        for table in kept_current.flat_map(|model| model.tables) {
            all.push(self.rows(&format!("TABLE {table}")).await);
        }
        all
    }

    pub async fn sql(&self, statements: &str) {
        sqlx::raw_sql(statements).execute(&self.pool).await.unwrap();
    }
}

pub const WAITING_FOR_A_LOCK: &str = "pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
