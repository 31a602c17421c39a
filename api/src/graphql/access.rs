//! What a resolver can reach, and the guard that every root field stands behind.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use async_graphql::{Context, Guard};
use docket_domain::{Asker, Scope, kernel::Command};
use docket_store::{Listing, Session};
use serde::de::DeserializeOwned;

use super::{
    budget::Budget,
    errors::{Answered, Failure},
};
use crate::Services;

/// Any one of the scopes.
pub(super) struct Needs<const N: usize>(pub [Scope; N]);

impl<const N: usize> Guard for Needs<N> {
    async fn check(&self, context: &Context<'_>) -> async_graphql::Result<()> {
        Ok(context.asker().require_any(&self.0).map_err(Failure::from)?)
    }
}

/// How many of a request's commands asked for what already held.
#[derive(Default)]
pub(super) struct Unchanged(pub AtomicUsize);

pub(super) trait Access {
    fn session(&self) -> &Session;
    fn services(&self) -> &Services;
    fn budget(&self) -> &Budget;
    fn unchanged(&self) -> Option<&Unchanged>;

    fn asker(&self) -> &Asker {
        self.session().asker()
    }

    /// The one row of a listing, if the asker may see it.
    async fn find<T: DeserializeOwned + Send + Unpin + 'static>(&self, listing: Listing<T>) -> Answered<Option<T>> {
        Ok(listing.all(self.session()).await?.pop())
    }

    /// The row that the asker's command has just changed. Whoever was allowed to change it is shown the result, even
    /// someone who has thereby left its readers. It is missing only if someone has damaged the read model.
    async fn written<T: DeserializeOwned + Send + Unpin + 'static>(&self, listing: Listing<T>) -> Answered<T> {
        let row = listing.all(&self.services().store.session(Asker::docket())).await?.pop();
        row.ok_or_else(|| Failure::new("FAILED", "the change is recorded, but its read model lacks it; rebuild that"))
    }

    /// Commits the command in the asker's name.
    async fn request<C: Command>(&self, command: C) -> Answered<C::Reply> {
        let (reply, changed) = self.services().store.request_change(command, self.asker()).await?;
        self.unchanged().map(|count| count.0.fetch_add(usize::from(!changed), Relaxed));
        Ok(reply)
    }
}

impl Access for Context<'_> {
    fn session(&self) -> &Session {
        self.data_unchecked()
    }

    fn services(&self) -> &Services {
        self.data_unchecked::<Arc<Services>>()
    }

    fn budget(&self) -> &Budget {
        self.data_unchecked::<Arc<Budget>>()
    }

    fn unchanged(&self) -> Option<&Unchanged> {
        self.data_opt::<Arc<Unchanged>>().map(Arc::as_ref)
    }
}
