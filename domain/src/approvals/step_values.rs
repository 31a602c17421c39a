//! The values that a step's events are made of.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{PersonId, RoleId, Text, calendar::Allowance, values::vocabulary};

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
        Authorized,
        Denied,
        Bypassed,
        Expired,
        Cancelled
    }
);
vocabulary!(Extension { Outage, Notified });
