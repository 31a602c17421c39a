//! Loads what the rows of a page refer to with one query for the whole page.

use std::{collections::HashMap, hash::Hash, sync::Arc};

use async_graphql::{
    Context,
    dataloader::{DataLoader, Loader},
};
use docket_domain::kernel::{Subject, SubjectState};
use docket_store::{Session, StoreError};
use jiff::Timestamp;

use super::{
    access::Access,
    budget::{PER_LOOKUP, PER_ROW},
    errors::Answered,
};

/// For all the times of one request together.
const MAX_PAST_BYTES: usize = 16 << 20;

pub(super) struct Related(pub Session);

/// All that is related to `key`.
pub(super) async fn load<K, V>(context: &Context<'_>, key: K) -> Answered<Vec<V>>
where
    K: Send + Sync + Hash + Eq + Clone + 'static,
    V: Clone,
    Related: Loader<K, Value = Found<V>, Error = Arc<StoreError>>,
{
    context.budget().spend(PER_LOOKUP).await;
    let found = context.data_unchecked::<DataLoader<Related>>().load_one(key).await?;
    let Some((values, bytes)) = found else { return Ok(vec![]) };
    context.budget().spend(values.len() * PER_ROW + bytes).await;
    Ok(Arc::unwrap_or_clone(values))
}

/// With their size. They are shared until they are paid for, because any number of fields may ask for the same.
pub(super) type Found<V> = (Arc<Vec<V>>, usize);

/// Declares a key, and how to fetch each `(id, value, size)` for many of them.
macro_rules! related {
    ($key:ident($id:ty) -> $value:ty = |$session:ident, $ids:ident| $rows:expr) => {
        #[derive(Clone, PartialEq, Eq, Hash)]
        struct $key($id);

        impl async_graphql::dataloader::Loader<$key> for $crate::graphql::loaders::Related {
            type Value = $crate::graphql::loaders::Found<$value>;
            type Error = std::sync::Arc<docket_store::StoreError>;

            async fn load(&self, keys: &[$key]) -> Result<std::collections::HashMap<$key, Self::Value>, Self::Error> {
                let ($session, $ids) = (&self.0, keys.iter().map(|key| key.0.to_owned()).collect::<Vec<_>>());
                Ok($crate::graphql::loaders::by_key($rows, $key))
            }
        }
    };
}
pub(super) use related;

pub(super) fn by_key<I, K: Hash + Eq, V: Clone>(
    rows: impl IntoIterator<Item = (I, V, usize)>,
    key: fn(I) -> K,
) -> HashMap<K, Found<V>> {
    let mut found: HashMap<K, Found<V>> = HashMap::new();
    for (id, value, size) in rows {
        let (values, bytes) = found.entry(key(id)).or_default();
        Arc::make_mut(values).push(value);
        *bytes += size;
    }
    found
}

related!(StateAsOf((Timestamp, Subject)) -> Arc<SubjectState> = |session, keys| states_as_of(session, keys).await?);

/// The time as of which something was asked for. What it refers to is then shown as of the same time.
pub(super) type AsOf = Option<Timestamp>;

pub(super) async fn past(context: &Context<'_>, subject: Subject, as_of: Timestamp) -> Answered<Arc<SubjectState>> {
    Ok(load(context, StateAsOf((as_of, subject))).await?.pop().unwrap_or_default())
}

async fn states_as_of(
    session: &Session,
    mut keys: Vec<(Timestamp, Subject)>,
) -> Result<Vec<((Timestamp, Subject), Arc<SubjectState>, usize)>, StoreError> {
    keys.sort();
    let (mut found, mut bytes) = (vec![], 0);
    for of_one_time in keys.chunk_by(|one, next| one.0 == next.0) {
        if bytes > MAX_PAST_BYTES {
            return Err(StoreError::TooLarge);
        }
        let (as_of, subjects) =
            (of_one_time[0].0, Vec::from_iter(of_one_time.iter().map(|(_, subject)| subject.clone())));
        for history in session.histories(&subjects, Some(as_of)).await? {
            bytes += history.excess_bytes + history.events.len() * PER_ROW;
            found.push(((as_of, history.subject.clone()), history.fold().into(), history.excess_bytes));
        }
    }
    Ok(found)
}
