//! The Step aggregate: one role's say on an article.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    ApprovalRefusal, Assignee, Decision, Extension, OnTimeout, Staff, StepId, StepPlan, StepStatus, Tally, Timer,
    Verdict, Vote, Votes,
};
use crate::{
    Channel, NotificationOutcome, PersonId, Refusal, RoleId, Text,
    calendar::Allowance,
    kernel::{Decider, Upcaster, cqrs_aggregate, events, only_if},
    values::{listed, lower, with},
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Step {
    pub plan: StepPlan,
    pub status: StepStatus,
    pub staff: Staff,
    /// Those who were assignees, and have been replaced.
    #[serde(skip)]
    replaced: BTreeSet<PersonId>,
    /// People named by an administrator, who stand in for the role.
    pub handed_to: Vec<PersonId>,
    pub escalated: bool,
    /// From when to when its own role had it, if it was escalated.
    pub first_period: Option<(Timestamp, Timestamp)>,
    pub activated_at: Option<Timestamp>,
    pub timer: Option<Timer>,
    /// The step would approve on its timeout, but no assignee has been told of it.
    pub awaits_notification: bool,
    pub notices: BTreeMap<PersonId, Notice>,
    pub verdict: Option<Verdict>,
    /// In place of a verdict, if it needs several people.
    pub votes: Votes,
    /// The time that it had when its article was sent back.
    pub time_left: Option<Allowance>,
    pub timed_out: bool,
    pub finished_at: Option<Timestamp>,
}

/// How far telling one assignee has come.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Notice {
    pub awaited: BTreeSet<Channel>,
    pub reached: bool,
}

pub enum StepCommand {
    Plan(StepPlan),
    /// `timer` is used only if the step starts, or starts over with other people.
    Assign {
        staff: Staff,
        timer: Option<Timer>,
        at: Timestamp,
    },
    /// With the same people, who have not heard of it yet.
    Restart {
        timer: Option<Timer>,
        at: Timestamp,
    },
    Block,
    Pause(Option<Allowance>),
    HandOver {
        to: Vec<PersonId>,
        reason: Option<Text>,
    },
    Finish {
        by: PersonId,
        decision: Decision,
        comment: Option<Text>,
        at: Timestamp,
    },
    Bypass(Timestamp),
    Cancel(Timestamp),
    TimeOut(Timestamp),
    Extend {
        due_at: Timestamp,
        because: Extension,
    },
    Remind,
    Notify {
        person: PersonId,
        channels: BTreeSet<Channel>,
    },
    RecordNotification(NotificationOutcome),
}

events!(StepEvent of Step, "Step" {
    Planned(StepPlan),
    Activated { staff: Staff, timer: Option<Timer>, at: Timestamp },
    Reassigned(Staff),
    Blocked {},
    HandedOver { to: Vec<PersonId>, reason: Option<Text> },
    Decided { verdict: Verdict, at: Timestamp },
    Voted(Vote),
    VoteEnded { status: StepStatus, tally: Tally, at: Timestamp },
    Paused { time_left: Option<Allowance> },
    Bypassed { at: Timestamp },
    Cancelled { at: Timestamp },
    TimedOut { status: StepStatus, due_at: Timestamp, at: Timestamp },
    Escalated { due_at: Timestamp },
    TimeoutWithheld {},
    Extended { due_at: Timestamp, because: Extension },
    Reminded {},
    NotificationRequested { person: PersonId, channels: BTreeSet<Channel> },
    NotificationEnded(NotificationOutcome),
});

impl Step {
    pub fn is_finished(&self) -> bool {
        self.finished_at.is_some()
    }

    /// The role that has the step, or will get it first.
    pub fn role(&self) -> &RoleId {
        if self.staff.role.is_empty() { &self.plan.role } else { &self.staff.role }
    }

    pub fn assignees(&self) -> impl Iterator<Item = &PersonId> {
        self.staff.assignees.iter().map(|assignee| &assignee.person)
    }

    pub(super) fn was_assigned_to(&self, person: &PersonId) -> bool {
        self.replaced.contains(person) || self.assignees().any(|assignee| assignee == person)
    }

    /// Whether one of its assignees would still have it, in the same role.
    pub(super) fn keeps_anyone(&self, staff: &Staff) -> bool {
        staff.role == self.staff.role
            && staff.assignees.iter().any(|new| self.assignees().any(|old| *old == new.person))
    }

