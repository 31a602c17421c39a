use std::{collections::BTreeMap, sync::Arc};

use docket_domain::engine::{Dossier, NewEvent, Stored, Subject, World};
use sqlx::PgConnection;

use crate::StoreError;

/// A read model. It is written in the transaction that appends the events, so it is never behind.
#[async_trait::async_trait]
pub trait Projection: Send + Sync {
    async fn apply(&self, connection: &mut PgConnection, progress: &Progress<'_>) -> Result<(), StoreError>;
}

/// Some events, and the state after the last of them.
pub struct Progress<'a> {
    pub(crate) events: &'a [(i64, NewEvent)],
    pub(crate) world: &'a World,
}

pub struct Changed<'a, A: Stored> {
    pub key: &'a A::Key,
    pub state: &'a Arc<A>,
    pub subject: &'a Subject,
    pub dossier: &'a Dossier,
    /// Of the aggregate's first event among these.
    pub position: i64,
}

impl<'a> Progress<'a> {
    /// The aggregates of one type that the events changed, each once.
    pub fn changed<A: Stored + 'a>(&self) -> Vec<Changed<'a, A>> {
        let mut first = BTreeMap::new();
        for (position, new) in self.events {
            if let Some(key) = A::key_of(&new.event) {
                first.entry(key).or_insert((*position, &new.subject));
            }
        }
        let changed = |(key, (position, subject))| {
            let dossier = self.world.dossier(subject)?;
            Some(Changed { key, state: dossier.get::<A>(key)?, subject, dossier, position })
        };
        first.into_iter().filter_map(changed).collect()
    }
}
