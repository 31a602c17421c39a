//! Loads what the rows of a page refer to with one query for the whole page.

use std::{collections::HashMap, hash::Hash, sync::Arc};

use async_graphql::{
    Context,
    dataloader::{DataLoader, Loader},
};
use docket_domain::{
    ArticleId, WorkItemId,
    kernel::{Subject, SubjectState},
};
use docket_projections::{
    approvals::{self, ArticleView},
    exceptions::{self, ExceptionView},
    work_items::{self, WorkItemView},
};
use docket_store::{Original, StoreError, dead_letters, deadlines, deadlines::StoredDeadline, history};
use jiff::Timestamp;
use sqlx::PgPool;

use super::{
    access::Access,
    budget::{PER_LOOKUP, PER_ROW},
    errors::Answered,
};

/// For all the times of one request together.
const MAX_PAST_BYTES: usize = 16 << 20;

pub(super) struct Related(pub PgPool);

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
type Found<V> = (Arc<Vec<V>>, usize);

/// Declares a key, and how to fetch each `(id, value, size)` for many of them.
macro_rules! related {
    ($key:ident($id:ty) -> $value:ty = |$pool:ident, $ids:ident| $rows:expr) => {
        #[derive(Clone, PartialEq, Eq, Hash)]
        pub(super) struct $key(pub $id);

        impl Loader<$key> for Related {
            type Value = Found<$value>;
            type Error = Arc<StoreError>;

            async fn load(&self, keys: &[$key]) -> Result<HashMap<$key, Self::Value>, Arc<StoreError>> {
                let ($pool, $ids) = (&self.0, keys.iter().map(|key| key.0.to_owned()).collect::<Vec<_>>());
                let mut found: HashMap<_, Self::Value> = HashMap::new();
                for (id, value, size) in $rows {
                    let (values, bytes) = found.entry($key(id)).or_default();
                    Arc::make_mut(values).push(value);
                    *bytes += size;
                }
                Ok(found)
            }
        }
    };
}

related!(WorkItemWithId(WorkItemId) -> WorkItemView = |pool, ids| {
    work_items::with_ids(&ids).all_if_modest(pool).await?.map(|(item, size)| (item.id.clone(), item, size))
});
related!(ExceptionsOf(WorkItemId) -> ExceptionView = |pool, ids| {
    let found = exceptions::of_work_items(&ids).all_if_modest(pool).await?;
    found.filter_map(|(exception, size)| Some((exception.id.subject.id::<WorkItemId>()?, exception, size)))
});
related!(ArticlesOf(WorkItemId) -> ArticleView = |pool, ids| {
    let found = approvals::articles_of_work_items(&ids).all_if_modest(pool).await?;
    found.filter_map(|(article, size)| Some((article.work_item_id()?, article, size)))
});
related!(ArticleWithId(ArticleId) -> ArticleView = |pool, ids| {
    approvals::articles_with_ids(ids).all_if_modest(pool).await?.flat_map(|(article, size)| {
        [&[article.id], &article.state.aliases[..]].concat().into_iter().map(move |id| (id, article.clone(), size))
    })
});
related!(DeadlinesOf(Subject) -> StoredDeadline = |pool, ids| {
    deadlines::of_subjects(pool, &ids).await?.into_iter().map(|(id, deadline)| (id, deadline, 0))
});
related!(OriginalOf(i64) -> Arc<Original> = |pool, ids| {
    dead_letters::originals_if_modest(pool, &ids).await?.into_iter().map(|(id, original)| (id, original.into(), 0))
});
related!(StateAsOf((Timestamp, Subject)) -> Arc<SubjectState> = |pool, keys| states_as_of(pool, keys).await?);

/// The time as of which something was asked for. What it refers to is then shown as of the same time.
pub(super) type AsOf = Option<Timestamp>;

pub(super) async fn past(context: &Context<'_>, subject: Subject, as_of: Timestamp) -> Answered<Arc<SubjectState>> {
    Ok(load(context, StateAsOf((as_of, subject))).await?.pop().unwrap_or_default())
}

async fn states_as_of(
    pool: &PgPool,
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
        for history in history::of_subjects_if_modest(pool, &subjects, Some(as_of)).await? {
            bytes += history.excess_bytes + history.events.len() * PER_ROW;
            found.push(((as_of, history.subject.clone()), history.fold().into(), history.excess_bytes));
        }
    }
    Ok(found)
}