    pub fn has_reached(&self, person: &PersonId) -> bool {
        self.notices.get(person).is_some_and(|notice| notice.reached)
    }

    /// Not reached, and no notice is on its way.
    pub(super) fn is_untold(&self, person: &PersonId) -> bool {
        !self.notices.contains_key(person) || self.failed_to_reach(person)
    }

    /// Every way of telling the person has been tried, and none worked.
    pub fn failed_to_reach(&self, person: &PersonId) -> bool {
        self.notices.get(person).is_some_and(|notice| !notice.reached && notice.awaited.is_empty())
    }

    /// Its one decision, or its votes.
    pub fn verdicts(&self) -> impl Iterator<Item = &Verdict> {
        self.verdict.iter().chain(self.votes.0.iter().map(|vote| &vote.verdict))
    }

    /// How many more must approve.
    pub(super) fn still_needs(&self) -> usize {
        self.plan.need().saturating_sub(self.votes.tally().yes)
    }

    /// Whether as many members as it still needs have been reached, in person or through a delegate.
    pub(super) fn has_reached_enough(&self) -> bool {
        let reached = self.staff.assignees.iter().filter(|one| self.has_reached(&one.person));
        BTreeSet::from_iter(reached.map(Assignee::principal)).len() >= self.still_needs()
    }

    /// In whose name the person may act now.
    pub(super) fn acting(&self, by: &PersonId) -> Result<&Assignee, ApprovalRefusal> {
        match (&self.verdict, self.staff.assignees.iter().find(|assignee| assignee.person == *by)) {
            (Some(verdict), _) => {
                Err(ApprovalRefusal::StepAlreadyDecided { by: verdict.by.person.clone(), status: self.status })
            }
            _ if self.votes.of(by).is_some() => Err(ApprovalRefusal::AlreadyVoted(by.clone())),
            _ if self.timed_out => Err(ApprovalRefusal::StepTimedOut(self.status)),
            (None, None) if self.escalated => Err(ApprovalRefusal::StepEscalated(self.role().clone())),
            _ if self.status == StepStatus::Paused => Err(ApprovalRefusal::ArticleReturned),
            _ if self.status != StepStatus::Pending => Err(ApprovalRefusal::StepNotPending(self.status)),
            (None, assignee) => assignee.ok_or_else(|| ApprovalRefusal::NotAnAssignee(by.clone())),
        }
    }

    fn finish(
        &self,
        by: PersonId,
        decision: Decision,
        comment: Option<Text>,
        at: Timestamp,
    ) -> Result<Vec<StepEvent>, Refusal> {
        if self.verdicts().any(|verdict| verdict.by.person == by && verdict.decision == decision) {
            return Ok(vec![]);
        }
        let verdict = Verdict { by: self.acting(&by)?.clone(), decision, comment };
        let Some(terms) = self.plan.vote else { return Ok(vec![StepEvent::Decided { verdict, at }]) };
        let members = self.staff.assignees.iter().filter(|one| one.on_behalf_of.is_none()).count();
        let tally = self.votes.tally().with(decision);
        let end =
            tally.result(terms, members.saturating_sub(1)).map(|status| StepEvent::VoteEnded { status, tally, at });
        Ok(std::iter::once(StepEvent::Voted(Vote { verdict, at })).chain(end).collect())
    }

    fn time_out(&self, due_at: Timestamp, at: Timestamp) -> StepEvent {
        let timed_out = |status| StepEvent::TimedOut { status, due_at, at };
        match self.plan.on_timeout {
            OnTimeout::Escalate if self.plan.fallback_role.as_ref().is_some_and(|role| role != self.role()) => {
                StepEvent::Escalated { due_at }
            }
            OnTimeout::Expire | OnTimeout::Escalate => timed_out(StepStatus::Expired),
            OnTimeout::Deny => timed_out(StepStatus::Denied),
            // Silence does not outvote anyone.
            OnTimeout::Approve if self.votes.tally().no > 0 => timed_out(StepStatus::Expired),
            OnTimeout::Approve if self.has_reached_enough() => timed_out(StepStatus::Authorized),
            OnTimeout::Approve => StepEvent::TimeoutWithheld {},
        }
    }

    fn end(&mut self, status: StepStatus, at: Timestamp) {
        (self.status, self.finished_at, self.awaits_notification) = (status, Some(at), false);
    }

