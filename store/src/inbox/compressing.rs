//! Compresses each message by itself, so that it takes as little room alone as in a backlog, and can be erased alone.
//! What makes it small is a dictionary that is trained on earlier traffic.

use std::io;

use sqlx::PgConnection;
use tokio::task::JoinHandle;
use zstd::bulk;

use super::{Frame, Original, frame::plain_text, masking::masked};
use crate::StoreError;

const LEVEL: i32 = 1;
const DICTIONARY_BYTES: usize = 16 << 10;
const SAMPLES: usize = 200;
/// A dictionary helps only with a message's start.
const SAMPLE_BYTES: usize = 4 << 10;
/// Training is tried after [`SAMPLES`] messages, and then ever more rarely, down to once in so many.
const MAX_ROUND: usize = 500_000;
const ROUND_GROWTH: usize = 50;

/// It belongs to one connection, since after a failover the database may no longer have its dictionary.
pub(crate) struct Compressor {
    /// Its id and content.
    dictionary: Option<(i32, Vec<u8>)>,
    zstd: bulk::Compressor<'static>,
    text: Vec<u8>,
    /// Picked evenly from the `seen` messages of this round.
    samples: Vec<Vec<u8>>,
    seen: usize,
    round: usize,
    training: Option<JoinHandle<io::Result<Option<Vec<u8>>>>>,
}

fn zstd_with(dictionary: Option<&(i32, Vec<u8>)>) -> io::Result<bulk::Compressor<'static>> {
    bulk::Compressor::with_dictionary(LEVEL, dictionary.map_or(&[], |(_, content)| content))
}

impl Compressor {
    /// With the latest dictionary.
    pub async fn new(connection: &mut PgConnection) -> Result<Self, StoreError> {
        let latest = sqlx::query_as("SELECT id, content FROM dictionaries ORDER BY id DESC LIMIT 1");
        let dictionary = latest.fetch_optional(connection).await?;
        let zstd = zstd_with(dictionary.as_ref()).map_err(StoreError::Compression)?;
        Ok(Self { dictionary, zstd, text: vec![], samples: vec![], seen: 0, round: SAMPLES, training: None })
    }

    pub fn compress(&mut self, original: &Original) -> Result<Frame, StoreError> {
        plain_text(original, &mut self.text)?;
        self.sample();
        let bytes = self.zstd.compress(&self.text).map_err(StoreError::Compression)?;
        self.text.clear();
        self.text.shrink_to(16 * SAMPLE_BYTES);
        Ok(Frame { dictionary: self.dictionary.as_ref().map(|(id, _)| *id), bytes })
    }

    fn sample(&mut self) {
        self.seen += 1;
        let sample = || self.text[..self.text.len().min(SAMPLE_BYTES)].to_vec();
        if self.samples.len() < SAMPLES {
            self.samples.push(sample());
        } else if let Some(replaced) = self.samples.get_mut(rand::random_range(0..self.seen)) {
            *replaced = sample();
        }
        if self.seen >= self.round && self.training.is_none() {
            let (samples, present) = (std::mem::take(&mut self.samples), zstd_with(self.dictionary.as_ref()));
            self.training = Some(tokio::task::spawn_blocking(move || train(&samples, present?)));
            (self.seen, self.round) = (0, MAX_ROUND.min(self.round * ROUND_GROWTH));
        }
    }

    /// If training has found a better dictionary, stores it and uses it from now on.
    pub async fn keep_up(&mut self, connection: &mut PgConnection) -> Result<(), StoreError> {
        let Some(training) = self.training.take_if(|training| training.is_finished()) else { return Ok(()) };
        match training.await? {
            Ok(Some(content)) => {
                let insert = sqlx::query_scalar("INSERT INTO dictionaries (content) VALUES ($1) RETURNING id");
                let dictionary = Some((insert.bind(&content).fetch_one(connection).await?, content));
                self.zstd = zstd_with(dictionary.as_ref()).map_err(StoreError::Compression)?;
                self.dictionary = dictionary;
            }
            Ok(None) => {}
            Err(error) => tracing::debug!("these messages make no dictionary: {error}"),
        }
        Ok(())
    }
}

/// A dictionary, if it makes the samples a tenth smaller than the present one does.
fn train(samples: &[Vec<u8>], present: bulk::Compressor<'_>) -> io::Result<Option<Vec<u8>>> {
    let content = zstd::dict::from_samples(&masked(samples), DICTIONARY_BYTES)?;
    let size = |mut zstd: bulk::Compressor<'_>| {
        samples.iter().map(|sample| Ok(zstd.compress(sample)?.len())).sum::<io::Result<usize>>()
    };
    let is_better = size(bulk::Compressor::with_dictionary(LEVEL, &content)?)? * 10 < size(present)? * 9;
    Ok(is_better.then_some(content))
}
