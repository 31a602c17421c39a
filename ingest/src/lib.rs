//! Turns messages into commands for the store: from queues, archives, webhooks and dead letters.

mod consumer;
mod depths;
mod flush;
mod import;
mod inspection;
mod intake;
mod job_dead_letters;
mod progress;
mod retry;
mod sources;
pub mod spreadsheet;

pub use consumer::Consumer;
pub use depths::add_depths;
pub use flush::listen_for_flushes;
pub use import::{ImportError, Imported, archived_outcome};
pub use inspection::{Inspection, SeenPath, SeenType};
pub use intake::{Intake, ZENDESK_WEBHOOK};
pub use sources::{Source, lane_queues, sources};
