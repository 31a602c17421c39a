//! An export: one JSON object a line, as `docs/storage.md` describes it.

use std::io::{BufRead, Write};

use docket_domain::upgrade::FORMAT;
use futures::TryStreamExt;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use uuid::Uuid;

use super::{
    AuditError, Checkpoint, SNAPSHOT, checkpoint,
    stored::{self, Message},
};
use crate::{
    Database, StoreError, chain::Link, database::Migration, history::Meter, inbox::Decompressor, tasks::FOR_ALL,
    upgrade,
};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Line {
    Docket(Header),
    Event(Box<Link>),
    Message(Box<Message>),
    DeadLetter(Box<RawValue>),
    Delivery(Box<RawValue>),
    Task(Box<RawValue>),
    /// `lines` counts those before it, so that a file that lost some is noticed.
    End {
        lines: u64,
    },
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Header {
    pub format: u32,
    pub log_id: Uuid,
    pub head: Checkpoint,
    /// The rule version under which everything was being judged again; 0 after an import.
    pub rejudging: Option<u32>,
}

const ORIGINAL: &str = r#"received_at AS "receivedAt", queue, exchange, routing_key AS "routingKey", properties::text,
                          replace(encode(body, 'base64'), E'\n', '') AS body"#;

/// One consistent state, streamed.
pub async fn export(database: &Database, mut out: impl Write, meter: &Meter) -> Result<(), AuditError> {
    let mut snapshot = database.own_connection(SNAPSHOT).await?;
    let head = checkpoint(&mut snapshot).await?;
    let mut decompressor = Decompressor::new(database, &mut snapshot, None).await?;
    // An older log that is exported as it is has no table of tasks.
    let rejudging = match database.has(Migration::Tasks) {
        true => {
            format!("SELECT coalesce(substring(cause FROM '^rules:(.*)'), '0')::integer FROM tasks WHERE {FOR_ALL}")
        }
        false => "SELECT rule_version::integer FROM rejudging".into(),
    };
    let rejudging: Option<i32> = sqlx::query_scalar(&rejudging).fetch_optional(&mut snapshot).await?;
    meter.start(head.position);
    let mut text = vec![];
    let mut write = |line: Line| {
        text.clear();
        line.serialize(&mut serde_json::Serializer::with_formatter(&mut text, stored::Base64))
            .map_err(StoreError::from)?;
        text.push(b'\n');
        Ok::<_, AuditError>(out.write_all(&text).map(|()| 1)?)
    };
    let mut lines = write(Line::Docket(Header {
        format: if upgrade::is_owed(&mut snapshot).await? { 1 } else { FORMAT },
        log_id: database.log_id(),
        head,
        rejudging: rejudging.map(i32::unsigned_abs),
    }))?;
    // A message stands before its events, so that a verifier need remember only one.
    let query = stored::events_with_messages(database);
    let (mut rows, mut last_message) = (sqlx::query(&query).fetch(&mut snapshot), None);
    while let Some(row) = rows.try_next().await? {
        if let Some(message) = stored::message_of(&row, &mut last_message, &mut decompressor)? {
            lines += write(Line::Message(message.into()))?;
        }
        lines += write(Line::Event(stored::link_of(&row)?.into()))?;
        meter.advance(1);
    }
    drop(rows);
    let query = stored::other_messages(database);
    let mut rows = sqlx::query(&query).fetch(&mut snapshot);
    while let Some(row) = rows.try_next().await? {
        lines += write(Line::Message(Message::of(&row, &mut decompressor)?.into()))?;
    }
    drop(rows);
    let tables: [(fn(_) -> _, _); 2] = [
        (
            Line::DeadLetter,
            format!(r#"id, encode(fingerprint, 'hex') AS fingerprint, status, reason, closed_at AS "closedAt", closed_by AS "closedBy", {ORIGINAL} FROM dead_letters ORDER BY id"#),
        ),
        (Line::Delivery, r#"id, created_at AS "createdAt", destination, queue, pattern, thread, effect, follows FROM outbox ORDER BY number"#.into()),
    ];
    let tasks = format!("subject, lookup, task, cause, follows FROM tasks WHERE NOT {FOR_ALL} ORDER BY number");
    for (line, columns) in
        tables.into_iter().chain(database.has(Migration::Tasks).then_some((Line::Task as fn(_) -> _, tasks)))
    {
        let query = format!("SELECT to_json(line)::text FROM (SELECT {columns}) AS line");
        let mut rows = sqlx::query_scalar(&query).fetch(&mut snapshot);
        while let Some(row) = rows.try_next().await? {
            lines += write(line(RawValue::from_string(row).map_err(StoreError::from)?))?;
        }
    }
    write(Line::End { lines })?;
    Ok(out.flush()?)
}

pub(super) struct Reader<R> {
    input: R,
    text: String,
    /// Blank lines count only for the line number.
    line: u64,
    read: u64,
}

impl<R: BufRead> Reader<R> {
    pub fn open(input: R) -> Result<(Self, Header), AuditError> {
        let mut reader = Self { input, text: String::new(), line: 0, read: 0 };
        match reader.next() {
            Ok(Line::Docket(header)) if (1..=FORMAT).contains(&header.format) => Ok((reader, header)),
            Ok(Line::Docket(Header { format, .. })) => reader.mistake(format!("format {format} needs a later Docket")),
            Err(error @ AuditError::Io(_)) => Err(error),
            _ => reader.mistake("this is not a Docket export"),
        }
    }

    pub fn next(&mut self) -> Result<Line, AuditError> {
        let Some(line) = self.next_or_none()? else {
            return self.mistake("the export breaks off before its last line");
        };
        match line {
            Line::End { lines } if lines + 1 != self.read => {
                self.mistake(format!("the export should have {lines} lines before its last, but has {}", self.read - 1))
            }
            Line::End { .. } if self.next_or_none()?.is_some() => self.mistake("this follows the export's last line"),
            line => Ok(line),
        }
    }

    fn next_or_none(&mut self) -> Result<Option<Line>, AuditError> {
        loop {
            self.text.clear();
            self.line += 1;
            match self.input.read_line(&mut self.text) {
                Ok(0) => return Ok(None),
                Ok(_) if self.text.trim().is_empty() => continue,
                Ok(_) => self.read += 1,
                Err(error) => return self.mistake(error),
            }
            return serde_json::from_str(self.text.trim_start_matches('\u{FEFF}'))
                .map(Some)
                .or_else(|error| self.mistake(error));
        }
    }

    fn mistake<T>(&self, cause: impl ToString) -> Result<T, AuditError> {
        Err(AuditError::Export { line: self.line, cause: cause.to_string() })
    }
}
