//! Handles dead letters again, under today's mapping and rules.
//!
//! They are a backlog: one of them may answer a deadline that another has made overdue. So no deadline passes while they
//! are decided, and all letters about one subject are committed together. Whoever fires deadlines in between sees each
//! work item either without its letters or with all of them.

use std::collections::HashMap;

use docket_domain::{Asker, kernel::Subject};
use docket_store::{Entry, Inbound, Original, Rejection, Session, StoreError, dead_letters};
use uuid::Uuid;

use crate::Intake;

const BATCH: usize = 256;
const BATCH_BYTES: i64 = 8 << 20;
/// Past this, even one subject's letters take several commits.
const MAX_BATCH_BYTES: i64 = 64 << 20;

#[derive(Clone, Copy)]
struct Letter {
    id: i64,
    bytes: i64,
}

impl Intake {
    /// Gives the result for each of the letters that exists.
    pub async fn retry(&self, ids: &[i64], by: &Asker) -> Result<Vec<(i64, Result<(), Rejection>)>, StoreError> {
        let session = &self.store.session(by);
        let sizes = dead_letters::sizes(session, ids).await?;
        let letters = sizes.into_iter().map(|(id, bytes)| vec![Letter { id, bytes }]);
        let mut results = vec![];
        for batch in batches(self.by_subject(session, batches(letters)).await?) {
            let (mut handed_over, mut entries) = (vec![], vec![]);
            for (id, message) in self.decoded(session, &batch).await? {
                let Some(message) = message else {
                    dead_letters::discard(session, id).await?;
                    results.push((id, Ok(())));
                    continue;
                };
                handed_over.push(id);
                entries.push(Entry::Message(
                    Inbound { watermark: None, retry: Some((id, by.person.to_string())), ..message }.into(),
                ));
            }
            let committed = self.store.enqueue(entries).await.ok_or(StoreError::Timeout)?;
            results.extend(std::iter::zip(handed_over, committed.into_iter().map(|result| result.map(drop))));
        }
        results.sort_by_key(|(id, _)| *id);
        Ok(results)
    }

    /// Each subject stands where its oldest letter stood.
    async fn by_subject(&self, session: &Session, batches: Vec<Vec<i64>>) -> Result<Vec<Vec<Letter>>, StoreError> {
        let (mut groups, mut places) = (Vec::<Vec<Letter>>::new(), HashMap::<Subject, usize>::new());
        for batch in batches {
            for (id, message) in self.decoded(session, &batch).await? {
                let bytes = message.as_ref().map_or(0, |message| message.original.body.len() as i64);
                let subject = message.and_then(|message| message.content.ok()?.subject());
                let place = subject.map_or(groups.len(), |subject| *places.entry(subject).or_insert(groups.len()));
                groups.resize_with(groups.len().max(place + 1), Vec::new);
                groups[place].push(Letter { id, bytes });
            }
        }
        Ok(groups)
    }

    /// In the order of `ids`. Docket's own announcements and ignored types have no message.
    async fn decoded(&self, session: &Session, ids: &[i64]) -> Result<Vec<(i64, Option<Inbound>)>, StoreError> {
        let mut originals: HashMap<i64, Original> = dead_letters::originals(session, ids).await?.into_iter().collect();
        let decode = |(id, original): (i64, Original)| {
            let properties = serde_json::from_str(&original.properties)?;
            // The same on every retry, so that two operators cannot make it take effect twice.
            let own_id = Uuid::from_u64_pair(self.store.database().log_id().as_u64_pair().0, id.unsigned_abs());
            Ok((id, self.read(original, &properties, false, own_id).ok()))
        };
        ids.iter().filter_map(|id| originals.remove_entry(id)).map(decode).collect()
    }
}

/// The letters' ids, cut between groups.
fn batches(groups: impl IntoIterator<Item = Vec<Letter>>) -> Vec<Vec<i64>> {
    let (mut batches, mut last, mut bytes) = (vec![], vec![], 0);
    for (index, letter) in groups.into_iter().flat_map(|group| group.into_iter().enumerate()) {
        if (index == 0 && (last.len() >= BATCH || bytes >= BATCH_BYTES)) || bytes >= MAX_BATCH_BYTES {
            batches.push(std::mem::take(&mut last));
            bytes = 0;
        }
        last.push(letter.id);
        bytes += letter.bytes;
    }
    batches.push(last);
    batches
}
