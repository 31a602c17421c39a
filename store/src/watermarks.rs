//! How far each queue has been read, which decides what deadlines may fire.

use std::{collections::HashMap, sync::Arc};

use docket_domain::kernel::{Lane, Watermarks};
use jiff::Timestamp;
use jiff_sqlx::ToSqlx;
use sqlx::PgExecutor;

use crate::{StoreError, statement::Part};

/// The queues that could answer each lane's deadlines.
#[derive(Clone, Debug, Default)]
pub struct LaneQueues(pub Vec<(Lane, Arc<str>)>);

impl LaneQueues {
    pub fn includes(&self, queue: &str) -> bool {
        self.0.iter().any(|(_, name)| **name == *queue)
    }
}

#[derive(Clone)]
pub(crate) struct QueueWatermarks {
    lane_queues: LaneQueues,
    stored: HashMap<String, Timestamp>,
    moved: HashMap<Arc<str>, Timestamp>,
}

impl QueueWatermarks {
    pub async fn read(executor: impl PgExecutor<'_>, lane_queues: &LaneQueues) -> Result<Self, StoreError> {
        let rows: Vec<(String, jiff_sqlx::Timestamp)> =
            sqlx::query_as("SELECT queue, read_until FROM watermarks").fetch_all(executor).await?;
        let stored = rows.into_iter().map(|(queue, time)| (queue, time.to_jiff())).collect();
        Ok(Self { lane_queues: lane_queues.clone(), stored, moved: HashMap::new() })
    }

    /// Takes in the moves of a batch that may not be committed yet.
    pub fn follow(&mut self, earlier: &Self) {
        self.stored.extend(earlier.moved.iter().map(|(queue, time)| (queue.to_string(), *time)));
    }

    pub fn set(&mut self, queue: &Arc<str>, read_until: Timestamp) {
        if self.lane_queues.includes(queue) {
            self.moved.insert(queue.clone(), read_until);
        }
    }

    /// An old message shows that more of its time may be waiting behind it.
    pub fn set_back(&mut self, queue: &Arc<str>, sent_at: Timestamp) {
        if self.of_queue(queue).is_some_and(|read_until| sent_at < read_until) {
            self.set(queue, sent_at);
        }
    }

    fn of_queue(&self, queue: &str) -> Option<Timestamp> {
        self.moved.get(queue).or_else(|| self.stored.get(queue)).copied()
    }

    pub fn parts(&self) -> Result<Option<Part<'static>>, StoreError> {
        if self.moved.is_empty() {
            return Ok(None);
        }
        let (queues, times): (Vec<_>, Vec<_>) =
            self.moved.iter().map(|(queue, time)| (&**queue, time.to_sqlx())).unzip();
        let upsert = "INSERT INTO watermarks SELECT * FROM unnest($1, $2)
                      ON CONFLICT (queue) DO UPDATE SET read_until = excluded.read_until";
        Ok(Some(Part::new(upsert).bind(queues)?.bind(times)?))
    }
}

impl Watermarks for QueueWatermarks {
    fn of(&self, lane: Lane) -> Timestamp {
        let queues = self.lane_queues.0.iter().filter(|(fed, _)| *fed == lane);
        queues.map(|(_, queue)| self.of_queue(queue).unwrap_or(Timestamp::UNIX_EPOCH)).min().unwrap_or(Timestamp::MAX)
    }
}