    fn stand_down(&mut self, status: StepStatus) {
        (self.status, self.timer, self.awaits_notification) = (status, None, false);
        self.restaff(Staff { role: self.staff.role.clone(), ..Staff::default() });
    }

    fn restaff(&mut self, staff: Staff) {
        self.replaced.extend(std::mem::replace(&mut self.staff, staff).assignees.into_iter().map(|old| old.person));
    }
}

cqrs_aggregate!(Step as "Step": StepCommand => StepEvent);

impl Decider for Step {
    type Key = StepId;

    const UPCASTERS: &[Upcaster] = &[None];

    fn version(event: &StepEvent) -> usize {
        if let StepEvent::Planned(plan) = event { plan.version() } else { 1 }
    }

    fn decide(&self, command: StepCommand) -> Result<Vec<StepEvent>, Refusal> {
        use StepCommand as Command;
        use StepEvent as Event;
        let pending = self.status == StepStatus::Pending;
        match command {
            Command::Plan(plan) => only_if(self.plan.role.is_empty(), Event::Planned(plan)),
            Command::Finish { by, decision, comment, at } => self.finish(by, decision, comment, at),
            Command::RecordNotification(outcome) => Ok(vec![Event::NotificationEnded(outcome)]),
            Command::HandOver { .. } if self.is_finished() => Err(ApprovalRefusal::StepNotPending(self.status).into()),
            _ if self.is_finished() => Ok(vec![]),
            Command::HandOver { to, reason } => only_if(to != self.handed_to, Event::HandedOver { to, reason }),
            Command::Assign { staff, timer, at } => match pending && self.keeps_anyone(&staff) {
                true => only_if(staff != self.staff, Event::Reassigned(staff)),
                false => Ok(vec![Event::Activated { staff, timer, at }]),
            },
            Command::Restart { timer, at } => {
                only_if(pending, Event::Activated { staff: self.staff.clone(), timer, at })
            }
            Command::Block => only_if(self.status != StepStatus::Blocked, Event::Blocked {}),
            Command::Pause(time_left) => {
                only_if(pending || self.status == StepStatus::Blocked, Event::Paused { time_left })
            }
            Command::Bypass(at) => Ok(vec![Event::Bypassed { at }]),
            Command::Cancel(at) => Ok(vec![Event::Cancelled { at }]),
            Command::TimeOut(at) => Ok(self.timer.map(|timer| self.time_out(timer.due_at, at)).into_iter().collect()),
            Command::Extend { due_at, because } => only_if(pending, Event::Extended { due_at, because }),
            Command::Remind => only_if(self.timer.is_some_and(|timer| timer.remind_at.is_some()), Event::Reminded {}),
            Command::Notify { person, channels } => only_if(pending, Event::NotificationRequested { person, channels }),
        }
    }

    fn evolve(&mut self, event: &StepEvent) {
        match event.clone() {
            StepEvent::Planned(plan) => self.plan = plan,
            StepEvent::Activated { staff, timer, at } => {
                self.restaff(staff);
                (self.status, self.timer, self.activated_at) = (StepStatus::Pending, timer, Some(at));
                (self.notices, self.awaits_notification) = (BTreeMap::new(), false);
            }
            StepEvent::Reassigned(staff) => self.restaff(staff),
            StepEvent::Blocked {} => self.stand_down(StepStatus::Blocked),
            StepEvent::HandedOver { to, .. } => self.handed_to = to,
            StepEvent::Decided { verdict, at } => {
                let authorized = verdict.decision == Decision::Authorize;
                self.end(if authorized { StepStatus::Authorized } else { StepStatus::Denied }, at);
                self.verdict = Some(verdict);
            }
            StepEvent::Voted(vote) => {
                let mut staff = self.staff.clone();
                staff
                    .assignees
                    .retain(|one| !one.people().any(|person| vote.verdict.by.people().any(|spent| spent == person)));
                self.restaff(staff);
                self.votes.0.push(vote);
            }
            StepEvent::VoteEnded { status, at, .. } => self.end(status, at),
            StepEvent::Paused { time_left } => {
                (self.status, self.time_left, self.timer, self.awaits_notification) =
                    (StepStatus::Paused, time_left, None, false)
            }
            StepEvent::Bypassed { at } => {
                self.stand_down(StepStatus::Bypassed);
                self.end(StepStatus::Bypassed, at);
            }
            StepEvent::Cancelled { at } => self.end(StepStatus::Cancelled, at),
            StepEvent::TimedOut { status, at, .. } => {
                self.end(status, at);
                self.timed_out = true;
            }
            StepEvent::Escalated { due_at } => {
                self.first_period = self.activated_at.map(|from| (from, due_at));
                self.stand_down(StepStatus::Waiting);
                self.staff.role = self.plan.fallback_role.clone().unwrap_or_default();
                (self.escalated, self.handed_to) = (true, vec![]);
            }
            StepEvent::TimeoutWithheld {} => (self.timer, self.awaits_notification) = (None, true),
            StepEvent::Extended { due_at, .. } => {
                (self.timer, self.awaits_notification) = (Some(Timer { due_at, remind_at: None }), false);
            }
            StepEvent::Reminded {} => self.timer = self.timer.map(|timer| Timer { remind_at: None, ..timer }),
            StepEvent::NotificationRequested { person, channels } => {
                self.notices.entry(person).or_default().awaited.extend(channels);
            }
            StepEvent::NotificationEnded(outcome) => {
                let notice = self.notices.entry(outcome.person).or_default();
                notice.awaited.retain(|channel| Some(*channel) != outcome.channel);
                notice.reached |= outcome.delivered;
            }
        }
    }

