//! How the latest commits went. The writer only notes it here, so whoever watches cannot hold it up.

use std::time::Instant;

use tokio::sync::watch;

use crate::StoreError;

pub(crate) struct Health(watch::Sender<Commits>);

#[derive(Clone)]
pub(crate) struct Commits {
    pub last: Instant,
    /// Since the last one that worked.
    pub failure: Option<String>,
    pub full: Option<(Instant, String)>,
}

impl Default for Health {
    fn default() -> Self {
        Self(watch::Sender::new(Commits { last: Instant::now(), failure: None, full: None }))
    }
}

impl Health {
    pub fn latest(&self) -> Commits {
        self.0.borrow().clone()
    }

    pub fn committed(&self) {
        self.0.send_modify(|commits| (commits.last, commits.failure) = (Instant::now(), None));
    }

    pub fn failed(&self, error: &StoreError) {
        self.0.send_modify(|commits| {
            commits.failure = Some(error.to_string());
            if error.is_lack_of_space() {
                commits.full = Some((Instant::now(), error.to_string()));
            }
        });
    }
}
