//! Walks the hash chain, in the database or in an export.

use std::{fmt, io::BufRead};

use futures::TryStreamExt;

use super::{
    AuditError, Checkpoint, SNAPSHOT, checkpoint,
    export::{Line, Reader},
    stored::{self, Message},
};
use crate::{
    Cause, Database,
    chain::{Hash, Link, digest_of},
    history::Meter,
    inbox::Decompressor,
    log::Metadata,
};

const ALTERED_MESSAGE: &str = "the message that it came from was changed or removed";

pub(super) struct Checker<'c> {
    /// What the log itself says is its end.
    head: Checkpoint,
    checkpoints: &'c [Checkpoint],
    last: Checkpoint,
    before_last: Hash,
    /// The cause and digest that the events of the last message must have.
    message: Option<(Cause, String)>,
}

fn breach<T>(position: i64, what: impl Into<String>) -> Result<T, AuditError> {
    Err(AuditError::Breach { position, what: what.into() })
}

impl<'c> Checker<'c> {
    pub fn new(head: Checkpoint, checkpoints: &'c [Checkpoint]) -> Self {
        Self { head, checkpoints, last: Checkpoint::default(), before_last: Hash::default(), message: None }
    }

    /// A message comes before its events.
    pub fn take_message(&mut self, message: &Message) {
        self.message = Some((Cause::Message(message.id), digest_of(&message.body)));
    }

    pub fn take(&mut self, link: &Link) -> Result<(), AuditError> {
        let (position, expected) = (link.position, self.last.position + 1);
        if position > expected {
            return breach(expected, format!("the event was removed or moved; the next is {position}"));
        }
        if position < expected {
            return breach(position, "an event was inserted or moved here");
        }
        if link.hash_after(&self.last.hash) != link.hash {
            // A forger may have given an inserted event the right hash, but not the one that it pushed on.
            return match (Link { position: position - 1, ..link.clone() }).hash_after(&self.before_last) == link.hash {
                true => breach(position - 1, "the event was inserted"),
                false => breach(position, "the event was changed, or is not the one that followed the one before it"),
            };
        }
        if position > self.head.position {
            return breach(position, "the event was added past the log's head");
        }
        let metadata: Metadata = serde_json::from_str(&link.metadata).or_else(|cause| self.unreadable(cause))?;
        if metadata.digest.is_some() && metadata.cause().zip(metadata.digest) != self.message {
            return breach(position, ALTERED_MESSAGE);
        }
        (self.before_last, self.last) = (self.last.hash, Checkpoint { position, hash: link.hash });
        match self.checkpoints.iter().any(|kept| kept.position == position && kept.hash != link.hash) {
            true => breach(position, "it differs from the checkpoint, so the chain was rewritten here or earlier"),
            false => Ok(()),
        }
    }

    pub fn finish(self) -> Result<Checkpoint, AuditError> {
        let vouched_for = self.checkpoints.iter().map(|kept| kept.position).fold(self.head.position, i64::max);
        if vouched_for > self.last.position {
            return breach(self.last.position + 1, format!("the events from here to {vouched_for} were cut off"));
        }
        if self.last != self.head {
            breach(self.last.position, "it differs from the log's head")
        } else {
            Ok(self.last)
        }
    }

    fn unreadable<T>(&self, cause: impl fmt::Display) -> Result<T, AuditError> {
        breach(self.last.position + 1, format!("the event cannot be read: {cause}"))
    }
}

/// Checks the chain, and the messages against their digests in it. Returns the head.
pub async fn verify_database(
    database: &Database,
    checkpoints: &[Checkpoint],
    meter: &Meter,
) -> Result<Checkpoint, AuditError> {
    let mut snapshot = database.own_connection(SNAPSHOT).await?;
    let mut checker = Checker::new(checkpoint(&mut snapshot).await?, checkpoints);
    let mut decompressor = Decompressor::new(database, &mut snapshot, None).await?;
    meter.start(checker.head.position);
    let query = stored::events_with_messages(database);
    let (mut rows, mut last_message) = (sqlx::query(&query).fetch(&mut snapshot), None);
    while let Some(row) = rows.try_next().await? {
        let message = stored::message_of(&row, &mut last_message, &mut decompressor);
        if let Some(message) = message.or_else(|cause| checker.unreadable(cause))? {
            checker.take_message(&message);
        }
        checker.take(&stored::link_of(&row).or_else(|cause| checker.unreadable(cause))?)?;
        meter.advance(1);
    }
    checker.finish()
}

/// Needs no database. `meter` counts events.
pub fn verify_export(
    export: impl BufRead,
    checkpoints: &[Checkpoint],
    meter: &Meter,
) -> Result<Checkpoint, AuditError> {
    let (mut reader, header) = Reader::open(export)?;
    let mut checker = Checker::new(header.head, checkpoints);
    meter.start(header.head.position);
    loop {
        match reader.next() {
            Ok(Line::Message(message)) => checker.take_message(&message),
            Ok(Line::Event(link)) => {
                checker.take(&link)?;
                meter.advance(1);
            }
            Ok(Line::End { .. }) => return checker.finish(),
            Ok(_) => {}
            Err(error @ AuditError::Export { .. }) if checker.last.position < header.head.position => {
                return breach(checker.last.position + 1, format!("the event is missing or cannot be read: {error}"));
            }
            Err(error) => return Err(error),
        }
    }
}
