//! The votes on a step that needs several people's approval.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Decision, StepStatus, Verdict, VoteTerms};
use crate::PersonId;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Vote {
    pub verdict: Verdict,
    pub at: Timestamp,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Votes(pub Vec<Vote>);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub yes: usize,
    pub no: usize,
}

impl Votes {
    /// The one that the person cast, or that was cast in their name.
    pub(super) fn of(&self, person: &PersonId) -> Option<&Verdict> {
        self.0.iter().map(|vote| &vote.verdict).find(|verdict| verdict.by.people().any(|one| one == person))
    }

    pub fn tally(&self) -> Tally {
        let yes = self.0.iter().filter(|vote| vote.verdict.decision == Decision::Authorize).count();
        Tally { yes, no: self.0.len() - yes }
    }
}

impl Tally {
    pub(super) fn with(self, decision: Decision) -> Self {
        match decision {
            Decision::Authorize => Self { yes: self.yes + 1, ..self },
            Decision::Deny => Self { no: self.no + 1, ..self },
        }
    }

    /// The result, if there is one while `outstanding` members have yet to vote.
    pub(super) fn result(self, VoteTerms { need, veto }: VoteTerms, outstanding: usize) -> Option<StepStatus> {
        if (veto && self.no > 0) || self.yes + outstanding < need {
            return Some(StepStatus::Denied);
        }
        (self.yes >= need).then_some(StepStatus::Authorized)
    }
}
