//! What can be queued for the writer. Each entry is decided by itself, so a refusal of one changes nothing for the others
//! in its batch.

use std::{collections::BTreeSet, sync::Arc};

use docket_domain::{
    Asker,
    kernel::{AnyCommand, Reply, RunTask, Source, Subject, Wake},
    upgrade::Upgrade,
};
use jiff::Timestamp;
use sqlx::PgConnection;
use uuid::Uuid;

use crate::{Cause, Inbound, Rejection, StoreError, now, outbox, tasks};

pub(super) type Results = Vec<Result<Reply, Rejection>>;

#[derive(Clone, Debug)]
pub enum Entry {
    Message(Arc<Inbound>),
    Command(Box<CommandEntry>),
    /// Everything that was in the queue at this time stands before this entry.
    Watermark {
        queue: Arc<str>,
        read_until: Timestamp,
    },
    /// Nothing. Its commit shows that all before it is committed, and that the database takes writes.
    Barrier,
}

/// A command that did not come as a message.
#[derive(Clone, Debug)]
pub struct CommandEntry {
    pub(super) command: AnyCommand,
    /// Unset for Docket itself.
    pub(super) asker: Option<Asker>,
    pub(super) source: Source,
    pub(super) cause: Cause,
    pub(super) follows: Option<i64>,
    pub(super) completes: Option<Row>,
    /// When it was asked for, or fell due.
    pub asked_at: Timestamp,
}

/// What a command completes, and is deleted in the same commit. If it is gone already, the command is skipped, so it
/// takes effect once however many instances hand it over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Row {
    Outbox(i64),
    /// It stays if the command is refused.
    Task(i64),
}

impl Row {
    /// Under the head lock. Returns those that are still there, and deletes the outbox's.
    pub async fn claim(connection: &mut PgConnection, rows: BTreeSet<Self>) -> Result<BTreeSet<Self>, StoreError> {
        let (mut delivered, mut run) = (vec![], vec![]);
        for row in rows {
            match row {
                Self::Outbox(number) => delivered.push(number),
                Self::Task(number) => run.push(number),
            }
        }
        let (delivered, run) =
            (outbox::remove(&mut *connection, delivered).await?, tasks::waiting(connection, run).await?);
        Ok(delivered.into_iter().map(Self::Outbox).chain(run.into_iter().map(Self::Task)).collect())
    }
}

impl CommandEntry {
    pub(crate) fn by_docket(command: AnyCommand, cause: Cause, follows: Option<i64>) -> Self {
        Self { command, asker: None, source: Source::Docket, cause, follows, completes: None, asked_at: now() }
    }

    pub fn request(command: impl Into<AnyCommand>, asker: &Asker, id: Uuid) -> Self {
        Self {
            asker: Some(asker.clone()),
            source: Source::Live,
            ..Self::by_docket(command.into(), Cause::Request(id), None)
        }
    }

    pub fn deadline(subject: Subject, due_at: Timestamp) -> Self {
        Self { asked_at: due_at, ..Self::by_docket(RunTask(Wake, subject).into(), Cause::Deadline, None) }
    }

    /// What a sender reports about the outbox row with this id, which followed from that event.
    pub fn delivery(command: impl Into<AnyCommand>, id: Uuid, follows: Option<i64>) -> Self {
        Self::by_docket(command.into(), Cause::Delivery(id), follows)
    }

    /// Makes it the result of the outbox row with this number.
    pub fn delivered(self, number: i64) -> Self {
        Self { completes: Some(Row::Outbox(number)), ..self }
    }

    pub(crate) fn task(command: AnyCommand, number: i64, cause: Cause, follows: Option<i64>) -> Self {
        Self { completes: Some(Row::Task(number)), ..Self::by_docket(command, cause, follows) }
    }

    pub(crate) fn upgrade(part: Upgrade) -> Self {
        Self { source: Source::Upgrade, ..Self::by_docket(part.into(), Cause::Upgrade, None) }
    }
}

impl From<CommandEntry> for Entry {
    fn from(entry: CommandEntry) -> Self {
        Self::Command(entry.into())
    }
}

impl Entry {
    pub(super) fn message(&self) -> Option<&Inbound> {
        if let Self::Message(message) = self { Some(message) } else { None }
    }

    pub(super) fn bytes(&self) -> usize {
        self.message().map_or(0, |message| message.original.body.len())
    }

    pub(super) fn rows_completed_by(entries: &[Self]) -> BTreeSet<Row> {
        entries
            .iter()
            .filter_map(|entry| if let Self::Command(entry) = entry { entry.completes } else { None })
            .collect()
    }
}
