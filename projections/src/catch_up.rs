//! Sends the tickets and notices that open work missed while delivery was off.

use docket_domain::{
    Text,
    engine::{Effect, Input, Outcome, Outgoing, Subject},
    exceptions::{TicketAction, TicketOrder},
    operations::Sending,
};
use docket_store::{Entry, Rejection, Store, StoreError};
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
    actor: &str,
) -> Result<Result<Vec<Missed>, Rejection>, StoreError> {
    let names: Vec<String> =
        sqlx::query_scalar(include_str!("sql/may_have_missed.sql")).fetch_all(store.pool()).await?;
    let (mut missed, id) = (vec![], Uuid::new_v4());
    for names in names.chunks(BATCH) {
        let input = |name: &String| Ok(Input::CatchUp(name.parse::<Subject>()?, sending));
        let inputs = names.iter().map(input).collect::<Result<Vec<_>, StoreError>>()?;
        match store.preview(&inputs, missed_in).await? {
            Ok(found) => missed.extend(found.into_iter().flatten()),
            Err(rejection) => return Ok(Err(rejection)),
        }
        if !dry_run {
            let requests =
                inputs.into_iter().map(|input| Entry::Request { input: input.into(), actor: actor.into(), id });
            let results = store.enqueue(requests.collect()).await.ok_or(StoreError::Timeout)?;
            if let Some(rejection) = results.into_iter().find_map(Result::err) {
                return Ok(Err(rejection));
            }
        }
    }
    Ok(Ok(missed))
}

fn missed_in(outcome: Outcome) -> Vec<Missed> {
    let missed = |outgoing| match outgoing {
        Outgoing::Send {
            effect: Effect::Ticket(TicketOrder { exception, action: TicketAction::Create { .. }, comment, .. }),
            ..
        } => Some(Missed { kind: "Ticket", about: exception.to_string(), person: None, text: comment }),
        Outgoing::Send { effect: Effect::Notify(notice), .. } => Some(Missed {
            kind: notice.channel.into(),
            about: format!("{}/{}", notice.article.id, notice.step?),
            person: Some(notice.person.into()),
            text: notice.title,
        }),
        _ => None,
    };
    outcome.outgoing.into_iter().filter_map(missed).collect()
}
