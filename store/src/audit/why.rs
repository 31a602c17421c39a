//! Follows an event's causes back to a message or a person's request.

use docket_domain::{
    Scope, Text, WorkItemId,
    exceptions::{ExceptionEvent, TicketException},
};

use super::{EventFilter, LoggedEvent, events};
use crate::{Cause, Listing, Original, Parameter, Session, StoreError, chain::digest_of, inbox};

/// The events that set a deadline, or that a later judging goes back to.
const GROUNDS: [&str; 6] =
    ["StepActivated", "StepExtended", "ExceptionRaised", "ExceptionReopened", "MessageScheduled", "ArticleSubmitted"];
const MAX_CHAIN: usize = 1000;

#[derive(Debug)]
pub struct Why {
    /// The event, its cause, that one's cause, and so on.
    pub chain: Vec<LoggedEvent>,
    /// What the last of them came from, unless that was a person's request; and whether it has the digest in the log.
    pub message: Option<(Original, bool)>,
}

pub async fn why(session: &Session, position: i64) -> Result<Option<Why>, StoreError> {
    let (mut chain, mut next) = (vec![], Some(at(position)));
    while let Some(candidates) = next.filter(|_| chain.len() < MAX_CHAIN) {
        let Some((_, event)) = candidates.reversed().page(session, None, 1).await?.rows.pop() else { break };
        next = cause_of(&event)?.map(|candidates| candidates.filter("position < $?", Some(event.position)));
        chain.push(event);
    }
    let Some(LoggedEvent { metadata, .. }) = chain.last() else { return Ok(None) };
    let ids = if let Some(Cause::Message(id)) = metadata.cause() { vec![id] } else { vec![] };
    let message = inbox::read(session.database_for(&[Scope::Audit])?, &ids, |original| original).await?.pop().map(
        |(_, original)| {
            let unaltered = metadata.digest == Some(digest_of(&original.body));
            (original, unaltered)
        },
    );
    Ok(Some(Why { chain, message }))
}

fn at(position: i64) -> Listing<LoggedEvent> {
    events(EventFilter { position: Some(position), ..EventFilter::default() })
}

fn of_aggregate(kind: &str, id: &str) -> Listing<LoggedEvent> {
    events(EventFilter {
        aggregate_type: Some(kind.into()),
        aggregate_id: Some(Text::from(id)),
        ..EventFilter::default()
    })
}

/// The events of which the last one is the cause.
fn cause_of(event: &LoggedEvent) -> Result<Option<Listing<LoggedEvent>>, StoreError> {
    if let Some((id, ExceptionEvent::Raised(raised))) = event.decode()?.of::<TicketException>()
        && let (Some(item), Some(sequence)) = (&id.subject.id::<WorkItemId>(), raised.started_by)
    {
        // Whichever command made Docket look, the fact that began the condition is why.
        return Ok(Some(of_aggregate("WorkItem", item).filter("sequence = $?", Some(sequence as i64))));
    }
    let rules = || of_aggregate("RuleBook", "rules");
    Ok(match (event.metadata.follows.as_ref().and_then(|position| position.parse().ok()), event.metadata.cause()) {
        (Some(position), _) => Some(at(position)),
        (None, Some(Cause::Rules(version))) => {
            Some(rules().filter("(payload -> 'Published' ->> 'version')::bigint = $?", Some(i64::from(version))))
        }
        (None, Some(Cause::Upgrade)) => Some(rules().filter("event_type = $?", Some(Text::from("RulesUpgraded")))),
        (None, Some(Cause::Deadline)) => {
            let grounds = Parameter::Texts(GROUNDS.map(Into::into).into());
            Some(of_aggregate(&event.aggregate_type, &event.aggregate_id).filter("event_type = ANY($?)", Some(grounds)))
        }
        (None, Some(Cause::Message(_) | Cause::Request(_) | Cause::Delivery(_)) | None) => None,
    })
}
