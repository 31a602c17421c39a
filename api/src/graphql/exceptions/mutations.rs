use async_graphql::{Context, ID, InputObject, Object};
use docket_domain::{
    Refusal,
    Scope::Dispatch,
    exceptions::{ChangeException, ExceptionChange, ExceptionId, ExceptionRefusal, RaiseException},
};
use jiff::Timestamp;

use super::Exception;
use crate::graphql::{
    access::{Access, Needs},
    errors::Answered,
    scalars::{self, optional_text, required_text, time},
};

#[derive(Default)]
pub(super) struct SingleMutations;

#[Object]
impl SingleMutations {
    /// Raises an exception now. If the work item has an open one of the type, that is returned.
    #[graphql(guard = "Needs([Dispatch])")]
    async fn raise_exception(&self, context: &Context<'_>, input: RaiseExceptionInput) -> Answered<Exception> {
        let (subject, comment) = (optional_text(input.subject), optional_text(input.comment));
        let raise = RaiseException {
            item: scalars::id(&input.work_item_id)?,
            kind: scalars::id(&input.kind)?,
            subject,
            comment,
        };
        changed(context, &context.request(raise).await?).await
    }

    /// Tells other dispatchers that you are on it. Someone else's claim is refused unless you take over.
    #[graphql(guard = "Needs([Dispatch])")]
    async fn claim_exception(
        &self,
        context: &Context<'_>,
        id: ID,
        #[graphql(default)] take_over: bool,
    ) -> Answered<Exception> {
        act(context, &id, ExceptionChange::Claim { take_over }).await
    }

    /// Gives up your claim.
    #[graphql(guard = "Needs([Dispatch])")]
    async fn release_exception(&self, context: &Context<'_>, id: ID) -> Answered<Exception> {
        act(context, &id, ExceptionChange::Release).await
    }

    /// Makes it someone's, as if they had claimed it, and tells them. If it has a team, they must be in a role that the
    /// routes name, or have contact details.
    #[graphql(guard = "Needs([Dispatch])")]
    async fn assign_exception(&self, context: &Context<'_>, id: ID, to: ID) -> Answered<Exception> {
        act(context, &id, ExceptionChange::AssignTo(scalars::id(&to)?)).await
    }

    /// Hides it from lists filtered with `snoozed: false` until the given time, and puts off its escalation. Null ends the snooze.
    #[graphql(guard = "Needs([Dispatch])")]
    async fn snooze_exception(&self, context: &Context<'_>, id: ID, until: Option<Timestamp>) -> Answered<Exception> {
        let until = until.map(time).transpose()?;
        act(context, &id, ExceptionChange::SnoozeUntil(until)).await
    }

    /// Adds a note, which also goes to the ticket.
    #[graphql(guard = "Needs([Dispatch])")]
    async fn note_exception(&self, context: &Context<'_>, id: ID, text: String) -> Answered<Exception> {
        let text = required_text("text", text)?;
        act(context, &id, ExceptionChange::Note(text)).await
    }

    /// Solves it. It is not raised again until its condition has ended and begun again.
    #[graphql(guard = "Needs([Dispatch])")]
    async fn solve_exception(&self, context: &Context<'_>, id: ID, reason: String) -> Answered<Exception> {
        let reason = required_text("reason", reason)?;
        act(context, &id, ExceptionChange::Solve { reason }).await
    }

    /// Opens a solved exception again, with its ticket.
    #[graphql(guard = "Needs([Dispatch])")]
    async fn reopen_exception(&self, context: &Context<'_>, id: ID, reason: Option<String>) -> Answered<Exception> {
        act(context, &id, ExceptionChange::Reopen { reason: optional_text(reason) }).await
    }
}

#[derive(InputObject)]
struct RaiseExceptionInput {
    /// The work item's authorization number.
    work_item_id: ID,
    /// A rule's name, or any other.
    #[graphql(name = "type")]
    kind: String,
    /// From the rule book's template unless given.
    subject: Option<String>,
    /// From the rule book's template unless given.
    comment: Option<String>,
}

async fn act(context: &Context<'_>, id: &str, change: ExceptionChange) -> Answered<Exception> {
    let id: ExceptionId = id.parse().map_err(|_| Refusal::from(ExceptionRefusal::ExceptionNotFound))?;
    context.request(ChangeException(id.clone(), change)).await?;
    changed(context, &id).await
}

async fn changed(context: &Context<'_>, id: &ExceptionId) -> Answered<Exception> {
    Ok(context.written(docket_projections::exceptions::with_id(id)).await?.into())
}
