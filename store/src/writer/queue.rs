//! Cuts what is waiting into batches. Requests and backlog take turns, and each keeps its own order.
//! It never waits to fill a batch, so a lone entry is committed at once.

use std::time::{Duration, Instant};

use tokio::sync::{
    mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel},
    oneshot,
};

use super::{Entry, entry::Results};

const MAX_BATCH: usize = 256;
const MAX_BATCH_BYTES: usize = 2 << 20;
/// A request waits for the batch that is being written and the one decided ahead, so for a while after one they are kept short.
const SHORT_BATCH: usize = 128;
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
    /// Since it was cut, so what was decided ahead for it does not stand.
    pub is_changed: bool,
    bytes: usize,
    senders: Vec<(usize, oneshot::Sender<Results>)>,
    /// Of the first `done` entries, until they are sent.
    results: Results,
    pub done: usize,
}

impl Batch {
    fn take(number: u64, first: WriteRequest, from: &mut UnboundedReceiver<WriteRequest>, size: usize) -> Self {
        let mut batch = Self {
            number,
            entries: vec![],
            is_backlog: false,
            is_changed: false,
            bytes: 0,
            senders: vec![],
            results: vec![],
            done: 0,
        };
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
            self.is_changed = true;
        }
    }

    /// Takes the results of the next entries, and answers the senders once all are there.
    pub fn answer(&mut self, results: Results) {
        self.done += results.len();
        self.results.extend(results);
        if self.done == self.entries.len() {
            let mut results = self.results.drain(..);
            for (count, sender) in self.senders.drain(..) {
                sender.send(results.by_ref().take(count).collect()).ok();
            }
        }
    }
}

pub(super) struct Queue {
    requests: UnboundedReceiver<WriteRequest>,
    backlog: UnboundedReceiver<WriteRequest>,
    /// The next batch, once it has been peeked at.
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
        self.peek();
        match self.peeked.take() {
            Some(batch) => Some(batch),
            None => tokio::select! {
                biased;
                Some(first) = self.requests.recv() => Some(self.request_batch(first)),
                Some(first) = self.backlog.recv() => Some(self.backlog_batch(first)),
                else => None,
            },
        }
    }

    /// The next batch, if anything waits. Nothing overtakes it any more, so it can be decided ahead.
    pub fn peek(&mut self) -> Option<&Batch> {
        if self.peeked.is_none() {
            let is_backlogs_turn = self.requests.is_empty() || !(self.last_was_backlog || self.backlog.is_empty());
            self.peeked = match is_backlogs_turn {
                true => self.backlog.try_recv().ok().map(|first| self.backlog_batch(first)),
                false => self.requests.try_recv().ok().map(|first| self.request_batch(first)),
            };
        }
        self.peeked.as_ref()
    }

    fn request_batch(&mut self, first: WriteRequest) -> Batch {
        (self.batches, self.last_was_backlog, self.short_until) = (self.batches + 1, false, Instant::now() + SHORT_FOR);
        Batch::take(self.batches, first, &mut self.requests, MAX_BATCH)
    }

    fn backlog_batch(&mut self, first: WriteRequest) -> Batch {
        (self.batches, self.last_was_backlog) = (self.batches + 1, true);
        let size = if Instant::now() < self.short_until { SHORT_BATCH } else { MAX_BATCH };
        Batch { is_backlog: true, ..Batch::take(self.batches, first, &mut self.backlog, size) }
    }
}
