//! Loads what the rows of a page refer to with one query for the whole page.

use std::{collections::HashMap, hash::Hash, sync::Arc};

use async_graphql::{
    Context,
    dataloader::{DataLoader, Loader},
};
use docket_domain::{
    Id,
    approvals::ArticleId,
    engine::{Deadline, Dossier, Subject},
};
use docket_projections::{
    approvals::{self, ArticleView},
    exceptions::{self, ExceptionView},
    work_items::{self, WorkItemView},
};
use docket_store::{Original, StoreError, dead_letters, deadlines, history};
use jiff::Timestamp;
use sqlx::PgPool;

use super::errors::Answered;

pub(super) struct Related(pub PgPool);

/// All that is related to `key`.
pub(super) async fn load<K, V>(context: &Context<'_>, key: K) -> Answered<Vec<V>>
where
    K: Send + Sync + Hash + Eq + Clone + 'static,
    Related: Loader<K, Value = Vec<V>, Error = Arc<StoreError>>,
{
    Ok(context.data_unchecked::<DataLoader<Related>>().load_one(key).await?.unwrap_or_default())
}

/// Declares a key, and how to fetch the `(id, value)` pairs for many of them.
macro_rules! related {
    ($key:ident($id:ty) -> $value:ty = |$pool:ident, $ids:ident| $pairs:expr) => {
        #[derive(Clone, PartialEq, Eq, Hash)]
        pub(super) struct $key(pub $id);

        impl Loader<$key> for Related {
            type Value = Vec<$value>;
            type Error = Arc<StoreError>;

            async fn load(&self, keys: &[$key]) -> Result<HashMap<$key, Vec<$value>>, Arc<StoreError>> {
                let ($pool, $ids) = (&self.0, keys.iter().map(|key| key.0.to_owned()).collect::<Vec<_>>());
                let mut found: HashMap<_, Vec<_>> = HashMap::new();
                for (id, value) in $pairs {
                    found.entry($key(id)).or_default().push(value);
                }
                Ok(found)
            }
        }
    };
}

related!(WorkItemWithId(Id) -> WorkItemView = |pool, ids| {
    work_items::with_ids(&ids).all(pool).await?.into_iter().map(|item| (item.id.clone(), item))
});
related!(ExceptionsOf(Id) -> ExceptionView = |pool, ids| {
    let found = exceptions::of_work_items(&ids).all(pool).await?;
    found.into_iter().filter_map(|exception| Some((exception.id.subject.work_item_id()?.clone(), exception)))
});
related!(ArticlesOf(Id) -> ArticleView = |pool, ids| {
    let found = approvals::articles_of_work_items(&ids).all(pool).await?;
    found.into_iter().filter_map(|article| Some((article.work_item_id()?.clone(), article)))
});
related!(ArticleWithId(ArticleId) -> ArticleView = |pool, ids| {
    approvals::articles_with_ids(ids).all(pool).await?.into_iter().flat_map(|article| {
        [&[article.id], &article.state.aliases[..]].concat().into_iter().map(move |id| (id, article.clone()))
    })
});
related!(DeadlinesOf(Id) -> Deadline = |pool, ids| deadlines::of_work_items(pool, &ids).await?);
related!(OriginalOf(i64) -> Original = |pool, ids| dead_letters::originals(pool, &ids).await?);
related!(DossierAsOf((Timestamp, Subject)) -> Arc<Dossier> = |pool, keys| dossiers_as_of(pool, keys).await?);

/// The time as of which something was asked for. What it refers to is then shown as of the same time.
pub(super) type AsOf = Option<Timestamp>;

pub(super) async fn past(context: &Context<'_>, subject: Subject, as_of: Timestamp) -> Answered<Arc<Dossier>> {
    Ok(load(context, DossierAsOf((as_of, subject))).await?.pop().unwrap_or_default())
}

async fn dossiers_as_of(
    pool: &PgPool,
    mut keys: Vec<(Timestamp, Subject)>,
) -> Result<Vec<((Timestamp, Subject), Arc<Dossier>)>, StoreError> {
    keys.sort();
    let mut found = vec![];
    for of_one_time in keys.chunk_by(|one, next| one.0 == next.0) {
        let (as_of, subjects) =
            (of_one_time[0].0, Vec::from_iter(of_one_time.iter().map(|(_, subject)| subject.clone())));
        for history in history::of_subjects(pool, &subjects, Some(as_of)).await? {
            found.push(((as_of, history.subject.clone()), history.fold().into()));
        }
    }
    Ok(found)
}
