//! All that a decision may know besides the log. The caller passes it in, so a decision reads no clock, and the same
//! context and state always give the same outcome.

use std::{any::Any, sync::Arc};

use jiff::Timestamp;

use super::{Asker, Watermarks};

#[derive(Clone, Copy)]
pub struct CommandContext<'a> {
    pub asker: &'a Asker,
    pub source: Source,
    pub now: Timestamp,
    pub occurred_at: Timestamp,
    pub watermarks: &'a dyn Watermarks,
    /// Since when people have been able to reach Docket without a break.
    pub serving_since: Timestamp,
    /// The one that the command came as.
    pub message: Option<&'a dyn MessageBody>,
}

pub trait MessageBody: Sync {
    /// The JSON object that the sender meant, without its envelope.
    fn payload(&self) -> Option<&str>;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    /// A message from the broker, or a person.
    Live,
    /// A dead letter that had come live.
    Retry,
    Import,
    Upgrade,
    /// Nothing of it is kept, so no work is left for later.
    Preview,
    /// A deadline, a task or a delivery's result.
    Docket,
}

impl<'a> CommandContext<'a> {
    /// No deadline passes in it.
    pub fn preview(asker: &'a Asker, now: Timestamp) -> Self {
        Self {
            asker,
            source: Source::Preview,
            now,
            occurred_at: now,
            watermarks: &Timestamp::MIN,
            serving_since: now,
            message: None,
        }
    }
}

/// The compiled rule book. The kernel only passes it on, and stamps its version on each event.
#[derive(Clone, Debug)]
pub struct RulesInForce {
    pub version: u32,
    pub(crate) compiled: Arc<dyn Any + Send + Sync>,
}

impl Default for RulesInForce {
    fn default() -> Self {
        Self { version: 0, compiled: Arc::new(()) }
    }
}
