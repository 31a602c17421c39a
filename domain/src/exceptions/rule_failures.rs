//! The RuleFailures aggregate: the exception rules that could not be evaluated for a work item.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    ExceptionType, Refusal, Text, WorkItemId,
    kernel::{Decider, cqrs_aggregate, events, only_if},
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RuleFailures {
    pub by_rule: BTreeMap<ExceptionType, RuleFailure>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RuleFailure {
    pub rule: ExceptionType,
    /// When the rule took the form in which it failed.
    pub rule_changed_at: Timestamp,
    /// The time of the fact after which it failed.
    pub at: Timestamp,
    pub cause: Text,
}

events!(RuleFailureEvent of RuleFailures, "Rule" {
    Failed(RuleFailure),
});

cqrs_aggregate!(RuleFailures as "RuleFailures": RuleFailure => RuleFailureEvent);

impl Decider for RuleFailures {
    type Key = WorkItemId;

    /// Once for each form of a rule, however many facts make it fail.
    fn decide(&self, failure: RuleFailure) -> Result<Vec<RuleFailureEvent>, Refusal> {
        let known = self.by_rule.get(&failure.rule).map(|known| known.rule_changed_at);
        only_if(known != Some(failure.rule_changed_at), RuleFailureEvent::Failed(failure))
    }

    fn evolve(&mut self, RuleFailureEvent::Failed(failure): &RuleFailureEvent) {
        self.by_rule.insert(failure.rule.clone(), failure.clone());
    }

    fn occurred_at(RuleFailureEvent::Failed(failure): &RuleFailureEvent) -> Option<Timestamp> {
        Some(failure.at)
    }

    fn sentence(
        _: &WorkItemId,
        RuleFailureEvent::Failed(RuleFailure { rule, cause, .. }): &RuleFailureEvent,
    ) -> String {
        format!("The rule {rule} could not be evaluated, and so did not hold: {cause}")
    }
}
