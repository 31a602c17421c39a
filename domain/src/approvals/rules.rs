//! The rule book's `[[approvals]]`.

use std::{
    cell::LazyCell,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde::Deserialize;
use toml::Spanned;

use super::{
    ArticleKind, StepPlan, WORK_ITEM_OBJECT_TYPE,
    step_rules::{StepRules, StepSection},
};
use crate::{
    Id, RoleId, Text,
    rules::{
        Attributes, Bindings, Document, Expected, Expression, Located, Mistake, Rules, Section, Variable, Written,
        read_name, vet,
    },
    work_items::{ChargeKind, OwnFields, article_fields},
};

#[derive(Debug, Default)]
pub struct ApprovalRules {
    /// In the order of the book.
    pub all: Vec<ApprovalRule>,
    pub(super) own_fields: Arc<OwnFields>,
}

#[derive(Debug, PartialEq)]
pub struct ApprovalRule {
    pub name: Text,
    kind: ArticleKind,
    when: Expression,
    steps: StepRules,
}

/// Why the rules give an article no steps, although one of them may match.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Undecidable {
    #[error("approval rule \"{rule}\" cannot be evaluated: {cause}")]
    Failed { rule: Text, cause: String },
    #[error("approval rule \"{0}\" matches, but none of its steps applies")]
    NoStep(Text),
}

impl ApprovalRule {
    fn conditions(&self) -> impl Iterator<Item = &Expression> {
        std::iter::once(&self.when).chain(self.steps.conditions())
    }
}

impl ApprovalRules {
    fn of_kind(&self, kind: ArticleKind) -> impl Iterator<Item = &ApprovalRule> {
        self.all.iter().filter(move |rule| rule.kind == kind || ArticleKind::plain(rule.kind.object_type) == kind)
    }

    /// The kind of the articles that extensions or bids open, if any rule is for them.
    pub(crate) fn opened_by(&self, charge: ChargeKind) -> Option<ArticleKind> {
        self.all.iter().map(|rule| rule.kind).find(|kind| kind.opened_by == Some(charge))
    }

    /// The first match's name and its steps that apply. A rule that cannot be evaluated ends the search: a later one
    /// must not win by default.
    pub(crate) fn matching(
        &self,
        kind: ArticleKind,
        attributes: &Attributes,
    ) -> Result<Option<(&Text, Vec<StepPlan>)>, Undecidable> {
        let bindings =
            LazyCell::new(|| Bindings::new("article", attributes.iter().map(|(name, value)| (name.as_str(), value))));
        for rule in self.of_kind(kind) {
            let holds = |condition: &Expression| {
                let answer = condition.holds(&bindings, attributes);
                answer.map_err(|cause| Undecidable::Failed { rule: rule.name.clone(), cause: cause.to_string() })
            };
            if holds(&rule.when)? {
                let steps = rule.steps.planned(holds)?.ok_or_else(|| Undecidable::NoStep(rule.name.clone()))?;
                return Ok(Some((&rule.name, steps)));
            }
        }
        Ok(None)
    }

    /// With the fallback roles.
    pub fn roles(&self) -> impl Iterator<Item = &RoleId> {
        let steps = self.all.iter().flat_map(|rule| rule.steps.all());
        steps.flat_map(|step| std::iter::once(&step.role).chain(&step.fallback_role))
    }

    fn by_name(&self) -> BTreeMap<&Text, Vec<&ApprovalRule>> {
        let mut rules = BTreeMap::<_, Vec<_>>::new();
        self.all.iter().for_each(|rule| rules.entry(&rule.name).or_default().push(rule));
        rules
    }

    pub(super) fn own_fields_read(&self, kind: ArticleKind) -> BTreeSet<&Id> {
        self.of_kind(kind).flat_map(ApprovalRule::conditions).flat_map(|condition| &condition.reads_own).collect()
    }

    /// One bit for each of the work item's built-in fields that the rules for a kind of article read.
    pub(crate) fn fields_read(&self, kind: ArticleKind) -> u64 {
        self.of_kind(kind).flat_map(ApprovalRule::conditions).fold(0, |fields, condition| fields | condition.reads)
    }
}

impl Section for ApprovalRules {
    fn compile(document: &mut Document, earlier: &Rules) -> Result<Self, Mistake> {
        let sections: Vec<ApprovalSection> = document.take("approvals")?;
        let mut new = Self { all: vec![], own_fields: earlier.section() };
        for section in sections {
            new.all.push(section.compile(&new)?);
        }
        Ok(new)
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
    opened_by: Option<Written>,
    when: Written,
    /// Required even if empty: leaving it out must not authorize anything.
    steps: Spanned<Vec<Spanned<StepSection>>>,
}

impl ApprovalSection {
    fn compile(self, earlier: &ApprovalRules) -> Result<ApprovalRule, Mistake> {
        let kind = self.kind(earlier)?;
        // Someone who submits an article about anything else may give it attributes of its own.
        let article = Variable {
            name: "article",
            fields: article_fields(),
            own: earlier.own_fields.examples(),
            is_open: kind != ArticleKind::WORK_ITEM && kind.opened_by.is_none(),
        };
        let condition = |written: &Written| written.read(|source| vet(source, &article, Expected::Condition));
        Ok(ApprovalRule {
            name: self.name.into(),
            kind,
            when: condition(&self.when)?,
            steps: StepRules::compile(&self.steps, condition)?,
        })
    }

    fn kind(&self, earlier: &ApprovalRules) -> Result<ArticleKind, Mistake> {
        let Some(written) = &self.opened_by else { return Ok(ArticleKind::plain(self.object_type)) };
        let charge = read_name(written)?;
        match earlier.opened_by(charge) {
            _ if self.object_type == WORK_ITEM_OBJECT_TYPE => {
                Err(written.mistake("object type 1 is for the work item as a whole; choose another, such as 3"))
            }
            Some(other) if other.object_type != self.object_type => {
                Err(written.mistake(format!("an earlier rule gives these the object type {}", other.object_type)))
            }
            _ => Ok(ArticleKind { object_type: self.object_type, opened_by: Some(charge) }),
        }
    }
}
