//! Read models and their queries. Each row is a function of an aggregate's state, and so of the log.

pub mod approvals;
pub mod exceptions;
pub mod jobs;
pub mod proposals;
mod upsert;
pub mod work_items;

use docket_store::Projection;

pub fn all() -> Vec<Box<dyn Projection>> {
    vec![
        Box::new(work_items::WorkItems),
        Box::new(exceptions::Exceptions),
        Box::new(approvals::Articles),
        Box::new(approvals::Directory),
        Box::new(proposals::Proposals),
        Box::new(jobs::Jobs),
    ]
}
