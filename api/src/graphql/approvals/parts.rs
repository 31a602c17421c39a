//! The small types that articles and steps are made of.

use async_graphql::{Enum, ID, SimpleObject};
use docket_domain::approvals;
use docket_projections::approvals::Costs;
use jiff::Timestamp;

use crate::graphql::scalars::{Decimal, shown_id, shown_text};

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
pub(super) enum Decision {
    Authorize,
    /// It ends the article, unless a vote can still be won.
    Deny,
    /// Sends the article back to its submitter, with a question.
    Return,
}

/// One person's yes or no.
#[derive(SimpleObject)]
pub(super) struct Vote {
    /// Who cast it.
    by: ID,
    /// The member whose delegate they are.
    on_behalf_of: Option<ID>,
    /// AUTHORIZE or DENY.
    decision: Decision,
    /// What they wrote.
    comment: Option<String>,
    /// When.
    at: Timestamp,
}

impl From<&approvals::Vote> for Vote {
    fn from(approvals::Vote { verdict, at }: &approvals::Vote) -> Self {
        Self {
            by: ID::from(&verdict.by.person),
            on_behalf_of: shown_id(&verdict.by.on_behalf_of),
            decision: if verdict.decision == approvals::Decision::Authorize {
                Decision::Authorize
            } else {
                Decision::Deny
            },
            comment: shown_text(&verdict.comment),
            at: *at,
        }
    }
}

/// A question with which an article was sent back, or the answer with which it was resubmitted.
#[derive(SimpleObject)]
pub(super) struct Remark {
    /// Who wrote it.
    by: ID,
    /// The member whose delegate they are.
    on_behalf_of: Option<ID>,
    /// The step that asked. Null for an answer.
    step_id: Option<i32>,
    /// An answer may have none.
    comment: Option<String>,
    /// When.
    at: Timestamp,
}

impl From<&approvals::Remark> for Remark {
    fn from(approvals::Remark { by, step, comment, at }: &approvals::Remark) -> Self {
        Self {
            by: ID::from(&by.person),
            on_behalf_of: shown_id(&by.on_behalf_of),
            step_id: *step,
            comment: shown_text(comment),
            at: *at,
        }
    }
}

/// The amounts of the latest completed work items of one customer and category, at most 200.
#[derive(SimpleObject)]
pub(super) struct SimilarWork {
    /// Whether only those of the same facility count.
    at_facility: bool,
    /// At least 5.
    count: i64,
    /// A quarter cost this or less.
    low: Decimal,
    /// Half cost this or less.
    median: Decimal,
    /// Three quarters cost this or less.
    high: Decimal,
}

impl From<Costs> for SimilarWork {
    fn from(Costs { at_facility, count, quartiles }: Costs) -> Self {
        let [low, median, high] = quartiles.map(Decimal);
        Self { at_facility, count, low, median, high }
    }
}

/// Why an article cannot go on. It does so by itself once the cause is mended.
#[derive(SimpleObject)]
pub(super) struct Hold {
    /// For programs.
    pub cause: HoldCause,
    /// For people.
    pub detail: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "approvals::HoldCause")]
pub(super) enum HoldCause {
    WorkItemUnknown,
    RulesUndecidable,
    NoRuleMatches,
    NoStepApplies,
    NobodyEligible,
    EveryStepBypassed,
    NobodyNotified,
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "approvals::StepStatus")]
pub(super) enum StepStatus {
    /// For the steps before it.
    Waiting,
    Pending,
    /// It is its turn, and too few are eligible.
    Blocked,
    /// Its article was sent back.
    Paused,
    Authorized,
    Denied,
    Bypassed,
    Expired,
    Cancelled,
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "approvals::OnTimeout")]
pub(super) enum OnTimeout {
    Expire,
    Escalate,
    Approve,
    Deny,
}
