//! The TicketException aggregate.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{ExceptionId, ExceptionRefusal, Level, TicketId};
use crate::{
    ArticleId, ExceptionType, Id, PersonId, Refusal, RoleId, Text,
    calendar::Allowance,
    directory::who_was_told,
    kernel::{Decider, Upcaster, cqrs_aggregate, events, only_if},
    values::{vocabulary, with},
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TicketException {
    pub raised: Raising,
    pub solution: Option<Solution>,
    pub reopened_at: Option<Timestamp>,
    pub claimed_by: Option<PersonId>,
    pub snoozed_until: Option<Timestamp>,
    pub notes: Vec<Note>,
    pub ticket: Ticket,
    /// Since it was raised or last reopened.
    pub escalations: Vec<Level>,
    /// When its last claim ended, if it had a team then.
    pub released_at: Option<Timestamp>,
    pub postponement: Postponement,
}

/// By how much an exception's escalations are put off.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Postponement {
    pub since_start: SignedDuration,
    /// For the levels whose time starts again when a claim is released.
    pub since_release: SignedDuration,
    pub is_next_postponed: bool,
}

/// The contract that covers an exception's work item.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    pub name: Id,
    /// Unset unless a rule raised it.
    pub target: Option<Allowance>,
}

impl std::fmt::Display for Terms {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "the contract {}{}", self.name, with(" with the target ", &self.target))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Raising {
    #[serde(rename = "type")]
    pub kind: ExceptionType,
    /// If a rule raised it: the sequence number of the work item's event with which the condition began.
    pub started_by: Option<usize>,
    pub subject: Text,
    pub comment: Text,
    pub due_at: Timestamp,
    /// The same as `due_at`, except in format 1, where that could lie before the condition began.
    pub began_at: Timestamp,
    pub recorded_at: Timestamp,
    pub article_id: Option<ArticleId>,
    /// The last exception of the same type, of which this is a recurrence.
    pub previous: Option<ExceptionId>,
    pub wants_ticket: bool,
    /// Only version 2 of the shape has these two.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub contract: Option<Terms>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub team: Option<RoleId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Solution {
    pub at: Timestamp,
    pub resolution: Resolution,
    pub by: Option<PersonId>,
    pub reason: Option<Text>,
}

