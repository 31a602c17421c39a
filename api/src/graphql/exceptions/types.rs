use async_graphql::{ComplexObject, Context, Enum, ID, SimpleObject};
use docket_domain::{
    JobId,
    Scope::Read,
    WorkItemId,
    exceptions::{ExceptionId, TicketException},
    kernel::SubjectState,
};
use docket_projections::exceptions::{self, ExceptionView};
use jiff::Timestamp;

use crate::graphql::{
    access::{Access, Needs},
    errors::Answered,
    loaders::{AsOf, past},
    scalars::shown_id,
    work_items::{Priority, WorkItem},
};

/// A call to action for a dispatcher.
#[derive(SimpleObject)]
#[graphql(complex)]
pub(in crate::graphql) struct Exception {
    #[graphql(skip)]
    pub(super) key: ExceptionId,
    #[graphql(skip)]
    as_of: AsOf,
    /// Opaque.
    id: ID,
    /// The name of its rule, or the type it was raised with.
    #[graphql(name = "type")]
    kind: String,
    /// Whether it still needs attention.
    status: ExceptionStatus,
    /// Null for an exception about a job, or about an article that has no work item.
    work_item_id: Option<ID>,
    /// The article that it is about.
    article_id: Option<i32>,
    /// The job that it is about.
    job_id: Option<ID>,
    /// The work item's present priority.
    priority: Priority,
    /// What is wrong, in a line.
    subject: String,
    /// What to do about it.
    comment: String,
    /// When the rule's time ran out, or when it was raised on demand.
    due_at: Timestamp,
    /// When Docket recorded it. After a backlog, this is well after `dueAt`.
    raised_at: Timestamp,
    /// The earlier exception of which this is a recurrence.
    previous_id: Option<ID>,
    /// When the answering fact occurred, or when someone solved it.
    solved_at: Option<Timestamp>,
    /// A person's id, or "Solved by TBS", "Solved in Zendesk", "Retracted" or "Withdrawn".
    solved_by: Option<String>,
    /// How it came to be solved.
    resolution: Option<Resolution>,
    /// The reason given by the person who solved it.
    solved_reason: Option<String>,
    /// The name of the contract under which it fell due.
    contract: Option<String>,
    /// The time that the rule allowed under that contract, such as "4bh".
    target: Option<String>,
    /// The role that its route gives it to.
    team: Option<ID>,
    /// The role that it was last escalated to, since it was raised or reopened.
    escalated_to: Option<ID>,
    /// The dispatcher who is working on it.
    claimed_by: Option<ID>,
    /// The end of its latest snooze, which may have passed.
    snoozed_until: Option<Timestamp>,
    /// Oldest first.
    notes: Vec<Note>,
    /// Its Zendesk ticket.
    ticket_id: Option<ID>,
    #[graphql(skip)]
    ticket: exceptions::TicketState,
    /// Set in the restated view, whose exceptions were never raised and cannot be acted on.
    restatement: Option<Restatement>,
}

/// What the restated view was worked out from.
#[derive(SimpleObject)]
struct Restatement {
    /// The version of the rules that judged all of history.
    rule_version: u32,
    /// The last event that counted.
    position: i64,
    /// The time up to which it was judged.
    at: Timestamp,
}

#[ComplexObject]
impl Exception {
    /// Why there is or is not a ticket.
    async fn ticket_state(&self, context: &Context<'_>) -> TicketState {
        match self.ticket {
            exceptions::TicketState::Dormant if context.services().sending.tickets => TicketState::NotNeeded,
            exceptions::TicketState::Dormant | exceptions::TicketState::NotConfigured => TicketState::NotConfigured,
            exceptions::TicketState::NotNeeded => TicketState::NotNeeded,
            exceptions::TicketState::Pending => TicketState::Pending,
            exceptions::TicketState::Created => TicketState::Created,
        }
    }

