use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, PoisonError},
};

const STARTING: &str = "starting";

/// What keeps this instance from being ready, by part. Each change is logged once.
#[derive(Clone, Default)]
pub struct Readiness(Arc<Mutex<BTreeMap<String, String>>>);

impl Readiness {
    /// The instance is not ready until `part` has reported.
    pub fn expect(&self, part: &str) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(part.into(), STARTING.into());
    }

    pub fn report(&self, part: &str, state: Result<(), String>) {
        let mut problems = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        // An outage is one line, however many parts meet it.
        let is_known = |problems: &BTreeMap<_, String>, problem: &str| problems.values().any(|known| known == problem);
        match state {
            Ok(()) => {
                if problems.remove(part).is_some_and(|was| was != STARTING && !is_known(&problems, &was)) {
                    tracing::info!("{part} is back");
                }
            }
            Err(problem) => {
                if !is_known(&problems, &problem) {
                    tracing::warn!("{part}: {problem}");
                }
                problems.insert(part.into(), problem);
            }
        }
    }

    pub fn problems(&self) -> Vec<String> {
        let problems = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        problems.iter().map(|(part, problem)| format!("{part}: {problem}")).collect()
    }
}
