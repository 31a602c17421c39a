//! The rule book's `[[approvals]]`.

use std::{
    cell::LazyCell,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde::Deserialize;
use toml::Spanned;

use super::{OnEmpty, OnTimeout, StepPlan};
use crate::{
    Id, Text,
    calendar::Allowance,
    rules::{
        Attributes, Bindings, Document, Expected, Expression, Located, Mistake, Rules, Section, Variable, Written,
        read_id, read_name, vet,
    },
    work_items::{OwnFields, article_fields},
};

/// The object type of articles about work items.
pub const WORK_ITEM_OBJECT_TYPE: i32 = 1;

const MAX_STEPS: usize = 20;

#[derive(Debug, Default)]
pub struct ApprovalRules {
    /// In the order of the book.
    pub all: Vec<ApprovalRule>,
    pub(super) own_fields: Arc<OwnFields>,
}

#[derive(Debug, PartialEq)]
pub struct ApprovalRule {
    pub name: Text,
    pub object_type: i32,
    when: Expression,
    pub steps: Vec<StepPlan>,
}

/// An approval rule that could be neither matched nor ruled out.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("approval rule \"{rule}\" cannot be evaluated: {cause}")]
pub struct Undecidable {
    rule: Text,
    cause: String,
}

impl ApprovalRules {
    /// The first match. A rule that cannot be evaluated ends the search: a later one must not win by default.
    pub(crate) fn matching(
        &self,
        object_type: i32,
        attributes: &Attributes,
    ) -> Result<Option<&ApprovalRule>, Undecidable> {
        let bindings =
            LazyCell::new(|| Bindings::new("article", attributes.iter().map(|(name, value)| (name.as_str(), value))));
        for rule in self.all.iter().filter(|rule| rule.object_type == object_type) {
            if rule
                .when
                .holds(&bindings, attributes)
                .map_err(|cause| Undecidable { rule: rule.name.clone(), cause: cause.to_string() })?
            {
                return Ok(Some(rule));
            }
        }
        Ok(None)
    }

    fn by_name(&self) -> BTreeMap<&Text, Vec<&ApprovalRule>> {
        let mut rules = BTreeMap::<_, Vec<_>>::new();
        self.all.iter().for_each(|rule| rules.entry(&rule.name).or_default().push(rule));
        rules
    }

    pub(super) fn own_fields_read(&self, object_type: i32) -> BTreeSet<&Id> {
        self.all.iter().filter(|rule| rule.object_type == object_type).flat_map(|rule| &rule.when.reads_own).collect()
    }

    /// One bit for each of the work item's built-in fields that the rules of an object type read.
    pub(crate) fn fields_read(&self, object_type: i32) -> u64 {
        let rules = self.all.iter().filter(|rule| rule.object_type == object_type);
        rules.fold(0, |fields, rule| fields | rule.when.reads)
    }
}

impl Section for ApprovalRules {
    fn compile(document: &mut Document, earlier: &Rules) -> Result<Self, Mistake> {
        let sections: Vec<ApprovalSection> = document.take("approvals")?;
        let own_fields = earlier.section::<OwnFields>();
        let all = sections.into_iter().map(|section| section.compile(&own_fields)).collect::<Result<_, _>>()?;
        Ok(Self { all, own_fields })
    }

    fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    fn changes(&self, _: &Rules, old: &Rules) -> Vec<String> {
        let earlier = old.section::<Self>();
        let (now, then) = (self.by_name(), earlier.by_name());
        let mut changes = vec![];
        for name in BTreeSet::from_iter(now.keys().chain(then.keys())) {
            let verb = match (then.get(name), now.get(name)) {
                (None, _) => "adds",
                (_, None) => "removes",
                (then, now) if then != now => "changes",
                _ => continue,
            };
            changes.push(format!("{verb} the approval rule \"{name}\""));
        }
        // The first match applies.
        let kept = |rule: &&ApprovalRule| now.get(&rule.name).map(Vec::len) == then.get(&rule.name).map(Vec::len);
        let [order, earlier_order] =
            [self, &earlier].map(|rules| Vec::from_iter(rules.all.iter().filter(kept).map(|rule| &rule.name)));
        changes.extend((order != earlier_order).then(|| "reorders the approval rules".into()));
        changes
    }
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

impl ApprovalSection {
    fn compile(self, own: &OwnFields) -> Result<ApprovalRule, Mistake> {
        if self.steps.get_ref().len() > MAX_STEPS {
            return Err(self.steps.mistake(format!("a rule can have at most {MAX_STEPS} steps")));
        }
        // Articles about anything but work items may have attributes of their own.
        let article = Variable {
            name: "article",
            fields: article_fields(),
            own: own.examples(),
            is_open: self.object_type != WORK_ITEM_OBJECT_TYPE,
        };
        Ok(ApprovalRule {
            name: self.name.into(),
            object_type: self.object_type,
            when: self.when.read(|source| vet(source, &article, Expected::Condition))?,
            steps: self.steps.into_inner().into_iter().map(StepSection::compile).collect::<Result<_, _>>()?,
        })
    }
}

impl StepSection {
    fn compile(self) -> Result<StepPlan, Mistake> {
        let on_timeout = self.on_timeout.as_ref().map_or(Ok(OnTimeout::Expire), read_name)?;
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
            role: read_id(&self.role)?,
            fallback_role: self.fallback_role.as_ref().map(read_id).transpose()?,
            timeout: self.timeout,
            on_timeout,
            on_empty: self.on_empty.as_ref().map_or(Ok(OnEmpty::Hold), read_name)?,
            remind_before: self.remind_before,
            grace: self.grace,
        })
    }
}
