//! The `steps` of an approval rule.

use serde::Deserialize;
use toml::Spanned;

use super::{OnEmpty, OnTimeout, StepPlan, VoteTerms};
use crate::{
    calendar::Allowance,
    rules::{Expression, Located, Mistake, Written, read_id, read_name},
};

const MAX_STEPS: usize = 20;
const MAX_NEED: usize = 20;

/// In the order in which they run.
#[derive(Debug, PartialEq)]
pub(super) struct StepRules(Vec<Stage>);

/// One step, or several side by side.
#[derive(Debug, PartialEq)]
struct Stage {
    when: Option<Expression>,
    steps: Vec<(Option<Expression>, StepPlan)>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct StepSection {
    when: Option<Written>,
    all: Option<Vec<Spanned<StepSection>>>,
    role: Option<Written>,
    fallback_role: Option<Written>,
    need: Option<usize>,
    veto: Option<bool>,
    timeout: Option<Allowance>,
    on_timeout: Option<Written>,
    on_empty: Option<Written>,
    remind_before: Option<Allowance>,
    grace: Option<Allowance>,
}

impl StepRules {
    pub fn compile(
        sections: &Spanned<Vec<Spanned<StepSection>>>,
        condition: impl Fn(&Written) -> Result<Expression, Mistake>,
    ) -> Result<Self, Mistake> {
        let when = |section: &Spanned<StepSection>| section.get_ref().when.as_ref().map(&condition).transpose();
        let stage = |section: &'_ Spanned<StepSection>| -> Result<Stage, Mistake> {
            let Some(all) = &section.get_ref().all else {
                return Ok(Stage { when: when(section)?, steps: vec![(None, plan(section)?)] });
            };
            if all.is_empty() || section.get_ref().has_terms() {
                return Err(section.mistake("all lists one or more steps, and only when can stand beside it"));
            }
            let step = |one| Ok((when(one)?, plan(one)?));
            Ok(Stage { when: when(section)?, steps: all.iter().map(step).collect::<Result<_, Mistake>>()? })
        };
        let rules = Self(sections.get_ref().iter().map(stage).collect::<Result<_, _>>()?);
        match rules.all().count() > MAX_STEPS {
            true => Err(sections.mistake(format!("a rule can have at most {MAX_STEPS} steps"))),
            false => Ok(rules),
        }
    }

    /// Whatever their conditions.
    pub fn all(&self) -> impl Iterator<Item = &StepPlan> {
        self.0.iter().flat_map(|stage| &stage.steps).map(|(_, plan)| plan)
    }

    pub fn conditions(&self) -> impl Iterator<Item = &Expression> {
        self.0.iter().flat_map(|stage| stage.when.iter().chain(stage.steps.iter().flat_map(|(when, _)| when)))
    }

    /// Those whose conditions hold. `None` if all fall away: only a rule that is written without steps authorizes at once.
    pub fn planned<E>(&self, holds: impl Fn(&Expression) -> Result<bool, E>) -> Result<Option<Vec<StepPlan>>, E> {
        let (applies, mut planned) = (|when: &Option<_>| when.as_ref().map_or(Ok(true), &holds), vec![]);
        for stage in &self.0 {
            let (first, steps) = (planned.len(), if applies(&stage.when)? { &stage.steps[..] } else { &[] });
            for (when, plan) in steps {
                if applies(when)? {
                    planned.push(StepPlan { with_previous: planned.len() > first, ..plan.clone() });
                }
            }
        }
        Ok((self.0.is_empty() || !planned.is_empty()).then_some(planned))
    }
}

impl StepSection {
    fn has_terms(&self) -> bool {
        [&self.role, &self.fallback_role, &self.on_timeout, &self.on_empty].iter().any(|key| key.is_some())
            || self.timeout.or(self.remind_before).or(self.grace).is_some()
            || self.need.is_some()
            || self.veto.is_some()
    }
}

fn plan(section: &Spanned<StepSection>) -> Result<StepPlan, Mistake> {
    let given = section.get_ref();
    let role = match (&given.role, &given.all) {
        (Some(role), None) => role,
        (_, Some(_)) => return Err(section.mistake("all cannot stand inside all")),
        (None, None) => return Err(section.mistake("a step needs a role")),
    };
    let (on_timeout, need) =
        (given.on_timeout.as_ref().map_or(Ok(OnTimeout::Expire), read_name)?, given.need.unwrap_or(1));
    if given.timeout.is_none() && (given.on_timeout.is_some() || given.remind_before.or(given.grace).is_some()) {
        return Err(role.mistake("on_timeout, remind_before and grace need a timeout"));
    }
    if [given.timeout, given.grace].iter().flatten().any(|allowance| allowance.length.is_zero()) {
        return Err(role.mistake("timeout and grace must be longer than zero"));
    }
    if on_timeout == OnTimeout::Escalate && given.fallback_role.is_none() {
        return Err(role.mistake("on_timeout = \"escalate\" needs a fallback_role to escalate to"));
    }
    if given.remind_before.zip(given.timeout).is_some_and(|(before, timeout)| before.length >= timeout.length) {
        return Err(role.mistake("remind_before must be shorter than the timeout"));
    }
    if !(1..=MAX_NEED).contains(&need) {
        return Err(role.mistake(format!("need must be from 1 to {MAX_NEED}")));
    }
    Ok(StepPlan {
        role: read_id(role)?,
        fallback_role: given.fallback_role.as_ref().map(read_id).transpose()?,
        timeout: given.timeout,
        on_timeout,
        on_empty: given.on_empty.as_ref().map_or(Ok(OnEmpty::Hold), read_name)?,
        remind_before: given.remind_before,
        grace: given.grace,
        vote: (need > 1).then_some(VoteTerms { need, veto: given.veto.unwrap_or_default() }),
        with_previous: false,
    })
}
