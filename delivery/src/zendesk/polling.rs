//! Finds the changes of tickets whose webhooks never came, as while Docket was stopped.

use docket_domain::{
    Asker, PersonId, Vocabulary,
    exceptions::{ReportTicket, TicketReport, TicketStatus},
};
use docket_store::{CommandEntry, Entry, Store, StoreError, now, polls};
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use uuid::Uuid;

use super::client::{Client, ZendeskError};

const NAME: &str = "zendesk";
/// For Zendesk's clock, and for a change that its list shows late.
const OVERLAP: SignedDuration = SignedDuration::from_mins(5);
const LONGEST_LOOK_BACK: SignedDuration = SignedDuration::from_hours(30 * 24);

#[derive(Deserialize)]
struct Page {
    tickets: Vec<Ticket>,
    meta: Meta,
}

#[derive(Deserialize)]
struct Ticket {
    id: u64,
    status: String,
    updated_at: Timestamp,
}

#[derive(Deserialize)]
struct Meta {
    has_more: bool,
    after_cursor: Option<String>,
}

/// Goes through the account's tickets, latest change first, as far back as the last poll.
pub(super) async fn poll(client: &Client, store: &Store) -> Result<(), ZendeskError> {
    let (url, started, mut cursor) = (client.base.join("api/v2/tickets"), now(), None);
    let since = polls::done_until(store.pool(), NAME).await?.max(started - LONGEST_LOOK_BACK) - OVERLAP;
    loop {
        let query = [("sort", Some("-updated_at")), ("page[size]", Some("100")), ("page[after]", cursor.as_deref())];
        let page = client.send(|| client.http.get(&url).query(&query)).await?;
        let Page { tickets, meta } = serde_json::from_value(page).map_err(|_| ZendeskError::Unreadable)?;
        // The hints for tickets that are not Docket's are refused, and leave no trace.
        let hints = tickets.iter().filter(|ticket| ticket.updated_at >= since).filter_map(hint).collect();
        store.enqueue(hints).await.ok_or(StoreError::Timeout)?;
        cursor = meta.after_cursor.filter(|_| meta.has_more && tickets.iter().all(|ticket| ticket.updated_at >= since));
        if cursor.is_none() {
            return Ok(polls::note(store.pool(), NAME, started).await?);
        }
    }
}

fn hint(ticket: &Ticket) -> Option<Entry> {
    let (ticket_id, seen) = (ticket.id.to_string().parse().ok()?, Some(TicketStatus::from_name(&ticket.status).ok()?));
    let zendesk = Asker::operator(PersonId::fixed(NAME));
    Some(CommandEntry::request(ReportTicket(ticket_id, TicketReport::Hint { seen }), &zendesk, Uuid::new_v4()).into())
}