    fn sentence(id: &StepId, event: &StepEvent) -> String {
        format!("Step {} of article {} {}", id.number, id.article, in_words(event))
    }
}

fn in_words(event: &StepEvent) -> String {
    let people = |staff: &Staff| listed(&staff.assignees);
    match event {
        StepEvent::Planned(plan) => {
            let vote = plan.vote.map(|terms| {
                format!(", as a vote that needs {}{}", terms.need, if terms.veto { " and no veto" } else { "" })
            });
            let beside = if plan.with_previous { ", side by side with the one before" } else { "" };
            format!("was planned for the role {}{}{beside}", plan.role, vote.unwrap_or_default())
        }
        StepEvent::Activated { staff, timer, .. } => {
            format!(
                "went to {} ({}){}",
                people(staff),
                staff.role,
                with(", until ", &timer.map(|timer| format!("{:.0}", timer.due_at)))
            )
        }
        StepEvent::Reassigned(staff) => format!("is now with {}", people(staff)),
        StepEvent::Blocked {} => "found nobody eligible".into(),
        StepEvent::HandedOver { to, reason } if to.is_empty() => {
            format!("was given back to its role{}", with(": ", reason))
        }
        StepEvent::HandedOver { to, reason } => format!("was handed to {}{}", listed(to), with(": ", reason)),
        StepEvent::Decided { verdict: Verdict { by, decision, comment }, .. } => {
            let verb = if *decision == Decision::Authorize { "authorized" } else { "denied" };
            format!("was {verb} by {by}{}", with(": ", comment))
        }
        StepEvent::Voted(Vote { verdict: Verdict { by, decision, comment }, .. }) => {
            format!(
                "got a {} from {by}{}",
                if *decision == Decision::Authorize { "yes" } else { "no" },
                with(": ", comment)
            )
        }
        StepEvent::VoteEnded { status, tally: Tally { yes, no }, .. } => {
            format!("was {}, with {yes} for and {no} against", lower(status))
        }
        StepEvent::Paused { time_left } => {
            format!("waits for the submitter's answer{}", with(", and then has ", time_left))
        }
        StepEvent::Bypassed { .. } => "was bypassed, because nobody was eligible and its rule allows that".into(),
        StepEvent::Cancelled { .. } => "ended with its article".into(),
        StepEvent::TimedOut { status, .. } => format!("timed out as {}", lower(status)),
        StepEvent::Escalated { .. } => "timed out, and was escalated".into(),
        StepEvent::TimeoutWithheld {} => {
            "was not approved by its timeout, because no assignee had been notified".into()
        }
        StepEvent::Extended { due_at, because: Extension::Outage } => {
            format!("got until {due_at:.0}, because of an outage")
        }
        StepEvent::Extended { due_at, because: Extension::Notified } => {
            format!("got until {due_at:.0}, now that an assignee is notified")
        }
        StepEvent::Reminded {} => "was due for a reminder".into(),
        StepEvent::NotificationRequested { person, .. } => format!("is being told to {person}"),
        StepEvent::NotificationEnded(outcome) => outcome.in_words(),
    }
}
