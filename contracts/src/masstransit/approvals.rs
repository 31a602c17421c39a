//! The payloads of the Compliance queues.

use docket_domain::{
    ArticleId, ArticleStatus, Id, NotificationOutcome, Reference,
    approvals::{ArticleHeading, ArticleReport, ReportArticle},
    diagnostics::ReceiveDiagnostic,
    directory::{ChangePerson, ChangeRole, Contact, Membership, PersonChange, RoleCommand},
    kernel::AnyCommand,
};
use uuid::Uuid;

use super::envelope::Envelope;
use crate::payload::{Payload, Read};

fn article_id(payload: &Payload) -> Read<ArticleId> {
    payload.need("articleId", Payload::integer).map(ArticleId)
}

fn about_article(payload: &Payload, request: ArticleReport) -> Read<AnyCommand> {
    Ok(ReportArticle(article_id(payload)?, request).into())
}

/// Absent is zero, because MassTransit 5 leaves zero out.
fn number(payload: &Payload, field: &str) -> Read<i32> {
    payload.integer(field).map(Option::unwrap_or_default)
}

fn external_references(payload: &Payload) -> Read<Vec<Reference>> {
    let texts = payload.scalars("externalReferences")?.unwrap_or_default();
    texts.iter().map(|text| text.parse().map_err(|error| payload.problem("externalReferences", error))).collect()
}

pub(super) fn article_created(payload: &Payload) -> Read<AnyCommand> {
    let reference = |parts: &Payload| {
        let part = |name| parts.need(name, Payload::id::<Id>);
        Reference::from_parts(&part("domain")?, &part("type")?, &part("identifier")?)
            .map_err(|error| payload.problem("references", error))
    };
    let references = payload.objects("references", reference)?.unwrap_or_default();
    about_article(payload, ArticleReport::Created { object_type: number(payload, "objectTypeId")?, references })
}

pub(super) fn step_pending(payload: &Payload) -> Read<AnyCommand> {
    about_article(payload, ArticleReport::Notify { step: payload.need("stepId", Payload::integer)? })
}

/// Only the article's own clock and roles say what is due, so the other fields are not read.
pub(super) fn evaluate(payload: &Payload) -> Read<AnyCommand> {
    about_article(payload, ArticleReport::Evaluate)
}

pub(super) fn article_finished(payload: &Payload) -> Read<AnyCommand> {
    let status = payload.need("articleStatus", Payload::name)?;
    if matches!(status, ArticleStatus::Pending | ArticleStatus::Held | ArticleStatus::Returned) {
        return Err(payload.problem("articleStatus", format!("an article does not finish as {status}")));
    }
    let (id, object_type) = (article_id(payload)?, number(payload, "objectType")?);
    let heading = ArticleHeading { id, object_type, references: external_references(payload)? };
    about_article(payload, ArticleReport::Finished { heading, status })
}

pub(super) fn notification_outcome(payload: &Payload) -> Read<AnyCommand> {
    let has_channel = payload.member("channel")?.is_some_and(|name| !name.eq_ignore_ascii_case(NO_CHANNEL));
    let outcome = NotificationOutcome {
        article_id: article_id(payload)?,
        step: payload.integer("stepId")?.filter(|step| *step != 0),
        person: payload.need("personId", Payload::id)?,
        channel: if has_channel { payload.name("channel")? } else { None },
        delivered: payload.flag("delivered")?,
        reason: payload.text("reason")?,
    };
    about_article(
        payload,
        ArticleReport::Notified { references: external_references(payload)?, outcome, by_docket: false },
    )
}

pub(super) const NO_CHANNEL: &str = "None";

pub(super) fn role_user_removed(payload: &Payload) -> Read<AnyCommand> {
    let command = RoleCommand::Remove(Membership::new(payload.need("personId", Payload::id)?, None));
    Ok(ChangeRole { role: payload.need("roleId", Payload::id)?, change: command, announce: false }.into())
}

pub(super) fn contact_change(payload: &Payload) -> Read<AnyCommand> {
    let change = Contact {
        name: payload.text_or_empty("name")?,
        email: payload.text_or_empty("email")?,
        phone: payload.text_or_empty("phone")?,
        push_token: payload.text_or_empty("pushToken")?,
        channels: payload.names("channels")?.map(|channels| channels.into_iter().collect()),
    };
    Ok(ChangePerson { person: payload.need("personId", Payload::id)?, change: PersonChange::Contact(change) }.into())
}

pub(super) fn diagnostic(payload: &Payload, envelope: &Envelope) -> Read<AnyCommand> {
    let made_up = || envelope.message_id().unwrap_or_else(|| Uuid::new_v4().to_string()).parse();
    let id =
        payload.id("diagnosticId")?.map_or_else(made_up, Ok).map_err(|error| payload.problem("diagnosticId", error))?;
    Ok(ReceiveDiagnostic { id, message: payload.text("message")?.unwrap_or_default() }.into())
}
