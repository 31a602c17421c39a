//! Reads the rule book's TOML, and names the line of any mistake.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::Spanned;

use super::{
    ApprovalRule, CallToAction, ExceptionRule, RuleError, Rules,
    calendar_section::CalendarSection,
    proposals_section::ProposalsSection,
    vetting::{Purpose, vet},
};
use crate::{
    Id, Vocabulary,
    approvals::{OnEmpty, OnTimeout, StepPlan, WORK_ITEM_OBJECT_TYPE},
    calendar::Allowance,
    work_items::Priority,
};

const MAX_DOCUMENT_BYTES: usize = 256 * 1024;
const MAX_STEPS: usize = 20;

pub(super) type Written = Spanned<String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    #[serde(default)]
    calendar: CalendarSection,
    #[serde(default)]
    exceptions: BTreeMap<Written, ExceptionSection>,
    #[serde(default)]
    on_demand: BTreeMap<Written, OnDemandSection>,
    #[serde(default)]
    approvals: Vec<ApprovalSection>,
    #[serde(default)]
    proposals: ProposalsSection,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ExceptionSection {
    active: Option<bool>,
    check: Option<Written>,
    r#while: Written,
    since: Written,
    after: Allowance,
    #[serde(default)]
    after_by_priority: BTreeMap<Written, Allowance>,
    subject: Option<Written>,
    comment: Option<Written>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OnDemandSection {
    subject: Option<Written>,
    comment: Option<Written>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ApprovalSection {
    name: String,
    object_type: i32,
    when: Written,
    /// Required even if empty: leaving it out must not authorize anything.
    steps: Spanned<Vec<StepSection>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StepSection {
    role: Written,
    fallback_role: Option<Written>,
    timeout: Option<Allowance>,
    on_timeout: Option<Written>,
    on_empty: Option<Written>,
    remind_before: Option<Allowance>,
    grace: Option<Allowance>,
}

pub(super) struct Mistake {
    offset: usize,
    cause: String,
}

pub(super) trait Located<T> {
    fn mistake(&self, cause: impl ToString) -> Mistake;
    fn read<U, E: ToString>(&self, reader: impl FnOnce(&T) -> Result<U, E>) -> Result<U, Mistake>;
}

impl<T> Located<T> for Spanned<T> {
    fn mistake(&self, cause: impl ToString) -> Mistake {
        Mistake { offset: self.span().start, cause: cause.to_string() }
    }

    fn read<U, E: ToString>(&self, reader: impl FnOnce(&T) -> Result<U, E>) -> Result<U, Mistake> {
        reader(self.get_ref()).map_err(|cause| self.mistake(cause))
    }
}

pub(super) fn compile(source: &str) -> Result<Rules, RuleError> {
    if source.len() > MAX_DOCUMENT_BYTES {
        return Err(RuleError { line: 1, cause: format!("a rule book can have at most {MAX_DOCUMENT_BYTES} bytes") });
    }
    toml::from_str(source)
        .map_err(|error| Mistake { offset: error.span().map_or(0, |span| span.start), cause: error.message().into() })
        .and_then(Document::compile)
        .map_err(|Mistake { offset, cause }| RuleError::at(source, offset, cause))
}

impl Document {
    fn compile(self) -> Result<Rules, Mistake> {
        let mut exceptions: Vec<_> = self.exceptions.into_iter().collect();
        exceptions.sort_by_key(|(name, _)| name.span().start);
        let on_demand = self.on_demand.into_iter();
        Ok(Rules {
            calendar: self.calendar.compile()?,
            proposals: self.proposals.compile()?,
            wordless: false,
            exceptions: exceptions.into_iter().map(|(name, rule)| rule.compile(&name)).collect::<Result<_, _>>()?,
            approvals: self.approvals.into_iter().map(ApprovalSection::compile).collect::<Result<_, _>>()?,
            on_demand: on_demand
                .map(|(name, texts)| Ok((id(&name)?, call_to_action(texts.subject, texts.comment)?)))
                .collect::<Result<_, _>>()?,
        })
    }
}

fn id(written: &Written) -> Result<Id, Mistake> {
    written.read(|text| text.parse())
}

fn name<T: Vocabulary>(written: &Written) -> Result<T, Mistake> {
    written.read(|text| T::from_name(text))
}

fn call_to_action(subject: Option<Written>, comment: Option<Written>) -> Result<CallToAction, Mistake> {
    let mut templates = CallToAction::new();
    for (part, source) in [("subject", subject), ("comment", comment)] {
        source.map_or(Ok(()), |source| source.read(|text| templates.add(part, text)))?;
    }
    Ok(templates)
}

impl ExceptionSection {
    fn compile(self, title: &Written) -> Result<ExceptionRule, Mistake> {
        let mut after_by_priority = BTreeMap::new();
        for (priority, allowance) in &self.after_by_priority {
            if after_by_priority.insert(name::<Priority>(priority)?, *allowance).is_some() {
                return Err(priority.mistake("this priority is given twice"));
            }
        }
        if let Some(check) = self.check.as_ref().filter(|check| !check.get_ref().starts_with("Check")) {
            return Err(check.mistake("the name of a check message begins with Check"));
        }
        Ok(ExceptionRule {
            name: id(title)?,
            active: self.active.unwrap_or(true),
            check: self.check.as_ref().map(id).transpose()?,
            condition: self.r#while.read(|source| vet(source, Purpose::ItemCondition))?,
            since: self.since.read(|source| vet(source, Purpose::ItemTime))?,
            after: self.after,
            after_by_priority,
            call_to_action: call_to_action(self.subject, self.comment)?,
        })
    }
}

impl ApprovalSection {
    fn compile(self) -> Result<ApprovalRule, Mistake> {
        if self.steps.get_ref().len() > MAX_STEPS {
            return Err(self.steps.mistake(format!("a rule can have at most {MAX_STEPS} steps")));
        }
        let purpose = Purpose::ArticleCondition { own_attributes: self.object_type != WORK_ITEM_OBJECT_TYPE };
        Ok(ApprovalRule {
            name: self.name.into(),
            object_type: self.object_type,
            when: self.when.read(|source| vet(source, purpose))?,
            steps: self.steps.into_inner().into_iter().map(StepSection::compile).collect::<Result<_, _>>()?,
        })
    }
}

impl StepSection {
    fn compile(self) -> Result<StepPlan, Mistake> {
        let on_timeout = self.on_timeout.as_ref().map_or(Ok(OnTimeout::Expire), name)?;
        if self.timeout.is_none() && (self.on_timeout.is_some() || self.remind_before.or(self.grace).is_some()) {
            return Err(self.role.mistake("on_timeout, remind_before and grace need a timeout"));
        }
        if [self.timeout, self.grace].iter().flatten().any(|allowance| allowance.length.is_zero()) {
            return Err(self.role.mistake("timeout and grace must be longer than zero"));
        }
        if on_timeout == OnTimeout::Escalate && self.fallback_role.is_none() {
            return Err(self.role.mistake("on_timeout = \"escalate\" needs a fallback_role to escalate to"));
        }
        if self.remind_before.zip(self.timeout).is_some_and(|(before, timeout)| before.length >= timeout.length) {
            return Err(self.role.mistake("remind_before must be shorter than the timeout"));
        }
        Ok(StepPlan {
            role: id(&self.role)?,
            fallback_role: self.fallback_role.as_ref().map(id).transpose()?,
            timeout: self.timeout,
            on_timeout,
            on_empty: self.on_empty.as_ref().map_or(Ok(OnEmpty::Hold), name)?,
            remind_before: self.remind_before,
            grace: self.grace,
        })
    }
}
