//! Sends the tickets and notices that open work missed while delivery was off.

use docket_domain::{
    Asker, Scope, Text,
    approvals::{Notification, StepId},
    exceptions::{TicketAction, TicketOrder},
    kernel::{Outcome, Outgoing},
    wiring::{CatchUp, Sending},
};
use docket_store::{CommandEntry, Rejection, Store, StoreError};
use uuid::Uuid;

const BATCH: usize = 256;

#[derive(Debug)]
pub struct Missed {
    /// `Ticket`, or a notice's channel.
    pub kind: &'static str,
    /// The exception's id, or the step as `article/step`.
    pub about: String,
    /// Whom a notice is for.
    pub person: Option<Text>,
    pub text: Text,
}

/// Returns what was sent, or with `dry_run` what would be.
pub async fn catch_up(
    store: &Store,
    sending: Sending,
    dry_run: bool,
    asker: &Asker,
) -> Result<Result<Vec<Missed>, Rejection>, StoreError> {
    let names: Vec<String> = sqlx::query_scalar(include_str!("sql/may_have_missed.sql"))
        .fetch_all(store.session(asker).pool_for(&[Scope::Admin])?)
        .await?;
    let (mut missed, id) = (vec![], Uuid::new_v4());
    for names in names.chunks(BATCH) {
        let command = |name: &String| Ok(CatchUp(name.parse()?, sending).into());
        let commands = names.iter().map(command).collect::<Result<Vec<_>, StoreError>>()?;
        match store.preview(&commands, asker, |_, outcome| missed_in(outcome)).await? {
            Ok(found) => missed.extend(found.into_iter().flatten()),
            Err(rejection) => return Ok(Err(rejection)),
        }
        if !dry_run {
            let requests = commands.into_iter().map(|command| CommandEntry::request(command, asker, id).into());
            let results = store.enqueue(requests.collect()).await.ok_or(StoreError::Timeout)?;
            if let Some(rejection) = results.into_iter().find_map(Result::err) {
                return Ok(Err(rejection));
            }
        }
    }
    Ok(Ok(missed))
}

fn missed_in(outcome: Outcome) -> Vec<Missed> {
    let missed = |outgoing: &Outgoing| match (outgoing.effect(), outgoing.effect::<Notification>()) {
        (Some(TicketOrder { exception, action: TicketAction::Create { .. }, comment, .. }), _) => {
            Some(Missed { kind: "Ticket", about: exception.to_string(), person: None, text: comment })
        }
        (_, notice) => notice.and_then(|notice| {
            let about = StepId { article: notice.article.id, number: notice.step? }.to_string();
            Some(Missed { kind: notice.channel.into(), about, person: Some(notice.person.into()), text: notice.title })
        }),
    };
    outcome.outgoing.iter().filter_map(missed).collect()
}
