//! What a batch has led to. It is written with one statement for each table, and all in one transaction, so an event is
//! never stored without its inbox mark, rows, deadlines, tasks and outgoing messages.

use std::sync::Arc;

use docket_domain::{
    Text,
    kernel::{IndexChange, Outgoing},
};
use sqlx::{Executor, PgConnection};

use super::shared::Shared;
use crate::{
    Cause, Inbound, Rows, StoreError,
    dead_letters::{self, DeadLetterStatus},
    deadlines,
    inbox::{self, Mark},
    log::{Appended, Head},
    lookups, outbox,
    tasks::{self, NewTask},
    watermarks::QueueWatermarks,
};

pub(super) struct Writes {
    /// After its events.
    pub head: Head,
    pub watermarks: QueueWatermarks,
    pub appended: Appended,
    pub inbox: Vec<Mark>,
    pub dead_letters: Vec<(Arc<Inbound>, Text)>,
    /// Dead letters that have now been handled, and who asked for that.
    pub retried: Vec<(i64, String)>,
    /// Each with the position of its outcome's first event.
    pub outgoing: Vec<(i64, Outgoing)>,
    pub changes: Vec<IndexChange>,
    pub rows: Vec<Rows>,
    pub tasks: Vec<NewTask>,
    pub finished_tasks: Vec<i64>,
    pub duplicates: u64,
}

impl Writes {
    pub fn new(head: Head, watermarks: QueueWatermarks) -> Self {
        Self {
            head,
            watermarks,
            appended: Appended::default(),
            inbox: vec![],
            dead_letters: vec![],
            retried: vec![],
            outgoing: vec![],
            changes: vec![],
            rows: vec![],
            tasks: vec![],
            finished_tasks: vec![],
            duplicates: 0,
        }
    }

    /// In a transaction that holds the head lock.
    pub async fn commit(&self, connection: &mut PgConnection, shared: &Shared) -> Result<(), StoreError> {
        self.appended.write(connection, &self.head).await?;
        inbox::write(connection, &self.inbox).await?;
        dead_letters::write(connection, &self.dead_letters).await?;
        dead_letters::close(&mut *connection, DeadLetterStatus::Retried, &self.retried).await?;
        deadlines::write(connection, &self.changes).await?;
        lookups::write(connection, &self.changes).await?;
        outbox::write(connection, &self.outgoing, self.head.recorded_at).await?;
        self.watermarks.write(connection).await?;
        for rows in &self.rows {
            rows.write(connection, "").await?;
        }
        tasks::write(connection, &self.finished_tasks, &self.tasks).await?;
        connection.execute("COMMIT").await?;
        self.report(shared);
        Ok(())
    }

    fn report(&self, shared: &Shared) {
        for (message, reason) in &self.dead_letters {
            tracing::warn!(
                correlation_id = Cause::Message(message.id).to_string(),
                queue = &*message.original.queue,
                reason = &**reason,
                "dead letter"
            );
        }
        for message in &self.inbox {
            tracing::debug!(
                correlation_id = Cause::Message(message.id).to_string(),
                queue = &*message.queue,
                "handled"
            );
        }
        shared.health.committed();
        shared.metrics.events.inc_by(self.appended.events.len() as u64);
        shared.metrics.messages.inc_by(self.inbox.len() as u64);
        shared.metrics.duplicates.inc_by(self.duplicates);
        if !self.outgoing.is_empty() {
            shared.outbox_grew.send_replace(());
        }
    }
}
