//! What a batch has led to. It is written in one transaction, and mostly with one statement, so an event is never stored
//! without its inbox mark, rows, deadlines, tasks and outgoing messages.

use std::sync::Arc;

use docket_domain::{
    Text,
    kernel::{IndexChange, Outgoing, Subject},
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
    statement::Statement,
    tasks::{self, NewTask},
    watermarks::QueueWatermarks,
};

pub(super) struct Writes {
    /// After its events.
    pub head: Head,
    pub watermarks: QueueWatermarks,
    pub appended: Appended,
    pub inbox: Vec<Mark>,
    /// The message of each new fact, in case a field is declared before they are in the inbox.
    pub facts: Vec<(Subject, usize, Arc<Inbound>)>,
    pub dead_letters: Vec<(Arc<Inbound>, Text)>,
    /// Dead letters that have now been handled, and who asked for that.
    pub retried: Vec<(i64, String)>,
    /// Each with the position of its outcome's first event.
    pub outgoing: Vec<(i64, Outgoing)>,
    pub changes: Vec<IndexChange>,
    pub tasks: Vec<NewTask>,
    pub finished_tasks: Vec<i64>,
    pub events: u64,
    pub duplicates: u64,
}

impl Writes {
    pub fn new(head: Head, watermarks: QueueWatermarks) -> Self {
        Self {
            head,
            watermarks,
            appended: Appended::default(),
            inbox: vec![],
            facts: vec![],
            dead_letters: vec![],
            retried: vec![],
            outgoing: vec![],
            changes: vec![],
            tasks: vec![],
            finished_tasks: vec![],
            events: 0,
            duplicates: 0,
        }
    }

    /// For all but dead letters and tasks, whose writes depend on their order.
    pub fn statement(&self, rows: &[Rows]) -> Result<Statement, StoreError> {
        let mut parts = self.appended.parts(&self.head)?;
        parts.extend(inbox::parts(&self.inbox)?);
        parts.extend(deadlines::parts(&self.changes)?);
        parts.extend(lookups::parts(&self.changes)?);
        parts.extend(outbox::parts(&self.outgoing, self.head.recorded_at)?);
        parts.extend(self.watermarks.parts()?);
        parts.extend(rows.iter().filter_map(|rows| rows.upsert("")));
        Statement::new(&parts)
    }

    /// In a transaction that holds the head lock. `statement` is [`Self::statement`].
    pub async fn commit(
        &self,
        statement: Statement,
        connection: &mut PgConnection,
        shared: &Shared,
    ) -> Result<(), StoreError> {
        statement.execute(connection).await?;
        dead_letters::write(connection, &self.dead_letters).await?;
        dead_letters::close(&mut *connection, DeadLetterStatus::Retried, &self.retried).await?;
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
        shared.metrics.events.inc_by(self.events);
        shared.metrics.messages.inc_by(self.inbox.len() as u64);
        shared.metrics.duplicates.inc_by(self.duplicates);
        if !self.outgoing.is_empty() {
            shared.outbox_grew.send_replace(());
        }
    }
}
