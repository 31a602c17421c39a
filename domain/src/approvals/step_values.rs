//! The values that a step's events are made of.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    PersonId, RoleId, Text,
    calendar::Allowance,
    values::{vocabulary, with},
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StepPlan {
    pub role: RoleId,
    pub fallback_role: Option<RoleId>,
    pub timeout: Option<Allowance>,
    pub on_timeout: OnTimeout,
    pub on_empty: OnEmpty,
    pub remind_before: Option<Allowance>,
    pub grace: Option<Allowance>,
    /// Only version 2 of the shapes has these two.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vote: Option<VoteTerms>,
    /// It runs side by side with the step before it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub with_previous: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct VoteTerms {
    /// At least 2.
    pub need: usize,
    pub veto: bool,
}

impl StepPlan {
    /// How many different people must approve.
    pub fn need(&self) -> usize {
        self.vote.map_or(1, |terms| terms.need)
    }

    pub fn has_veto(&self) -> bool {
        self.vote.is_some_and(|terms| terms.veto)
    }

    pub(super) fn version(&self) -> usize {
        if self.vote.is_some() || self.with_previous { 2 } else { 1 }
    }

    /// As "manager" or "2 of board".
    pub(crate) fn who(&self) -> String {
        self.vote.map_or(self.role.to_string(), |terms| format!("{} of {}", terms.need, self.role))
    }
}

/// As "manager, finance and operations", if `then` is the comma.
pub(crate) fn route_in_words(steps: &[StepPlan], then: &str, words: impl Fn(&StepPlan) -> String) -> String {
    let stages = steps.chunk_by(|_, next| next.with_previous);
    Vec::from_iter(stages.map(|stage| Vec::from_iter(stage.iter().map(&words)).join(" and "))).join(then)
}

/// Who may decide the step now, and through which role.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Staff {
    pub role: RoleId,
    pub assignees: Vec<Assignee>,
    /// When a delegation next begins or ends.
    pub review_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Assignee {
    pub person: PersonId,
    pub on_behalf_of: Option<PersonId>,
}

impl Assignee {
    /// The member whose say it is.
    pub fn principal(&self) -> &PersonId {
        self.on_behalf_of.as_ref().unwrap_or(&self.person)
    }

    /// The person, and any in whose name they act.
    pub fn people(&self) -> impl Iterator<Item = &PersonId> {
        std::iter::once(&self.person).chain(&self.on_behalf_of)
    }
}

impl fmt::Display for Assignee {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}{}", self.person, with(" for ", &self.on_behalf_of))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Timer {
    pub due_at: Timestamp,
    pub remind_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub by: Assignee,
    pub decision: Decision,
    pub comment: Option<Text>,
}

vocabulary!(Decision { Authorize, Deny });
vocabulary!(
    #[derive(Default)]
    OnTimeout {
        #[default]
        Expire,
        Escalate,
        Approve,
        Deny
    }
);
vocabulary!(
    #[derive(Default)]
    OnEmpty {
        #[default]
        Hold,
        Bypass
    }
);
vocabulary!(
    #[derive(Default)]
    StepStatus {
        #[default]
        Waiting,
        Pending,
        Blocked,
        Paused,
        Authorized,
        Denied,
        Bypassed,
        Expired,
        Cancelled
    }
);
vocabulary!(Extension { Outage, Notified });
