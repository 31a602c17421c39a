//! How the service is doing: status, diagnostics and caches.

mod status;

use async_graphql::{Context, ID, Object, SimpleObject};
use docket_domain::{
    Scope::{Admin, Read},
    diagnostics::{DiagnosticId, FlushCaches, SendDiagnostic},
    kernel::Subject,
};
use jiff::Timestamp;
use status::Status;
use uuid::Uuid;

use super::{
    access::{Access, Needs},
    errors::Answered,
    scalars,
};

#[derive(Default)]
pub(super) struct OperationQueries;

#[Object]
impl OperationQueries {
    /// How far the queues have been read, and what waits for an operator.
    #[graphql(guard = "Needs([Admin])", complexity = 5000)]
    async fn status(&self, context: &Context<'_>) -> Answered<Status> {
        let (mut status, services) =
            (docket_projections::rule_failures::status(context.session()).await?, context.services());
        docket_ingest::add_depths(&mut status, &services.intake.wiring, &services.buses).await;
        Ok(status.into())
    }

    /// A diagnostic message, to see whether it has come back.
    #[graphql(guard = "Needs([Read, Admin])")]
    async fn diagnostic(&self, context: &Context<'_>, id: ID) -> Answered<Option<Diagnostic>> {
        Diagnostic::find(context, scalars::id(&id)?).await
    }
}

#[derive(Default)]
pub(super) struct OperationMutations;

#[Object]
impl OperationMutations {
    /// Publishes a message that Docket itself consumes, to prove the way through the broker.
    #[graphql(guard = "Needs([Admin])")]
    async fn send_diagnostic(&self, context: &Context<'_>, message: String) -> Answered<Option<Diagnostic>> {
        let id: DiagnosticId = scalars::id(&Uuid::new_v4().to_string())?;
        context.request(SendDiagnostic { id: id.clone(), message: message.into() }).await?;
        Diagnostic::find(context, id).await
    }

    /// Makes every instance drop its caches: aggregates, OIDC keys and the Zendesk token.
    #[graphql(guard = "Needs([Admin])")]
    async fn flush_caches(&self, context: &Context<'_>) -> Answered<bool> {
        context.services().store.flush_caches();
        context.request(FlushCaches).await.map(|_| true)
    }
}

/// A message that proves the way through the broker.
#[derive(SimpleObject)]
struct Diagnostic {
    /// For the query `diagnostic`.
    id: ID,
    /// Its text.
    message: String,
    /// Null if another system sent it.
    sent_at: Option<Timestamp>,
    /// Null until it has come back.
    received_at: Option<Timestamp>,
}

impl Diagnostic {
    async fn find(context: &Context<'_>, id: DiagnosticId) -> Answered<Option<Self>> {
        let subject_state = context.session().state(Subject::of(&id), None).await?;
        Ok(subject_state.only::<docket_domain::diagnostics::Diagnostic>().map(|found| Self {
            id: id.into(),
            message: found.message.to_string(),
            sent_at: found.sent_at,
            received_at: found.received_at,
        }))
    }
}
