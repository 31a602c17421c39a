//! Takes in archived messages.

use std::io::BufRead;

use docket_contracts::Properties;
use docket_store::{Entry, Inbound, Original, StoreError, deadlines, history::Meter, now};
use futures::{StreamExt, stream::FuturesOrdered};
use serde::Deserialize;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};
use uuid::Uuid;

use crate::{Intake, intake::ARCHIVE};

const CHUNK: usize = 256;
const CHUNKS_IN_FLIGHT: usize = 4;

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
        "expected one JSON object a line, but: {cause}; the {before} messages before that were taken in, and importing the mended file again is safe"
    )]
    Unreadable { before: usize, cause: serde_json::Error },
    #[error("{0}")]
    Store(#[from] StoreError),
}

#[derive(Debug, Default)]
pub struct Imported {
    pub messages: usize,
    pub dead_letters: usize,
}

impl Intake {
    /// `meter` counts bytes. Importing the same file again changes nothing.
    pub async fn import(&self, mut archive: impl BufRead, meter: &Meter) -> Result<Imported, ImportError> {
        if archive.fill_buf().is_ok_and(|start| start.starts_with("\u{FEFF}".as_bytes())) {
            archive.consume(3);
        }
        let mut records = serde_json::Deserializer::from_reader(archive).into_iter::<Archived>();
        let (mut imported, mut in_flight, mut chunk, mut offset) =
            (Imported::default(), FuturesOrdered::new(), vec![], 0);
        let unreadable = loop {
            let record = records.next();
            let is_last = !matches!(record, Some(Ok(_)));
            meter.advance(records.byte_offset() - std::mem::replace(&mut offset, records.byte_offset()));
            if let Some(Ok(record)) = &record {
                imported.messages += 1;
                chunk.extend(self.archived_entry(record, imported.messages));
            }
            if is_last || chunk.len() == CHUNK {
                in_flight.push_back(self.store.in_turn(std::mem::take(&mut chunk)));
            }
            while in_flight.len() > if is_last { 0 } else { CHUNKS_IN_FLIGHT } {
                let results = in_flight.next().await.flatten().ok_or(StoreError::Timeout)?;
                imported.dead_letters += results.iter().filter(|result| result.is_err()).count();
            }
            if is_last {
                break record.and_then(Result::err);
            }
        };
        match unreadable {
            Some(cause) => Err(ImportError::Unreadable { before: imported.messages, cause }),
            None => Ok(deadlines::wake_all(&self.store).await.map(|()| imported)?),
        }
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
        let message = self.read(
            original,
            &record.properties,
            false,
            Uuid::from_bytes(std::array::from_fn(|index| place[index])),
        )?;
        Some(Entry::Message(Inbound { watermark: None, ..message }.into()))
    }
}