vocabulary!(Resolution { ConditionEnded, Cancelled, Retracted, Withdrawn, ByPerson, ByMessage, InZendesk });

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Note {
    pub at: Timestamp,
    pub by: Option<PersonId>,
    pub text: Text,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Ticket {
    #[default]
    Unwanted,
    /// Until the queues have been read up to the raising, in case the backlog holds the answer.
    Deferred,
    Requested,
    Linked(TicketId),
    NotConfigured,
}

#[derive(Clone, Debug)]
pub enum ExceptionCommand {
    Raise(Raising),
    Redate(Timestamp),
    Solve(Solution),
    Reopen { at: Timestamp, by: Option<PersonId>, reason: Option<Text> },
    Claim { by: PersonId, take_over: bool },
    Release { by: PersonId, at: Timestamp },
    Assign { to: PersonId, by: PersonId },
    Retarget(Option<Terms>),
    Route(Option<RoleId>),
    Escalate { level: Level, told: Vec<PersonId> },
    PostponeEscalation { from: Timestamp, until: Timestamp },
    Snooze { by: PersonId, until: Option<Timestamp> },
    Note(Note),
    RequestTicket,
    LinkTicket(TicketId),
    DoWithoutTicket,
}

events!(ExceptionEvent of TicketException, "Exception" {
    Raised(Raising),
    Redated { due_at: Timestamp, began_at: Timestamp },
    Solved(Solution),
    Reopened { at: Timestamp, by: Option<PersonId>, reason: Option<Text> },
    Claimed { by: PersonId },
    Released { by: PersonId, #[serde(default, skip_serializing_if = "Option::is_none")] at: Option<Timestamp> },
    Assigned { to: PersonId, by: PersonId },
    Retargeted { contract: Option<Terms> },
    Routed { team: Option<RoleId> },
    Escalated { level: Level, told: Vec<PersonId> },
    EscalationPostponed { from: Timestamp, until: Timestamp },
    Snoozed { by: PersonId, until: Option<Timestamp> },
    Noted(Note),
    TicketRequested {},
    TicketRetried {},
    TicketLinked { ticket_id: TicketId },
    TicketNotConfigured {},
});

impl Raising {
    pub fn is_by_rule(&self) -> bool {
        self.started_by.is_some()
    }
}

impl TicketException {
    /// False if it turned out never to have been due, or its rule was taken back.
    pub fn stands(&self) -> bool {
        self.solution
            .as_ref()
            .is_none_or(|how| !matches!(how.resolution, Resolution::Retracted | Resolution::Withdrawn))
    }

    pub fn is_open(&self) -> bool {
        self.solution.is_none()
    }
}

impl Solution {
    pub fn automatic(at: Timestamp, resolution: Resolution) -> Self {
        Self { at, resolution, by: None, reason: None }
    }

    /// How the comment begins with which Docket solves the ticket.
    pub fn ticket_words(&self) -> String {
        self.by.as_ref().map_or(self.solved_by().into(), |by| format!("Solved by {by}"))
    }

    /// The person, or the words that the old system's users know.
    pub fn solved_by(&self) -> &str {
        self.by.as_deref().unwrap_or(match self.resolution {
            Resolution::Retracted => "Retracted",
            Resolution::Withdrawn => "Withdrawn",
            Resolution::InZendesk => "Solved in Zendesk",
            _ => "Solved by TBS",
        })
    }
}

impl Ticket {
    pub fn id(&self) -> Option<&TicketId> {
        if let Self::Linked(id) = self { Some(id) } else { None }
    }
}

cqrs_aggregate!(TicketException as "TicketException": ExceptionCommand => ExceptionEvent);

impl Decider for TicketException {
    type Key = ExceptionId;

    const UPCASTERS: &[Upcaster] = &[None];

    /// An exception without a contract or a team keeps the released shapes.
    fn version(event: &ExceptionEvent) -> usize {
        match event {
            ExceptionEvent::Raised(raised) if raised.contract.is_some() || raised.team.is_some() => 2,
            ExceptionEvent::Released { at: Some(_), .. } => 2,
            _ => 1,
        }
    }

    fn decide(&self, command: ExceptionCommand) -> Result<Vec<ExceptionEvent>, Refusal> {
        use ExceptionCommand as Command;
        use ExceptionEvent as Event;
        let exists = !self.raised.kind.is_empty();
        match (command, &self.claimed_by) {
            (Command::Raise(raising), _) => only_if(!exists, Event::Raised(raising)),
            _ if !exists => Err(ExceptionRefusal::ExceptionNotFound.into()),
            (Command::Redate(due_at), _) => {
                let moved = (due_at, due_at) != (self.raised.due_at, self.raised.began_at);
                only_if(moved, Event::Redated { due_at, began_at: due_at })
            }
            (Command::Solve(solution), _) => {
                let at = solution.at.max(self.reopened_at.unwrap_or(self.raised.began_at));
                only_if(self.is_open(), Event::Solved(Solution { at, ..solution }))
            }
            (Command::Reopen { at, by, reason }, _) => only_if(!self.is_open(), Event::Reopened { at, by, reason }),
            (Command::Claim { .. } | Command::Assign { .. } | Command::Snooze { .. }, _) if !self.is_open() => {
                Err(ExceptionRefusal::ExceptionSolved.into())
            }
            (Command::Claim { by, take_over: false } | Command::Release { by, .. }, Some(holder)) if by != *holder => {
                Err(ExceptionRefusal::ClaimedByAnother(holder.clone()).into())
            }
            (Command::Claim { by, .. }, holder) => only_if(holder.as_ref() != Some(&by), Event::Claimed { by }),
            (Command::Release { by, at }, holder) => {
                only_if(holder.is_some(), Event::Released { by, at: self.raised.team.as_ref().map(|_| at) })
            }
            (Command::Assign { to, by }, holder) => only_if(holder.as_ref() != Some(&to), Event::Assigned { to, by }),
            (Command::Retarget(contract), _) => {
                only_if(contract != self.raised.contract, Event::Retargeted { contract })
            }
            (Command::Route(team), _) => only_if(self.is_open() && team != self.raised.team, Event::Routed { team }),
            (Command::Escalate { level, told }, _) => Ok(vec![Event::Escalated { level, told }]),
            (Command::PostponeEscalation { from, until }, _) => Ok(vec![Event::EscalationPostponed { from, until }]),
            (Command::Snooze { by, until }, _) => only_if(until != self.snoozed_until, Event::Snoozed { by, until }),
            (Command::Note(note), _) => Ok(vec![Event::Noted(note)]),
            (Command::RequestTicket, _) => match self.ticket {
                Ticket::Requested | Ticket::Linked(_) => only_if(self.ticket.id().is_none(), Event::TicketRetried {}),
                _ => only_if(self.is_open(), Event::TicketRequested {}),
            },
            (Command::LinkTicket(ticket_id), _) => {
                only_if(self.ticket.id() != Some(&ticket_id), Event::TicketLinked { ticket_id })
            }
            (Command::DoWithoutTicket, _) => only_if(self.ticket == Ticket::Requested, Event::TicketNotConfigured {}),
        }
    }

    fn evolve(&mut self, event: &ExceptionEvent) {
        match event.clone() {
            ExceptionEvent::Raised(raising) => {
                self.ticket = if raising.wants_ticket { Ticket::Deferred } else { Ticket::Unwanted };
                self.raised = raising;
            }
            ExceptionEvent::Redated { due_at, began_at } => {
                (self.raised.due_at, self.raised.began_at) = (due_at, began_at)
            }
            ExceptionEvent::Solved(solution) => {
                (self.solution, self.snoozed_until) = (Some(solution), None);
                if self.ticket == Ticket::Deferred {
                    self.ticket = Ticket::Unwanted;
                }
            }
            ExceptionEvent::Reopened { at, .. } => {
                (self.solution, self.reopened_at) = (None, Some(at));
                (self.escalations, self.postponement) = Default::default();
                if self.ticket == Ticket::Unwanted {
                    self.ticket = Ticket::Deferred;
                }
            }
            ExceptionEvent::Claimed { by: holder } | ExceptionEvent::Assigned { to: holder, .. } => {
                self.claimed_by = Some(holder)
            }
            ExceptionEvent::Released { at, .. } => {
                (self.claimed_by, self.released_at, self.postponement.since_release) = (None, at, SignedDuration::ZERO)
            }
            ExceptionEvent::Retargeted { contract } => self.raised.contract = contract,
            ExceptionEvent::Routed { team } => self.raised.team = team,
            ExceptionEvent::Escalated { level, .. } => {
                self.escalations.push(level);
                self.postponement.is_next_postponed = false;
            }
            ExceptionEvent::EscalationPostponed { from, until } => {
                let [since_start, since_release] = [self.postponement.since_start, self.postponement.since_release]
                    .map(|delay| delay.saturating_add(until.duration_since(from)));
                self.postponement = Postponement { since_start, since_release, is_next_postponed: true };
            }
            ExceptionEvent::Snoozed { until, .. } => self.snoozed_until = until,
            ExceptionEvent::Noted(note) => self.notes.push(note),
            ExceptionEvent::TicketRequested {} | ExceptionEvent::TicketRetried {} => self.ticket = Ticket::Requested,
            ExceptionEvent::TicketLinked { ticket_id } => self.ticket = Ticket::Linked(ticket_id),
            ExceptionEvent::TicketNotConfigured {} => self.ticket = Ticket::NotConfigured,
        }
    }

    fn occurred_at(event: &ExceptionEvent) -> Option<Timestamp> {
        match event {
            ExceptionEvent::Raised(raising) => Some(raising.began_at),
            ExceptionEvent::Solved(solution) => Some(solution.at),
            _ => None,
        }
    }

    fn sentence(id: &ExceptionId, event: &ExceptionEvent) -> String {
        let words = match event {
            ExceptionEvent::Raised(raised) => {
                let (contract, team) = (with(" under ", &raised.contract), with(", for the team ", &raised.team));
                format!("was raised as {}{contract}{team}: {}", raised.kind, raised.subject)
            }
            ExceptionEvent::Redated { due_at, .. } => format!("turned out to have been due at {due_at:.0}"),
            ExceptionEvent::Solved(solution) => match solution.resolution {
                Resolution::ConditionEnded => "was solved, because its condition ended".into(),
                Resolution::Cancelled => "was solved, because the work item was cancelled".into(),
                Resolution::Retracted => "was retracted, because a late fact showed that it was never due".into(),
                Resolution::Withdrawn => "was withdrawn, because its rule changed".into(),
                Resolution::ByMessage => "was solved by a message".into(),
                Resolution::InZendesk => "was solved in Zendesk".into(),
                Resolution::ByPerson => {
                    format!("was solved{}{}", with(" by ", &solution.by), with(": ", &solution.reason))
                }
            },
            ExceptionEvent::Reopened { by, reason, .. } => {
                format!("was reopened{}{}", with(" by ", by), with(": ", reason))
            }
            ExceptionEvent::Claimed { by } => format!("was claimed by {by}"),
            ExceptionEvent::Released { by, .. } => format!("was released by {by}"),
            ExceptionEvent::Assigned { to, by } => format!("was assigned to {to} by {by}"),
            ExceptionEvent::Retargeted { contract } => {
                format!("now falls under {}", contract.as_ref().map_or("no contract".into(), Terms::to_string))
            }
            ExceptionEvent::Routed { team } => {
                team.as_ref().map_or("has no team any more".into(), |team| format!("went to the team {team}"))
            }
            ExceptionEvent::Escalated { level, told } => {
                format!("was escalated to {}, because {}. {}", level.to, level.cause(), who_was_told(told))
            }
            ExceptionEvent::EscalationPostponed { from, until } => {
                format!("was to be escalated at {from:.0}, but as that has long passed, its team has until {until:.0}")
            }
            ExceptionEvent::Snoozed { by, until: Some(until) } => format!("was snoozed by {by} until {until:.0}"),
            ExceptionEvent::Snoozed { by, until: None } => format!("had its snooze ended by {by}"),
            ExceptionEvent::Noted(note) => format!("got a note{}: {}", with(" from ", &note.by), note.text),
            ExceptionEvent::TicketRequested {} => "needs a ticket".into(),
            ExceptionEvent::TicketRetried {} => "had its ticket tried again".into(),
            ExceptionEvent::TicketLinked { ticket_id } => format!("got Zendesk ticket {ticket_id}"),
            ExceptionEvent::TicketNotConfigured {} => "got no ticket, because Zendesk is not configured".into(),
        };
        format!("Exception {id} {words}")
    }
}
