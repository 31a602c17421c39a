//! Each aggregate by itself, through cqrs-es: given these events, when this command, then those events or that refusal.

mod article;
mod exception;
mod job;
mod proposal;
mod step;
