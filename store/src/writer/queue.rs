//! Cuts what is waiting into batches. Requests and backlog take turns, so neither waits for more than a batch of the
//! other, and each keeps its own order. It never waits to fill a batch, so a lone entry is committed at once.

use std::time::{Duration, Instant};

use tokio::sync::{
    mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel},
    oneshot,
};

use super::{Entry, entry::Results};

const MAX_BATCH: usize = 256;
const MAX_BATCH_BYTES: usize = 2 << 20;
/// A request waits for the batch that is being written, so for a while after one they are kept short.
const SHORT_BATCH: usize = 64;
const SHORT_FOR: Duration = Duration::from_secs(10);

struct WriteRequest {
    entries: Vec<Entry>,
    reply: oneshot::Sender<Results>,
}

/// Unbounded, but every sender waits for its replies, so prefetch and connections bound what is queued.
#[derive(Clone)]
pub(super) struct QueueSender(UnboundedSender<WriteRequest>);

impl QueueSender {
    /// Queues the entries at once. `None` means that the writer has stopped.
    pub fn send(&self, entries: Vec<Entry>) -> impl Future<Output = Option<Results>> + use<> {
        let (reply, results) = oneshot::channel();
        match entries.is_empty() {
            true => drop(reply.send(vec![])),
            false => drop(self.0.send(WriteRequest { entries, reply })),
        }
        async { results.await.ok() }
    }
}

/// Entries that are committed together, and who waits for how many of the results.
pub(super) struct Batch {
    /// Tells it from every other batch of this queue.
    pub number: u64,
    pub entries: Vec<Entry>,
    pub is_backlog: bool,
    bytes: usize,
    senders: Vec<(usize, oneshot::Sender<Results>)>,
}

impl Batch {
    fn take(number: u64, first: WriteRequest, from: &mut UnboundedReceiver<WriteRequest>, size: usize) -> Self {
        let mut batch = Self { number, entries: vec![], is_backlog: false, bytes: 0, senders: vec![] };
        for request in std::iter::once(first).chain(std::iter::from_fn(|| from.try_recv().ok())) {
            batch.senders.push((request.entries.len(), request.reply));
            batch.bytes += request.entries.iter().map(Entry::bytes).sum::<usize>();
            batch.entries.extend(request.entries);
            if batch.entries.len() >= size || batch.is_large() {
                break;
            }
        }
        batch.drop_abandoned();
        batch
    }

    pub fn is_large(&self) -> bool {
        self.bytes >= MAX_BATCH_BYTES
    }

    /// A person who has given up was told that the outcome is unknown, and a consumer that is gone gets its messages again.
    pub fn drop_abandoned(&mut self) {
        let abandoned = self.senders.iter().flat_map(|(count, sender)| std::iter::repeat_n(sender.is_closed(), *count));
        for (entry, _) in self.entries.iter_mut().zip(abandoned).filter(|(_, abandoned)| *abandoned) {
            *entry = Entry::Barrier;
        }
    }

    pub fn answer(self, results: Results) {
        let mut results = results.into_iter();
        for (count, sender) in self.senders {
            sender.send(results.by_ref().take(count).collect()).ok();
        }
    }
}

pub(super) struct Queue {
    requests: UnboundedReceiver<WriteRequest>,
    backlog: UnboundedReceiver<WriteRequest>,
    /// The backlog's next batch, once it has been peeked at.
    peeked: Option<Batch>,
    batches: u64,
    last_was_backlog: bool,
    short_until: Instant,
}

impl Queue {
    /// With the senders for requests and for the backlog.
    pub fn new() -> (Self, QueueSender, QueueSender) {
        let ((request_sender, requests), (backlog_sender, backlog)) = (unbounded_channel(), unbounded_channel());
        let short_until = Instant::now();
        let queue = Self { requests, backlog, peeked: None, batches: 0, last_was_backlog: true, short_until };
        (queue, QueueSender(request_sender), QueueSender(backlog_sender))
    }

    /// `None` once every sender is gone and nothing waits.
    pub async fn next(&mut self) -> Option<Batch> {
        let is_backlogs_turn = !self.last_was_backlog || self.requests.is_empty();
        let batch = match is_backlogs_turn && self.fill_peeked() {
            true => self.peeked.take()?,
            false => tokio::select! {
                biased;
                Some(first) = self.requests.recv() => self.request_batch(first),
                Some(first) = self.backlog.recv() => self.backlog_batch(first),
                else => return None,
            },
        };
        self.last_was_backlog = batch.is_backlog;
        Some(batch)
    }

    /// The backlog's next batch, unless a request is likely to come before it. Deciding it would then be undone, and
    /// its subjects read again.
    pub fn peek(&mut self) -> Option<&Batch> {
        let is_quiet = self.requests.is_empty() && Instant::now() >= self.short_until;
        (is_quiet && self.fill_peeked()).then_some(self.peeked.as_ref()?)
    }

    fn fill_peeked(&mut self) -> bool {
        if self.peeked.is_none() {
            self.peeked = self.backlog.try_recv().ok().map(|first| self.backlog_batch(first));
        }
        self.peeked.is_some()
    }

    fn request_batch(&mut self, first: WriteRequest) -> Batch {
        (self.batches, self.short_until) = (self.batches + 1, Instant::now() + SHORT_FOR);
        Batch::take(self.batches, first, &mut self.requests, MAX_BATCH)
    }

    fn backlog_batch(&mut self, first: WriteRequest) -> Batch {
        self.batches += 1;
        let size = if Instant::now() < self.short_until { SHORT_BATCH } else { MAX_BATCH };
        Batch { is_backlog: true, ..Batch::take(self.batches, first, &mut self.backlog, size) }
    }
}
