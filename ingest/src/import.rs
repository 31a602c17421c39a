//! Takes in archived messages.

use std::{
    collections::BTreeMap,
    io::{BufRead, Read},
};

use docket_contracts::{MAX_BODY_BYTES, Meaning, Properties, masstransit::Decoder};
use docket_domain::{
    approvals::{ArticleReport, ReportArticle},
    kernel::Reply,
    upgrade::Upgrade,
};
use docket_store::{Entry, Inbound, Original, Rejection, Store, StoreError, history::Meter, now, worker};
use futures::{FutureExt, StreamExt, future::BoxFuture, stream::FuturesOrdered};
use serde::Deserialize;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};
use uuid::Uuid;

use crate::{Intake, intake::ARCHIVE};

const CHUNK: usize = 256;
const CHUNK_BYTES: usize = 4 << 20;
const CHUNKS_IN_FLIGHT: usize = 4;
/// Room for the largest body with every character escaped.
const MAX_LINE_BYTES: usize = 7 * MAX_BODY_BYTES;
const MAX_NAMED: usize = 20;

#[derive(Deserialize)]
#[serde(expecting = "an object with exchange, routing_key, properties and body")]
struct Archived {
    #[serde(default)]
    exchange: String,
    #[serde(default)]
    routing_key: String,
    #[serde(default)]
    properties: Properties,
    /// The raw text, or the JSON itself.
    body: Box<RawValue>,
}

#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error(
        "expected one JSON object a line, but line {line} is none: {cause}; the {before} messages before that were taken in, and importing the mended file again is safe"
    )]
    Unreadable { line: usize, before: usize, cause: String },
    #[error("cannot read the archive: {0}")]
    Io(#[from] std::io::Error),
    #[error("{0}")]
    Store(#[from] StoreError),
}

#[derive(Debug, Default)]
pub struct Imported {
    pub messages: usize,
    pub dead_letters: usize,
    /// They are not kept.
    pub overlong_lines: usize,
    /// The first of both kinds, by their lines.
    pub problems: BTreeMap<usize, String>,
}

impl Imported {
    fn note(&mut self, line: usize, problem: String) {
        self.problems.insert(line, problem);
        if self.problems.len() > MAX_NAMED {
            self.problems.pop_last();
        }
    }
}

type Commit = BoxFuture<'static, (Vec<usize>, Option<Vec<Result<Reply, Rejection>>>)>;

/// Hands an import's entries to the writer, a few chunks ahead of its commits.
pub(crate) struct Importing<'s> {
    store: &'s Store,
    so_far: Imported,
    /// Each with its line.
    chunk: Vec<(usize, Entry)>,
    chunk_bytes: usize,
    in_flight: FuturesOrdered<Commit>,
}

impl<'s> Importing<'s> {
    pub fn new(store: &'s Store) -> Self {
        Self { store, so_far: Imported::default(), chunk: vec![], chunk_bytes: 0, in_flight: FuturesOrdered::new() }
    }

    /// A message that is passed over has no entry.
    pub async fn add(&mut self, line: usize, bytes: usize, entry: Option<Entry>) -> Result<(), StoreError> {
        self.so_far.messages += 1;
        self.chunk.extend(entry.map(|entry| (line, entry)));
        self.chunk_bytes += bytes;
        if self.chunk.len() == CHUNK || self.chunk_bytes > CHUNK_BYTES {
            self.commit(CHUNKS_IN_FLIGHT).await
        } else {
            Ok(())
        }
    }

    async fn commit(&mut self, left_in_flight: usize) -> Result<(), StoreError> {
        let (lines, entries): (Vec<_>, _) = self.chunk.drain(..).unzip();
        self.in_flight.push_back(self.store.enqueue(entries).map(|results| (lines, results)).boxed());
        self.chunk_bytes = 0;
        while self.in_flight.len() > left_in_flight {
            let Some((lines, Some(results))) = self.in_flight.next().await else { return Err(StoreError::Timeout) };
            for (line, rejection) in
                std::iter::zip(lines, results).filter_map(|(line, result)| Some((line, result.err()?)))
            {
                self.so_far.dead_letters += 1;
                self.so_far.note(line, rejection.to_string());
            }
        }
        Ok(())
    }

    pub async fn finish(mut self) -> Result<Imported, StoreError> {
        self.commit(0).await?;
        worker::wake_all(self.store).await.map(|()| self.so_far)
    }
}

/// Reads a line into `line`, or passes over one that is too long. Returns how many bytes it had.
fn read_line(archive: &mut impl BufRead, line: &mut Vec<u8>) -> std::io::Result<usize> {
    line.clear();
    let read = archive.take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', line)?;
    Ok(if read > MAX_LINE_BYTES && !line.ends_with(b"\n") { read + archive.skip_until(b'\n')? } else { read })
}

impl Intake {
    /// `meter` counts bytes. Importing the same file again changes nothing.
    pub async fn import(&self, mut archive: impl BufRead, meter: &Meter) -> Result<Imported, ImportError> {
        let (mut importing, mut text, mut lines) = (Importing::new(&self.store), vec![], 0);
        for line in 1.. {
            let length = read_line(&mut archive, &mut text)?;
            meter.advance(length);
            match text.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&text).trim_ascii() {
                _ if length == 0 => break,
                _ if length > MAX_LINE_BYTES => {
                    lines += 1;
                    importing.so_far.overlong_lines += 1;
                    importing
                        .so_far
                        .note(line, format!("it has {length} bytes, and a line can have at most {MAX_LINE_BYTES}"));
                }
                [] => {}
                json => match serde_json::from_slice(json) {
                    Ok(record) => {
                        lines += 1;
                        importing.add(line, length, self.archived_entry(&record, lines)).await?;
                    }
                    Err(error) => {
                        let cause = error.to_string().replace(" at line 1 column", " at column");
                        importing.commit(0).await?;
                        return Err(ImportError::Unreadable { line, before: importing.so_far.messages, cause });
                    }
                },
            }
        }
        Ok(importing.finish().await?)
    }

    fn archived_entry(&self, record: &Archived, number: usize) -> Option<Entry> {
        let body =
            serde_json::from_str::<String>(record.body.get()).unwrap_or_else(|_| record.body.get().into()).into_bytes();
        // For a message with no identity, its place in the file is one.
        let place = Sha256::new_with_prefix(number.to_be_bytes())
            .chain_update(&record.routing_key)
            .chain_update(&body)
            .finalize();
        let original = Original {
            queue: ARCHIVE.into(),
            exchange: record.exchange.as_str().into(),
            routing_key: record.routing_key.as_str().into(),
            properties: record.properties.to_json(),
            body,
            received_at: now(),
        };
        let message = self
            .read(original, &record.properties, false, Uuid::from_bytes(std::array::from_fn(|index| place[index])))
            .ok()?;
        Some(Entry::Message(Inbound { watermark: None, ..message }.into()))
    }
}

/// For the upgrade: how another system finished an article, if that is what an imported message says.
pub fn archived_outcome(decoder: &Decoder, original: &Original) -> Option<Upgrade> {
    let properties: Properties = serde_json::from_str(&original.properties).ok()?;
    let decoded = decoder.decode(&original.exchange, None, &properties, &original.body);
    let Ok(Meaning::Command { command, occurred_at }) = decoded.meaning else { return None };
    let ReportArticle(_, ArticleReport::Finished { heading, status }) = command.of::<ReportArticle>()?.clone() else {
        return None;
    };
    let at = occurred_at.or(decoded.sent_at).or(properties.sent_at()).unwrap_or(original.received_at);
    Some(Upgrade::Outcome(heading, status, at.min(original.received_at)))
}