    /// The work item that it is about.
    #[graphql(guard = "Needs([Read])")]
    async fn work_item(&self, context: &Context<'_>) -> Answered<Option<WorkItem>> {
        WorkItem::find(context, self.key.subject.id(), self.as_of).await
    }
}

impl Exception {
    pub fn past(id: &ExceptionId, subject_state: &SubjectState, as_of: Timestamp) -> Option<Self> {
        Some(Self {
            as_of: Some(as_of),
            ..ExceptionView::of(id, subject_state.get::<TicketException>(id)?, subject_state).into()
        })
    }

    pub(super) async fn as_of(context: &Context<'_>, id: &ExceptionId, as_of: Timestamp) -> Answered<Option<Self>> {
        Ok(Self::past(id, &*past(context, id.subject.clone(), as_of).await?, as_of))
    }

    pub async fn find(context: &Context<'_>, id: &ExceptionId) -> Answered<Option<Self>> {
        Ok(context.find(exceptions::with_id(id)).await?.map(Self::from))
    }
}

impl From<ExceptionView> for Exception {
    fn from(view: ExceptionView) -> Self {
        let (id, solution) = (view.id, view.solution.as_ref());
        let note = |note: &docket_domain::exceptions::Note| Note {
            at: note.at,
            by: shown_id(&note.by),
            text: note.text.to_string(),
        };
        Self {
            as_of: None,
            restatement: view.restatement.map(|exceptions::Restatement { rule_version, position, at }| Restatement {
                rule_version,
                position,
                at,
            }),
            work_item_id: id.subject.id::<WorkItemId>().map(ID::from),
            job_id: id.subject.id::<JobId>().map(ID::from),
            // So that no mutation takes it for the recorded one of the same number.
            id: if view.restatement.is_some() { format!("restated:{id}").into() } else { ID::from(&id) },
            key: id,
            kind: view.kind.to_string(),
            status: if solution.is_none() { ExceptionStatus::Open } else { ExceptionStatus::Solved },
            article_id: view.article_id.map(|id| id.0),
            priority: view.priority.into(),
            subject: view.subject.to_string(),
            comment: view.comment.to_string(),
            due_at: view.due_at,
            raised_at: view.raised_at,
            previous_id: shown_id(&view.previous),
            solved_at: solution.map(|solution| solution.at),
            solved_by: solution.map(|solution| solution.solved_by().into()),
            resolution: solution.map(|solution| solution.resolution.into()),
            solved_reason: solution.and_then(|solution| solution.reason.as_deref()).map(Into::into),
            contract: view.contract.as_ref().map(|terms| terms.name.to_string()),
            target: view.contract.and_then(|terms| Some(terms.target?.to_string())),
            team: shown_id(&view.team),
            escalated_to: view.escalated_to.last().map(ID::from),
            claimed_by: shown_id(&view.claimed_by),
            snoozed_until: view.snoozed_until,
            notes: view.notes.iter().map(note).collect(),
            ticket_id: shown_id(&view.ticket_id),
            ticket: view.ticket_state,
        }
    }
}

/// A remark on an exception. It is also added to the ticket.
#[derive(SimpleObject)]
struct Note {
    /// When it was made.
    at: Timestamp,
    /// Null if Docket made it.
    by: Option<ID>,
    /// Plain text.
    text: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
pub(super) enum ExceptionStatus {
    Open,
    Solved,
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "docket_domain::exceptions::Resolution")]
enum Resolution {
    ConditionEnded,
    /// The work item was cancelled.
    Cancelled,
    /// A late fact showed that it was never due.
    Retracted,
    /// Its rule was switched off or changed.
    Withdrawn,
    ByPerson,
    ByMessage,
    InZendesk,
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
enum TicketState {
    /// It was over before Docket caught up, exists only because a new rule reaches into the past, or was imported.
    NotNeeded,
    Pending,
    Created,
    NotConfigured,
}
