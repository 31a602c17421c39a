//! What a resolver can reach, and the guard that every root field stands behind.

use std::sync::Arc;

use async_graphql::{Context, Guard};
use docket_domain::{Asker, Scope, kernel::Command};
use sqlx::PgPool;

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

pub(super) trait Access {
    fn asker(&self) -> &Asker;
    fn services(&self) -> &Services;
    fn budget(&self) -> &Budget;

    fn pool(&self) -> &PgPool {
        self.services().store.pool()
    }

    /// Commits the command in the asker's name.
    async fn request<C: Command>(&self, command: C) -> Answered<C::Reply> {
        Ok(self.services().store.request(command, self.asker()).await?)
    }
}

impl Access for Context<'_> {
    fn asker(&self) -> &Asker {
        self.data_unchecked()
    }

    fn services(&self) -> &Services {
        self.data_unchecked::<Arc<Services>>()
    }

    fn budget(&self) -> &Budget {
        self.data_unchecked::<Arc<Budget>>()
    }
}
